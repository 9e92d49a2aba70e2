//! What administrators grant and withdraw while Doorman runs.

use std::num::NonZeroU32;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{KeyId, ModuleId, Name, Pattern, ServiceTier, Usd};

/// What is kept of a client key: its hash and its rights.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClientKey {
    /// Its public id.
    pub id: KeyId,
    /// BLAKE3 of the key.
    pub hash: [u8; 32],
    /// The text that it had before its last rotation.
    pub former: Option<Box<FormerSecret>>,
    /// What it may do.
    pub rights: Rights,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it was revoked.
    pub revoked_at: Option<Timestamp>,
}

/// A client key's earlier text, which works until its callers have had time to change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FormerSecret {
    /// Its BLAKE3.
    pub hash: [u8; 32],
    /// When it stops working.
    pub until: Timestamp,
}

/// What a key is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Calling models.
    Client,
    /// Fetching the ledger's checkpoints.
    Auditor,
    /// Running Doorman, which includes what an auditor may do.
    Operator,
}

/// What a client key may do.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize)]
pub struct Rights {
    /// A label for people.
    pub name: Option<String>,
    /// The modules that it may call as.
    pub modules: SmallVec<[Pattern; 1]>,
    /// The workflows that it may declare.
    pub workflows: SmallVec<[Name; 1]>,
    /// The end user of calls that name none.
    pub user: Option<String>,
    /// How much it may do.
    #[serde(flatten)]
    pub limits: KeyLimits,
}

/// How much a client key may do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct KeyLimits {
    /// What it is for.
    pub roles: SmallVec<[Role; 4]>,
    /// The service tiers that it may ask for.
    pub tiers: SmallVec<[ServiceTier; 4]>,
    /// When it stops working.
    pub expires_at: Option<Timestamp>,
    /// The most that it may spend in a UTC day.
    pub daily_budget_usd: Option<Usd>,
    /// The most that it may spend in a UTC month.
    pub monthly_budget_usd: Option<Usd>,
    /// The most that it may spend on premium in a UTC day.
    pub premium_daily_budget_usd: Option<Usd>,
    /// The largest share of its module's calls that may be its premium ones.
    pub premium_share_percent: Option<Percent>,
    /// How fast it may call.
    #[serde(flatten)]
    pub rate: Rate,
}

impl Default for KeyLimits {
    fn default() -> Self {
        Self {
            roles: [Role::Client][..].into(),
            tiers: ServiceTier::ORDINARY[..].into(),
            expires_at: None,
            daily_budget_usd: None,
            monthly_budget_usd: None,
            premium_daily_budget_usd: None,
            premium_share_percent: None,
            rate: Rate::default(),
        }
    }
}

/// Limits on the pace of calls.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    /// Calls.
    pub requests_per_minute: Option<NonZeroU32>,
    /// Input and output together.
    pub tokens_per_minute: Option<NonZeroU32>,
}

/// A whole number from 0 to 100.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Percent(u8);

impl Percent {
    /// Everything.
    pub const ALL: Self = Self(100);

    /// The number.
    pub fn get(self) -> u64 {
        self.0.into()
    }
}

impl TryFrom<i64> for Percent {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        let percent = u8::try_from(number).ok().filter(|percent| *percent <= 100);
        percent.map(Self).ok_or("a percentage is a whole number from 0 to 100")
    }
}

/// Temporary leave for a module to use fast capacity, with a budget of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    /// Its id.
    pub id: Name,
    /// Whose it is.
    pub module: ModuleId,
    /// The one workflow that it is for.
    pub workflow: Option<Name>,
    /// The one key that it is for.
    pub key: Option<KeyId>,
    /// Why it is needed.
    pub reason: String,
    /// Who asked for it.
    pub requester: String,
    /// Who agreed.
    pub approver: String,
    /// The most that it pays for in all.
    pub budget_usd: Usd,
    /// When it ends by itself.
    pub expires_at: Timestamp,
}

/// What an emergency stop covers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    /// Every call to external compute.
    External,
    /// Every call of these modules.
    Module(Pattern),
}

impl std::fmt::Display for Pause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::External => f.write_str("external"),
            Self::Module(module) => write!(f, "module {module}"),
        }
    }
}
