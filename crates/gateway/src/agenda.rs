//! The order of a call's attempts: each candidate once, then those that were only second best, and
//! only then those worth trying again.

use std::time::Duration;

use doorman_core::{Code, Name, Refusal, ServiceTier};
use doorman_moduleid_policy::{WhenUnavailable, Workflow};
use tokio::time::Instant;

use crate::errand::{Errand, Step};
use crate::fault::{Fault, QUEUE_WAIT};

const FIRST_BACKOFF: Duration = Duration::from_millis(200);

/// An upstream that asks for a longer wait has its hint passed on to the caller instead.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub(crate) struct Agenda<'a, Fresh> {
    /// It goes before all others.
    pub(crate) at_once: Option<Step<'a>>,
    fresh: Fresh,
    /// With the reason for which each was passed over.
    second_best: Vec<(Step<'a>, &'static str)>,
    /// With the time at which each may be tried again, if it may.
    tried: Vec<(Step<'a>, Option<Instant>)>,
    out_of_money: Vec<&'a Name>,
}

impl<'a, Fresh: Iterator<Item = Step<'a>>> Agenda<'a, Fresh> {
    pub(crate) fn new(fresh: Fresh) -> Self {
        Self {
            at_once: None,
            fresh,
            second_best: Vec::new(),
            tried: Vec::new(),
            out_of_money: Vec::new(),
        }
    }

    /// The next step, and when it is due if that is not now.
    pub(crate) fn next(&mut self, is_last_attempt: bool) -> Option<(Step<'a>, Option<Instant>)> {
        let is_worth_it = |step: &Step<'_>| {
            // The last attempt is kept for the capacity that the workflow falls back on.
            !(self.tried.iter().any(|(one, _)| one.candidate.is_same_capacity(step.candidate))
                || (is_last_attempt && step.has_stand_in)
                || self.out_of_money.contains(&&step.candidate.target.selected_provider))
        };
        let step = self.at_once.take().or_else(|| self.fresh.find(is_worth_it));
        if let Some(step) =
            step.or_else(|| (!self.second_best.is_empty()).then(|| self.second_best.remove(0).0))
        {
            return Some((step, None));
        }
        let waiting = self.tried.iter_mut().filter(|(_, due)| due.is_some());
        waiting.min_by_key(|(_, due)| *due).map(|(step, due)| (*step, due.take()))
    }

    pub(crate) fn has_tried(&self) -> bool {
        !self.tried.is_empty()
    }

    /// Notes that nothing was sent for `step`.
    pub(crate) fn passed_over(&mut self, step: Step<'a>, fault: &Fault) {
        if fault.is_second_best() && !step.is_last_resort {
            self.second_best.push((Step { is_last_resort: true, ..step }, fault.refusal.reason));
        }
    }

    /// Goes back to the candidate whose queue the call left last. `starting` comes next.
    pub(crate) fn return_to_queue(&mut self, starting: Step<'a>) {
        let left = self.second_best.iter().rposition(|(_, reason)| *reason == QUEUE_WAIT);
        self.at_once = left.map(|index| self.second_best.remove(index).0);
        self.second_best.insert(0, (starting, "not_ready"));
    }

    /// Notes that the call's attempt number `attempt` failed, and says whether that uses one up.
    pub(crate) fn failed(
        &mut self,
        errand: &Errand<'_>,
        step: Step<'a>,
        fault: &Fault,
        attempt: u32,
    ) -> bool {
        let (workflow, upstream) =
            (errand.permit.workflow, &step.candidate.target.selected_provider);
        // A job is tried again by its queue.
        let wait =
            wait_before_retry(workflow, step, fault, attempt).filter(|_| errand.job.is_none());
        self.tried.push((step, wait.map(|wait| Instant::now() + wait)));
        self.out_of_money.extend(fault.is_out_of_money().then_some(upstream));

        let made = self
            .tried
            .iter()
            .filter(|(one, _)| one.candidate.is_same_capacity(step.candidate))
            .count();
        let has_replica =
            fault.has_other_replica && made < errand.setup.endpoints[upstream].links.len();
        self.at_once = has_replica.then_some(step);
        // Being told to wait is what a queue is for, and dead replicas must not use up the others' attempts.
        match fault.is_busy() {
            true => {
                !has_replica
                    && workflow.when_unavailable != WhenUnavailable::Queue
                    && errand.job.is_none()
            }
            false => !has_replica || workflow.max_attempts.is_some(),
        }
    }
}

fn wait_before_retry(
    workflow: &Workflow,
    step: Step<'_>,
    fault: &Fault,
    attempts: u32,
) -> Option<Duration> {
    let retries = match workflow.when_unavailable {
        WhenUnavailable::Queue => false,
        _ if workflow.max_attempts.is_some() => true,
        WhenUnavailable::RetryLater => false,
        // Waiting defeats a fast call.
        _ => step.candidate.asked().tier != ServiceTier::InteractiveFast,
    };
    let Refusal { code, is_final, retry_after, .. } = fault.refusal;
    let backoff = || {
        FIRST_BACKOFF
            .saturating_mul(1 << (attempts - 1).min(5))
            .mul_f64(0.75 + fastrand::f64() / 4.0)
    };
    // One that was silent for its whole timeout would keep the caller as long again.
    let is_worth_it = retries && !is_final && (code != Code::UpstreamTimeout || !fault.is_billable);
    is_worth_it.then(|| retry_after.unwrap_or_else(backoff)).filter(|wait| *wait <= LONGEST_WAIT)
}
