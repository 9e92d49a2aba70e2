//! A write-ahead ledger: one JSON object a line, one file a UTC day, each line chained to the last
//! by BLAKE3 over its exact bytes.
//!
//! Callers only queue entries. One task chains and writes whatever is waiting, so one `write` and
//! one `fdatasync` serve many calls, and a caller who leaves cannot hold up the others.

mod appender;
mod error;
mod flusher;
mod folder;
mod ledger;
mod line;
mod recovery;
mod resume;
mod walk;

pub use error::{Damage, LedgerError};
pub use folder::create_folder;
pub use ledger::FileLedger;
pub use recovery::{check_start, read_history};
pub use walk::{Verified, verify};
