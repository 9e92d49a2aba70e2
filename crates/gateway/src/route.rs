//! Tries a call's candidates until one serves, and chooses the error if none does.

use std::{pin::pin, time::Duration};

use doorman_core::{Code, ComputeTier, Refusal};
use doorman_moduleid_policy::{WhenUnavailable, Workflow};

use crate::agenda::{Agenda, LONGEST_WAIT};
use crate::errand::{Errand, Step};
use crate::fault::{Fault, TOO_LONG};
use crate::{attempt, call::Answered, tab::Tab, watch::Watch};

pub(crate) async fn run(errand: &Errand<'_>, tab: &mut Tab) -> Result<Answered, Fault> {
    let (desk, permit, workflow) = (errand.desk, &errand.permit, errand.permit.workflow);
    let mut agenda = Agenda::new(errand.steps(permit.mode()));
    let (mut complaint, mut unavailable) = (None, None);
    while tab.attempts_left(workflow) > 0
        && let Some((step, due)) = agenda.next(tab.attempts_left(workflow) == 1 && tab.failures > 0)
    {
        if let Some(due) = due {
            Box::pin(Watch::new(&permit.module_id, false).sleep_until(desk, due)).await?;
        }
        let watch = Watch::new(
            &permit.module_id,
            step.candidate.target.compute_tier == ComputeTier::External,
        );
        let (attempts, had_slot) = (tab.attempts, tab.waits.regained.is_some());
        let mut fault = match watch.over(desk, pin!(attempt::make(errand, step, tab))).await {
            Err(fault) if !fault.is_doormans() => fault,
            outcome => return outcome,
        };
        let was_tried = tab.attempts > attempts;
        if !was_tried {
            agenda.passed_over(step, &fault);
            if fault.refusal.code == Code::TierCapacityUnavailable && fault.may_pass() {
                unavailable = Some(fault.refusal.clone());
            }
        } else if fault.is_stale_reasoning() && step.takes_reasoning && !errand.brought.is_empty() {
            agenda.at_once = Some(Step { takes_reasoning: false, ..step });
        } else if fault.refusal.code == Code::InvalidRequest && fault.refusal.reason != TOO_LONG {
            return Err(fault);
        } else {
            complaint = fault.complaint.take();
            tab.failures += u32::from(agenda.failed(errand, step, &fault, tab.attempts));
        }
        if had_slot {
            tab.waits.regained = None;
        } else if tab.waits.regained.is_some() {
            agenda.return_to_queue(step);
        }
        tab.pass_over(step.candidate, fault, was_tried);
    }
    let mut verdict = tab.passed.verdict(permit.tier);
    if verdict.reason == "no_deployment" && errand.could_be_a_job() {
        let hint = "It takes jobs: send the call with the header `Prefer: respond-async`.";
        verdict.message = format!("{} {hint}", verdict.message).into();
    }
    let is_too_long = verdict.reason == TOO_LONG;
    // A caller would shorten its prompt, though a larger model may soon take it.
    // And a job would fail, though it can wait.
    let is_hasty = is_too_long || (errand.job.is_some() && verdict.code == Code::BudgetExhausted);
    if let Some(refusal) = unavailable.filter(|_| is_hasty) {
        return Err(refusal.into());
    }
    // The attempts have been made here, and the caller's SDK must not multiply them.
    let is_spent =
        agenda.has_tried() && verdict.retry_after.is_none_or(|wait| wait <= LONGEST_WAIT);
    Err(Fault {
        has_been_retried: is_spent,
        complaint: complaint.filter(|_| is_too_long),
        ..verdict.into()
    })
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
