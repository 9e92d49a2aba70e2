//! Emergency stops and overrides, which change without the configuration.

use std::sync::Arc;

use doorman_core::ledger::Origin;
use doorman_core::{Code, ModuleId, Override, Pause, Refusal};
use jiff::Timestamp;

/// The stops and overrides in force.
#[derive(Debug, Default, Clone)]
pub struct Controls {
    /// What is stopped.
    pub pauses: Vec<Pause>,
    /// The overrides that have not ended.
    pub overrides: Vec<Arc<Override>>,
}

impl Controls {
    /// Refuses a call of `module` that a stop covers.
    pub fn check(&self, module: &ModuleId, is_external: bool) -> Result<(), Refusal> {
        let paused = |code, message| Err(Refusal::new(code, message).because("paused"));
        let stops_module = |pause: &Pause| matches!(pause, Pause::Module(paused) if paused.matches(module.as_str()));
        if self.pauses.iter().any(stops_module) {
            paused(Code::ModuleNotAllowed, "An operator has paused this module's calls.")
        } else if is_external && self.pauses.contains(&Pause::External) {
            paused(Code::ExternalNotAllowed, "An operator has paused all external calls.")
        } else {
            Ok(())
        }
    }

    /// The overrides that cover a call, oldest first.
    pub(crate) fn overrides_for(&self, origin: &Origin, now: Timestamp) -> Vec<Arc<Override>> {
        let covers = |grant: &&Arc<Override>| {
            origin.module_id.as_ref() == Some(&grant.module)
                && now < grant.expires_at
                && (grant.workflow.is_none() || grant.workflow == origin.workflow)
                && grant.key.as_ref().is_none_or(|key| *key == origin.api_key_id)
        };
        self.overrides.iter().filter(covers).cloned().collect()
    }
}
