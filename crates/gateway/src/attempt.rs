//! One candidate's turn: scrub, reserve, record, send.

use std::sync::Arc;

use doorman_core::{
    Answer, AnswerBody, Code, ComputeTier, Credential, Departure, Link, Month, Name, Outbound,
    Recorded, Refusal, Scrubbed, Upstream,
};
use doorman_moduleid_policy::Permit;
use doorman_tier_router::Candidate;
use doorman_wire::chat::{InputTokens, Request, Restoring};

use crate::fault::{Fault, blame, ledger_down};
use crate::{Setup, airlock, desk::Desk, meter::Meter, tab::Tab};

/// A request that is on the record and ready to go.
pub(crate) struct Cleared {
    /// For its answer, if anything in it was replaced.
    pub(crate) restoring: Option<Restoring>,
    request: Recorded<Scrubbed<Outbound>>,
    link: Arc<dyn Link>,
    upstream: Name,
    desk: Arc<Desk>,
}

/// Clears `request` for `candidate`, or says what rules that candidate out.
pub(crate) async fn clear(
    setup: &Setup,
    permit: &Permit,
    candidate: &Candidate,
    request: &Request<'_>,
    tab: &mut Tab,
) -> Result<Cleared, Refusal> {
    let desk = tab.desk.clone();
    let deployment = &candidate.deployment;
    let upstream = &deployment.upstream;
    let is_external = upstream.compute == ComputeTier::External;
    if is_external {
        permit.external.clone()?;
    }
    let endpoint =
        setup.endpoints.get(&upstream.name).ok_or_else(|| unavailable(upstream, "has no link"))?;
    if let Some(machine) = &endpoint.machine {
        machine.ready().await.map_err(|why| unavailable(upstream, &why.0))?;
    }
    let credential = credential(&desk, upstream)?;
    let credential_version = credential.as_ref().map(|credential| credential.version);

    let body =
        request.for_upstream(upstream.api, deployment.model.as_str(), deployment.max_output_tokens);
    let departure = Departure::default();
    let outbound = Outbound {
        upstream: upstream.clone(),
        credential,
        body: body.into(),
        departure: departure.clone(),
    };
    let (outbound, scrubbing) = airlock::pass(&setup.sanitizer, permit, outbound).await?;
    let lease = desk.memory.lease(outbound.body().len())?;
    let (originals, tally) = scrubbing.map(|done| (done.originals, done.tally)).unzip();

    let input = InputTokens::of(outbound.body());
    let worst_case = deployment.worst_case(input.most, request.max_output_tokens, request.choices);
    let mut meter = Meter::new(candidate, worst_case, input.likely, departure, tally);
    if is_external {
        let month = Month::of(desk.clock.now());
        meter.hold(desk.external_spend.reserve(meter.reserved, setup.external_budget, month)?);
    }

    if !desk.ledger.is_writable() {
        return Err(ledger_down());
    }
    let mut dispatch = tab.begin(meter, setup.config.clone());
    dispatch.credential_version = credential_version;
    let recorded = Recorded::in_ledger(&*desk.ledger, dispatch, outbound.guarded_by(lease))
        .await
        .map_err(|_| ledger_down())?;

    Ok(Cleared {
        restoring: originals.flatten().map(|originals| Restoring::new(request, originals)),
        request: recorded,
        link: endpoint.link.clone(),
        upstream: upstream.name.clone(),
        desk,
    })
}

/// What came of sending a request.
pub(crate) struct Sent {
    provider_request_id: Option<Box<str>>,
    answer: Result<AnswerBody, Fault>,
}

impl Cleared {
    pub(crate) async fn send(self) -> Sent {
        let Answer { status, request_id, retry_after, mut body } =
            match self.link.send(self.request).await {
                Ok(answer) => answer,
                Err(error) => {
                    return Sent {
                        provider_request_id: None,
                        answer: Err(Fault::of_exchange(&self.upstream, error)),
                    };
                }
            };
        if status == 200 {
            return Sent { provider_request_id: request_id, answer: Ok(body) };
        }
        // The status is the news; a body that cannot be read takes nothing from it.
        let patience = Some(self.desk.limits.client_timeout);
        let body =
            Box::pin(self.desk.memory.read(body.as_mut(), patience)).await.unwrap_or_default();
        Sent {
            provider_request_id: request_id,
            answer: Err(Fault::of_status(&self.upstream, status, retry_after, body)),
        }
    }
}

impl Sent {
    /// Notes it on `meter`, and gives the body if the status was 200.
    pub(crate) fn answer(self, meter: &mut Meter) -> Result<AnswerBody, Fault> {
        meter.provider_request_id = self.provider_request_id;
        self.answer.inspect(|_| meter.departure.mark())
    }
}

fn credential(desk: &Desk, upstream: &Upstream) -> Result<Option<Arc<Credential>>, Refusal> {
    let Some(name) = &upstream.credential else { return Ok(None) };
    let missing = || {
        unavailable(upstream, &format!("has no credential; run `doorman-admin rotate-key {name}`"))
    };
    desk.credentials.current(name).map(Some).ok_or_else(missing)
}

fn unavailable(upstream: &Upstream, why: &str) -> Refusal {
    blame(&upstream.name, Code::TierCapacityUnavailable, why)
}
