//! The one writer, and what it does at a start.

mod appender;
mod flusher;
pub(crate) mod ledger;
mod mark;
pub(crate) mod recovery;
pub(crate) mod resume;
mod sync;

/// The most entries that may stand between a checkpoint and the last one that it covers. It bounds
/// a verifier's memory.
pub(crate) const MAX_CHECKPOINT_LAG: u64 = 1 << 20;
