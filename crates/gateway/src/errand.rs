//! A permitted call, and the candidates that it may try.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::ledger::{Origin, RolloutMode};
use doorman_core::{
    ClientKey, Code, ComputeTier, Feature, Format, Line, Name, Refusal, RequestId, ServiceTier, Usd,
};
use doorman_moduleid_policy::{Caller, HostedTools, Permit, Purse, WhenUnavailable};
use doorman_tier_router::{Candidate, Model, Shape};
use doorman_wire::{Brought, Issuer, Request};

use crate::background::{JobTerms, Turn};
use crate::{Intent, Setup, airlock, conversation, desk::Desk};

pub(crate) struct Errand<'a> {
    pub(crate) desk: &'a Desk,
    pub(crate) setup: &'a Setup,
    pub(crate) request: &'a Request<'a>,
    /// What `request` was read from.
    pub(crate) body: &'a Bytes,
    pub(crate) request_id: RequestId,
    pub(crate) brought: Brought,
    pub(crate) permit: Permit<'a>,
    pub(crate) purse: &'a Purse,
    /// The workflow's terms for them, if the request has any.
    pub(crate) hosted_tools: Option<&'a HostedTools>,
    pub(crate) may_search: bool,
    pub(crate) is_bulk: bool,
    pub(crate) job: Option<JobTerms<'a>>,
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
    /// False once the upstream has refused the reasoning that the request brings.
    pub(crate) takes_reasoning: bool,
    /// Set when it is come back to, since no other candidate served.
    pub(crate) is_last_resort: bool,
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

        let terms = permit.workflow.hosted_tools.as_ref();
        let is_allowed =
            |tool: &str| terms.is_some_and(|terms| terms.allow.iter().any(|one| one == tool));
        // Codex offers one unasked, and works without it.
        let may_search = request.has_offline_search && is_allowed("web_search");
        let hosted_tools = terms.filter(|_| may_search || !request.hosted_tools.is_empty());
        if let Some(tool) = request.hosted_tools.iter().find(|tool| !is_allowed(tool)) {
            let message = "The provider would run and bill this tool itself. The operator can list it in the workflow's `hosted_tools`.";
            return Err(Refusal::new(Code::ToolNotAllowed, message).quoting(tool));
        }
        let is_bulk =
            origin.batch_id.is_some() || desk.quotas.is_bulk(&permit, request.input_tokens.likely);
        let brought =
            request.brought(&*desk.seals, &permit.module_id, &permit.workflow.provider_ids)?;
        if brought
            .conversation()
            .is_some_and(|so_far| so_far.expires_at <= desk.clock.now().as_second())
        {
            return Err(conversation::expired());
        }
        let request_id = origin.request_id;
        Ok(Self {
            desk,
            setup,
            request,
            body,
            request_id,
            brought,
            permit,
            purse,
            hosted_tools,
            may_search,
            is_bulk,
            job: None,
            alias,
            model,
        })
    }

    pub(crate) fn for_a_job(self, terms: JobTerms<'a>) -> Self {
        Self { job: Some(terms), ..self }
    }

    pub(crate) fn could_be_a_job(&self) -> bool {
        self.job.is_none() && !self.model.serving(ServiceTier::BackgroundDiscount).is_empty()
    }

    pub(crate) fn turn(&self) -> Option<&'a Turn<'a>> {
        self.job?.turn
    }

    /// Nobody waits for a job's first token.
    pub(crate) fn first_token_timeout(&self) -> Option<Duration> {
        self.permit.workflow.first_token_timeout.filter(|_| self.job.is_none())
    }

    /// The candidates in order: the tier's own, then those that the workflow lets stand in. Among
    /// each, whoever issued what the request brings comes first.
    pub(crate) fn steps(&self, mode: RolloutMode) -> impl Iterator<Item = Step<'a>> {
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
        let (own, stand_ins) = match self.job {
            // Any model takes jobs, though it has no cheaper capacity for them.
            Some(_)
                if own.is_empty()
                    && tier == ServiceTier::BackgroundDiscount
                    && self.permit.may_use_standard() =>
            {
                (model.standing_in_for(tier), &[][..])
            }
            Some(JobTerms { is_overdue: false, .. }) => (own, &[][..]),
            _ => (own, stand_ins),
        };
        let line = |candidate: &Candidate| match candidate.asked().tier {
            ServiceTier::InteractiveFast => Some(Line::Premium),
            _ => candidate.can_spill().then_some(Line::Spillover),
        };
        let spills = rule == WhenUnavailable::SpillToStandard && mode == RolloutMode::Enforce;
        let has_stand_in = !stand_ins.is_empty();
        let own = self.issuer_first(own).map(move |candidate| Step {
            candidate,
            line: line(candidate),
            has_stand_in,
            takes_reasoning: true,
            is_last_resort: false,
        });
        let line = spills.then_some(Line::Spillover);
        own.chain(self.issuer_first(stand_ins).map(move |candidate| Step {
            candidate,
            line,
            has_stand_in: false,
            takes_reasoning: true,
            is_last_resort: false,
        }))
    }

    fn issuer_first(
        &self,
        listed: &'a [Arc<Candidate>],
    ) -> impl Iterator<Item = &'a Arc<Candidate>> {
        let issuer = self.brought.last_issuer();
        let is_issuer = move |candidate: &&Arc<Candidate>| {
            issuer.is_some() && self.issuer_at(&self.for_this_call(candidate)) == issuer
        };
        listed
            .iter()
            .filter(is_issuer)
            .chain(listed.iter().filter(move |candidate| !is_issuer(candidate)))
    }

    fn for_this_call(&self, candidate: &Arc<Candidate>) -> Arc<Candidate> {
        candidate.for_alias(self.alias.as_str(), &self.setup.routes.prices)
    }

    /// The format in which the call would go. Nothing for a count of tokens that must be guessed.
    pub(crate) fn format_at(&self, candidate: &Candidate) -> Option<Format> {
        candidate.format_for(self.request.format, || self.request.needs(Feature::Tools))
    }

    fn issuer_at(&self, candidate: &Candidate) -> Option<Issuer> {
        self.format_at(candidate).map(|format| Issuer::of(&candidate.deployment.upstream, format))
    }

    /// The candidate for this call's model, unless policy or the request's shape rules it out.
    pub(crate) fn vet(&self, step: Step<'_>) -> Result<Arc<Candidate>, Refusal> {
        let Permit { module_id, module, external, .. } = &self.permit;
        let is_external = step.candidate.target.compute_tier == ComputeTier::External;
        if is_external {
            external.clone()?;
        }
        self.desk.controls.load().check(module_id, is_external)?;
        let candidate = self.for_this_call(step.candidate);
        candidate.admits(&Shape {
            module: module_id,
            regions: module.regions.as_deref(),
            format: self.request.format,
            is_a_job: self.job.is_some_and(|job| !job.is_overdue),
            input_tokens: &|| match self.request.format {
                Format::CountTokens => 0,
                _ => self.request.longest_prompt().likely,
            },
            output_tokens: self.request.max_output_tokens.filter(|_| !step.is_last_resort),
            effort: &|| self.request.effort(),
            needs: &|feature| self.request.needs(feature),
        })?;
        if candidate.target.compute_tier == ComputeTier::Burst {
            self.desk.quotas.budgets.check_burst(
                self.setup.policy.burst_caps,
                Usd::ZERO,
                self.desk.clock.now(),
            )?;
        }
        let issuer = (!self.brought.is_empty()).then(|| self.issuer_at(&candidate)).flatten();
        if issuer.is_some_and(|issuer| self.brought.is_held_by_other_than(issuer)) {
            let message =
                "The request names a response or a file that no upstream of this model holds.";
            return Err(Refusal::new(Code::InvalidRequest, message).because("state_elsewhere"));
        }
        Ok(candidate)
    }
}
