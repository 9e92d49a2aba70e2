use std::path::{Path, PathBuf};
use std::sync::{Arc, atomic::Ordering::SeqCst};
use std::{future::poll_fn, task::Poll};

use async_trait::async_trait;
use doorman_core::Clock;
use doorman_core::ledger::{Durability, Entry, History, Ledger, LedgerDown};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::flusher::{Flusher, Shared};
use super::{appender::Appender, recovery};
use crate::error::{LedgerError, at};
use crate::{Days, Signer, folder, index::Indexer};

/// The [`Ledger`] on local disk.
pub struct FileLedger {
    shared: Arc<Shared>,
    clock: Arc<dyn Clock>,
    folder: PathBuf,
    node: String,
    history: History,
    flusher: Mutex<Option<JoinHandle<bool>>>,
}

impl FileLedger {
    /// Becomes the one writer of the ledger in `folder`, making it if need be. A torn last line is
    /// set aside and calls left open are closed, but for jobs'. `node` defaults to a name kept in the folder.
    ///
    /// It reads the disk, and must be called within a Tokio runtime.
    pub fn open(
        folder: &Path,
        node: Option<&str>,
        signer: Signer,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, LedgerError> {
        folder::create_folder(folder)?;
        let lock = folder::lock(folder)?;
        let node = node.map_or_else(|| folder::node_name(folder), |node| Ok(node.to_owned()))?;
        let mut indexer = Indexer::default();
        let (state, notes) = recovery::recover(folder, &signer, &mut indexer)?;

        let (shared, now) = (Arc::new(Shared::default()), clock.now());
        shared.queue.lock().appended = notes.len() as u64;
        let appender = Appender::open(folder, (node.clone(), signer), (state, indexer), now);
        let mut flusher =
            Flusher::new(shared.clone(), appender.map_err(at(folder))?, clock.clone(), lock);
        flusher.seal(notes.into_iter().map(|note| (now, note)).collect()).map_err(at(folder))?;
        *shared.checkpoint.lock() =
            Days::in_folder(folder)?.latest()?.map(|latest| latest.line.into());
        let history = flusher.appender().history().clone();
        let flusher = Mutex::new(Some(tokio::spawn(flusher.run())));
        Ok(Self { shared, clock, folder: folder.to_owned(), node, history, flusher })
    }

    /// Signs with `signer` from now on. It must have taken over from the key that signs now.
    pub fn sign_with(&self, signer: Signer) {
        self.shared.queue.lock().next_signer = Some(Box::new(signer));
        self.shared.work.notify_one();
    }

    /// The `seq` of the last entry that is known to be on disk.
    pub fn synced_seq(&self) -> u64 {
        self.shared.synced_seq.load(SeqCst)
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// This server's name in its entries.
    pub fn node(&self) -> &str {
        &self.node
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
        queue.appended += 1;
        if !queue.is_closed {
            queue.entries.push_back((now, entry));
            if queue.entries.len() == 1 {
                drop(queue);
                self.shared.work.notify_one();
            }
        }
    }

    async fn commit(&self, durability: Durability) -> Result<(), LedgerDown> {
        let (mark, count) = {
            let mut queue = self.shared.queue.lock();
            match durability {
                Durability::Written => (&self.shared.written, queue.appended),
                Durability::Synced => {
                    queue.sync_wanted = queue.appended;
                    // With entries waiting, the flusher has been woken already.
                    if queue.entries.is_empty() {
                        self.shared.work.notify_one();
                    }
                    (&self.shared.synced, queue.appended)
                }
            }
        };
        let outcome = || match mark.count() >= count {
            true => Poll::Ready(Ok(())),
            false if self.is_writable() => Poll::Pending,
            false => Poll::Ready(Err(LedgerDown)),
        };
        poll_fn(|context| match outcome() {
            Poll::Pending => {
                mark.wake_at(count, context.waker());
                outcome()
            }
            ready => ready,
        })
        .await
    }

    fn is_writable(&self) -> bool {
        !self.shared.is_down.load(SeqCst)
    }

    fn checkpoint(&self) -> Option<Arc<str>> {
        self.shared.checkpoint.lock().clone()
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
