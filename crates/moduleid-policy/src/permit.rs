use std::sync::Arc;

use doorman_core::ledger::{Origin, RolloutMode};
use doorman_core::{
    ClientKey, Clock, Code, InvalidModuleId, ModuleId, Name, Override, Refusal, Role, ServiceTier,
};

use crate::{Controls, Intent, Module, Placement, Policy, Workflow};

/// What one call may do.
#[derive(Debug)]
pub struct Permit<'a> {
    /// The configuration that it was judged by.
    pub policy: &'a Policy,
    /// The key that it came with.
    pub key: &'a ClientKey,
    /// Whose call it is.
    pub module_id: ModuleId,
    /// That module's rules.
    pub module: &'a Module,
    /// Its workflow's rules.
    pub workflow: &'a Workflow,
    /// The tier that it asks for.
    pub tier: ServiceTier,
    /// Whether the module, the key and the workflow allow that tier, and why not.
    pub access: Result<(), Refusal>,
    /// What can pay for fast capacity where the ordinary rules do not.
    pub overrides: Vec<Arc<Override>>,
    /// Whether it may use external compute, and why not.
    pub external: Result<(), Refusal>,
    /// Its place in a rollout, if there is one.
    pub placement: Option<Placement>,
}

impl Policy {
    /// Holds `intent` against what `key` allows. Whatever is established goes into `origin`, so that
    /// a refusal is recorded with it; what was only claimed does not.
    pub fn permit<'a>(
        &'a self,
        key: &'a ClientKey,
        intent: &Intent,
        controls: &Controls,
        clock: &dyn Clock,
        origin: &mut Origin,
    ) -> Result<Permit<'a>, Refusal> {
        check_is_a_client(key)?;
        origin.record_ids = intent.checked_record_ids()?;
        origin.end_user_id = intent.checked_end_user()?.or_else(|| key.rights.user.clone());
        let (module_id, module) = self.module(key, intent.module.as_deref())?;
        origin.module_id = Some(module_id.clone());
        origin.archive_name = module.archive_name.clone();
        let declared = self.workflow(key, intent.workflow.as_deref())?;
        origin.workflow = declared.map(|(name, _)| name.clone());
        let declared = declared.map(|(_, rules)| rules);
        let workflow = declared.unwrap_or(&self.no_workflow);
        let tier = tier(intent.tier.as_deref(), workflow, key, origin.job_id.is_some())?;
        origin.requested_gateway_tier = Some(tier);

        controls.check(&module_id, false)?;
        if workflow.require_record_ids && origin.record_ids.is_empty() {
            let message =
                "This workflow's calls must name the records that they touch, in X-Doorman-Record.";
            return Err(Refusal::new(Code::InvalidRequest, message));
        }
        let can_be_overridden = tier == ServiceTier::InteractiveFast && declared.is_some();
        let user = origin.end_user_id.as_deref().unwrap_or(key.id.as_str());
        let permit = Permit {
            access: access(key, module, declared, tier),
            overrides: if can_be_overridden {
                controls.overrides_for(origin, clock.now())
            } else {
                Vec::new()
            },
            external: self.external(module, declared),
            placement: workflow
                .rollout
                .or(module.rollout)
                .map(|rollout| rollout.place(module_id.as_str(), user)),
            policy: self,
            key,
            module_id,
            module,
            workflow,
            tier,
        };
        // A call that is only observed is served on standard, whatever it asks for.
        let is_observed = permit.mode() != RolloutMode::Enforce && permit.may_use_standard();
        if is_observed { Ok(permit) } else { permit.may_ask().map(|()| permit) }
    }

    /// The module that `key` calls as, given what it claims.
    pub fn module(
        &self,
        key: &ClientKey,
        claim: Option<&str>,
    ) -> Result<(ModuleId, &Module), Refusal> {
        let owned = &key.rights.modules;
        let id = match (claim, &owned[..]) {
            (Some(claim), _) => claim,
            (None, [only]) if only.is_exact() => only.as_str(),
            (None, _) => {
                return Err(Refusal::new(
                    Code::InvalidModuleId,
                    "This key has several modules; name one in X-Module-Id.",
                ));
            }
        };
        let named = self.modules.get_key_value(id);
        let module_id = named.map_or_else(|| id.parse(), |(id, _)| Ok(id.clone()));
        let module_id = module_id.map_err(|InvalidModuleId| {
            Refusal::new(Code::InvalidModuleId, format!("X-Module-Id: {InvalidModuleId}."))
        })?;
        if !owned.iter().any(|pattern| pattern.matches(id)) {
            return Err(Refusal::new(Code::ModuleNotAllowed, "This key is not for that module."));
        }
        let rules = named.map(|(_, rules)| rules).or_else(|| self.rules_of(id));
        Ok((
            module_id,
            rules.ok_or(Refusal::new(Code::ModuleNotAllowed, "That module is not configured."))?,
        ))
    }

    /// Whether some call with `key` could use external compute.
    pub fn can_reach_external(&self, key: &ClientKey) -> bool {
        let workflows = || key.rights.workflows.iter().map(|name| self.workflows.get(name));
        let mut modules =
            key.rights.modules.iter().filter_map(|pattern| self.rules_of(pattern.as_str()));
        modules.any(|module| workflows().any(|workflow| self.external(module, workflow).is_ok()))
    }

    fn workflow(
        &self,
        key: &ClientKey,
        claim: Option<&str>,
    ) -> Result<Option<(&Name, &Workflow)>, Refusal> {
        let refused = |message: String| Refusal::new(Code::WorkflowNotAllowed, message);
        let name = match (claim, &key.rights.workflows[..]) {
            (None, [only]) => only,
            (None, _) => return Ok(None),
            (Some(claim), owned) => (owned.iter().find(|name| name.as_str() == claim))
                .ok_or_else(|| refused("This key is not for that workflow.".into()))?,
        };
        let found = self.workflows.get_key_value(name);
        found
            .map(Some)
            .ok_or_else(|| refused(format!("The workflow `{name}` is no longer configured.")))
    }

    fn external(&self, module: &Module, workflow: Option<&Workflow>) -> Result<(), Refusal> {
        let reason = match workflow {
            _ if !self.external_enabled => {
                "External models are switched off; see `[external] enabled`."
            }
            _ if !module.external => "This module is configured never to use external models.",
            None => {
                "An external model needs a workflow; name one of the key's in X-Doorman-Workflow."
            }
            Some(workflow) if workflow.external => return Ok(()),
            Some(_) => {
                "This workflow may not use external models; the operator can set its `external = true`."
            }
        };
        Err(Refusal::new(Code::ExternalNotAllowed, reason))
    }
}

