//! The ledger's port, and the entries that go through it.

mod call;
mod checkpoint;
mod entry;
mod history;
mod job;
mod machine;
mod outcome;
mod wave;

use std::sync::Arc;

use async_trait::async_trait;

pub use call::{Call, Dispatch, Origin, Service, Target};
pub use checkpoint::{Checkpoint, Hash, LedgerKey, PublicKey};
pub use entry::{
    Change, ConfigEvent, ConfigLoad, Entry, Recovery, RefusalCount, SectionChange, SectionEdit,
};
pub use history::History;
pub use job::{Ingestion, JobRun};
pub use machine::{MachineEntry, MachineEvent, MachineHistory, Run, Share, Uptime};
pub use outcome::{Completion, CostBasis, Dropped, Reason, RolloutMode, RolloutNote, TierOutcome};
pub use wave::OpenWave;

/// The record of everything that happened.
///
/// Entries keep the order in which they were appended. One that cannot be written yet is kept and
/// written when the ledger recovers, so an entry is never appended twice.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// What the entries amounted to when the ledger was opened. No call is open in it but jobs'.
    fn history(&self) -> History;

    /// Queues an entry, which is written promptly whether or not anyone waits for it.
    fn append(&self, entry: Entry);

    /// Waits until every entry appended so far has `durability`.
    async fn commit(&self, durability: Durability) -> Result<(), LedgerDown>;

    /// Whether entries are being written.
    fn is_writable(&self) -> bool;

    /// The line of the newest signed checkpoint, if this ledger makes them.
    fn checkpoint(&self) -> Option<Arc<str>> {
        None
    }

    /// Syncs what was appended and takes no more.
    async fn close(&self) -> Result<(), LedgerDown>;
}

/// What an entry must survive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The death of this process.
    Written,
    /// The loss of power.
    Synced,
}

/// The ledger cannot write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the ledger cannot write")]
pub struct LedgerDown;
