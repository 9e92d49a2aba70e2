//! Chains entries, signs them once they are synced, and writes them to the day's file.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::{fs::File, path::Path, sync::Arc, thread};

use doorman_core::ledger::{Checkpoint, Entry, History, OpenWave};
use doorman_core::utc_day;
use jiff::{Timestamp, civil::Date, tz::Offset};

use super::sync::{SyncJob, Synced};
use super::{MAX_CHECKPOINT_LAG, resume::State};
use crate::format::{line, position::Position};
use crate::{Signer, folder, index::Indexer};

/// Bounds what a start after a crash has to read.
const BYTES_BETWEEN_RESUME_POINTS: u64 = 16 << 20;

/// A large resume point is saved less often, so that it adds little to the cost of a call.
const BYTES_PER_THING_KEPT: u64 = 4 << 10;

/// A long backlog is written in parts, so that the disk syncs one while the next is chained.
const ENTRIES_IN_A_PART: usize = 256;
const PARTS_IN_ONE_WRITE: usize = 8;

pub(super) type Backlog = VecDeque<(Timestamp, Entry)>;

pub(super) struct Appender {
    folder: Arc<Path>,
    node: String,
    quoted_node: String,
    signer: Signer,
    file: Arc<File>,
    day_ends: Timestamp,
    /// Set when a checkpoint falls due after the day's end.
    midnight_seen: Option<Timestamp>,
    /// As it is once `unwritten` is written.
    state: State,
    indexer: Indexer,
    unwritten: Vec<u8>,
    /// How many entries it has taken from backlogs.
    pub(super) taken: u64,
    /// The line of a checkpoint that nobody has been told of.
    pub(super) new_checkpoint: Option<Arc<str>>,
    synced: Option<Position>,
    has_sync_failed: bool,
    bytes_to_resume_point: u64,
}

impl Appender {
    pub(super) fn open(
        folder: &Path,
        (node, signer): (String, Signer),
        (state, indexer): (State, Indexer),
        now: Timestamp,
    ) -> io::Result<Self> {
        let (last_day, today) = (state.position.day, utc_day(now));
        let goes_on = folder::day_file(folder, last_day).exists();
        if !goes_on && today <= last_day {
            return Err(io::Error::other(format!(
                "today's entries go after those of {last_day}, so that day must be here and not compressed"
            )));
        }
        if today < last_day {
            tracing::warn!(
                "the ledger's last day, {last_day}, is after today, so the clock is or was wrong; entries go on in its file"
            );
        }
        let day = if goes_on { last_day } else { today };
        let mut appender = Self {
            folder: folder.into(),
            quoted_node: serde_json::to_string(&node)?,
            node,
            signer,
            file: folder::open_to_append(&folder::day_file(folder, day))?.into(),
            day_ends: end_of(day),
            midnight_seen: None,
            state,
            indexer,
            unwritten: Vec::new(),
            taken: 0,
            new_checkpoint: None,
            synced: None,
            has_sync_failed: false,
            bytes_to_resume_point: 0,
        };
        if !goes_on {
            appender.begin_day(now)?;
        }
        Ok(appender)
    }

    pub(super) fn history(&self) -> &History {
        &self.state.history
    }

    /// Takes `signer` if it is the ledger's key or took over from it.
    pub(super) fn sign_with(&mut self, signer: Signer) {
        match signer.descends_from(&self.signer.public_key()) {
            true => self.signer = signer,
            false => {
                tracing::error!("the store's signing key is not the ledger's, and is not used")
            }
        }
    }

