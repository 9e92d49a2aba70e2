use async_trait::async_trait;
use jiff::Timestamp;

use crate::{ModuleId, StoreError};

/// Wraps what a module is given to keep, so that only Doorman can read it and only that module can
/// bring it back.
pub trait Seals: Send + Sync {
    /// The same bytes give the same seal, so that an id is the same in every event.
    fn seal(&self, module: &ModuleId, clear: &[u8]) -> Vec<u8>;

    /// Nothing if it was changed, made up, or sealed for another module.
    fn open(&self, module: &ModuleId, sealed: &[u8]) -> Option<Vec<u8>>;

    /// A name for `text` that differs between modules and that nobody else can work out.
    fn tag(&self, module: &ModuleId, text: &[u8]) -> [u8; 16];
}

/// Keeps the sealed placeholder tables of conversations that a provider holds.
#[async_trait]
pub trait Conversations: Send + Sync {
    /// Keeps `sealed` durably, until `expires_at` or any later time that it was kept for.
    async fn keep_table(
        &self,
        id: &[u8; 16],
        sealed: &[u8],
        expires_at: Timestamp,
    ) -> Result<(), StoreError>;

    /// The table kept under `id`.
    async fn table(&self, id: &[u8; 16]) -> Result<Option<Vec<u8>>, StoreError>;

    /// Destroys those that have expired.
    async fn forget_tables(&self, now: Timestamp) -> Result<(), StoreError>;
}
