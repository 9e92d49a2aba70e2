//! Durable background work, and the ports that keep it.

mod batch;
mod ids;
mod job;
mod store;

pub use batch::{Batch, BatchState, File, Source};
pub use ids::{BatchId, FileId, JobId, NotAnId, Subject, WaveId};
pub use job::{Job, JobState, Part, Progress};
pub use store::{BatchQuery, Batches, Files, JobOrder, JobQuery, JobStore, Jobs, Page, Update};
