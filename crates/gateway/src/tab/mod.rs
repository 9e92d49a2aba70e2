//! A call's account, from its arrival to its one `call` entry.

use std::sync::{Arc, atomic::Ordering::SeqCst};
use std::time::Instant;

use bytes::Bytes;
use doorman_core::jobs::Job;
use doorman_core::ledger::{Call, Completion, CostBasis, Dispatch, Origin, RolloutNote};
use doorman_core::{Claim, KeyId, ModuleId, Name, Refusal, RequestId, Usd};
use doorman_moduleid_policy::Workflow;
use doorman_tier_router::{Candidate, Passed, Report};

use crate::fault::{Fault, shutting_down};
use crate::{Receipt, Rejection, berth::Waits, desk::Desk, meter::Meter};

mod outcome;

/// Settles and records when dropped, however that comes about.
pub(crate) struct Tab {
    pub(crate) desk: Arc<Desk>,
    pub(crate) arrived: Instant,
    pub(crate) passed: Passed,
    /// How many times it has been dispatched.
    pub(crate) attempts: u32,
    /// How many of those count against the workflow's `max_attempts`.
    pub(crate) failures: u32,
    /// Whether it has looked again, under `when_unavailable = "queue"`.
    pub(crate) has_waited: bool,
    /// Whether it is a job whose deadline has passed.
    pub(crate) is_overdue: bool,
    pub(crate) waits: Waits,
    /// Whether Doorman answered a count of tokens by itself.
    pub(crate) is_estimate: bool,
    /// The parameters that the last attempt went without.
    pub(crate) left_out: Vec<String>,
    pub(crate) rollout: Option<Box<RolloutNote>>,
    /// False for a job, whose entry is stored before it is appended.
    pub(crate) records_itself: bool,
    origin: Arc<Origin>,
    last: Option<Meter>,
    spent: Usd,
    cost_basis: Option<CostBasis>,
    claim: Option<Box<Claim>>,
    replay_of: Option<RequestId>,
    /// Unless the call says otherwise, it ended because its caller left.
    ending: (Completion, Option<Refusal>),
}

impl Tab {
    pub(crate) fn open(desk: Arc<Desk>, key: KeyId) -> Box<Self> {
        desk.open_calls.fetch_add(1, SeqCst);
        Box::new(Self {
            desk,
            arrived: Instant::now(),
            passed: Passed::default(),
            attempts: 0,
            failures: 0,
            has_waited: false,
            is_overdue: false,
            records_itself: true,
            waits: Waits::default(),
            is_estimate: false,
            left_out: Vec::new(),
            rollout: None,
            origin: Arc::new(Origin::new(RequestId::random(), key)),
            last: None,
            spent: Usd::ZERO,
            cost_basis: None,
            claim: None,
            replay_of: None,
            ending: (Completion::ClientAborted, None),
        })
    }

    pub(crate) fn open_for(desk: Arc<Desk>, job: &Job, key: KeyId) -> Box<Self> {
        let mut tab = Self::open(desk, key);
        let origin = tab.origin_mut();
        (origin.request_id, origin.module_id) = (job.progress.request_id, Some(job.module.clone()));
        (origin.job_id, origin.batch_id) = (Some(job.id), job.batch_id);
        tab.records_itself = false;
        tab
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.origin
    }

    pub(crate) fn origin_mut(&mut self) -> &mut Origin {
        Arc::make_mut(&mut self.origin)
    }

    pub(crate) fn attempts_left(&self, workflow: &Workflow) -> u32 {
        workflow.max_attempts.unwrap_or(Workflow::MAX_ATTEMPTS).saturating_sub(self.failures)
    }

    /// Whether a repeat under its idempotency key would be refused, since something was billable.
    pub(crate) fn has_used_its_key(&self) -> bool {
        self.claim.is_some() && self.cost_basis.is_some()
    }

    /// Takes an idempotency key, or gives the answer of the call that has it.
    pub(crate) async fn claim(
        &mut self,
        module: &ModuleId,
        key: &str,
        body: &[u8],
    ) -> Result<Option<Bytes>, Refusal> {
        let (idempotency, now) = (&self.desk.idempotency, self.desk.clock.now());
        let claim =
            self.claim.insert(idempotency.begin(module, key, body, &self.origin, now).into());
        let (replay_of, answer) = idempotency.take(claim, now).await?.unzip();
        self.replay_of = replay_of;
        Ok(answer)
    }

    pub(crate) fn keep_answer(&self, answer: &[u8]) {
        if let (Some(claim), None) = (&self.claim, self.replay_of) {
            self.desk.idempotency.keep_answer(claim, answer);
        }
    }

    /// Ends the call's claim, and gives the work of freeing its key if nothing was billable.
    pub(crate) fn end_claim(&mut self) -> Option<impl Future<Output = ()> + use<>> {
        let claim = self.claim.take()?;
        self.desk.idempotency.end(&claim);
        (self.cost_basis.is_none() && self.replay_of.is_none())
            .then(|| self.desk.idempotency.release(&claim))
    }

