use std::{collections::HashMap, sync::Arc};

use doorman_core::ledger::Origin;
use doorman_core::{
    ClientKey, Code, InvalidModuleId, Leeway, ModuleId, Name, Refusal, ServiceTier,
};

use crate::Intent;

/// The rules of one configuration.
#[derive(Debug, Default)]
pub struct Policy {
    /// The operator's switch for external compute.
    pub external_enabled: bool,
    /// The modules that exist.
    pub modules: HashMap<ModuleId, Module>,
    /// The workflows that exist.
    pub workflows: HashMap<Name, Workflow>,
}

/// A tenant's rules.
#[derive(Debug, Clone)]
pub struct Module {
    /// Its data archive, copied into the ledger.
    pub archive_name: Option<Name>,
    /// False keeps all of its calls inside, whatever their workflow.
    pub external: bool,
}

/// The rules for one kind of work.
#[derive(Debug, Default, Clone)]
pub struct Workflow {
    /// Whether it is on the allowlist for external compute.
    pub external: bool,
    /// What it may send without scrubbing.
    pub leeway: Arc<Leeway>,
}

/// What one call may do.
#[derive(Debug)]
pub struct Permit {
    /// Whose call it is.
    pub module: ModuleId,
    /// What it may send without scrubbing.
    pub leeway: Option<Arc<Leeway>>,
    /// The tier whose candidates it may use.
    pub tier: ServiceTier,
    /// Whether it may use external compute, and why not.
    pub external: Result<(), Refusal>,
}

impl Policy {
    /// Holds `intent` against what `key` allows. Whatever is established goes into `origin`, so that
    /// a refusal is recorded with it; what was only claimed does not.
    pub fn permit(
        &self,
        key: &ClientKey,
        intent: &Intent,
        origin: &mut Origin,
    ) -> Result<Permit, Refusal> {
        origin.record_ids = intent.checked_record_ids()?;
        origin.end_user_id = intent.checked_end_user()?.or_else(|| key.user.clone());
        let (module_id, module) = self.module(key, intent.module.as_deref())?;
        origin.module_id = Some(module_id.clone());
        origin.archive_name = module.archive_name.clone();
        let workflow = self.workflow(key, intent.workflow.as_deref())?;
        origin.workflow = workflow.map(|(name, _)| name.clone());
        let tier = tier(intent.tier.as_deref())?;
        origin.requested_gateway_tier = Some(tier);
        if tier.is_premium() {
            let message = "This key may use only interactive_standard and background_discount.";
            return Err(Refusal::new(Code::TierNotAllowed, message));
        }
        let workflow = workflow.map(|(_, rules)| rules);
        Ok(Permit {
            module: module_id.clone(),
            leeway: workflow.map(|rules| rules.leeway.clone()),
            tier,
            external: self.external(module, workflow),
        })
    }

    /// Whether some call with `key` could use external compute.
    pub fn can_reach_external(&self, key: &ClientKey) -> bool {
        let workflows = || key.workflows.iter().map(|name| self.workflows.get(name));
        let mut modules = key.modules.iter().filter_map(|id| self.modules.get(id));
        modules.any(|module| workflows().any(|workflow| self.external(module, workflow).is_ok()))
    }

    /// The module that `key` calls as, given what it claims.
    pub fn module(
        &self,
        key: &ClientKey,
        claim: Option<&str>,
    ) -> Result<(&ModuleId, &Module), Refusal> {
        let id = match (claim, &key.modules[..]) {
            (None, [only]) => only,
            (None, _) => {
                let message = "This key has several modules; name one in X-Module-Id.";
                return Err(Refusal::new(Code::InvalidModuleId, message));
            }
            (Some(claim), owned) => {
                owned.iter().find(|id| id.as_str() == claim).ok_or_else(|| {
                    match claim.parse::<ModuleId>() {
                        Ok(_) => {
                            Refusal::new(Code::ModuleNotAllowed, "This key is not for that module.")
                        }
                        Err(InvalidModuleId) => Refusal::new(
                            Code::InvalidModuleId,
                            format!("X-Module-Id: {InvalidModuleId}."),
                        ),
                    }
                })?
            }
        };
        self.modules.get_key_value(id).ok_or_else(|| {
            Refusal::new(
                Code::ModuleNotAllowed,
                format!("The module `{id}` is no longer configured."),
            )
        })
    }

    fn workflow(
        &self,
        key: &ClientKey,
        claim: Option<&str>,
    ) -> Result<Option<(&Name, &Workflow)>, Refusal> {
        let refused = |message: String| Refusal::new(Code::WorkflowNotAllowed, message);
        let name = match (claim, &key.workflows[..]) {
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
            Some(Workflow { external: false, .. }) => {
                "This workflow may not use external models; the operator can set its `external = true`."
            }
            Some(Workflow { external: true, .. }) => return Ok(()),
        };
        Err(Refusal::new(Code::ExternalNotAllowed, reason))
    }
}

fn tier(claim: Option<&str>) -> Result<ServiceTier, Refusal> {
    let Some(name) = claim else { return Ok(ServiceTier::InteractiveStandard) };
    ServiceTier::named(name).ok_or_else(|| {
        let known = ServiceTier::ALL.map(ServiceTier::as_str).join(", ");
        Refusal::new(Code::InvalidRequest, format!("The tier must be one of {known}."))
            .quoting(name)
    })
}
