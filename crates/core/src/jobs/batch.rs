use std::time::Duration;

use jiff::Timestamp;

use super::{BatchId, FileId, job::worded};
use crate::ModuleId;

worded! {
    /// Where a batch is in its life.
    BatchState {
        /// Its jobs are being stored. Nobody sees it, and none of them runs.
        Loading "loading",
        /// Some of its jobs have not ended.
        InProgress "in_progress",
        /// Its file has bad lines, so it has no jobs.
        Failed "failed",
        /// All of its jobs have ended.
        Completed "completed",
        /// The same, and some passed their deadline.
        Expired "expired",
        /// The same, after it was called off.
        Cancelled "cancelled",
    }
}

/// Jobs that a caller gave as one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Batch {
    /// Its id.
    pub id: BatchId,
    /// Whose it is.
    pub module: ModuleId,
    /// Where it is in its life.
    pub state: BatchState,
    /// What the caller said of it, and was told of its file, sealed.
    pub details: Vec<u8>,
    /// When it was accepted.
    pub created_at: Timestamp,
    /// The last of its jobs' deadlines.
    pub deadline: Timestamp,
    /// When it was asked to stop.
    pub cancelling_at: Option<Timestamp>,
    /// When its last job ended.
    pub ended_at: Option<Timestamp>,
    /// How long its results are kept after that.
    pub keep: Duration,
    /// When it is destroyed, with its jobs.
    pub expires_at: Option<Timestamp>,
    /// Set until its end has been announced: the earliest time for that.
    pub announce_at: Option<Timestamp>,
    /// The file of its completed jobs.
    pub output_file_id: Option<FileId>,
    /// The file of the others.
    pub error_file_id: Option<FileId>,
}

/// A batch's input or output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    /// Its id.
    pub id: FileId,
    /// Whose it is.
    pub module: ModuleId,
    /// Its name, sealed.
    pub name: Vec<u8>,
    /// Its size.
    pub bytes: u64,
    /// Where its content is.
    pub source: Source,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it is destroyed.
    pub expires_at: Timestamp,
}

/// Where a file's content is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// It is still arriving, and nobody sees it.
    Arriving,
    /// In chunks of its own.
    Upload,
    /// In the results of a batch's completed jobs.
    Output(BatchId),
    /// In the results of its other jobs.
    Errors(BatchId),
}
