//! Calls for which nobody waits.
//!
//! Each run of a job enters the way of a call at the top, and is a request of its own in the ledger.
//! Where its candidate is a batch API, it stops short of sending and *boards* a *wave*, which goes
//! to the provider as one batch.
//!
//! A run's `call` entry is stored with its outcome, and appended afterwards. The ledger shows which
//! dispatches are still open, so a start appends exactly those that a crash held back.

mod books;
mod closing;
mod counter;
#[cfg(test)]
mod formats;
mod intake;
mod lane;
mod order;
mod run;
mod runner;
mod site;
mod turn;
mod turns;
mod wave;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, atomic::AtomicBool, atomic::Ordering::Relaxed};
use std::time::Duration;

use doorman_core::jobs::{JobId, JobQuery};
use doorman_core::{Name, StoreError};
use doorman_jobs::Queue;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::sleep;

pub use counter::{Counter, Listing};
pub use intake::Accepted;
pub use runner::JobRunner;
pub(crate) use turn::{JobTerms, Turn};
pub(crate) use wave::Boarding;

use crate::desk::Desk;
use books::Books;
use site::Site;
use turns::Turns;
use wave::Waves;

/// While calls keep the door busy, each job's share of the work takes this long.
const PACE: Duration = Duration::from_millis(8);

/// A trip to the store costs about as much as this many jobs.
const LEAST_JOBS_PACED: usize = 10;

/// How background work is timed and kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JobSettings {
    /// How long a job waits for others before a batch is submitted or a machine is woken for it.
    pub gather: Duration,
    /// The shortest wait between polls of a provider's batch. It grows to sixty times this.
    pub poll: Duration,
    /// How long files, and jobs that have ended, are kept.
    pub keep: Duration,
    /// How many jobs may be in providers' batches at once.
    pub in_batches: usize,
}

impl Default for JobSettings {
    fn default() -> Self {
        Self {
            gather: Duration::from_secs(2),
            poll: Duration::from_secs(1),
            keep: Duration::from_hours(7 * 24),
            in_batches: 200_000,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Running,
    /// Nothing more is begun.
    Stopping,
    CutOff,
}

/// What all background work shares.
pub(crate) struct Background {
    desk: Arc<Desk>,
    queue: Arc<Queue>,
    books: Books,
    waves: Waves,
    sites: Mutex<HashMap<Name, Arc<Site>>>,
    phase: watch::Sender<Phase>,
    /// The leased jobs that have been asked to stop.
    cancelling: watch::Sender<HashSet<JobId>>,
    is_door_busy: AtomicBool,
    pacing: tokio::sync::Mutex<()>,
    /// By idempotency key.
    claiming: Turns<[u8; 32]>,
}

impl Background {
    pub(crate) fn new(desk: Arc<Desk>, queue: Queue) -> Self {
        Self {
            desk,
            queue: Arc::new(queue),
            books: Books::default(),
            waves: Waves::default(),
            sites: Mutex::default(),
            phase: watch::Sender::new(Phase::Running),
            cancelling: watch::Sender::default(),
            is_door_busy: AtomicBool::new(false),
            pacing: Default::default(),
            claiming: Default::default(),
        }
    }

    fn settings(&self) -> &JobSettings {
        &self.desk.limits.jobs
    }

    fn site(&self, upstream: &Name) -> Arc<Site> {
        self.sites.lock().entry(upstream.clone()).or_default().clone()
    }

    fn is_stopping(&self) -> bool {
        *self.phase.borrow() >= Phase::Stopping
    }

    async fn reaches(&self, phase: Phase) {
        _ = self.phase.subscribe().wait_for(|now| *now >= phase).await;
    }

    /// Gives way to callers who are waiting, for as long as the work of `jobs` calls for.
    async fn pace(&self, jobs: usize) {
        if self.is_door_busy.load(Relaxed) {
            let rest = async {
                let _one_at_a_time = self.pacing.lock().await;
                for _ in 0..jobs.div_ceil(LEAST_JOBS_PACED).max(1) {
                    if self.is_door_busy.load(Relaxed) {
                        sleep(PACE * LEAST_JOBS_PACED as u32).await;
                    }
                }
            };
            tokio::select! {
                () = rest => {}
                () = self.reaches(Phase::Stopping) => {}
            }
        }
    }

    async fn look_for_cancellations(&self) -> Result<(), StoreError> {
        let jobs = self.queue.store().jobs(JobQuery::Cancelling, i32::MAX as usize).await?;
        let ids = jobs.into_iter().map(|job| job.id).collect();
        self.cancelling.send_if_modified(|known| std::mem::replace(known, ids) != *known);
        Ok(())
    }

    fn is_cancelling(&self, job: JobId) -> bool {
        self.cancelling.borrow().contains(&job)
    }
}

/// What has been paid for must not be lost, so this tries until the store takes it.
async fn persist<T, Try: Future<Output = Result<T, StoreError>>>(
    mut step: impl FnMut() -> Try,
) -> T {
    let mut has_failed = false;
    loop {
        match step().await {
            Ok(done) => return done,
            Err(error) if !has_failed => {
                tracing::error!("background work waits for the store: {error}")
            }
            Err(_) => {}
        }
        has_failed = true;
        sleep(Duration::from_secs(1)).await;
    }
}
