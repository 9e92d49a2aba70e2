//! One candidate's turn: reserve, record, send.

use std::sync::Arc;

use doorman_core::ledger::CostBasis;
use doorman_core::{
    Answer, Code, ComputeTier, Credential, Link, Month, Name, Outbound, Recorded, Refusal,
    Scrubbed, Upstream, Usage,
};
use doorman_moduleid_policy::Permit;
use doorman_tier_router::Candidate;
use doorman_wire::chat::Request;

use crate::fault::{Fault, blame, ledger_down};
use crate::{Setup, desk::Desk, tab::Tab};

/// A request that is on the record and ready to go.
pub(crate) struct Cleared {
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
    let outbound =
        Outbound { upstream: upstream.clone(), credential, body: desk.memory.hold(body)? };
    let outbound = Scrubbed::staying_inside(outbound).map_err(|_| {
        blame(&upstream.name, Code::ExternalNotAllowed, "may not see unscrubbed text")
    })?;

    let quote =
        deployment.quote(request.most_input_tokens(), request.max_output_tokens, request.choices);
    let reserve =
        || desk.external_spend.reserve(quote, setup.external_budget, Month::of(desk.clock.now()));
    let hold = is_external.then(reserve).transpose()?;

    if !desk.ledger.is_writable() {
        return Err(ledger_down());
    }
    let mut dispatch = tab.begin(candidate, quote, hold, setup.config.clone());
    dispatch.credential_version = credential_version;
    let recorded =
        Recorded::in_ledger(&*desk.ledger, dispatch, outbound).await.map_err(|_| ledger_down())?;

    // From here on the upstream may have the prompt, whatever becomes of the answer.
    tab.attempt().owed =
        Some((Usage::new(request.estimated_input_tokens(), 0), CostBasis::Estimated));
    Ok(Cleared {
        request: recorded,
        link: endpoint.link.clone(),
        upstream: upstream.name.clone(),
        desk,
    })
}

impl Cleared {
    /// Gives the answer if its status is 200, and the provider's request id either way.
    pub(crate) async fn send(self) -> (Option<Box<str>>, Result<Answer, Fault>) {
        let mut answer = match self.link.send(self.request).await {
            Ok(answer) => answer,
            Err(error) => return (None, Err(Fault::of_exchange(&self.upstream, error))),
        };
        let request_id = answer.request_id.take();
        if answer.status == 200 {
            return (request_id, Ok(answer));
        }
        // The status is the news; a body that cannot be read takes nothing from it.
        let patience = Some(self.desk.limits.client_timeout);
        let body = Box::pin(self.desk.memory.read(answer.body.as_mut(), patience))
            .await
            .unwrap_or_default();
        (request_id, Err(Fault::of_status(&self.upstream, answer.status, answer.retry_after, body)))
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
