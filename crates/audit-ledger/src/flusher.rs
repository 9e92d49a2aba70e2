//! The one task that writes. It runs on the async runtime, since a `write` to the page cache is
//! cheaper than waking a thread; only syncs go to a thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::{fs::File, io, time::Duration};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::{self, JoinHandle};
use tokio::time::{MissedTickBehavior, interval};

use crate::appender::{Appender, Backlog, Trouble};

/// How often entries that nobody waits for are synced, and a failed write is tried again.
const TICK: Duration = Duration::from_millis(500);

/// What callers and the flusher share.
#[derive(Default)]
pub(crate) struct Shared {
    pub(crate) queue: Mutex<Queue>,
    pub(crate) work: Notify,
    pub(crate) written: Mark,
    pub(crate) synced: Mark,
    pub(crate) is_down: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Queue {
    pub(crate) entries: Backlog,
    /// The `seq` that the last entry appended will have.
    pub(crate) last_seq: u64,
    /// The highest `seq` that someone waits to see synced.
    pub(crate) sync_wanted: u64,
    pub(crate) is_closed: bool,
}

/// How far the ledger has come, and a way to wait for more.
#[derive(Default)]
pub(crate) struct Mark {
    pub(crate) seq: AtomicU64,
    pub(crate) moved: Notify,
}

impl Mark {
    fn advance(&self, seq: u64) {
        self.seq.store(seq, SeqCst);
        self.moved.notify_waiters();
    }
}

pub(crate) struct Flusher {
    pub(crate) shared: Arc<Shared>,
    pub(crate) appender: Appender,
    pub(crate) _lock: File,
}

type Sync = JoinHandle<Result<u64, Trouble>>;

impl Flusher {
    /// Runs until the queue is closed, and says whether everything in it was synced.
    pub(crate) async fn run(mut self) -> bool {
        let outcome = self.flush_until_closed().await;
        if let Err(trouble) = &outcome {
            tracing::error!("the ledger cannot write: {trouble}");
        }
        self.shared.queue.lock().is_closed = true;
        self.go_down();
        outcome.is_ok()
    }

    async fn flush_until_closed(&mut self) -> Result<(), Trouble> {
        let mut backlog = Backlog::new();
        let mut syncing: Option<Sync> = None;
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let mut has_ticked = false;
            tokio::select! {
                biased;
                synced = finished(&mut syncing) => self.shared.synced.advance(synced?),
                _ = ticks.tick() => has_ticked = true,
                // Yielding lets every call that is ready join this batch.
                () = self.shared.work.notified() => task::yield_now().await,
            }
            let (sync_wanted, is_closed) = {
                let mut queue = self.shared.queue.lock();
                backlog.append(&mut queue.entries);
                (queue.sync_wanted, queue.is_closed)
            };
            if is_closed {
                return self.finish(backlog, syncing).await;
            }
            // A tick with nothing new still looks whether the file is in its place.
            let is_due = has_ticked || sync_wanted > self.shared.synced.seq.load(SeqCst);
            if self.write(&mut backlog)? && is_due && syncing.is_none() {
                syncing = Some(task::spawn_blocking(self.appender.sync(false)));
            }
        }
    }

    /// Says whether all of `backlog` was written.
    fn write(&mut self, backlog: &mut Backlog) -> Result<bool, Trouble> {
        let was_down = self.shared.is_down.load(SeqCst);
        match self.appender.write(backlog) {
            Ok(written) => {
                if was_down {
                    self.shared.is_down.store(false, SeqCst);
                    tracing::info!("the ledger can write again");
                }
                self.shared.written.advance(written);
                Ok(true)
            }
            Err(trouble @ Trouble::Passing(_)) => {
                if !was_down {
                    tracing::error!("the ledger cannot write: {trouble}");
                    self.go_down();
                }
                Ok(false)
            }
            Err(lasting) => Err(lasting),
        }
    }

    async fn finish(
        &mut self,
        mut backlog: Backlog,
        mut syncing: Option<Sync>,
    ) -> Result<(), Trouble> {
        if syncing.is_some() {
            finished(&mut syncing).await?;
        }
        self.shared.written.advance(self.appender.write(&mut backlog)?);
        let mut last = Some(task::spawn_blocking(self.appender.sync(true)));
        self.shared.synced.advance(finished(&mut last).await?);
        Ok(())
    }

    fn go_down(&self) {
        self.shared.is_down.store(true, SeqCst);
        self.shared.written.moved.notify_waiters();
        self.shared.synced.moved.notify_waiters();
    }
}

/// Waits for the sync in progress, or for ever if there is none.
async fn finished(syncing: &mut Option<Sync>) -> Result<u64, Trouble> {
    let Some(sync) = syncing else { return std::future::pending().await };
    let outcome = sync.await;
    *syncing = None;
    outcome.map_err(|error| Trouble::Lasting(io::Error::other(error)))?
}
