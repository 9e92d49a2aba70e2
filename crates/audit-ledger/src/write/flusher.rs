//! The one task that writes. It runs on the async runtime, since a `write` to the page cache is
//! cheaper than waking a thread; only syncs go to a thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::{fs::File, io, time::Duration};

use doorman_core::Clock;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::{self, JoinHandle};
use tokio::time::{MissedTickBehavior, interval};

use super::appender::{Appender, Backlog};
use super::{mark::Mark, sync::Synced};
use crate::Signer;

/// How often entries that nobody waits for are synced, and what failed is tried again.
const TICK: Duration = Duration::from_millis(500);

/// Makes one checkpoint in three seconds, if anything has happened.
const TICKS_BETWEEN_CHECKPOINTS: u32 = 6;

/// What callers and the flusher share. Entries are counted as they are appended.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) queue: Mutex<Queue>,
    pub(super) work: Notify,
    pub(super) written: Mark,
    pub(super) synced: Mark,
    pub(super) synced_seq: AtomicU64,
    pub(super) checkpoint: Mutex<Option<Arc<str>>>,
    pub(super) is_down: AtomicBool,
}

#[derive(Default)]
pub(super) struct Queue {
    pub(super) entries: Backlog,
    pub(super) appended: u64,
    /// How many entries someone waits to see synced.
    pub(super) sync_wanted: u64,
    pub(super) next_signer: Option<Box<Signer>>,
    pub(super) is_closed: bool,
}

pub(super) struct Flusher {
    shared: Arc<Shared>,
    appender: Appender,
    clock: Arc<dyn Clock>,
    /// Why the last sync failed.
    sync_failure: Option<io::Error>,
    _lock: File,
}

type Sync = JoinHandle<io::Result<Synced>>;

impl Flusher {
    pub(super) fn new(
        shared: Arc<Shared>,
        appender: Appender,
        clock: Arc<dyn Clock>,
        lock: File,
    ) -> Self {
        Self { shared, appender, clock, sync_failure: None, _lock: lock }
    }

    /// Runs until the queue is closed, and says whether everything in it was synced and signed.
    pub(super) async fn run(mut self) -> bool {
        let backlog = self.flush_until_closed().await;
        let shared = self.shared.clone();
        let sealed = task::spawn_blocking(move || self.seal(backlog)).await;
        let sealed = sealed.unwrap_or_else(|error| Err(io::Error::other(error)));
        shared.go_down();
        sealed.inspect_err(|error| tracing::error!("the ledger cannot write: {error}")).is_ok()
    }

    /// Writes, syncs and signs everything, waiting for the disk.
    pub(super) fn seal(&mut self, backlog: Backlog) -> io::Result<()> {
        let last_seq = self.appender.seal(backlog, self.clock.now())?;
        self.shared.synced_seq.store(last_seq, SeqCst);
        self.tell_of_writes();
        self.shared.synced.advance(self.appender.taken);
        Ok(())
    }

    pub(super) fn appender(&self) -> &Appender {
        &self.appender
    }

    async fn flush_until_closed(&mut self) -> Backlog {
        let mut backlog = Backlog::new();
        let mut syncing: Option<Sync> = None;
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // A tick that finds a sync running is kept for the next.
        let (mut has_ticked, mut unsigned_ticks) = (false, 0);
        loop {
            tokio::select! {
                biased;
                outcome = finished(&mut syncing) => self.note(outcome),
                _ = ticks.tick() => (has_ticked, unsigned_ticks) = (true, unsigned_ticks + 1),
                // Yielding lets every call that is ready join this batch.
                () = self.shared.work.notified() => task::yield_now().await,
            }
            let (sync_wanted, next_signer, is_closed) = {
                let mut queue = self.shared.queue.lock();
                match backlog.is_empty() {
                    true => std::mem::swap(&mut backlog, &mut queue.entries),
                    false => backlog.append(&mut queue.entries),
                }
                (queue.sync_wanted, queue.next_signer.take(), queue.is_closed)
            };
            if let Some(signer) = next_signer {
                self.appender.sign_with(*signer);
                has_ticked = true;
            }
            if is_closed {
                if syncing.is_some() {
                    let outcome = finished(&mut syncing).await;
                    self.note(outcome);
                }
                return backlog;
            }
            let is_written = self.write(&mut backlog, syncing.as_ref());
            let ends_a_day = self.appender.next_day(&backlog).is_some();
            if is_written && !ends_a_day && !backlog.is_empty() {
                self.shared.work.notify_one();
            }
            let is_awaited = ends_a_day || sync_wanted > self.shared.synced.count();
            // A tick with nothing new still looks whether the file is in its place.
            let is_due = has_ticked || (is_awaited && self.sync_failure.is_none());
            if is_written && is_due && syncing.is_none() {
                let signs = unsigned_ticks >= TICKS_BETWEEN_CHECKPOINTS;
                (has_ticked, unsigned_ticks) = (false, if signs { 0 } else { unsigned_ticks });
                let job = self.appender.sync(signs, false);
                syncing = Some(task::spawn_blocking(|| job.run()));
            }
        }
    }

    fn note(&mut self, outcome: io::Result<Synced>) {
        self.appender.note(&outcome, self.clock.now());
        if let Ok(synced) = &outcome {
            self.shared.synced_seq.store(synced.end.seq, SeqCst);
            self.shared.synced.advance(synced.taken);
        }
        self.sync_failure = outcome.err();
    }

    /// Says whether all that was chained is written.
    fn write(&mut self, backlog: &mut Backlog, sync: Option<&Sync>) -> bool {
        let failure =
            self.appender.write(backlog, || sync.is_some_and(|sync| !sync.is_finished())).err();
        match (failure.as_ref().or(self.sync_failure.as_ref()), self.shared.is_down.load(SeqCst)) {
            (Some(error), false) => {
                tracing::error!("the ledger cannot write: {error}; calls are refused until it can");
                self.shared.go_down();
            }
            (None, true) => {
                self.shared.is_down.store(false, SeqCst);
                tracing::info!("the ledger can write again");
            }
            _ => {}
        }
        if failure.is_none() {
            self.tell_of_writes();
        }
        failure.is_none()
    }

    fn tell_of_writes(&mut self) {
        if let Some(line) = self.appender.new_checkpoint.take() {
            *self.shared.checkpoint.lock() = Some(line);
        }
        self.shared.written.advance(self.appender.taken);
    }
}

impl Shared {
    fn go_down(&self) {
        self.is_down.store(true, SeqCst);
        self.written.wake_through(u64::MAX);
        self.synced.wake_through(u64::MAX);
    }
}

/// Waits for the sync in progress, or for ever if there is none.
async fn finished(syncing: &mut Option<Sync>) -> io::Result<Synced> {
    let Some(sync) = syncing else { return std::future::pending().await };
    let outcome = sync.await;
    *syncing = None;
    outcome.map_err(io::Error::other)?
}
