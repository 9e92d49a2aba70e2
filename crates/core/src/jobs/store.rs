use async_trait::async_trait;
use jiff::Timestamp;

use super::{Batch, BatchId, File, FileId, Job, JobId, JobState, Part, Progress, Subject, WaveId};
use crate::{ModuleId, StoreError};

/// Keeps background work. Each change is whole and durable when it returns.
pub trait JobStore: Jobs + Batches + Files {}

impl<T: Jobs + Batches + Files> JobStore for T {}

/// Keeps jobs, and the waves that they are in.
#[async_trait]
pub trait Jobs: Send + Sync {
    /// Keeps new jobs, each with its sealed request.
    async fn add_jobs(&self, jobs: &[(Job, Vec<u8>)]) -> Result<(), StoreError>;

    /// The lanes that have a job which is due.
    async fn lanes(&self, now: Timestamp) -> Result<Vec<String>, StoreError>;

    /// Marks a lane's oldest due jobs as running, and gives them in order.
    async fn lease(&self, lane: &str, most: usize, now: Timestamp) -> Result<Vec<Job>, StoreError>;

    /// Ends leases, or takes jobs out of their waves. One that would wait and was asked to stop is cancelled.
    async fn update_jobs(&self, updates: &[Update], now: Timestamp) -> Result<(), StoreError>;

    /// Ends every lease, and expires the files and batches that were half made. For a start.
    async fn take_back(&self, now: Timestamp) -> Result<(), StoreError>;

    /// The first jobs that answer `query`.
    async fn jobs(&self, query: JobQuery<'_>, most: usize) -> Result<Vec<Job>, StoreError>;

    /// One part of each of `ids`, in the order of their ids. It stops once it has `most_bytes`.
    async fn parts(
        &self,
        ids: &[JobId],
        part: Part,
        most_bytes: usize,
    ) -> Result<Vec<(JobId, Vec<u8>)>, StoreError>;

    /// Says whether `order` changed anything.
    async fn order_jobs(&self, order: JobOrder, now: Timestamp) -> Result<bool, StoreError>;

    /// Sets the next time to announce the end of `subject`, if there is to be one.
    async fn announce_at(&self, subject: Subject, at: Option<Timestamp>) -> Result<(), StoreError>;

    /// Keeps a wave's JSON, or with none, forgets it.
    async fn keep_wave(&self, id: WaveId, json: Option<&str>) -> Result<(), StoreError>;

    /// Sets the note of each job in a wave.
    async fn note_wave(&self, id: WaveId, note: Option<&str>) -> Result<(), StoreError>;

    /// The JSON of each wave.
    async fn waves(&self) -> Result<Vec<String>, StoreError>;

    /// Destroys a little of what has expired, jobs of no batch that ended before `ended_before`
    /// included. Says whether there was any.
    async fn forget(&self, now: Timestamp, ended_before: Timestamp) -> Result<bool, StoreError>;
}

/// Keeps batches.
#[async_trait]
pub trait Batches: Send + Sync {
    /// Keeps `batch` in place of the one that is loading, if there is one.
    async fn keep_batch(&self, batch: &Batch) -> Result<(), StoreError>;

    /// Notes the end of `batch`, with its files, unless it has a job that has not ended.
    async fn end_batch(&self, batch: &Batch, files: &[File]) -> Result<(), StoreError>;

    /// The first unexpired batches that answer `query`.
    async fn batches(
        &self,
        query: BatchQuery<'_>,
        most: usize,
        now: Timestamp,
    ) -> Result<Vec<Batch>, StoreError>;

    /// How many of a batch's jobs are in each state.
    async fn tally(&self, batch: BatchId) -> Result<Vec<(JobState, u64)>, StoreError>;
}

/// Keeps files.
#[async_trait]
pub trait Files: Send + Sync {
    /// Keeps `file`, in place of any with its id.
    async fn keep_file(&self, file: &File) -> Result<(), StoreError>;

    /// Keeps one sealed chunk of a file that is arriving.
    async fn add_chunk(&self, file: FileId, number: u32, sealed: &[u8]) -> Result<(), StoreError>;

    /// One chunk.
    async fn chunk(&self, file: FileId, number: u32) -> Result<Option<Vec<u8>>, StoreError>;

    /// A file that is whole and unexpired.
    async fn file(&self, id: FileId, now: Timestamp) -> Result<Option<File>, StoreError>;

    /// Such files of a module, newest first.
    async fn files(&self, module: &ModuleId, now: Timestamp) -> Result<Vec<File>, StoreError>;
}

/// One job's new standing.
#[derive(Debug, Clone)]
pub struct Update {
    /// The job.
    pub id: JobId,
    /// How far it has come.
    pub progress: Progress,
    /// Its sealed ticket or result.
    pub part: Option<(Part, Vec<u8>)>,
}

/// A stretch of a list that is newest first.
#[derive(Debug, Clone, Copy)]
pub struct Page<'a, Id> {
    /// Whose they are, if not everyone's.
    pub module: Option<&'a ModuleId>,
    /// The last of the page before.
    pub after: Option<Id>,
}

/// Which jobs are wanted. They come oldest first unless it says otherwise.
#[derive(Debug, Clone, Copy)]
pub enum JobQuery<'a> {
    /// Those with these ids.
    Ids(&'a [JobId]),
    /// Those of no batch, newest first, in one state or any.
    Alone(Page<'a, JobId>, Option<JobState>),
    /// A batch's in one state, after one of them.
    InBatch(BatchId, JobState, Option<JobId>),
    /// Those in a wave.
    InWave(WaveId),
    /// The same, less those that were asked to stop.
    WantedInWave(WaveId),
    /// Those that are running and were asked to stop.
    Cancelling,
    /// Those whose end is due to be announced, the longest due first.
    Unannounced(Timestamp),
}

/// Which batches are wanted.
#[derive(Debug, Clone, Copy)]
pub enum BatchQuery<'a> {
    /// The one with this id.
    Id(BatchId),
    /// All, newest first.
    All(Page<'a, BatchId>),
    /// Those in progress whose jobs have all ended.
    Finished,
    /// Those whose end is due to be announced.
    Unannounced,
}

/// What a caller or an administrator wants of a job, or of a batch's jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobOrder {
    /// Those that wait end at once, and the others when their workers notice.
    Cancel(Subject),
    /// Those that ended with no answer wait again, with a new deadline. Uncertain ones do only if the flag is set.
    Retry(Subject, bool),
}
