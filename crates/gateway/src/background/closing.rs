//! What the end of a run means for its job, and what the ledger is to say of it.

use std::time::Duration;

use doorman_core::jobs::{Job, JobState};
use doorman_core::ledger::{Call, Ingestion, JobRun, Origin};
use doorman_core::{Code, Name, ProviderId, Refusal, RequestId};
use doorman_jobs::{Answer, LONGEST_BACKOFF, Outcome, Verdict};
use doorman_moduleid_policy::WhenUnavailable;
use doorman_wire::error_body;
use jiff::Timestamp;

use super::{run::DEADLINE, site::BATCH_REFUSED};
use crate::{Setup, fault::Fault};

/// How often a job may fail, unless its workflow has a `max_attempts`.
pub(super) const MOST_FAILURES: u32 = 5;

const MOMENT: Duration = Duration::from_secs(1);

pub(super) struct Closing {
    pub(super) outcome: Outcome,
    /// Appended once the outcome is stored.
    pub(super) entry: Option<(Call, Dispatched)>,
    /// Set if its lane's other jobs would fare the same for so long.
    pub(super) holds_up_lane: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dispatched {
    Never,
    /// Its tab has settled it.
    Directly,
    /// The books hold its money, for as long as its dispatch is open.
    OnTheBooks,
}

/// A run that has ended.
pub(super) struct Run {
    pub(super) call: Call,
    pub(super) dispatched: Dispatched,
    pub(super) submitted_at: Option<Timestamp>,
    pub(super) completed_at: Option<Timestamp>,
    pub(super) provider_batch_id: Option<ProviderId>,
}

/// What a job's workflow says of its failures.
pub(super) struct Rules {
    pub(super) when_unavailable: WhenUnavailable,
    most_failures: u32,
    error_code: Option<Name>,
}

impl Rules {
    pub(super) fn of(setup: &Setup, origin: &Origin) -> Self {
        let declared = origin.workflow.as_ref().and_then(|name| setup.policy.workflows.get(name));
        let workflow = declared.unwrap_or(&setup.policy.no_workflow);
        Self {
            when_unavailable: workflow.when_unavailable,
            most_failures: workflow.max_attempts.unwrap_or(MOST_FAILURES),
            error_code: workflow.error_code.clone(),
        }
    }

    /// The verdict, and how long the lane is held up.
    fn judge(&self, fault: &Fault, has_cost: bool) -> (Verdict, Option<Duration>) {
        let Refusal { code, reason, is_final, retry_after: hint, .. } = fault.refusal;
        let all_wait =
            |wait: Duration| (Verdict::Wait(Some(wait)), Some(wait.min(LONGEST_BACKOFF)));
        let retry = (Verdict::Retry { most: self.most_failures, hint }, None);
        match code {
            _ if reason == DEADLINE => (Verdict::End(JobState::Expired), None),
            _ if reason == "paused" => all_wait(MOMENT),
            Code::BudgetExhausted if self.when_unavailable != WhenUnavailable::FailFast => {
                all_wait(5 * MOMENT)
            }
            // Whatever it is called, what is paid for each time must not go on for ever.
            Code::UpstreamError | Code::RateLimited | Code::Overloaded if has_cost => retry,
            Code::Overloaded | Code::BudgetHeld => (
                Verdict::Wait(Some(Duration::ZERO)),
                Some(hint.unwrap_or(MOMENT).min(LONGEST_BACKOFF)),
            ),
            Code::LedgerUnavailable | Code::RateLimited => all_wait(hint.unwrap_or(MOMENT)),
            _ if fault.is_busy() => hint.map_or((Verdict::Wait(None), None), all_wait),
            // The credential, the account or the configuration is at fault, and the operator may mend it.
            Code::UpstreamError if is_final => all_wait(LONGEST_BACKOFF),
            Code::UpstreamError | Code::UpstreamTimeout => retry,
            _ if reason == BATCH_REFUSED => all_wait(hint.unwrap_or(MOMENT)),
            Code::TierCapacityUnavailable if !is_final => (Verdict::Wait(hint), None),
            _ => (Verdict::End(JobState::Failed), None),
        }
    }
}

impl Run {
    pub(super) fn untimed(call: Call, dispatched: Dispatched) -> Self {
        Self { call, dispatched, submitted_at: None, completed_at: None, provider_batch_id: None }
    }

