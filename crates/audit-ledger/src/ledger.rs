use std::path::Path;
use std::sync::{Arc, atomic::Ordering::SeqCst};

use async_trait::async_trait;
use doorman_core::Clock;
use doorman_core::ledger::{Durability, Entry, History, Ledger, LedgerDown};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use crate::appender::{Appender, Trouble};
use crate::error::{LedgerError, at};
use crate::flusher::{Flusher, Shared};
use crate::{folder, recovery};

/// The [`Ledger`] on local disk.
pub struct FileLedger {
    shared: Arc<Shared>,
    clock: Arc<dyn Clock>,
    history: History,
    flusher: Mutex<Option<JoinHandle<bool>>>,
}

impl FileLedger {
    /// Becomes the one writer of the ledger in `folder`, making it if need be. A torn last line is
    /// set aside and calls left open are closed. `node` defaults to a name kept in the folder.
    ///
    /// It reads the disk, and must be called within a Tokio runtime.
    pub fn open(
        folder: &Path,
        node: Option<&str>,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, LedgerError> {
        folder::create_folder(folder)?;
        let lock = folder::lock(folder)?;
        let node = node.map_or_else(|| folder::node_name(folder), |node| Ok(node.to_owned()))?;
        let (end, notes) = recovery::recover(folder)?;

        let now = clock.now();
        let mut appender = Appender::open(folder, &node, end, now).map_err(at(folder))?;
        let last_seq = (appender.write(&mut notes.into_iter().map(|note| (now, note)).collect()))
            .and_then(|_| appender.sync(false)())
            .map_err(|(Trouble::Passing(error) | Trouble::Lasting(error))| at(folder)(error))?;

        let shared = Arc::new(Shared::default());
        shared.queue.lock().last_seq = last_seq;
        shared.written.seq.store(last_seq, SeqCst);
        shared.synced.seq.store(last_seq, SeqCst);
        let history = appender.history().clone();
        let flusher = tokio::spawn(Flusher { shared: shared.clone(), appender, _lock: lock }.run());
        Ok(Self { shared, clock, history, flusher: Mutex::new(Some(flusher)) })
    }

    fn close_queue(&self) {
        self.shared.queue.lock().is_closed = true;
        self.shared.work.notify_one();
    }
}

#[async_trait]
impl Ledger for FileLedger {
    fn history(&self) -> History {
        self.history.clone()
    }

    fn append(&self, entry: Entry) {
        let now = self.clock.now();
        let mut queue = self.shared.queue.lock();
        // Counted even when it is turned away, so that no commit can vouch for it.
        queue.last_seq += 1;
        if !queue.is_closed {
            queue.entries.push_back((now, entry));
            if queue.entries.len() == 1 {
                drop(queue);
                self.shared.work.notify_one();
            }
        }
    }

    async fn commit(&self, durability: Durability) -> Result<(), LedgerDown> {
        let (mark, seq) = {
            let mut queue = self.shared.queue.lock();
            match durability {
                Durability::Written => (&self.shared.written, queue.last_seq),
                Durability::Synced => {
                    queue.sync_wanted = queue.last_seq;
                    // With entries waiting, the flusher has been woken already.
                    if queue.entries.is_empty() {
                        self.shared.work.notify_one();
                    }
                    (&self.shared.synced, queue.last_seq)
                }
            }
        };
        loop {
            let moved = mark.moved.notified();
            if mark.seq.load(SeqCst) >= seq {
                return Ok(());
            }
            if !self.is_writable() {
                return Err(LedgerDown);
            }
            moved.await;
        }
    }

    fn is_writable(&self) -> bool {
        !self.shared.is_down.load(SeqCst)
    }

    async fn close(&self) -> Result<(), LedgerDown> {
        self.close_queue();
        let flusher = self.flusher.lock().take().ok_or(LedgerDown)?;
        flusher.await.unwrap_or(false).then_some(()).ok_or(LedgerDown)
    }
}

impl Drop for FileLedger {
    fn drop(&mut self) {
        self.close_queue();
    }
}
