//! Every module's jobs and batches, without their content.

use doorman_core::jobs::{
    Batch, BatchId, BatchQuery, Job, JobOrder, JobQuery, JobState, Page, Subject,
};
use doorman_core::{Clock, ModuleId, Mutation, StoreError, SystemClock};

use crate::{Admin, Error, Reached};

/// A batch, and how many of its jobs are in each state.
pub type Tallied = (Batch, Vec<(JobState, u64)>);

fn unknown(subject: Subject) -> Error {
    Error::Refused(format!(
        "there is no {subject}, or it has expired; `doorman-admin job list` shows what there is"
    ))
}

impl Admin {
    /// The newest jobs that are of no batch.
    pub async fn jobs(
        &self,
        module: Option<&ModuleId>,
        state: Option<JobState>,
        most: usize,
    ) -> Result<Vec<Job>, Error> {
        Ok(self.store.jobs(JobQuery::Alone(Page { module, after: None }, state), most).await?)
    }

    /// The first jobs of a batch, in one state or state by state.
    pub async fn items(
        &self,
        batch: BatchId,
        only: Option<JobState>,
        most: usize,
    ) -> Result<Vec<Job>, Error> {
        let mut items = Vec::new();
        for (state, _) in self.batch(batch).await?.1 {
            if only.is_none_or(|only| only == state) {
                items.extend(
                    self.store
                        .jobs(JobQuery::InBatch(batch, state, None), most - items.len())
                        .await?,
                );
            }
        }
        Ok(items)
    }

    /// The newest batches.
    pub async fn batches(
        &self,
        module: Option<&ModuleId>,
        most: usize,
    ) -> Result<Vec<Tallied>, Error> {
        self.tallied(BatchQuery::All(Page { module, after: None }), most).await
    }

    /// One job.
    pub async fn job(&self, id: doorman_core::jobs::JobId) -> Result<Job, Error> {
        self.store
            .jobs(JobQuery::Ids(&[id]), 1)
            .await?
            .pop()
            .ok_or_else(|| unknown(Subject::Job(id)))
    }

    /// One batch.
    pub async fn batch(&self, id: BatchId) -> Result<Tallied, Error> {
        self.tallied(BatchQuery::Id(id), 1).await?.pop().ok_or_else(|| unknown(Subject::Batch(id)))
    }

    /// Cancels or retries a job, or a batch's jobs. Gives nothing if none was in a state for that.
    pub async fn order_jobs(&self, order: JobOrder) -> Result<Option<Reached>, Error> {
        let (action, subject) = match order {
            JobOrder::Cancel(subject) => ("job_cancel", subject),
            JobOrder::Retry(subject, _) => ("job_retry", subject),
        };
        match subject {
            Subject::Job(id) => self.job(id).await.map(drop),
            Subject::Batch(id) => self.batch(id).await.map(drop),
        }?;
        match self.apply(Mutation::Jobs(order), action, &subject.to_string(), None).await {
            Err(Error::Store(StoreError::Conflict)) => Ok(None),
            reached => reached.map(Some),
        }
    }

    async fn tallied(&self, wanted: BatchQuery<'_>, most: usize) -> Result<Vec<Tallied>, Error> {
        let mut all = Vec::new();
        for batch in self.store.batches(wanted, most, SystemClock.now()).await? {
            let tally = self.store.tally(batch.id).await?;
            all.push((batch, tally));
        }
        Ok(all)
    }
}
