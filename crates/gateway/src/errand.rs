//! A permitted call, and the candidates that it may try.

use std::sync::Arc;

use bytes::Bytes;
use doorman_core::ledger::{Origin, RolloutMode};
use doorman_core::{ClientKey, Code, ComputeTier, Line, Name, Refusal, ServiceTier};
use doorman_moduleid_policy::{Caller, HostedTools, Permit, Purse, WhenUnavailable};
use doorman_tier_router::{Candidate, Model, Shape};
use doorman_wire::chat::Request;

use crate::{Intent, Setup, airlock, desk::Desk};

pub(crate) struct Errand<'a> {
    pub(crate) desk: &'a Desk,
    pub(crate) setup: &'a Setup,
    pub(crate) request: &'a Request<'a>,
    /// What `request` was read from.
    pub(crate) body: &'a Bytes,
    pub(crate) permit: Permit<'a>,
    pub(crate) purse: &'a Purse,
    /// The workflow's terms for them, if the request has any.
    pub(crate) hosted_tools: Option<&'a HostedTools>,
    pub(crate) is_bulk: bool,
    alias: Name,
    model: &'a Model,
}

/// A candidate, and the budget of its own that serving from it counts toward.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) candidate: &'a Arc<Candidate>,
    pub(crate) line: Option<Line>,
    /// Whether standard capacity comes later in the list.
    pub(crate) has_stand_in: bool,
}

/// Holds `intent` against the policy, and keeps personal data out of what that establishes.
pub(crate) fn permit<'a>(
    desk: &Desk,
    setup: &'a Setup,
    key: &'a ClientKey,
    intent: &Intent,
    origin: &mut Origin,
) -> Result<Permit<'a>, Refusal> {
    let permit = setup.policy.permit(key, intent, &desk.controls.load(), &*desk.clock, origin);
    airlock::conceal_ids(&*setup.sanitizer, origin);
    permit
}

/// What the headers and the body say together.
pub(crate) fn whole_intent(
    setup: &Setup,
    key: &ClientKey,
    in_headers: Intent,
    request: &mut Request<'_>,
) -> Result<Intent, Refusal> {
    let metadata = std::mem::take(&mut request.metadata);
    if in_headers.module.is_some() && metadata.tenant_id.is_some() {
        // A claim to another's module is refused as that, whatever else is claimed.
        for claim in [&in_headers.module, &metadata.tenant_id] {
            setup.policy.module(key, claim.as_deref())?;
        }
    }
    let in_metadata = Intent {
        module: metadata.tenant_id,
        workflow: metadata.workflow,
        tier: metadata.requested_gateway_tier,
        record_ids: metadata.record_ids,
        end_user: metadata.end_user_id,
        idempotency_key: None,
    };
    let mut intent = in_headers.and(in_metadata)?;
    if let Some(tier) = request.switched_tier {
        intent = intent.and(Intent { tier: Some(tier.as_str().into()), ..Intent::default() })?;
    }
    Ok(intent)
}

impl<'a> Errand<'a> {
    pub(crate) fn new(
        desk: &'a Desk,
        setup: &'a Setup,
        Caller { key, purse }: &'a Caller,
        intent: &Intent,
        (request, body): (&'a Request<'a>, &'a Bytes),
        origin: &mut Origin,
    ) -> Result<Self, Refusal> {
        // A name that matches a pattern is sent on unscrubbed, and recorded.
        let is_listed = |alias: &Name| {
            setup.routes.aliases.contains_key(alias)
                || setup.routes.prices.get(alias.as_str()).is_some()
        };
        let model = setup.routes.model(&request.model).and_then(|(alias, model)| {
            if is_listed(&alias) || setup.sanitizer.conceal(alias.as_str()).is_none() {
                return Ok((alias, model));
            }
            let message = "This model's name looks like personal data. The operator can list it in `[models]` or `[prices]`.";
            Err(Refusal::new(Code::ModelNotFound, message))
        });
        origin.model_alias = model.as_ref().ok().map(|(alias, _)| alias.clone());
        let permit = permit(desk, setup, key, intent, origin)?;
        let (alias, model) = model?;

        let hosted_tools =
            permit.workflow.hosted_tools.as_ref().filter(|_| !request.hosted_tools.is_empty());
        let is_allowed =
            |tool: &&String| hosted_tools.is_some_and(|terms| terms.allow.contains(tool));
        if let Some(tool) = request.hosted_tools.iter().find(|tool| !is_allowed(tool)) {
            let message = "The provider would run and bill this tool itself. The operator can list it in the workflow's `hosted_tools`.";
            return Err(Refusal::new(Code::ToolNotAllowed, message).quoting(tool));
        }
        let is_bulk = desk.quotas.is_bulk(&permit, request.input_tokens.likely);
        Ok(Self { desk, setup, request, body, permit, purse, hosted_tools, is_bulk, alias, model })
    }

    /// The candidates in order: the tier's own, then those that the workflow lets stand in.
    pub(crate) fn steps(&self, mode: RolloutMode) -> impl Iterator<Item = Step<'a>> + use<'a> {
        let (model, tier, rule) =
            (self.model, self.permit.tier, self.permit.workflow.when_unavailable);
        let stand_ins = match rule {
            _ if tier == ServiceTier::InteractiveStandard || !self.permit.may_use_standard() => &[],
            WhenUnavailable::ProceedOnStandard => model.standing_in_for(tier),
            WhenUnavailable::SpillToStandard => model.spilling_from(tier),
            _ => &[],
        };
        let (own, stand_ins) = match (mode, model.serving(ServiceTier::InteractiveStandard)) {
            (RolloutMode::Enforce, _) => (model.serving(tier), stand_ins),
            // Observing must not raise the bill.
            _ if tier == ServiceTier::BackgroundDiscount && self.permit.access.is_ok() => {
                (model.serving(tier), model.standing_in_for(tier))
            }
            (_, []) => (model.standing_in_for(tier), &[][..]),
            (_, standard) => (standard, &[][..]),
        };
        let line = |candidate: &Candidate| match candidate.asked().tier {
            ServiceTier::InteractiveFast => Some(Line::Premium),
            _ => candidate.can_spill().then_some(Line::Spillover),
        };
        let spills = rule == WhenUnavailable::SpillToStandard && mode == RolloutMode::Enforce;
        let has_stand_in = !stand_ins.is_empty();
        let own = own.iter().map(move |candidate| Step {
            candidate,
            line: line(candidate),
            has_stand_in,
        });
        let line = spills.then_some(Line::Spillover);
        own.chain(stand_ins.iter().map(move |candidate| Step {
            candidate,
            line,
            has_stand_in: false,
        }))
    }

    /// The candidate for this call's model, unless policy or the request's shape rules it out.
    pub(crate) fn vet(&self, step: Step<'_>) -> Result<Arc<Candidate>, Refusal> {
        let Permit { module_id, module, external, .. } = &self.permit;
        let is_external = step.candidate.target.compute_tier == ComputeTier::External;
        if is_external {
            external.clone()?;
        }
        self.desk.controls.load().check(module_id, is_external)?;
        let candidate = step.candidate.for_alias(self.alias.as_str(), &self.setup.routes.prices);
        candidate.admits(&Shape {
            module: module_id,
            regions: module.regions.as_deref(),
            input_tokens: self.request.input_tokens.likely,
            needs: &|feature| self.request.needs(feature),
        })?;
        Ok(candidate)
    }
}
