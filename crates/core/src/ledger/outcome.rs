//! The words in which a `call` entry says how it went.

use std::{borrow::Cow, cmp::Ordering};

use serde::{Deserialize, Serialize};

use super::Service;
use crate::{Line, Name, ServiceTier};

/// A cause in one word, such as `premium_budget_exhausted`.
pub type Reason = Cow<'static, str>;

/// A candidate that was passed over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dropped {
    /// Which one.
    pub deployment: Name,
    /// Which of its classes.
    #[serde(default = "standard")]
    pub capacity: Name,
    /// Why.
    pub reason: Reason,
}

fn standard() -> Name {
    "standard".into()
}

/// How the tier served compares with the one asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TierOutcome {
    /// As asked.
    Selected,
    /// A lesser tier.
    Downgraded,
    /// A better one.
    Upgraded,
    /// As asked, after a wait.
    Queued,
    /// Standard capacity, against the spillover budget.
    Spillover,
    /// It got no answer.
    Rejected,
}

impl TierOutcome {
    /// Of being served by `service` without a wait.
    pub fn of(requested: Option<ServiceTier>, service: &Service) -> Self {
        let served = service.selected_gateway_tier;
        Self::between(requested.unwrap_or(served), served, service.funding.budget)
    }

    /// Of being served by the tier `served`, on the budget `line`.
    pub fn between(requested: ServiceTier, served: ServiceTier, line: Option<Line>) -> Self {
        match served.rank().cmp(&requested.rank()) {
            Ordering::Equal => Self::Selected,
            _ if line == Some(Line::Spillover) => Self::Spillover,
            Ordering::Less => Self::Downgraded,
            Ordering::Greater => Self::Upgraded,
        }
    }

    /// The name in headers and the ledger.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Selected => "selected",
            Self::Downgraded => "downgraded",
            Self::Upgraded => "upgraded",
            Self::Queued => "queued",
            Self::Spillover => "spillover",
            Self::Rejected => "rejected",
        }
    }
}

/// Where a cost comes from, surest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CostBasis {
    /// The upstream's own token counts.
    Reported,
    /// The bytes that were seen to pass.
    Estimated,
    /// The reservation, for want of anything better.
    Reserved,
}

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Completion {
    /// With a whole answer.
    Ok,
    /// Doorman refused it.
    Rejected,
    /// No upstream gave an answer.
    UpstreamError,
    /// The answer was cut short.
    Truncated,
    /// The caller left.
    ClientAborted,
    /// It was found open after a crash.
    Interrupted,
}

/// How a workflow's tiers are applied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RolloutMode {
    /// Calls are served on standard, and the tier that the rules propose is recorded.
    Shadow,
    /// Calls are served on standard, and what enforcing would do is recorded.
    DryRun,
    /// Calls are served as the rules say.
    Enforce,
}

/// A call's place in a rollout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RolloutNote {
    /// The mode that it was served in.
    pub mode: RolloutMode,
    /// Whether its end user is among the chosen percentage.
    pub cohort: bool,
    /// The tier that the rules would give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposed_tier: Option<ServiceTier>,
    /// What its `tier_outcome` would be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_be: Option<TierOutcome>,
    /// Why, unless that is `selected`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
}
