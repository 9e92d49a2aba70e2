use async_trait::async_trait;
use jiff::Timestamp;

use crate::jobs::{JobOrder, JobStore};
use crate::ledger::{Change, LedgerKey};
use crate::{Claims, ClientKey, Conversations, FormerSecret, KeyId, Name, Order, Override, Pause};

/// What administrators change while Doorman runs.
#[async_trait]
pub trait Store: Claims + Conversations + JobStore + StatusDesk {
    /// Registers this process as a gateway until the store is closed, if there is room for one.
    async fn admit_gateway(&self) -> Result<(), StoreError>;

    /// Whether any gateway is running on this store.
    async fn has_gateway(&self) -> Result<bool, StoreError>;

    /// A number that changes with each [`Store::apply`].
    async fn revision(&self) -> Result<i64, StoreError>;

    /// The client keys that changed after `revision`, revoked ones too, oldest first. 0 gives all.
    async fn client_keys(&self, revision: i64) -> Result<Vec<ClientKey>, StoreError>;

    /// The client key with this id.
    async fn client_key(&self, id: &str) -> Result<Option<ClientKey>, StoreError>;

    /// Every override, oldest first, and whether it has been ended.
    async fn overrides(&self) -> Result<Vec<(Override, bool)>, StoreError>;

    /// The emergency stops in force.
    async fn pauses(&self) -> Result<Vec<Pause>, StoreError>;

    /// The last order for each machine, and the revision that gave it, if that is after `revision`.
    async fn orders(&self, revision: i64) -> Result<Vec<(Name, Order, i64)>, StoreError>;

    /// Every version of every credential, by name. A name's first is the one that was last put in force.
    async fn credentials(&self) -> Result<Vec<StoredCredential>, StoreError>;

    /// Every key that has signed the ledger or is to, oldest first.
    async fn signing_keys(&self) -> Result<Vec<SealedSigningKey>, StoreError>;

    /// The data key for `purpose`, as the master key wrapped it.
    async fn data_key(&self, purpose: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// Makes `mutation` and queues `change` for the ledger, durably: both or neither.
    async fn apply(&self, mutation: Mutation, change: &Change) -> Result<(), StoreError>;

    /// The oldest changes that are not yet marked as recorded.
    async fn unrecorded_changes(&self, limit: usize) -> Result<Vec<Change>, StoreError>;

    /// Notes that these changes are synced to the ledger.
    async fn mark_recorded(&self, changes: &[Change]) -> Result<(), StoreError>;

    /// Finishes writing and makes room for another gateway.
    async fn close(&self);
}

/// Where an administrator asks the running gateway how it stands.
#[async_trait]
pub trait StatusDesk: Send + Sync {
    /// Leaves a question, and gives its number.
    async fn ask_status(&self) -> Result<i64, StoreError>;

    /// The newest question, if it has no answer.
    async fn status_question(&self) -> Result<Option<i64>, StoreError>;

    /// Answers `question` and all before it.
    async fn answer_status(&self, question: i64, json: &str) -> Result<(), StoreError>;

    /// An answer from after `question` was asked.
    async fn status_answer(&self, question: i64) -> Result<Option<String>, StoreError>;
}

/// One change to the store.
#[derive(Debug, Clone)]
pub enum Mutation {
    /// Keeps the first data key for a purpose.
    AddDataKey {
        /// What the key is for.
        purpose: String,
        /// The key, wrapped by the master key.
        wrapped: Vec<u8>,
    },
    /// Keeps a new client key.
    AddClientKey(ClientKey),
    /// Gives a live client key other rights.
    UpdateClientKey(ClientKey),
    /// Keeps a new override.
    AddOverride(Override),
    /// Ends an override that has not ended.
    EndOverride(Name),
    /// Begins an emergency stop.
    Pause(Pause),
    /// Ends one.
    Resume(Pause),
    /// Replaces the order for an upstream's machine.
    Order(Name, Order),
    /// Cancels or retries jobs.
    Jobs(JobOrder),
    /// Revokes a live client key.
    RevokeClientKey(KeyId),
    /// Gives a live client key a new text.
    RotateClientKey {
        /// Which key.
        id: KeyId,
        /// The new text's BLAKE3.
        hash: [u8; 32],
        /// The text that it has now.
        former: FormerSecret,
    },
    /// Puts a new version of a credential in force, and destroys the secrets of the others.
    AddCredential {
        /// The new version.
        credential: SealedCredential,
        /// The one that is spared, to roll back to.
        spare: Option<u32>,
    },
    /// Puts a version whose secret is still kept back in force.
    RestoreCredential(Name, u32),
    /// Destroys every secret of a credential.
    RevokeCredential(Name),
    /// Keeps the next signing key, and destroys the secrets of the earlier ones.
    AddSigningKey(SealedSigningKey),
    /// Keeps the data keys as another master key wraps them.
    RewrapDataKeys(Vec<Rewrapped>),
    /// Changes nothing here: what was done elsewhere only goes on the record.
    Note,
}

/// One data key, before and after a change of master key.
#[derive(Debug, Clone)]
pub struct Rewrapped {
    /// What the key is for.
    pub purpose: String,
    /// As the store must still have it.
    pub before: Vec<u8>,
    /// As it is to have it.
    pub after: Vec<u8>,
}

/// One of the ledger's signing keys.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SealedSigningKey {
    /// Counts from 1.
    pub version: u32,
    /// Its public half.
    pub public: LedgerKey,
    /// Its secret half as the vault sealed it; empty once it is destroyed.
    pub sealed: Vec<u8>,
}

/// What is kept of one version of a credential.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredCredential {
    /// The version, whose `sealed` is empty once it is destroyed.
    pub credential: SealedCredential,
    /// When it was stored.
    pub created_at: Timestamp,
}

impl StoredCredential {
    /// The version in force of each credential that has one, among all that a [`Store`] gave.
    pub fn in_force(all: &[Self]) -> impl Iterator<Item = &SealedCredential> {
        let names = all.chunk_by(|one, next| one.credential.name == next.credential.name);
        names.map(|versions| &versions[0].credential).filter(|first| !first.sealed.is_empty())
    }
}

/// One version of a provider credential, as the vault sealed it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SealedCredential {
    /// Its name in the configuration.
    pub name: Name,
    /// Its version.
    pub version: u32,
    /// The sealed secret.
    pub sealed: Vec<u8>,
}

/// Why the store did not do as asked.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Another change got there first.
    #[error(
        "someone else changed the same thing at the same moment; nothing was changed, so try again"
    )]
    Conflict,
    /// The store has its one gateway already.
    #[error(
        "another Doorman gateway is running on this store; stop it, or give this one its own data_dir"
    )]
    InUse,
    /// It takes no more background work.
    #[error("the store's disk is nearly full")]
    Full,
    /// The engine failed.
    #[error("the store failed: {0}")]
    Failed(Box<dyn std::error::Error + Send + Sync>),
}
