//! The way of a call.

use std::{pin::Pin, sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::ledger::RolloutMode;
use doorman_core::{Code, Edition, Refusal};
use doorman_moduleid_policy::{Caller, WhenUnavailable};
use doorman_wire::Request;
use http_body::Body;
use tokio::time::Instant;

use crate::background::Boarding;
use crate::body::{Unread, no_memory};
use crate::errand::{self, Errand};
use crate::{
    Intent, desk::Desk, fault::Fault, rehearsal, relay::Relay, route, tab::Tab, watch::Watch,
};

/// A queued call looks again after the first of these, and then ever less often.
const QUEUE_PAUSES: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(250)..=Duration::from_secs(5);

pub(crate) enum Answered {
    Whole(Bytes),
    Stream(Box<Relay>),
    /// A job is ready to go in a provider's batch.
    Boarded(Box<Boarding>),
}

/// Takes an identified call as far as its answer, or the first content of its stream.
pub(crate) async fn run(
    desk: &Desk,
    mut caller: Arc<Caller>,
    intent: Intent,
    (body, edition): (Result<Bytes, Refusal>, Option<Arc<Edition>>),
    tab: &mut Tab,
) -> Result<Answered, Fault> {
    let mut setup = desk.setup.load_full();
    let read = body
        .as_ref()
        .map_err(Refusal::clone)
        .and_then(|body| Ok((Request::read(tab.origin().route, body)?, body)));
    let (mut request, body) = read.inspect_err(|_| {
        // The headers still say whose call this was.
        _ = errand::permit(desk, &setup, &caller.key, &intent, tab.origin_mut());
    })?;
    request.edition = edition;
    let intent = errand::whole_intent(&setup, &caller.key, intent, &mut request)?;

    let mut pause = *QUEUE_PAUSES.start();
    loop {
        let errand =
            Errand::new(desk, &setup, &caller, &intent, (&request, body), tab.origin_mut())?;
        if !tab.has_waited {
            desk.quotas.admit(&errand.permit, request.tokens_taken())?;
            if let Some(idempotency_key) = &intent.idempotency_key
                && let Some(answer) =
                    Box::pin(tab.claim(&errand.permit.module_id, idempotency_key, body)).await?
            {
                return Ok(Answered::Whole(answer));
            }
        }
        if let Some(placement) = errand.permit.placement {
            tab.rollout =
                Some(Box::pin(rehearsal::note(&errand, placement, tab.origin())).await.into());
        }

        let fault = match route::run(&errand, tab).await {
            Err(fault) if fault.is_lack() && errand.permit.mode() == RolloutMode::Enforce => fault,
            outcome => return outcome,
        };
        let Some(due) = next_look(&errand, &fault, pause, tab) else {
            return Err(route::as_the_workflow_wants(errand.permit.workflow, fault, tab));
        };
        Box::pin(Watch::new(&errand.permit.module_id, false).sleep_until(desk, due)).await?;
        tab.waits.forget_queue();
        (tab.has_waited, pause) = (true, (pause * 2).min(*QUEUE_PAUSES.end()));
        // What was allowed before the wait may not be now.
        (caller, setup) =
            (desk.keys.load().identify(&caller.key.hash, &*desk.clock)?, desk.setup.load_full());
    }
}

/// When a call that met `fault` looks again, if its workflow queues and has time and attempts left.
fn next_look(errand: &Errand<'_>, fault: &Fault, pause: Duration, tab: &Tab) -> Option<Instant> {
    let workflow = errand.permit.workflow;
    let left = workflow.callers_patience().checked_sub(tab.arrived.elapsed())?;
    let hint = fault.refusal.retry_after.unwrap_or_default();
    let waits = workflow.when_unavailable == WhenUnavailable::Queue
        && fault.may_pass()
        && tab.attempts_left(workflow) > 0;
    (waits && hint <= left).then(|| Instant::now() + pause.min(left).max(hint))
}

pub(crate) async fn read_request(
    desk: &Desk,
    body: Pin<&mut impl Body<Data = Bytes>>,
) -> Result<Bytes, Refusal> {
    let limits = &desk.limits;
    desk.memory.read(body, Some(limits.client_timeout)).await.map_err(|unread| match unread {
        Unread::NoMemory => no_memory(),
        Unread::TooLarge => {
            let message =
                format!("The body is larger than {} MB; send less.", limits.body_bytes >> 20);
            Refusal::new(Code::RequestTooLarge, message)
        }
        Unread::Stalled => {
            Refusal::new(Code::RequestTimeout, "The body arrived too slowly; send it again.")
        }
        Unread::Failed(_) => {
            Refusal::new(Code::InvalidRequest, "The body was cut short or badly framed.")
        }
    })
}
