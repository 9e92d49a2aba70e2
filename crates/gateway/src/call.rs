//! The way of a call.

use std::pin::Pin;

use bytes::Bytes;
use doorman_core::{ClientKey, Code, Refusal};
use doorman_moduleid_policy::Permit;
use doorman_wire::chat::{self, Request};
use http_body::Body;

use crate::attempt::{self, Cleared};
use crate::body::{Unread, no_memory};
use crate::{Intent, Setup, airlock, desk::Desk, fault::Fault, relay::Relay, tab::Tab};

pub(crate) enum Answered {
    Whole(Bytes),
    Stream(Box<Relay>),
}

/// Takes an identified call as far as its answer, or the first content of its stream.
pub(crate) async fn run(
    setup: &Setup,
    key: &ClientKey,
    intent: Intent,
    body: Result<Bytes, Refusal>,
    tab: &mut Tab,
) -> Result<Answered, Fault> {
    let request = body.as_deref().map_err(Refusal::clone).and_then(Request::read);
    let mut request = request.inspect_err(|_| {
        // The headers still say whose call this was.
        _ = permit(setup, key, &intent, tab);
    })?;
    let model = setup.routes.model(&request.model);
    tab.origin_mut().model_alias = model.as_ref().ok().map(|(alias, _)| (*alias).clone());
    let in_body = intent_in_body(&mut request)?;
    if intent.module.is_some() && in_body.module.is_some() {
        // A claim to another's module is refused as that, whatever else is claimed.
        for claim in [&intent, &in_body] {
            setup.policy.module(key, claim.module.as_deref())?;
        }
    }
    let intent = intent.and(in_body)?;
    let permit = permit(setup, key, &intent, tab)?;

    for candidate in model?.1.serving(permit.tier) {
        let outcome = match attempt::clear(setup, &permit, candidate, &request, tab).await {
            Ok(cleared) if request.stream => {
                Relay::open(cleared, &request, tab).await.map(Answered::Stream)
            }
            Ok(cleared) => read_answer(cleared, tab).await.map(Answered::Whole),
            Err(refusal) => Err(refusal.into()),
        };
        match outcome {
            Err(fault) if fault.is_the_candidates() => {
                tab.settle_failed(&fault);
                tab.passed.note(candidate, fault.refusal);
            }
            outcome => return outcome,
        }
    }
    Err(tab.passed.verdict(permit.tier).into())
}

fn permit(
    setup: &Setup,
    key: &ClientKey,
    intent: &Intent,
    tab: &mut Tab,
) -> Result<Permit, Refusal> {
    let origin = tab.origin_mut();
    let permit = setup.policy.permit(key, intent, origin);
    airlock::conceal_ids(&*setup.sanitizer, origin);
    permit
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

fn intent_in_body(request: &mut Request<'_>) -> Result<Intent, Refusal> {
    let metadata = std::mem::take(&mut request.metadata);
    let stated = Intent {
        module: metadata.tenant_id,
        workflow: metadata.workflow,
        tier: metadata.requested_gateway_tier,
        record_ids: metadata.record_ids,
        end_user: metadata.end_user_id,
    };
    stated.and(Intent {
        tier: request.switched_tier.map(|tier| tier.as_str().into()),
        ..Intent::default()
    })
}

async fn read_answer(mut cleared: Cleared, tab: &mut Tab) -> Result<Bytes, Fault> {
    let restoring = cleared.restoring.take();
    let mut answer = cleared.send().await.answer(tab.meter())?;
    let body = tab.desk.memory.read(answer.as_mut(), None).await;
    let body = body.map_err(|unread| Fault::of_reading(tab.upstream(), unread))?;
    let reply = chat::Reply::read(&body).map_err(|_| Fault::of_garbled(tab.upstream(), &body))?;
    tab.meter().read(reply.usage, reply.estimated_output);
    match restoring.map_or(Ok(None), |mut restoring| restoring.whole(&body)) {
        Ok(None) => Ok(body),
        Ok(Some(restored)) => tab.desk.memory.hold(restored).map_err(Fault::billable),
        Err(_) => Err(Fault::of_garbled(tab.upstream(), &body)),
    }
}