    /// Begins an attempt, and gives the entry that must be recorded before it is sent.
    pub(crate) fn begin(
        &mut self,
        meter: Meter,
        config: Arc<str>,
        credential_version: Option<u32>,
    ) -> Dispatch {
        self.attempts += 1;
        let meter = self.last.insert(meter);
        Dispatch {
            origin: self.origin.clone(),
            target: meter.candidate.target.clone(),
            service: meter.asked(),
            attempt: self.attempts,
            reserved_usd: meter.reserved,
            spent_usd: self.spent,
            credential: meter.candidate.deployment.upstream.credential.clone(),
            credential_version,
            sanitized_outbound: meter.tally.is_some(),
            tally: meter.tally.clone().unwrap_or_default(),
            wave_id: None,
            config,
        }
    }

    /// Of the attempt that was begun last.
    pub(crate) fn meter(&mut self) -> &mut Meter {
        self.last.as_mut().expect("only what follows `begin` asks for the meter")
    }

    pub(crate) fn upstream(&mut self) -> &Name {
        &self.meter().candidate.target.selected_provider
    }

    /// Notes why `candidate` did not serve, and settles its attempt if there was one.
    pub(crate) fn pass_over(&mut self, candidate: &Candidate, fault: Fault, was_tried: bool) {
        if was_tried {
            // The ledger knows an attempt that was not the last only by what it asked for.
            self.meter().report = Report::default();
            self.settle_failed(&fault);
        }
        self.passed.note(candidate, fault.refusal, was_tried);
    }

    /// Settles the attempt that `fault` ended, if it had begun.
    pub(crate) fn settle_failed(&mut self, fault: &Fault) {
        self.last.iter_mut().filter(|_| !fault.is_billable).for_each(Meter::waive);
        self.settle();
    }

    fn settle(&mut self) {
        if let Some((cost, basis)) = self.last.as_mut().and_then(|meter| meter.settle(&self.desk)) {
            self.spent = self.spent + cost;
            self.cost_basis = self.cost_basis.max(Some(basis));
        }
    }

    pub(crate) fn close(
        mut self: Box<Self>,
        completion: Completion,
        why: Option<Refusal>,
    ) -> Receipt {
        self.settle();
        self.ending = (completion, why);
        Receipt { cost: Some(self.spent), ..self.receipt(Meter::served) }
    }

    /// Ends a job's run, and gives its entry.
    pub(crate) fn hand_over(
        mut self: Box<Self>,
        completion: Completion,
        why: Option<Refusal>,
    ) -> Call {
        self.settle();
        self.ending = (completion, why);
        self.entry()
    }

    pub(crate) fn completion_of(&self, fault: &Fault) -> Completion {
        match self.last.is_none() || !fault.is_upstreams() {
            true if self.desk.is_cut_off() => Completion::Truncated,
            true => Completion::Rejected,
            false => Completion::UpstreamError,
        }
    }

    pub(crate) fn reject(mut self: Box<Self>, fault: Fault) -> Box<Rejection> {
        self.settle_failed(&fault);
        let completion = self.completion_of(&fault);
        let Fault { mut refusal, complaint, has_been_retried, .. } = fault;
        refusal.is_final |= has_been_retried;
        Box::new(Rejection {
            receipt: self.close(completion, Some(refusal.clone())),
            refusal,
            complaint,
        })
    }

    fn entry(&mut self) -> Call {
        if self.ending.0 == Completion::ClientAborted && self.desk.is_cut_off() {
            self.ending = (Completion::Truncated, Some(shutting_down()));
        }
        let service = self.last.as_ref().map(Meter::served);
        let (tier_outcome, downgrade_reason) = self.outcome(service.as_ref());
        let (now, why) = (Instant::now(), self.ending.1.take());
        let ms_since = |start| Some(now.duration_since(start).as_millis() as u64);
        let mut call = Call {
            service,
            tier_outcome,
            downgrade_reason: downgrade_reason.map(Into::into),
            rollout: self.rollout.take(),
            replay_of: self.replay_of,
            dropped: self.passed.dropped().to_vec(),
            settled_cost_usd: self.spent,
            cost_basis: self.cost_basis,
            latency_ms: ms_since(self.arrived),
            retries: self.attempts.saturating_sub(1),
            error_code: why.as_ref().map(|why| why.code),
            error_message: why.map(|why| why.message.into_owned()),
            ..Call::unsent(self.origin.clone(), self.ending.0)
        };
        if let Some(meter) = &mut self.last {
            let usage = meter.billable().map(|(usage, _)| usage);
            call.target = Some(meter.candidate.target.clone());
            call.tier_unconfirmed =
                usage.is_some() && !meter.candidate.served(&meter.report).is_confirmed;
            call.unknown_provider_tier = meter
                .report
                .service_tier
                .take()
                .filter(|said| call.tier_unconfirmed && is_a_word(said));
            call.provider_request_id = meter.provider_request_id.take();
            call.input_tokens = usage.map(|usage| usage.input);
            call.output_tokens = usage.map(|usage| usage.output);
            call.sanitized_outbound = meter.tally.is_some();
            call.tally = meter.tally.take().unwrap_or_default();
            call.estimated_cost_usd = Some(meter.reserved);
            call.inference_ms = ms_since(meter.started);
        }
        call
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.settle();
        if let Some(release) = self.end_claim()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(release);
        }
        if self.records_itself {
            let call = self.entry();
            self.desk.record(call, self.attempts > 0);
        }
        self.desk.open_calls.fetch_sub(1, SeqCst);
    }
}

/// Only so much of an upstream's text is recorded.
fn is_a_word(text: &str) -> bool {
    text.len() <= 24 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}
