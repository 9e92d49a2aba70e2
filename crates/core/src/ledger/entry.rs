use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Call, Checkpoint, Dispatch, Hash, MachineEntry, Origin};
use crate::KeyId;

/// One thing that happened. The ledger adds its place in the chain and its time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "entry_type", rename_all = "snake_case")]
pub enum Entry {
    /// An attempt is about to be sent.
    Dispatch(Dispatch),
    /// A request ended.
    Call(Call),
    /// A configuration was loaded or refused.
    Config(ConfigLoad),
    /// An administrator changed something.
    Admin(Change),
    /// A model server or a GPU machine was started, ran or was stopped.
    Machine(Box<MachineEntry>),
    /// Refusals too many, or too anonymous, to record one by one.
    Refusals(RefusalCount),
    /// Something was found amiss at a start.
    Recovery(Recovery),
    /// The ledger signed its earlier entries. Only the ledger itself adds one.
    Checkpoint(Checkpoint),
}

impl Entry {
    /// Who asked, if this is part of a call.
    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Dispatch(Dispatch { origin, .. }) | Self::Call(Call { origin, .. }) => {
                Some(origin)
            }
            _ => None,
        }
    }
}

/// A start or a reload.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfigLoad {
    /// What happened.
    pub event: ConfigEvent,
    /// BLAKE3 of the file.
    pub config: Arc<str>,
    /// Doorman's version.
    pub version: String,
    /// How the file differs from the last one in force.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<SectionChange>,
    /// Changed settings that are not in force until the next start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs_restart: Vec<String>,
    /// Where a refused file is at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
}

/// What became of a configuration file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConfigEvent {
    /// The gateway started with it.
    Start,
    /// It replaced the one in force.
    Reload,
    /// It is faulty; the last good one stays in force.
    Refused,
}

/// One section of the configuration that differs from before.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SectionChange {
    /// Such as `upstreams.office`.
    pub section: String,
    /// How it differs.
    pub edit: SectionEdit,
    /// A short hash of its new settings, by which the next change is noticed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

/// How a section differs from before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SectionEdit {
    /// It is new.
    Added,
    /// Its settings differ.
    Changed,
    /// It is gone.
    Removed,
}

/// An administrator's change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Unique, so that the change is recorded once however often it is offered.
    pub change_id: String,
    /// Who made it.
    pub actor: String,
    /// What they did, such as `key_create`.
    pub action: String,
    /// What they did it to.
    pub subject: String,
    /// The particulars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Set if they moved the ledger's old days away: the last entry that went.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_through_seq: Option<u64>,
    /// When they did it. The entry's own time is later if no gateway was running.
    pub made_at: Timestamp,
}

impl Change {
    /// A change with a new id and no particulars.
    pub fn new(actor: &str, action: &str, subject: &str, made_at: Timestamp) -> Self {
        Self {
            change_id: uuid::Uuid::new_v4().to_string(),
            actor: actor.into(),
            action: action.into(),
            subject: subject.into(),
            detail: None,
            moved_through_seq: None,
            made_at,
        }
    }
}

/// Refusals that have no entries of their own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusalCount {
    /// The key; none for requests that had no valid one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key_id: Option<KeyId>,
    /// How many.
    pub count: u64,
    /// When the first of them came.
    pub since: Timestamp,
}

/// Something found amiss at a start.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "found", rename_all = "snake_case")]
pub enum Recovery {
    /// The last line was incomplete, and was set aside.
    TornLine {
        /// The file that now holds it.
        kept_in: String,
        /// Its length.
        bytes: u64,
        /// Its BLAKE3.
        digest: String,
    },
    /// The ledger no longer holds an entry that this node had synced.
    MissingEntries {
        /// That entry's `seq`.
        expected_seq: u64,
        /// Its hash.
        expected_hash: Hash,
    },
    /// The last run ended before it had signed these entries, so this start signs them as it found them.
    UnsignedEntries {
        /// The first of them.
        first_seq: u64,
        /// The last.
        last_seq: u64,
    },
}
