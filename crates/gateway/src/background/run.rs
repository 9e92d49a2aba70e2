//! One run of one job: the way of a call, from the top, by the rules in force now.

use std::{sync::Arc, time::Duration};

use doorman_core::jobs::Job;
use doorman_core::ledger::{Completion, Ingestion};
use doorman_core::{Code, Refusal};
use doorman_jobs::Outcome;
use doorman_moduleid_policy::WhenUnavailable;

use super::closing::{Closing, Rules, Run};
use super::order::{Order, unreadable};
use super::turn::Place;
use super::{Background, Boarding, JobTerms, Phase, Turn};
use crate::errand::{self, Errand};
use crate::{call::Answered, fault::Fault, fault::shutting_down, rehearsal, route, tab::Tab};

/// How long past its deadline a job may wait for the standard capacity that then stands in.
const TIME_ON_STANDARD: Duration = Duration::from_hours(24);

pub(super) const DEADLINE: &str = "max_queue_delay";

pub(super) enum Ran {
    Closed(Box<Closing>),
    Boarded(Box<Job>, Box<Boarding>),
}

pub(super) async fn run(
    background: Arc<Background>,
    job: Job,
    request: Option<Vec<u8>>,
    place: Place,
) -> Ran {
    let desk = &background.desk;
    let order = match request.map(|request| desk.memory.hold(request)).transpose() {
        Ok(request) => request.as_ref().and_then(Order::read),
        Err(no_memory) => return Ran::Closed(Closing::before_a_run(job, no_memory).into()),
    };
    let Some(order) = order else {
        return Ran::Closed(Closing::before_a_run(job, unreadable()).into());
    };

    let mut tab = Tab::open_for(desk.clone(), &job, order.key.clone());
    tab.origin_mut().route = order.format;
    let mut cancelling = background.cancelling.subscribe();
    let answered = tokio::select! {
        biased;
        _ = cancelling.wait_for(|ids| ids.contains(&job.id)) => None,
        () = background.reaches(Phase::CutOff) => None,
        answered = take_its_way(&background, (&job, &order), place, &mut tab) => {
            Some(answered).filter(|answered| answered.is_ok() || !desk.is_cut_off())
        }
    };
    let (was_sent, now) = (tab.attempts > 0, desk.clock.now());
    let (ending, fault) = match answered {
        Some(Ok(Answered::Boarded(mut boarding))) => {
            boarding.call = Some(tab.hand_over(Completion::Ok, None));
            return Ran::Boarded(job.into(), boarding);
        }
        Some(Ok(Answered::Whole(body))) => {
            let run = Run::direct(tab.hand_over(Completion::Ok, None), was_sent, now);
            return Ran::Closed(Closing::answered(job, run, &body).into());
        }
        Some(Ok(Answered::Stream(_))) => unreachable!("a job that asks for a stream is refused"),
        None if !was_sent => return Ran::Closed(Box::new(Outcome::untouched(job).into())),
        None => {
            let run = match background.is_cancelling(job.id) {
                true => tab.hand_over(Completion::ClientAborted, None),
                false => tab.hand_over(Completion::Truncated, Some(shutting_down())),
            };
            let run = Run::direct(run, true, now);
            return Ran::Closed(
                Closing::again(job, run, Ingestion::Unfinished, Some(Duration::ZERO)).into(),
            );
        }
        Some(Err(fault)) => {
            tab.settle_failed(&fault);
            (tab.completion_of(&fault), fault)
        }
    };
    let rules = Rules::of(&desk.setup.load(), tab.origin());
    let run = Run::direct(tab.hand_over(ending, Some(fault.refusal.clone())), was_sent, now);
    Ran::Closed(Closing::failed(job, run, fault, &rules).into())
}

async fn take_its_way(
    background: &Background,
    (job, order): (&Job, &Order),
    place: Place,
    tab: &mut Tab,
) -> Result<Answered, Fault> {
    let desk = &*background.desk;
    let (caller, setup) =
        (desk.keys.load().by_id(&order.key, &*desk.clock)?, desk.setup.load_full());
    let mut request = order.request()?;
    let claims = crate::Intent { module: Some(job.module.to_string()), ..order.intent.clone() };
    let intent = errand::whole_intent(&setup, &caller.key, claims, &mut request)?;
    let errand =
        Errand::new(desk, &setup, &caller, &intent, (&request, &order.body), tab.origin_mut());

    let late = Duration::try_from(desk.clock.now().duration_since(job.deadline)).ok();
    let rule = Rules::of(&setup, tab.origin()).when_unavailable;
    let has_stand_ins =
        matches!(rule, WhenUnavailable::ProceedOnStandard | WhenUnavailable::SpillToStandard);
    if late.is_some_and(|late| !has_stand_ins || late > TIME_ON_STANDARD) {
        return Err(expired(job).into());
    }
    let errand = errand?;
    let patience = errand.permit.workflow.jobs_patience();
    let turn = Turn { background, job, caller: &caller, setup: &setup, place, patience };
    let errand = errand.for_a_job(JobTerms { is_overdue: late.is_some(), turn: Some(&turn) });
    if let Some(placement) = errand.permit.placement {
        tab.rollout =
            Some(Box::pin(rehearsal::note(&errand, placement, tab.origin())).await.into());
    }
    tab.is_overdue = late.is_some();
    route::run(&errand, tab).await.map_err(|fault| match fault.refusal.reason {
        "batch_only" | "no_deployment" if late.is_some() => expired(job).into(),
        _ => fault,
    })
}

fn expired(job: &Job) -> Refusal {
    let last = job.progress.note.as_ref().map(|note| format!(" It was last told: {note}"));
    let message = format!(
        "The job was not done within its workflow's `max_queue_delay`.{}",
        last.unwrap_or_default()
    );
    Refusal::new(Code::TierCapacityUnavailable, message).because(DEADLINE).finally()
}