    pub(super) fn direct(call: Call, was_sent: bool, now: Timestamp) -> Self {
        let took = call.inference_ms.map(Duration::from_millis);
        Self {
            call,
            dispatched: if was_sent { Dispatched::Directly } else { Dispatched::Never },
            submitted_at: took.and_then(|took| now.checked_sub(took).ok()),
            completed_at: was_sent.then_some(now),
            provider_batch_id: None,
        }
    }
}

impl From<Outcome> for Closing {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, entry: None, holds_up_lane: None }
    }
}

impl Closing {
    /// For a job whose request could not be read.
    pub(super) fn before_a_run(mut job: Job, why: Refusal) -> Self {
        job.progress.note = Some(why.message.into());
        let verdict = if why.is_final {
            Verdict::End(JobState::Failed)
        } else {
            Verdict::Wait(why.retry_after)
        };
        Self { holds_up_lane: why.retry_after, ..Outcome { job, verdict, content: None }.into() }
    }

    pub(super) fn answered(job: Job, run: Run, body: &[u8]) -> Self {
        Self::of(
            job,
            run,
            (Verdict::End(JobState::Completed), Ingestion::Ingested),
            Some((200, body)),
        )
    }

    /// For a run that got nothing, through no fault of its job's.
    pub(super) fn again(job: Job, run: Run, ingestion: Ingestion, wait: Option<Duration>) -> Self {
        Self::of(job, run, (Verdict::Wait(wait), ingestion), None)
    }

    /// For a run that a crash cut off. If that cost money, it must not go on for ever.
    pub(super) fn interrupted(job: Job, run: Run) -> Self {
        let verdict = match run.call.cost_basis {
            Some(_) => Verdict::Retry { most: MOST_FAILURES, hint: Some(Duration::ZERO) },
            None => Verdict::Wait(Some(Duration::ZERO)),
        };
        Self::of(job, run, (verdict, Ingestion::Unfinished), None)
    }

    pub(super) fn uncertain(job: Job, run: Run, why: &Refusal) -> Self {
        let body = error_body(run.call.origin.route, why);
        let ending = (Verdict::End(JobState::Uncertain), Ingestion::Uncertain);
        Self::of(job, run, ending, Some((why.code.status(), &body)))
    }

    pub(super) fn failed(mut job: Job, run: Run, mut fault: Fault, rules: &Rules) -> Self {
        let (verdict, holds_up_lane) = rules.judge(&fault, !run.call.settled_cost_usd.is_zero());
        if matches!(verdict, Verdict::Wait(_)) && run.dispatched == Dispatched::Never {
            job.progress.note = Some(fault.refusal.message.into());
            return Self { holds_up_lane, ..Outcome { job, verdict, content: None }.into() };
        }
        if fault.is_lack() {
            fault.refusal.own_code = rules.error_code.clone();
        }
        let own = || {
            (fault.refusal.code.status(), error_body(run.call.origin.route, &fault.refusal).into())
        };
        let (status, body) = fault.complaint.as_deref().cloned().unwrap_or_else(own);
        let ingestion =
            if run.submitted_at.is_some() { Ingestion::Failed } else { Ingestion::Unsent };
        Self { holds_up_lane, ..Self::of(job, run, (verdict, ingestion), Some((status, &body))) }
    }

    fn of(
        mut job: Job,
        Run { mut call, dispatched, submitted_at, completed_at, provider_batch_id }: Run,
        (verdict, ingestion_status): (Verdict, Ingestion),
        answer: Option<(u16, &[u8])>,
    ) -> Self {
        let (accepted_at, request_id) = (job.created_at, call.origin.request_id);
        call.job = Some(Box::new(JobRun {
            accepted_at,
            submitted_at,
            completed_at,
            provider_batch_id,
            ingestion_status,
        }));
        let progress = &mut job.progress;
        progress.request_id = RequestId::random();
        progress.cost_usd = progress.cost_usd + call.settled_cost_usd;
        progress.note.clone_from(&call.error_message);
        progress.record = Some(serde_json::to_string(&call).expect("an entry is plain data"));
        let content = answer.map(|(status, body)| Answer { status, request_id, body }.kept());
        Self {
            outcome: Outcome { job, verdict, content },
            entry: Some((call, dispatched)),
            holds_up_lane: None,
        }
    }

    pub(super) fn was_sent(&self) -> bool {
        self.entry.as_ref().is_some_and(|(_, dispatched)| *dispatched != Dispatched::Never)
    }

    pub(super) fn had_no_room(&self) -> bool {
        matches!(self.outcome.verdict, Verdict::Wait(wait) if wait != Some(Duration::ZERO))
    }
}
