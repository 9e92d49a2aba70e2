//! Jobs that a caller gives as one file, and takes back as two.

mod input;
mod output;

use std::{collections::BTreeMap, time::Duration};

use doorman_core::jobs::{
    Batch, BatchId, BatchQuery, BatchState, File, FileId, Job, JobState, Source,
};
use doorman_core::{ModuleId, StoreError};
use serde::{Deserialize, Serialize};

pub use input::{BadLine, Item, Items, MOST_ITEMS};
pub(crate) use output::Report;

use crate::{Queue, queue::after};

/// What is left of a batch whose caller left while it was loading is destroyed after this.
const LONGEST_LOADING: Duration = Duration::from_hours(1);

/// What a caller said of a batch, and was told of its file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "v", rename = "1")]
pub struct Details {
    /// The route of its items, such as `/v1/responses`.
    pub endpoint: String,
    /// Its file.
    pub input_file_id: FileId,
    /// The caller's own notes.
    pub metadata: Option<BTreeMap<String, String>>,
    /// The first of the lines that made it fail.
    pub errors: Vec<BadLine>,
}

impl Queue {
    /// Stores a batch: as failed if it has errors, and else as loading until [`Queue::open_batch`].
    /// Its results are kept for `keep`, if that is less than usual.
    pub async fn begin_batch(
        &self,
        (id, module): (BatchId, ModuleId),
        details: &Details,
        keep: Option<Duration>,
        is_announced: bool,
    ) -> Result<Batch, StoreError> {
        let (now, has_failed) = (self.clock.now(), !details.errors.is_empty());
        let keep = keep.unwrap_or(Duration::MAX).min(self.keep);
        let json = serde_json::to_vec(details).expect("it is plain data");
        let batch = Batch {
            id,
            details: self.seal(&module, (id.as_bytes(), "details"), &json),
            module,
            state: if has_failed { BatchState::Failed } else { BatchState::Loading },
            created_at: now,
            deadline: now,
            cancelling_at: None,
            ended_at: has_failed.then_some(now),
            keep,
            expires_at: Some(after(now, if has_failed { self.keep } else { LONGEST_LOADING })),
            announce_at: is_announced.then_some(now),
            output_file_id: None,
            error_file_id: None,
        };
        self.store.keep_batch(&batch).await.map(|()| batch)
    }

    /// Makes `job` the item of `batch` that is called `custom_id`.
    pub fn as_item(&self, batch: &mut Batch, job: Job, custom_id: &str) -> Job {
        batch.deadline = batch.deadline.max(job.deadline);
        let label = self.seal(&job.module, (job.id.as_bytes(), "label"), custom_id.as_bytes());
        Job { batch_id: Some(batch.id), label, announce_at: None, ..job }
    }

    /// Lets a batch's jobs run, now that all are added.
    pub async fn open_batch(&self, batch: Batch) -> Result<Batch, StoreError> {
        let batch = Batch { state: BatchState::InProgress, expires_at: None, ..batch };
        self.store.keep_batch(&batch).await?;
        self.nudge();
        Ok(batch)
    }

    /// The batch with this id.
    pub async fn batch(&self, id: BatchId) -> Result<Option<Batch>, StoreError> {
        Ok(self.store.batches(BatchQuery::Id(id), 1, self.clock.now()).await?.pop())
    }

    /// Ends a batch whose jobs have all ended, and says whether there was one.
    pub async fn end_a_batch(&self) -> Result<bool, StoreError> {
        let finished = self.store.batches(BatchQuery::Finished, 1, self.clock.now()).await?;
        let Some(batch) = finished.into_iter().next() else { return Ok(false) };
        let tally = self.store.tally(batch.id).await?;
        let state = match batch.cancelling_at {
            Some(_) => BatchState::Cancelled,
            None if tally.iter().any(|(state, _)| *state == JobState::Expired) => {
                BatchState::Expired
            }
            None => BatchState::Completed,
        };
        let output = self.report(&batch, Source::Output(batch.id), "output").await?;
        let errors = self.report(&batch, Source::Errors(batch.id), "error").await?;
        let now = self.clock.now();
        let batch = Batch {
            state,
            ended_at: Some(now),
            expires_at: Some(after(now, self.keep)),
            output_file_id: output.as_ref().map(|file| file.id),
            error_file_id: errors.as_ref().map(|file| file.id),
            ..batch
        };
        self.store.end_batch(&batch, &Vec::from_iter(output.into_iter().chain(errors))).await?;
        Ok(true)
    }

    /// Its content is not copied, so finding its size takes a reading.
    async fn report(
        &self,
        batch: &Batch,
        source: Source,
        what: &str,
    ) -> Result<Option<File>, StoreError> {
        let (mut report, mut bytes) = (Report::of(source), 0);
        while let Some(report) = &mut report
            && let Some(lines) = report.next_lines(self).await?
        {
            bytes += lines.len() as u64;
        }
        let now = self.clock.now();
        let file = File {
            id: FileId::next(),
            module: batch.module.clone(),
            name: Vec::new(),
            bytes,
            source,
            created_at: now,
            expires_at: after(now, batch.keep),
        };
        Ok((bytes > 0).then(|| self.named(file, &format!("{}_{what}.jsonl", batch.id))))
    }

    pub(crate) fn details(&self, batch: &Batch) -> Option<Details> {
        serde_json::from_slice(&self.open(
            &batch.module,
            (batch.id.as_bytes(), "details"),
            &batch.details,
        )?)
        .ok()
    }
}
