//! Tells a webhook that something has happened.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::jobs::Subject;
use crate::{Credential, SendError};

/// That a job or a batch has ended. It has no room for a caller's content, so it needs no record.
#[derive(Debug, Clone, Copy)]
pub struct Notice {
    /// Which one.
    pub subject: Subject,
    /// The word for how it ended.
    pub state: &'static str,
    /// When.
    pub ended_at: Timestamp,
}

/// An address that takes [`Notice`]s.
#[async_trait]
pub trait Herald: Send + Sync {
    /// Posts `notice`, signed with `secret` as of `now`, and gives the status of the answer.
    async fn tell(
        &self,
        notice: Notice,
        secret: Arc<Credential>,
        now: Timestamp,
    ) -> Result<u16, SendError>;
}
