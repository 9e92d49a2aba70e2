//! A write-ahead ledger that an auditor can check without trusting its operator.
//!
//! It has one JSON object a line and one file a UTC day. Each line is chained to the last by BLAKE3
//! over its exact bytes, and all are leaves of one Merkle tree, whose root is signed every few
//! seconds. A copy of one such checkpoint, kept elsewhere, pins everything before it.
//!
//! Callers only queue entries. One task chains and writes whatever is waiting, so one `write` and
//! one `fdatasync` serve many calls, and a caller who leaves cannot hold up the others.
//!
//! [`FileLedger`] writes. [`Days`] reads, whether or not a writer is running: it verifies, queries
//! and exports. A [`Feed`] follows the end.

mod error;
mod folder;
mod format;
mod index;
mod read;
mod upkeep;
mod write;

pub use error::{Damage, LedgerError};
pub use folder::{create_folder, has_writer};
pub use format::signing::{Signed, Signer};
pub use read::days::Days;
pub use read::export::{Exported, verify_export};
pub use read::feed::{Batch, Feed};
pub use read::filter::Filter;
pub use read::latest::Latest;
pub use read::trust::Trust;
pub use read::verify::Verified;
pub use upkeep::{OldDays, copy_folder, reindex};
pub use write::ledger::FileLedger;
pub use write::recovery::{check_start, read_history};
