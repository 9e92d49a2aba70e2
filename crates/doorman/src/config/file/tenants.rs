//! Workflows and modules, as they are written.

use std::num::NonZeroU32;

use doorman_core::{Percent, ServiceTier, Unscannable, Usd};
use doorman_moduleid_policy::{HostedTools, Rollout, WhenUnavailable};
use serde::Deserialize;
use toml::Spanned;

use super::{Text, Wait};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Workflow {
    pub(crate) external: bool,
    pub(crate) keep: Vec<Text>,
    pub(crate) allow_unscanned: Vec<Unscannable>,
    pub(crate) tiers: Option<Vec<ServiceTier>>,
    pub(crate) tier: Option<Spanned<ServiceTier>>,
    pub(crate) when_unavailable: WhenUnavailable,
    pub(crate) error_code: Option<Text>,
    pub(crate) first_token_timeout: Option<Wait>,
    pub(crate) max_attempts: Option<NonZeroU32>,
    pub(crate) max_output_tokens: Option<NonZeroU32>,
    pub(crate) max_queue_delay: Option<Wait>,
    pub(crate) require_record_ids: bool,
    pub(crate) bulk: bool,
    pub(crate) hosted_tools: Option<HostedTools>,
    pub(crate) conversations: Option<Wait>,
    pub(crate) provider_ids: Vec<String>,
    pub(crate) rollout: Option<Rollout>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Module {
    pub(crate) archive_name: Option<String>,
    pub(crate) external: Option<bool>,
    pub(crate) regions: Option<Vec<String>>,
    pub(crate) tiers: Option<Vec<ServiceTier>>,
    pub(crate) monthly_budget_usd: Option<Usd>,
    pub(crate) daily_budget_usd: Option<Usd>,
    pub(crate) premium: Option<Premium>,
    pub(crate) reserved: Option<Reserved>,
    pub(crate) requests_per_minute: Option<NonZeroU32>,
    pub(crate) tokens_per_minute: Option<NonZeroU32>,
    pub(crate) webhook: Option<Text>,
    pub(crate) rollout: Option<Rollout>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Premium {
    pub(crate) monthly_budget_usd: Option<Usd>,
    pub(crate) daily_budget_usd: Option<Usd>,
    pub(crate) max_traffic_percent: Option<Percent>,
    pub(crate) bulk_input_tokens: Option<NonZeroU32>,
    pub(crate) bulk_requests_per_minute: Option<NonZeroU32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reserved {
    pub(crate) spillover_monthly_budget_usd: Option<Usd>,
    pub(crate) spillover_daily_budget_usd: Option<Usd>,
}
