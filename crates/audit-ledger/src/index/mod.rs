//! Where each request, record and end user is named, so that a query need not read the ledger.
//!
//! The writer notes this for each stretch of 16 to 32 MB and saves it as one small file. Nothing depends on
//! those files: a stretch whose file is missing, damaged or outdated is read whole instead.

mod file;
mod indexer;

pub(crate) use file::{FOLDER, Stretch, listing, prune};
pub(crate) use indexer::{Indexer, Postings};
use twox_hash::XxHash3_64;

/// What the index keeps of an id. Two ids may share one, which only costs a query a read.
#[derive(Clone, Copy)]
pub(crate) struct Term(u32);

impl Term {
    pub(crate) fn of(id: &[u8]) -> Self {
        Self(XxHash3_64::oneshot(id) as u32)
    }
}
