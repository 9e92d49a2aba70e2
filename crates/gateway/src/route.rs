//! Tries a call's candidates: each once, and only then those worth trying again.

use std::{collections::VecDeque, pin::pin, time::Duration};

use doorman_core::{Code, ComputeTier, Refusal, ServiceTier};
use doorman_moduleid_policy::{WhenUnavailable, Workflow};
use tokio::time::Instant;

use crate::errand::{Errand, Step};
use crate::fault::{Fault, QUEUE_WAIT, TOO_LONG};
use crate::{attempt, call::Answered, tab::Tab, watch::Watch};

const FIRST_BACKOFF: Duration = Duration::from_millis(200);

/// An upstream that asks for a longer wait has its hint passed on to the caller instead.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub(crate) async fn run(errand: &Errand<'_>, tab: &mut Tab) -> Result<Answered, Fault> {
    let (desk, permit, workflow) = (errand.desk, &errand.permit, errand.permit.workflow);
    let mut fresh = errand.steps(permit.mode());
    // With the time at which each may be tried again, if it may.
    let mut tried: Vec<(Step<'_>, Option<Instant>)> = Vec::new();
    let mut out_of_money = Vec::new();
    let (mut at_once, mut second_best) = (None, VecDeque::new());
    let (mut too_long, mut unavailable) = (None, None);
    while tab.attempts_left(workflow) > 0 {
        let is_last = tab.attempts_left(workflow) == 1 && tab.failures > 0;
        let is_worth_it = |step: &Step<'_>| {
            let is_tried =
                tried.iter().any(|(one, _)| one.candidate.is_same_capacity(step.candidate));
            // The last attempt is kept for the capacity that the workflow falls back on.
            !(is_tried
                || (is_last && step.has_stand_in)
                || out_of_money.contains(&&step.candidate.target.selected_provider))
        };
        let step = match at_once
            .take()
            .or_else(|| fresh.find(is_worth_it))
            .or_else(|| second_best.pop_front().map(|(step, _)| step))
        {
            Some(step) => step,
            None => {
                let waiting = tried.iter_mut().filter(|(_, due)| due.is_some());
                let Some((step, due)) = waiting.min_by_key(|(_, due)| *due) else { break };
                let due = due.take().unwrap_or_else(Instant::now);
                Box::pin(Watch::new(&permit.module_id, false).sleep_until(desk, due)).await?;
                *step
            }
        };
        let watch = Watch::new(
            &permit.module_id,
            step.candidate.target.compute_tier == ComputeTier::External,
        );
        let (attempts, had_slot) = (tab.attempts, tab.waits.regained.is_some());
        let outcome = { watch.over(desk, pin!(attempt::make(errand, step, tab))).await };
        let was_tried = tab.attempts > attempts;
        let ends_the_call = |fault: &Fault| {
            let Refusal { code, reason, .. } = fault.refusal;
            fault.is_doormans() || (was_tried && code == Code::InvalidRequest && reason != TOO_LONG)
        };
        let mut fault = match outcome {
            Err(fault)
                if fault.is_stale_reasoning()
                    && step.takes_reasoning
                    && !errand.brought.is_empty() =>
            {
                at_once = Some(Step { takes_reasoning: false, ..step });
                tab.pass_over(step.candidate, fault, was_tried);
                continue;
            }
            Err(fault) if !ends_the_call(&fault) => fault,
            outcome => return outcome,
        };
        if fault.is_second_best() && !step.is_last_resort {
            second_best.push_back((Step { is_last_resort: true, ..step }, fault.refusal.reason));
        }
        if tab.waits.regained.is_some() {
            let left = second_best
                .iter()
                .rposition(|(_, reason)| *reason == QUEUE_WAIT)
                .filter(|_| !had_slot);
            at_once = left.and_then(|index| second_best.remove(index)).map(|(step, _)| step);
            tab.waits.regained.take_if(|_| at_once.is_none());
        }
        if !was_tried && fault.refusal.code == Code::TierCapacityUnavailable && fault.may_pass() {
            unavailable = Some(fault.refusal.clone());
        }
        if was_tried {
            let has_replica = fault.has_other_replica && is_first_round(errand, step, &tried);
            at_once = has_replica.then_some(step);
            too_long = fault.complaint.take();
            let wait = wait_before_retry(workflow, step, &fault, tab.attempts);
            tried.push((step, wait.map(|wait| Instant::now() + wait)));
            out_of_money.extend(
                fault.is_out_of_money().then_some(&step.candidate.target.selected_provider),
            );
            // Being told to wait is what a queue is for, and dead replicas must not use up the others' attempts.
            let is_free = match fault.is_busy() {
                true => has_replica || workflow.when_unavailable == WhenUnavailable::Queue,
                false => has_replica && workflow.max_attempts.is_none(),
            };
            tab.failures += u32::from(!is_free);
        }
        tab.pass_over(step.candidate, fault, was_tried);
    }
    let verdict = tab.passed.verdict(permit.tier);
    // A caller would shorten its prompt, though a larger model may soon take it.
    if let Some(refusal) = unavailable.filter(|_| verdict.reason == TOO_LONG) {
        return Err(refusal.into());
    }
    // The attempts have been made here, and the caller's SDK must not multiply them.
    let is_spent = !tried.is_empty() && verdict.retry_after.is_none_or(|wait| wait <= LONGEST_WAIT);
    Err(Fault {
        has_been_retried: is_spent,
        complaint: too_long.filter(|_| verdict.reason == TOO_LONG),
        ..verdict.into()
    })
}

/// Whether the step's upstream has more replicas than the attempts made there.
fn is_first_round(
    errand: &Errand<'_>,
    step: Step<'_>,
    tried: &[(Step<'_>, Option<Instant>)],
) -> bool {
    let made =
        1 + tried.iter().filter(|(one, _)| one.candidate.is_same_capacity(step.candidate)).count();
    errand
        .setup
        .endpoints
        .get(&step.candidate.target.selected_provider)
        .is_some_and(|endpoint| made < endpoint.links.len())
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

/// The answer to a call whose tier lacks budget, share or capacity.
pub(crate) fn as_the_workflow_wants(workflow: &Workflow, mut fault: Fault, tab: &Tab) -> Fault {
    if workflow.when_unavailable == WhenUnavailable::RetryLater
        && fault.may_pass()
        && !tab.has_used_its_key()
    {
        let usual =
            Duration::from_secs(if fault.refusal.code == Code::BudgetExhausted { 300 } else { 5 });
        let wait = fault.refusal.retry_after.unwrap_or(usual);
        return Refusal { code: Code::RetryLater, ..fault.refusal }.retry_after(wait).into();
    }
    fault.refusal.own_code = workflow.error_code.clone();
    fault
}
