//! Compressing, moving and copying days. Each step can be cut short and done again.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use jiff::civil::Date;

use crate::error::{LedgerError, at};
use crate::index::{self, Indexer};
use crate::read::days::Day;
use crate::write::recovery::fold;
use crate::write::resume::{self, State};
use crate::{Days, folder};

/// The days of a ledger's folder that are over, and older than some date.
pub struct OldDays(Days);

impl OldDays {
    /// The day of the last entry is never among them.
    pub fn before(folder: &Path, date: Date) -> Result<Self, LedgerError> {
        let mut days = Days::in_folder(folder)?;
        // A last file that holds only a torn line does not count.
        let last = days.files.pop();
        if last.map(|last| last.first_line()).transpose()?.is_some_and(|line| line.is_empty()) {
            days.files.pop();
        }
        days.files.retain(|day| day.date < date);
        Ok(Self(days))
    }

    /// Only those that are not compressed yet.
    pub fn uncompressed(mut self) -> Self {
        self.0.files.retain(|day| !day.is_compressed());
        self
    }

    /// The first and the last of them, unless there are none.
    pub fn range(&self) -> Option<(Date, Date)> {
        Some((self.0.files.first()?.date, self.0.files.last()?.date))
    }

    /// Replaces each with a gzip file, once that has been read back.
    pub fn compress(&self) -> Result<(), LedgerError> {
        for Day { path, .. } in self.0.files.iter().filter(|day| !day.is_compressed()) {
            let compressed = path.with_added_extension("gz");
            let compress = || {
                folder::replace_with(&compressed, |file| {
                    let mut text = GzEncoder::new(file, Compression::new(2));
                    io::copy(&mut File::open(path)?, &mut text)?;
                    text.try_finish()
                })?;
                same(File::open(path)?, MultiGzDecoder::new(File::open(&compressed)?))?;
                folder::remove(path)
            };
            compress().map_err(at(&compressed))?;
        }
        Ok(())
    }

    /// Checks their chain and copies them to `archive`. Gives the `seq` of their last entry.
    pub fn copy_to(&self, archive: &Path) -> Result<u64, LedgerError> {
        let ledger = &self.0.folder;
        folder::create_folder(archive)?;
        if fs::canonicalize(archive).ok() == fs::canonicalize(ledger).ok() {
            return Err(LedgerError::Refused(
                "the archive must be another folder than the ledger's".into(),
            ));
        }
        State::before(&self.0)?;
        let last_seq = self.0.check_chain()?;
        for Day { path, .. } in &self.0.files {
            let copy = archive.join(path.file_name().unwrap_or_default());
            let check = || same(File::open(path)?, File::open(&copy)?);
            let copied = if copy.exists() { Ok(()) } else { copy_file(path, &copy) };
            copied.and_then(|()| check()).map_err(at(&copy))?;
        }
        Ok(last_seq)
    }

    /// Notes what they amount to, so that a start can do without them, and removes them: oldest
    /// first, so that what remains never has a gap.
    pub fn remove(self) -> Result<(), LedgerError> {
        let ledger = &self.0.folder;
        let mut state = State::before(&self.0)?;
        fold(&self.0, &mut state, None)?;
        state.save(ledger, resume::MOVED).map_err(at(ledger))?;
        for day in &self.0.files {
            let plain = folder::day_file(ledger, day.date);
            for path in
                [plain.with_added_extension("gz"), plain].iter().filter(|path| path.exists())
            {
                folder::remove(path).map_err(at(path))?;
            }
        }
        index::prune(ledger, |day, _| self.0.on(day).is_none())
    }
}

/// Makes the index of the days in `folder` anew. A gateway may be writing meanwhile.
pub fn reindex(folder: &Path) -> Result<(), LedgerError> {
    let days = Days::in_folder(folder)?;
    // So that the old index is given up only if a new one can be made.
    days.check_chain()?;
    index::prune(folder, |_, _| false)?;
    let (mut state, mut indexer) = (State::empty(), Indexer::default());
    state.position = days.first_position()?;
    fold(&days, &mut state, Some(&mut indexer))?;
    indexer.cut();
    indexer.finished.into_iter().try_for_each(|stretch| stretch.save(folder)).map_err(at(folder))
}

/// Copies a ledger's folder while a gateway may be writing it. The copy is what a crash would leave.
pub fn copy_folder(from: &Path, to: &Path) -> Result<(), LedgerError> {
    folder::create_folder(to)?;
    let mut paths = Vec::new();
    for file in fs::read_dir(from).map_err(at(from))? {
        paths.push(file.map_err(at(from))?.path());
    }
    // What points into the days goes first, so that it points at nothing that the copy lacks.
    let is_a_note =
        |name: &str| name != folder::LOCK && !name.contains(".jsonl") && !name.ends_with(".new");
    paths.retain(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_a_note));
    let copy = |path: &Path| {
        let copy = to.join(path.file_name().unwrap_or_default());
        match path.is_dir() {
            true if path.ends_with(index::FOLDER) => copy_folder(path, &copy),
            true => Ok(()),
            false => copy_file(path, &copy).map_err(at(&copy)),
        }
    };
    paths.iter().try_for_each(|path| copy(path))?;
    Days::in_folder(from)?.files.iter().try_for_each(|day| copy(&day.path))
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    folder::replace_with(to, |file| io::copy(&mut File::open(from)?, file).map(drop))
}

fn same(one: impl Read, other: impl Read) -> io::Result<()> {
    let hash = |bytes: &mut dyn Read| {
        Ok::<_, io::Error>(blake3::Hasher::new().update_reader(bytes)?.finalize())
    };
    match hash(&mut { one })? == hash(&mut { other })? {
        true => Ok(()),
        false => Err(io::Error::other("it differs from the ledger's own file, which was kept")),
    }
}
