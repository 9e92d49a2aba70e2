use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{sync::Arc, time::Duration};

use doorman_core::jobs::{Job, JobId, JobOrder, JobQuery, JobStore, Part, Subject};
use doorman_core::{Clock, Code, ModuleId, Refusal, Seals, StoreError};
use jiff::Timestamp;
use tokio::sync::Notify;

use crate::Outcome;

/// The jobs, files and batches of one store.
pub struct Queue {
    pub(crate) store: Arc<dyn JobStore>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) keep: Duration,
    pub(crate) new_work: Notify,
    /// How often all rests have been ended early.
    pub(crate) wakings: AtomicUsize,
    seals: Arc<dyn Seals>,
}

/// What a caller is told when the store fails. The log has the details.
pub fn unavailable(error: StoreError) -> Refusal {
    tracing::error!("background work cannot be stored or read: {error}");
    let message = match error {
        StoreError::Full => "The store's disk is nearly full, so it takes no more background work.",
        _ => "The store, which keeps background work, cannot be used.",
    };
    Refusal::new(Code::Overloaded, message)
}

pub(crate) fn after(moment: Timestamp, span: Duration) -> Timestamp {
    moment.checked_add(span).unwrap_or(Timestamp::MAX)
}

impl Queue {
    /// Files, and jobs that have ended, are destroyed after `keep`.
    pub fn new(
        store: Arc<dyn JobStore>,
        seals: Arc<dyn Seals>,
        clock: Arc<dyn Clock>,
        keep: Duration,
    ) -> Self {
        Self { store, seals, clock, keep, new_work: Notify::new(), wakings: AtomicUsize::new(0) }
    }

    /// For what holds no content, and so needs no seal.
    pub fn store(&self) -> &dyn JobStore {
        &*self.store
    }

    /// Keeps new jobs, each with its request. They are durable when this returns.
    pub async fn add(&self, mut jobs: Vec<(Job, Vec<u8>)>) -> Result<(), StoreError> {
        for (job, request) in &mut jobs {
            *request = self.seal(&job.module, (job.id.as_bytes(), Part::Request.as_str()), request);
        }
        self.store.add_jobs(&jobs).await?;
        self.nudge();
        Ok(())
    }

    /// Takes the oldest due jobs of `lane`, until each is given to [`Queue::settle`].
    pub async fn lease(&self, lane: &str, most: usize) -> Result<Vec<Job>, StoreError> {
        self.store.lease(lane, most, self.clock.now()).await
    }

    /// Opens a part of the first of `jobs`, which are in order, and of more until it has `most_bytes`.
    /// One that is missing or does not open is nothing.
    pub async fn open_parts(
        &self,
        jobs: &[Job],
        part: Part,
        most_bytes: usize,
    ) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let ids: Vec<_> = jobs.iter().map(|job| job.id).collect();
        let found = self.store.parts(&ids, part, most_bytes).await?;
        let is_cut = found.iter().map(|(_, sealed)| sealed.len()).sum::<usize>() >= most_bytes;
        let mut found = found.into_iter().peekable();
        let opened = jobs.iter().map_while(|job| {
            (!is_cut || found.peek().is_some()).then(|| {
                let (_, sealed) = found.next_if(|(id, _)| *id == job.id)?;
                self.open(&job.module, (job.id.as_bytes(), part.as_str()), &sealed)
            })
        });
        Ok(opened.collect())
    }

    /// Stores what came of some jobs: all of it, or none.
    pub async fn settle(&self, outcomes: &[Outcome]) -> Result<(), StoreError> {
        let now = self.clock.now();
        let updates = outcomes.iter().map(|outcome| {
            outcome.update(now, |part, clear| {
                self.seal(&outcome.job.module, (outcome.job.id.as_bytes(), part.as_str()), clear)
            })
        });
        self.store.update_jobs(&updates.collect::<Vec<_>>(), now).await
    }

    /// The job with this id.
    pub async fn job(&self, id: JobId) -> Result<Option<Job>, StoreError> {
        Ok(self.store.jobs(JobQuery::Ids(&[id]), 1).await?.pop())
    }

    /// Calls off whatever of `subject` has not ended.
    pub async fn cancel(&self, subject: Subject) -> Result<(), StoreError> {
        self.store.order_jobs(JobOrder::Cancel(subject), self.clock.now()).await.map(drop)
    }

    /// Destroys a little of what has expired, and says whether there may be more.
    pub async fn forget(&self) -> Result<bool, StoreError> {
        let now = self.clock.now();
        self.store.forget(now, now.checked_sub(self.keep).unwrap_or(Timestamp::MIN)).await
    }

    /// Ends each lane's rest, since what it waits for may have come.
    pub fn wake(&self) {
        self.wakings.fetch_add(1, Relaxed);
        self.nudge();
    }

    /// Has the runner look for work now.
    pub(crate) fn nudge(&self) {
        self.new_work.notify_waiters();
    }

    /// `place` is a row's id and a name within that row, so that a seal moved elsewhere does not open.
    pub(crate) fn seal(
        &self,
        module: &ModuleId,
        place: (&[u8; 16], &str),
        clear: &[u8],
    ) -> Vec<u8> {
        self.seals.seal(module, &[clear, b"\0", place.0, place.1.as_bytes()].concat())
    }

    pub(crate) fn open(
        &self,
        module: &ModuleId,
        place: (&[u8; 16], &str),
        sealed: &[u8],
    ) -> Option<Vec<u8>> {
        let mut clear = self.seals.open(module, sealed)?;
        let length =
            clear.strip_suffix(&[b"\0", &place.0[..], place.1.as_bytes()].concat()[..])?.len();
        clear.truncate(length);
        Some(clear)
    }
}
