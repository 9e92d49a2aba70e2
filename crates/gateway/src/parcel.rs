//! A request made ready for one candidate: addressed, scrubbed and quoted. Nothing is spent yet.

use std::sync::Arc;

use bytes::Bytes;
use doorman_core::{
    Code, Credential, Departure, Line, Outbound, Refusal, Scrubbed, Scrubbing, Upstream, Usage, Usd,
};
use doorman_moduleid_policy::Ask;
use doorman_tier_router::Candidate;
use doorman_wire::chat::Address;

use crate::{Endpoint, airlock, desk::Desk, errand::Errand, fault::blame};

pub(crate) struct Parcel {
    pub(crate) outbound: Scrubbed<Outbound>,
    pub(crate) scrubbing: Option<Scrubbing>,
    pub(crate) credential_version: Option<u32>,
    pub(crate) departure: Departure,
    pub(crate) worst_case: Usage,
    pub(crate) quote: Usd,
    /// What must be set aside before it goes.
    pub(crate) ask: Ask,
}

impl Parcel {
    pub(crate) async fn pack(
        errand: &Errand<'_>,
        endpoint: &Endpoint,
        candidate: &Candidate,
        line: Option<Line>,
    ) -> Result<Self, Refusal> {
        let (request, deployment) = (errand.request, &candidate.deployment);
        let upstream = deployment.upstream.clone();
        let (compute, api) = (upstream.compute, upstream.api);
        let credential = credential(errand.desk, endpoint, &upstream)?;
        let credential_version = credential.as_ref().map(|credential| credential.version);

        let output_cap = errand
            .permit
            .workflow
            .max_output_tokens
            .into_iter()
            .chain(deployment.max_output_tokens)
            .min();
        let model = candidate.target.model.as_str();
        let address = Address { api, model, output_cap, switches: &candidate.switches };
        // The sanitizer reads one piece.
        let body = match upstream.is_scrubbed() {
            true => Bytes::from(request.for_upstream(address)?).into(),
            false => request.in_pieces(address, errand.body)?,
        };
        let (unscrubbed_bytes, departure) = (body.size(), Departure::default());
        let outbound = Outbound { upstream, credential, body, departure: departure.clone() };
        let (outbound, scrubbing) =
            airlock::pass(&errand.setup.sanitizer, &errand.permit, outbound).await?;

        // A placeholder can be longer than what it stands for.
        let input = request.input_tokens.most
            + outbound.body().size().saturating_sub(unscrubbed_bytes) as u64;
        let worst_case = Candidate::worst_case(
            input,
            request.max_output_tokens.or(output_cap),
            request.written_choices,
        );
        let quote = candidate.quote(worst_case)
            + errand.hosted_tools.map(|tools| tools.ceiling_usd).unwrap_or_default();
        let can_cost = !candidate.is_free() || errand.hosted_tools.is_some();
        let ask = Ask { compute, line, amount: can_cost.then_some(quote), is_bulk: errand.is_bulk };
        Ok(Self { outbound, scrubbing, credential_version, departure, worst_case, quote, ask })
    }
}

fn credential(
    desk: &Desk,
    endpoint: &Endpoint,
    upstream: &Upstream,
) -> Result<Option<Arc<Credential>>, Refusal> {
    let lack =
        |why| blame(&upstream.name, Code::TierCapacityUnavailable, why).because("no_credential");
    match (&endpoint.token, &upstream.credential) {
        (Some(token), _) => {
            token.current().ok_or_else(|| lack("has no credential, since its command fails".into()))
        }
        (None, Some(name)) => (desk.credentials.current(name)).ok_or_else(|| {
            lack(format!("has no credential; run `doorman-admin rotate-key {name}`"))
        }),
        (None, None) => return Ok(None),
    }
    .map(Some)
}
