use serde::{Deserialize, Serialize};

/// Where a call runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ComputeTier {
    /// Tier A: a model on the company's own host.
    Local,
    /// Tier B: a GPU machine that the company rents.
    Burst,
    /// Tier C: a provider's API.
    External,
}

impl ComputeTier {
    /// The name in configuration, headers and the ledger.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Burst => "burst",
            Self::External => "external",
        }
    }
}

/// How urgent a call is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServiceTier {
    /// A provider's fast or priority class.
    InteractiveFast,
    /// Shared on-demand capacity.
    InteractiveStandard,
    /// A provisioned deployment.
    ReservedCapacity,
    /// Cheap capacity for work that can wait.
    BackgroundDiscount,
}

impl ServiceTier {
    /// Those that need no permission of their own.
    pub const ORDINARY: [Self; 2] = [Self::InteractiveStandard, Self::BackgroundDiscount];

    /// Every tier.
    pub const ALL: [Self; 4] = [
        Self::InteractiveFast,
        Self::InteractiveStandard,
        Self::ReservedCapacity,
        Self::BackgroundDiscount,
    ];

    /// The name in configuration, headers and the ledger.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InteractiveFast => "interactive_fast",
            Self::InteractiveStandard => "interactive_standard",
            Self::ReservedCapacity => "reserved_capacity",
            Self::BackgroundDiscount => "background_discount",
        }
    }

    /// Orders tiers from the cheapest to the most urgent.
    pub fn rank(self) -> u8 {
        match self {
            Self::BackgroundDiscount => 0,
            Self::InteractiveStandard => 1,
            Self::ReservedCapacity => 2,
            Self::InteractiveFast => 3,
        }
    }

    /// Whether the tier costs more than standard, and so needs a permission of its own.
    pub fn is_premium(self) -> bool {
        matches!(self, Self::InteractiveFast | Self::ReservedCapacity)
    }
}

/// A name that is no [`ServiceTier`]'s.
#[derive(Debug, thiserror::Error)]
#[error("a tier is one of {}", ServiceTier::ALL.map(ServiceTier::as_str).join(", "))]
pub struct UnknownTier;

impl std::str::FromStr for ServiceTier {
    type Err = UnknownTier;

    fn from_str(name: &str) -> Result<Self, UnknownTier> {
        Self::ALL.into_iter().find(|tier| tier.as_str() == name).ok_or(UnknownTier)
    }
}
