//! A request made ready for one candidate: addressed, scrubbed and quoted. Nothing is spent yet.

use std::sync::Arc;

use doorman_core::{
    Api, Carried, Code, Credential, Departure, Feature, Format, Operation, Outbound, Refusal,
    Scrubbed, Scrubbing, Upstream, Usage, Usd,
};
use doorman_moduleid_policy::Ask;
use doorman_tier_router::Candidate;
use doorman_wire::{Address, InputTokens, Outgoing};

use crate::errand::{Errand, Step};
use crate::{Endpoint, airlock, conversation, desk::Desk, fault::blame};

/// More than the instructions that Anthropic adds to a prompt that has tools.
const TOOL_PREAMBLE_TOKENS: u64 = 1_000;

pub(crate) struct Parcel {
    pub(crate) outbound: Scrubbed<Outbound>,
    /// What is left of it once its body is in `outbound`.
    pub(crate) outgoing: Outgoing,
    pub(crate) format: Format,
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
        (candidate, format): (&Candidate, Format),
        step: Step<'_>,
    ) -> Result<Self, Refusal> {
        let (request, upstream) = (errand.request, candidate.deployment.upstream.clone());
        let compute = upstream.compute;
        let credential = credential(errand.desk, endpoint, &upstream)?;
        let credential_version = credential.as_ref().map(|credential| credential.version);

        let mut outgoing =
            request.outgoing(&address(errand, candidate, format, step), errand.body)?;
        let earlier = match errand.brought.conversation().and_then(|so_far| so_far.table) {
            Some(table) => Some(Box::pin(conversation::recall(errand, table)).await?),
            None => None,
        };
        let (body, issued) =
            (std::mem::take(&mut outgoing.body), std::mem::take(&mut outgoing.issued));
        let carried = (earlier.is_some() || !issued.is_empty())
            .then(|| Box::new(Carried { issued, earlier }));
        let (operation, departure) = (operation(errand, candidate, format), Departure::default());
        let unscrubbed_bytes = body.size();
        let outbound = Outbound {
            upstream,
            credential,
            operation,
            body,
            carried,
            departure: departure.clone(),
        };
        let (outbound, scrubbing) =
            airlock::pass(&errand.setup.sanitizer, &errand.permit, Box::new(outbound)).await?;
        // After the airlock, whose refusal of a file says more.
        errand.brought.check()?;

        // A translation, or a placeholder, can be longer than what it stands for.
        let shortest = if format == request.format { unscrubbed_bytes } else { errand.body.len() };
        let growth = outbound.body().size().saturating_sub(shortest) as u64;
        let worst_case = worst_case(errand, (candidate, format), growth, outgoing.output_cap);
        let hosted_tools = errand.hosted_tools.filter(|_| format.generates());
        let quote = candidate.quote(worst_case)
            + hosted_tools.map(|tools| tools.ceiling_usd).unwrap_or_default();
        let can_cost =
            format != Format::CountTokens && (!candidate.is_free() || hosted_tools.is_some());
        let ask = Ask {
            compute,
            line: step.line,
            amount: can_cost.then_some(quote),
            is_bulk: errand.is_bulk,
            is_long: candidate.class().is_batch,
        };
        Ok(Self {
            outbound,
            outgoing,
            format,
            scrubbing,
            credential_version,
            departure,
            worst_case,
            quote,
            ask,
        })
    }
}

fn address<'a>(
    errand: &'a Errand<'_>,
    candidate: &'a Candidate,
    format: Format,
    step: Step<'_>,
) -> Address<'a> {
    let (workflow, deployment) = (errand.permit.workflow, &candidate.deployment);
    Address {
        upstream: &deployment.upstream,
        format,
        model: candidate.target.model.as_str(),
        quirks: candidate.quirks,
        output_cap: workflow
            .max_output_tokens
            .into_iter()
            .chain(deployment.max_output_tokens)
            .min(),
        window: candidate.window(format),
        switches: &candidate.switches,
        own_cache: (!deployment.shares_cache)
            .then_some((&*errand.desk.seals, &errand.permit.module_id)),
        may_store: workflow.conversations.is_some(),
        may_search: errand.may_search,
        brought: &errand.brought,
        takes_reasoning: step.takes_reasoning,
        request_id: errand.request_id,
    }
}

fn operation(errand: &Errand<'_>, candidate: &Candidate, format: Format) -> Operation {
    let deployment = &candidate.deployment;
    let standard =
        deployment.provisioned.as_ref().and_then(|bought| bought.spill_to.as_ref()).filter(
            |standard| {
                deployment.upstream.api == Api::Azure
                    && Arc::ptr_eq(&standard.upstream, &deployment.upstream)
                    && candidate.serves_standard_when_full()
            },
        );
    Operation {
        format,
        model: candidate.target.model.clone(),
        is_streamed: errand.request.stream,
        edition: errand.request.edition.clone().filter(|_| format == errand.request.format),
        spill_to: standard.and_then(|standard| standard.model.clone()),
    }
}

fn worst_case(
    errand: &Errand<'_>,
    (candidate, format): (&Candidate, Format),
    growth: u64,
    output_cap: Option<u64>,
) -> Usage {
    let request = errand.request;
    let held = match errand.brought.conversation() {
        _ if request.names_a_stored_prompt() => InputTokens::LARGEST_CONTEXT,
        so_far => so_far.map_or(0, |so_far| so_far.most_tokens),
    };
    let has_preamble = format == Format::Messages && request.needs(Feature::Tools);
    let input =
        request.input_tokens.most + growth + held + u64::from(has_preamble) * TOOL_PREAMBLE_TOKENS;
    match format {
        Format::CountTokens => Usage::default(),
        Format::Embeddings | Format::GeminiEmbeddings => Usage::new(input, 0),
        _ => {
            let is_provider = !candidate.deployment.upstream.api.is_self_hosted();
            let may_cache_for_long =
                is_provider && !candidate.is_free() && request.may_cache_for_long();
            let usual = Candidate::worst_case(input, output_cap, request.written_choices);
            Usage { cache_write_long: u64::from(may_cache_for_long) * input, ..usual }
        }
    }
}

pub(crate) fn credential(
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
