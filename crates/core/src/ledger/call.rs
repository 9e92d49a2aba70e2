use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Completion, CostBasis, Dropped, JobRun, Reason, RolloutNote, TierOutcome};
use crate::jobs::{BatchId, JobId, WaveId};
use crate::{
    Code, ComputeTier, Format, Funding, KeyId, ModuleId, Name, RequestId, ServiceTier, Tally, Usd,
};

/// Who asked, and for what. A refusal leaves out what was not established.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The reply's `x-request-id`.
    pub request_id: RequestId,
    /// The API that was called.
    #[serde(default, skip_serializing_if = "Format::is_chat")]
    pub route: Format,
    /// The module that the key vouched for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module_id: Option<ModuleId>,
    /// The client key.
    pub api_key_id: KeyId,
    /// The workflow that was declared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<Name>,
    /// On whose behalf the call was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_user_id: Option<String>,
    /// The business records that the call touches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub record_ids: Vec<String>,
    /// The module's data archive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archive_name: Option<Name>,
    /// What the caller sent as `model`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_alias: Option<Name>,
    /// The service tier that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_gateway_tier: Option<ServiceTier>,
    /// The job that this is a run of. Such a call stays open across a restart, and the job closes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_id: Option<JobId>,
    /// The caller's batch that the job is an item of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch_id: Option<BatchId>,
}

impl Origin {
    /// A call of which only the key is known so far.
    pub fn new(request_id: RequestId, api_key_id: KeyId) -> Self {
        Self {
            request_id,
            route: Format::Chat,
            module_id: None,
            api_key_id,
            workflow: None,
            end_user_id: None,
            record_ids: Vec::new(),
            archive_name: None,
            model_alias: None,
            requested_gateway_tier: None,
            job_id: None,
            batch_id: None,
        }
    }
}

/// Where an attempt went.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The deployment's name.
    pub deployment: Name,
    /// The model's name at the upstream.
    pub model: Name,
    /// Where it runs.
    pub compute_tier: ComputeTier,
    /// The upstream's name.
    pub selected_provider: Name,
    /// The deployment's region.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<Name>,
}

/// The capacity that an attempt asks for, or that a call was served by, and what pays for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Service {
    /// The service tier.
    pub selected_gateway_tier: ServiceTier,
    /// The capacity class.
    pub selected_provider_tier: Name,
    /// The class's name on the provider's invoice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub billing_line: Option<Name>,
    /// What pays for it.
    #[serde(flatten)]
    pub funding: Funding,
}

/// An attempt that is about to be sent, with all that is needed to close it after a crash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dispatch {
    /// Who asked.
    #[serde(flatten)]
    pub origin: Arc<Origin>,
    /// Where it goes.
    #[serde(flatten)]
    pub target: Arc<Target>,
    /// What it asks for there.
    #[serde(flatten)]
    pub service: Service,
    /// Counts from 1.
    pub attempt: u32,
    /// The most that this attempt is expected to cost.
    pub reserved_usd: Usd,
    /// What the request's earlier attempts cost.
    #[serde(default, skip_serializing_if = "Usd::is_zero")]
    pub spent_usd: Usd,
    /// The vault's name for the provider credential that goes with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential: Option<Name>,
    /// The version of that credential, or the count of a command's tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential_version: Option<u32>,
    /// Whether the content went through the sanitizer.
    pub sanitized_outbound: bool,
    /// What the sanitizer did to it.
    #[serde(flatten)]
    pub tally: Tally,
    /// The jobs that it goes to a provider's batch API with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave_id: Option<WaveId>,
    /// The hash of the configuration in force.
    pub config: Arc<str>,
}

/// How a request ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// Who asked.
    #[serde(flatten)]
    pub origin: Arc<Origin>,
    /// Where the last attempt went, if there was one.
    #[serde(flatten)]
    pub target: Option<Arc<Target>>,
    /// What served it there.
    #[serde(flatten)]
    pub service: Option<Service>,
    /// Set if the answer did not say which class served it, so that the one asked for is assumed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tier_unconfirmed: bool,
    /// What the answer did say, if no class is reported by that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown_provider_tier: Option<String>,
    /// The provider's id for the last attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_request_id: Option<Box<str>>,
    /// How the tier served compares with the one asked for.
    pub tier_outcome: TierOutcome,
    /// Why they differ, or why the call waited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub downgrade_reason: Option<Reason>,
    /// Its place in a rollout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Box<RolloutNote>>,
    /// The earlier call whose answer it was given, for repeating an idempotency key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<RequestId>,
    /// The candidates that did not serve, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Dropped>,
    /// Input of the last attempt, cached tokens included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    /// Output of the last attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    /// What was reserved for the last attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_cost_usd: Option<Usd>,
    /// What all attempts cost.
    pub settled_cost_usd: Usd,
    /// Where that figure comes from, if anything was billable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_basis: Option<CostBasis>,
    /// From sending the last attempt to its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inference_ms: Option<u64>,
    /// From the request's arrival to its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ms: Option<u64>,
    /// Attempts after the first.
    pub retries: u32,
    /// Whether the last attempt's content went through the sanitizer.
    pub sanitized_outbound: bool,
    /// What the sanitizer did to it.
    #[serde(flatten)]
    pub tally: Tally,
    /// Its times, if it is a run of a job.
    #[serde(flatten)]
    pub job: Option<Box<JobRun>>,
    /// How it ended.
    pub completion_status: Completion,
    /// The `code` that the caller was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<Code>,
    /// Doorman's own account of what went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
}

impl Call {
    /// A call that ended with nothing sent.
    pub fn unsent(origin: Arc<Origin>, completion_status: Completion) -> Self {
        Self {
            origin,
            target: None,
            service: None,
            tier_unconfirmed: false,
            unknown_provider_tier: None,
            downgrade_reason: None,
            rollout: None,
            replay_of: None,
            provider_request_id: None,
            tier_outcome: TierOutcome::Rejected,
            dropped: Vec::new(),
            input_tokens: None,
            output_tokens: None,
            estimated_cost_usd: None,
            settled_cost_usd: Usd::ZERO,
            cost_basis: None,
            inference_ms: None,
            latency_ms: None,
            retries: 0,
            sanitized_outbound: false,
            tally: Tally::default(),
            job: None,
            completion_status,
            error_code: None,
            error_message: None,
        }
    }

    /// Closes a call whose end nobody saw. It may have run to its limit, so it pays its reservation.
    pub fn interrupted(last: Dispatch) -> Self {
        Self {
            target: Some(last.target),
            tier_outcome: TierOutcome::of(last.origin.requested_gateway_tier, &last.service),
            service: Some(last.service),
            tier_unconfirmed: true,
            estimated_cost_usd: Some(last.reserved_usd),
            settled_cost_usd: last.spent_usd + last.reserved_usd,
            cost_basis: Some(CostBasis::Reserved),
            retries: last.attempt.saturating_sub(1),
            sanitized_outbound: last.sanitized_outbound,
            tally: last.tally,
            error_message: Some("Doorman stopped before the call ended.".into()),
            ..Self::unsent(last.origin, Completion::Interrupted)
        }
    }
}
