use async_trait::async_trait;

use crate::ledger::Change;
use crate::{Claims, ClientKey, KeyId, Name, Override, Pause};

/// What administrators change while Doorman runs.
#[async_trait]
pub trait Store: Claims {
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

    /// The newest version of each credential.
    async fn credentials(&self) -> Result<Vec<SealedCredential>, StoreError>;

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
    /// Revokes a live client key.
    RevokeClientKey(KeyId),
    /// Keeps a new version of a credential.
    AddCredential(SealedCredential),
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
    /// The engine failed.
    #[error("the store failed: {0}")]
    Failed(Box<dyn std::error::Error + Send + Sync>),
}
