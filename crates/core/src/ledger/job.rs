use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ProviderId;

/// What a `call` entry adds for one run of a job.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobRun {
    /// When Doorman took the job.
    pub accepted_at: Timestamp,
    /// When this run went to the upstream.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submitted_at: Option<Timestamp>,
    /// When the upstream finished with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Timestamp>,
    /// The provider's batch that it was in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_batch_id: Option<ProviderId>,
    /// What Doorman got.
    pub ingestion_status: Ingestion,
}

/// What Doorman got from one run of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ingestion {
    /// An answer, which is stored.
    Ingested,
    /// An error.
    Failed,
    /// Nothing, since it was cancelled, expired or cut off first.
    Unfinished,
    /// Nothing, since it did not reach the upstream.
    Unsent,
    /// Nothing, though it may have been done.
    Uncertain,
}