    /// Writes the first of `backlog`, as far as it can without a sync. After an error, call it again.
    /// A flood is written only for as long as `is_syncing`, so that the disk is never kept waiting.
    pub(super) fn write(
        &mut self,
        backlog: &mut Backlog,
        is_syncing: impl Fn() -> bool,
    ) -> io::Result<()> {
        // Entries wait in their smaller form while the disk takes none.
        drain(&self.file, &mut self.unwritten)?;
        if let Some(time) =
            self.next_day(backlog).filter(|_| self.synced == Some(self.state.position))
        {
            self.begin_day(time)?;
        }
        self.chain_part(backlog);
        // Under a flood, the system's share of the work goes to another core.
        for _ in 1..PARTS_IN_ONE_WRITE {
            if backlog.len() < ENTRIES_IN_A_PART
                || self.next_day(backlog).is_some()
                || !is_syncing()
            {
                break;
            }
            let room = Vec::with_capacity(self.unwritten.capacity());
            let (file, mut part) =
                (self.file.clone(), std::mem::replace(&mut self.unwritten, room));
            let written = thread::scope(|scope| {
                let writer = thread::Builder::new().spawn_scoped(scope, || drain(&file, &mut part));
                self.chain_part(backlog);
                // With no thread to be had, the part is written with the rest.
                writer.map_or(Ok(()), |writer| writer.join().expect("writing does not panic"))
            });
            self.unwritten.splice(..0, part);
            written?;
        }
        drain(&self.file, &mut self.unwritten)
    }

    fn chain_part(&mut self, backlog: &mut Backlog) {
        // An entry from before today's file, after the clock was set back, goes into it too.
        let count = backlog
            .iter()
            .take(ENTRIES_IN_A_PART)
            .take_while(|(time, _)| *time < self.day_ends)
            .count();
        self.chain(backlog, count);
        self.taken += count as u64;
    }

    /// A time in the day that waits to begin. It does so only after a sync of the last, so that no
    /// file but the newest can have a torn end.
    pub(super) fn next_day(&self, backlog: &Backlog) -> Option<Timestamp> {
        backlog
            .front()
            .map(|(time, _)| *time)
            .or(self.midnight_seen)
            .filter(|time| *time >= self.day_ends)
    }

    fn begin_day(&mut self, time: Timestamp) -> io::Result<()> {
        let day = utc_day(time);
        self.file = folder::open_to_append(&folder::day_file(&self.folder, day))?.into();
        self.state.position.enter(day);
        (self.day_ends, self.midnight_seen) = (end_of(day), None);
        // So that the resume point is never in a day that may be moved away.
        (self.synced, self.bytes_to_resume_point) = (Some(self.state.position), 0);
        let tree = &self.state.tree;
        let opening = Checkpoint {
            keys: self.signer.keys().into(),
            peaks: tree.peaks().into(),
            ..self.signer.checkpoint(tree.end(), tree.root(), time, &self.node)
        };
        self.chain_checkpoint(time, opening);
        Ok(())
    }

    fn chain_checkpoint(&mut self, time: Timestamp, checkpoint: Checkpoint) {
        let start = self.unwritten.len();
        self.chain(&mut [(time, Entry::Checkpoint(checkpoint))].into(), 1);
        self.new_checkpoint = Some(String::from_utf8_lossy(&self.unwritten[start..]).into());
    }

    /// Takes the first `count` of `entries`.
    fn chain(&mut self, entries: &mut Backlog, count: usize) {
        let Position { seq, hash, .. } = self.state.position;
        let lines = line::write(
            &self.quoted_node,
            (seq, hash),
            entries.range(..count),
            &mut self.unwritten,
        );
        self.state.history.look_ahead(entries.range(..count).map(|(_, entry)| entry));
        for ((time, entry), (hash, length)) in entries.drain(..count).zip(lines) {
            self.state.position.pass(hash, length);
            self.bytes_to_resume_point = self.bytes_to_resume_point.saturating_sub(length as u64);
            self.indexer.note(&entry, time, length, &self.state.position);
            self.state.absorb(entry, time);
        }
    }

    /// Whether the last checkpoint was signed by a key that has since handed over.
    pub(super) fn has_new_key(&self) -> bool {
        self.state.public_key != Some(self.signer.public_key())
    }

