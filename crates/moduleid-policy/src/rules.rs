//! The rules of one configuration.

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use doorman_core::{Caps, Leeway, ModuleId, Name, Pattern, Percent, Rate, ServiceTier, Usd};
use foldhash::HashMap;
use serde::Deserialize;

use crate::Rollout;

/// Who may do what, and how much.
#[derive(Debug, Default)]
pub struct Policy {
    /// The operator's switch for external compute.
    pub external_enabled: bool,
    /// On all external calls.
    pub external_caps: Caps,
    /// On all burst calls.
    pub burst_caps: Caps,
    /// The modules that have a name of their own.
    pub modules: HashMap<ModuleId, Module>,
    /// Each id that matches one of these is a module too, with budgets of its own.
    pub templates: Vec<(Pattern, Module)>,
    /// The workflows.
    pub workflows: HashMap<Name, Workflow>,
    /// The rules of a call that declares no workflow.
    pub no_workflow: Workflow,
}

impl Policy {
    /// The rules of the module `id`, if there is such a module.
    pub fn rules_of(&self, id: &str) -> Option<&Module> {
        self.modules.get(id).or_else(|| Pattern::best(&self.templates, id))
    }
}

/// A tenant's rules.
#[derive(Debug, Clone)]
pub struct Module {
    /// Its data archive, copied into the ledger.
    pub archive_name: Option<Name>,
    /// False keeps all of its calls inside, whatever their workflow.
    pub external: bool,
    /// Where its data may go, if not everywhere.
    pub regions: Option<Vec<Name>>,
    /// The service tiers that it may ask for.
    pub tiers: Vec<ServiceTier>,
    /// On all of its spending.
    pub caps: Caps,
    /// Without this it gets no fast capacity.
    pub premium: Option<Premium>,
    /// Without this nothing of it spills over.
    pub spillover: Option<Caps>,
    /// How fast it may call.
    pub rate: Rate,
    /// For its workflows that have none of their own.
    pub rollout: Option<Rollout>,
    /// The webhook that hears when its jobs and batches end.
    pub webhook: Option<Name>,
}

impl Default for Module {
    fn default() -> Self {
        Self {
            archive_name: None,
            external: true,
            regions: None,
            tiers: ServiceTier::ORDINARY.into(),
            caps: Caps::default(),
            premium: None,
            spillover: None,
            rate: Rate::default(),
            rollout: None,
            webhook: None,
        }
    }
}

/// A module's bounds on fast capacity.
#[derive(Debug, Default, Clone, Copy)]
pub struct Premium {
    /// On its cost.
    pub caps: Caps,
    /// On its share of the module's calls.
    pub max_traffic_percent: Option<Percent>,
    /// A longer prompt counts as bulk work.
    pub bulk_input_tokens: Option<u64>,
    /// What one key asks for beyond this rate counts as bulk work.
    pub bulk_requests_per_minute: Option<NonZeroU32>,
}

/// The rules for one kind of work.
#[derive(Debug, Clone)]
pub struct Workflow {
    /// Whether it is on the allowlist for external compute.
    pub external: bool,
    /// What it may send without scrubbing.
    pub leeway: Arc<Leeway>,
    /// The service tiers that it may ask for.
    pub tiers: Vec<ServiceTier>,
    /// The tier of calls that ask for none.
    pub tier: Option<ServiceTier>,
    /// What happens when its tier cannot serve.
    pub when_unavailable: WhenUnavailable,
    /// The `code` that it gets in place of Doorman's when it fails fast.
    pub error_code: Option<Name>,
    /// How long one attempt may take to begin its answer.
    pub first_token_timeout: Option<Duration>,
    /// How many times one call may be sent, over all candidates.
    pub max_attempts: Option<u32>,
    /// The cap on output for callers who set none.
    pub max_output_tokens: Option<u64>,
    /// How long a queued caller, or a job, waits.
    pub max_queue_delay: Option<Duration>,
    /// Whether each call must name the records that it touches.
    pub require_record_ids: bool,
    /// Whether its work fits a batch, and so never gets fast capacity.
    pub is_bulk: bool,
    /// The tools that a provider may run for it.
    pub hosted_tools: Option<HostedTools>,
    /// How long a conversation that a provider holds for it lasts after its last turn, if it may have any.
    pub conversations: Option<Duration>,
    /// The files, stores and prompts at a provider that it may name, though Doorman did not issue them.
    pub provider_ids: Vec<String>,
    /// How its tiers are being introduced.
    pub rollout: Option<Rollout>,
}

impl Workflow {
    /// The attempts of a workflow that does not say.
    pub const MAX_ATTEMPTS: u32 = 3;

    /// How long a caller who is waiting for the answer is kept in a queue.
    pub fn callers_patience(&self) -> Duration {
        self.max_queue_delay.unwrap_or(Duration::from_secs(60))
    }

    /// How long a job waits for its own tier.
    pub fn jobs_patience(&self) -> Duration {
        self.max_queue_delay.unwrap_or(Duration::from_hours(24))
    }
}

impl Default for Workflow {
    fn default() -> Self {
        Self {
            external: false,
            leeway: Arc::default(),
            tiers: ServiceTier::ORDINARY.into(),
            tier: None,
            when_unavailable: WhenUnavailable::default(),
            error_code: None,
            first_token_timeout: None,
            max_attempts: None,
            max_output_tokens: None,
            max_queue_delay: None,
            require_record_ids: false,
            is_bulk: false,
            hosted_tools: None,
            conversations: None,
            provider_ids: Vec::new(),
            rollout: None,
        }
    }
}

/// What a workflow wants when its tier lacks budget, share or capacity.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenUnavailable {
    /// An error at once.
    #[default]
    FailFast,
    /// Standard capacity.
    ProceedOnStandard,
    /// Standard capacity, against the spillover budget.
    SpillToStandard,
    /// A 429 that says when to come back.
    RetryLater,
    /// To wait.
    Queue,
}

/// Tools that a provider runs itself and bills apart, such as search.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostedTools {
    /// Their types.
    pub allow: Vec<String>,
    /// The most that they add to one call. It is reserved.
    pub ceiling_usd: Usd,
    /// What one call with them is charged, since answers do not say. By default the ceiling.
    pub fee_usd: Option<Usd>,
}