impl Permit<'_> {
    /// Whether its tier is enforced or only observed.
    pub fn mode(&self) -> RolloutMode {
        self.placement.map_or(RolloutMode::Enforce, |placement| placement.mode)
    }

    /// Whether it may ask for its tier, by the ordinary rules or by an override.
    pub fn may_ask(&self) -> Result<(), Refusal> {
        if self.overrides.is_empty() { self.access.clone() } else { Ok(()) }
    }

    /// Whether standard capacity may stand in. Leave for a premium tier covers the cheaper one.
    pub fn may_use_standard(&self) -> bool {
        let lists = [&self.module.tiers[..], &self.key.rights.limits.tiers, &self.workflow.tiers];
        let covers = |tier: &ServiceTier| *tier != ServiceTier::BackgroundDiscount;
        lists.into_iter().all(|tiers| tiers.iter().any(covers)) || !self.overrides.is_empty()
    }
}

/// Refuses a key that is not for calling models.
pub fn check_is_a_client(key: &ClientKey) -> Result<(), Refusal> {
    let message = "This key is not for calling models; use one with the role `client`.";
    let is_a_client = key.rights.limits.roles.contains(&Role::Client);
    is_a_client.then_some(()).ok_or_else(|| Refusal::new(Code::RoleNotAllowed, message))
}

fn tier(
    claim: Option<&str>,
    workflow: &Workflow,
    key: &ClientKey,
    is_a_job: bool,
) -> Result<ServiceTier, Refusal> {
    let Some(name) = claim else {
        let keys_only = <[_; 1]>::try_from(&key.rights.limits.tiers[..]).ok().map(|[only]| only);
        let usual = if is_a_job {
            ServiceTier::BackgroundDiscount
        } else {
            ServiceTier::InteractiveStandard
        };
        return Ok(workflow.tier.or(keys_only).unwrap_or(usual));
    };
    name.parse().map_err(|unknown| {
        Refusal::new(Code::InvalidRequest, format!("X-Doorman-Tier: {unknown}.")).quoting(name)
    })
}

fn access(
    key: &ClientKey,
    module: &Module,
    workflow: Option<&Workflow>,
    tier: ServiceTier,
) -> Result<(), Refusal> {
    let lack = match workflow {
        _ if !key.rights.limits.tiers.contains(&tier) => "this key does not have it",
        _ if !module.tiers.contains(&tier) => "the module's `tiers` do not list it",
        Some(workflow) if !workflow.tiers.contains(&tier) => {
            "the workflow's `tiers` do not list it"
        }
        None if tier.is_premium() => "it needs a workflow, named in X-Doorman-Workflow",
        _ if tier == ServiceTier::InteractiveFast && module.premium.is_none() => {
            "the module has no `premium` budget"
        }
        _ => return Ok(()),
    };
    Err(Refusal::new(
        Code::TierNotAllowed,
        format!("The tier {} is not allowed: {lack}.", tier.as_str()),
    ))
}
