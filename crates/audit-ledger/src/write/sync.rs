//! The blocking work that makes what was written durable.

use std::fs::{File, Metadata, OpenOptions};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::{io, path::Path, sync::Arc};

use doorman_core::ledger::Hash;

use super::resume::{self, State};
use crate::folder;
use crate::format::line::{self, Link};
use crate::format::position::Position;
use crate::index::Postings;

pub(super) struct SyncJob {
    pub(super) folder: Arc<Path>,
    pub(super) file: Arc<File>,
    pub(super) outcome: Synced,
    pub(super) has_news: bool,
    /// Set after a failed sync: where what is known to be on disk ends.
    pub(super) doubtful_after: Option<Position>,
    pub(super) resume_point: Option<State>,
    pub(super) stretches: Vec<Postings>,
}

/// What is durable once the job is done.
pub(super) struct Synced {
    pub(super) end: Position,
    /// How many of the callers' entries.
    pub(super) taken: u64,
    /// The tree's root at `end`, if that is to be signed.
    pub(super) root: Option<Hash>,
}

impl SyncJob {
    pub(super) fn run(self) -> io::Result<Synced> {
        let path = folder::day_file(&self.folder, self.outcome.end.day);
        if let Some(synced) = self.doubtful_after {
            write_again(&path, synced, &self.outcome.end)?;
        }
        if self.has_news {
            self.file.sync_data()?;
        }
        if !is_at(&self.file, &path) {
            return Err(io::Error::other("its file was deleted, moved or replaced"));
        }
        let indexed = self.stretches.into_iter().try_for_each(|stretch| stretch.save(&self.folder));
        if let Err(error) = indexed {
            tracing::warn!(%error, "part of the ledger's index was not saved; queries read more until `audit reindex`");
        }
        if let Some(Err(error)) =
            self.resume_point.map(|state| state.save(&self.folder, resume::RECENT))
        {
            tracing::warn!(%error, "the ledger's resume point was not saved; the next start reads more");
        }
        Ok(self.outcome)
    }
}

/// A failed sync leaves its pages in memory and marks them clean, so a second one would succeed
/// without writing them. The chain shows whether they are still what was written.
fn write_again(path: &Path, from: Position, end: &Position) -> io::Result<()> {
    let file = OpenOptions::new().read(true).write(true).open(path)?;
    let mut bytes = vec![0; (end.offset - from.offset) as usize];
    file.read_exact_at(&mut bytes, from.offset)?;
    let mut reached = from;
    let followed =
        line::lines(&bytes).try_for_each(|line| reached.follow(&Link::of(line)?, line.len()));
    if followed.is_err() || reached != *end {
        return Err(io::Error::other(
            "the disk lost entries that were not yet synced, so a restart is needed",
        ));
    }
    file.write_all_at(&bytes, from.offset)
}

fn is_at(file: &File, path: &Path) -> bool {
    let identity = |metadata: Metadata| (metadata.dev(), metadata.ino());
    file.metadata()
        .is_ok_and(|open| path.metadata().is_ok_and(|named| identity(open) == identity(named)))
}