    /// The next sync, for after a successful [`Appender::write`]. Only one may run at a time, since
    /// the system reports a failure only once, and [`Appender::note`] must hear how it went.
    pub(super) fn sync(&mut self, signs: bool, is_last: bool) -> SyncJob {
        let (state, history) = (&self.state, &self.state.history);
        let saves = is_last || self.bytes_to_resume_point == 0;
        if saves {
            let in_waves: usize = history.open_waves.values().map(OpenWave::count).sum();
            let kept = (history.spending.len() + history.open_calls.len() + in_waves) as u64;
            self.bytes_to_resume_point =
                BYTES_BETWEEN_RESUME_POINTS.max(kept * BYTES_PER_THING_KEPT);
            // A start indexes only what it reads.
            self.indexer.cut();
        }
        let signs = self.has_new_key() || (signs && state.has_unsigned_news());
        let root = signs.then(|| state.tree.root());
        SyncJob {
            folder: self.folder.clone(),
            file: self.file.clone(),
            outcome: Synced { end: state.position, taken: self.taken, root },
            has_news: self.synced != Some(state.position),
            doubtful_after: self.synced.filter(|_| self.has_sync_failed),
            resume_point: saves.then(|| state.clone()),
            stretches: std::mem::take(&mut self.indexer.finished),
        }
    }

    /// Takes the outcome of a sync, and adds the checkpoint that it was for.
    pub(super) fn note(&mut self, outcome: &io::Result<Synced>, now: Timestamp) {
        self.has_sync_failed = outcome.is_err();
        let Ok(Synced { end, root, .. }) = outcome else { return };
        let Position { day, seq, .. } = self.state.position;
        if end.day != day {
            return;
        }
        self.synced = Some(*end);
        match root.filter(|_| seq - end.seq <= MAX_CHECKPOINT_LAG) {
            Some(_) if now >= self.day_ends => self.midnight_seen = Some(now),
            Some(root) => {
                let mut checkpoint = self.signer.checkpoint(end.seq, root, now, &self.node);
                if self.has_new_key() {
                    checkpoint.keys = self.signer.keys().into();
                }
                self.chain_checkpoint(now, checkpoint);
            }
            None => {}
        }
    }

    /// Writes, syncs and signs everything, waiting for the disk. Gives the last `seq`.
    pub(super) fn seal(&mut self, mut backlog: Backlog, now: Timestamp) -> io::Result<u64> {
        loop {
            self.write(&mut backlog, || false)?;
            if !backlog.is_empty() && self.next_day(&backlog).is_none() {
                continue;
            }
            // The opening of a day that waits will sign what is here.
            let is_written = backlog.is_empty() && self.midnight_seen.is_none();
            let is_last = is_written && !self.state.has_unsigned_news() && !self.has_new_key();
            let outcome = self.sync(is_written, is_last).run();
            // A failure is given one more try, which writes everything again.
            let had_failed = self.has_sync_failed || self.synced.is_none();
            self.note(&outcome, now);
            match outcome {
                Ok(synced) if is_last => return Ok(synced.end.seq),
                Err(error) if had_failed => return Err(error),
                _ => {}
            }
        }
    }
}

/// Leaves in `bytes` what could not be written.
fn drain(mut file: &File, bytes: &mut Vec<u8>) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => _ = bytes.drain(..written),
        }
    }
    Ok(())
}

fn end_of(day: Date) -> Timestamp {
    let midnight = day.tomorrow().and_then(|next| Offset::UTC.to_timestamp(next.into()));
    midnight.unwrap_or(Timestamp::MAX)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use doorman_core::ledger::Change;

    use super::*;
    use crate::{Days, Trust};

    #[test]
    fn a_flood_that_meets_a_full_disk_is_written_later_in_order() {
        let (folder, now) = (tempfile::tempdir().unwrap(), Timestamp::now());
        let (writer, start) =
            (("a".into(), Signer::first(&[1; 32])), (State::empty(), Indexer::default()));
        let mut appender = Appender::open(folder.path(), writer, start, now).unwrap();
        appender.write(&mut Backlog::new(), || true).unwrap();

        let mut flood =
            (0..1000).map(|_| (now, Entry::Admin(Change::new("a", "b", "c", now)))).collect();
        let full = File::options().write(true).open("/dev/full").unwrap();
        let file = std::mem::replace(&mut appender.file, full.into());
        assert!(appender.write(&mut flood, || true).is_err());
        appender.file = file;
        appender.seal(flood, now).unwrap();
        let verified = Days::in_folder(folder.path()).unwrap().verify(&Trust::default(), |_| {});
        assert_eq!(verified.unwrap().signed, 1001);
    }
}
