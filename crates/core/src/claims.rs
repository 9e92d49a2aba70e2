use async_trait::async_trait;
use jiff::Timestamp;

use crate::{RequestId, StoreError};

/// Remembers which idempotency keys have been used, across restarts.
#[async_trait]
pub trait Claims: Send + Sync {
    /// Keeps `claim` durably, or gives the unexpired one that has its key already.
    async fn claim(&self, claim: &Claim, now: Timestamp) -> Result<Option<Claim>, StoreError>;

    /// Forgets `claim`, if it is the one kept for its key.
    async fn release(&self, claim: &Claim) -> Result<(), StoreError>;
}

/// One use of an idempotency key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    /// A hash of the module and the key.
    pub key: [u8; 32],
    /// A hash of the request.
    pub request: [u8; 32],
    /// The call that used it.
    pub request_id: RequestId,
    /// When the key can be used again.
    pub expires_at: Timestamp,
}
