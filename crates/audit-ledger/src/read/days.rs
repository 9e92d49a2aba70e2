//! Which days there are, and in which files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use doorman_core::ledger::{Checkpoint, PublicKey};
use jiff::civil::Date;

use super::reader::Reader;
use crate::error::{LedgerError, at};
use crate::format::line::{self, ENDING_BYTES, Link};
use crate::format::position::Position;

/// The files of one ledger, in order.
#[derive(Debug, Clone)]
pub struct Days {
    /// Where its end is.
    pub(crate) folder: PathBuf,
    pub(crate) files: Vec<Day>,
    pub(crate) uses_index: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Day {
    pub(crate) date: Date,
    pub(crate) path: PathBuf,
    /// On disk, when it was listed.
    pub(crate) bytes: u64,
}

impl Days {
    /// The days in `folder`, plain or compressed.
    pub fn in_folder(folder: &Path) -> Result<Self, LedgerError> {
        Self { folder: folder.to_owned(), files: Vec::new(), uses_index: true }.and_folder(folder)
    }

    /// With those that were moved to `folder` too.
    pub fn and_folder(mut self, folder: &Path) -> Result<Self, LedgerError> {
        let mut paths = Vec::new();
        for file in fs::read_dir(folder).map_err(at(folder))? {
            paths.push(file.map_err(at(folder))?.path());
        }
        // Until a day is compressed or moved whole, the file that it was copied from counts.
        paths.sort_unstable();
        let mut days = BTreeMap::new();
        for day in self.files.into_iter().chain(paths.into_iter().filter_map(Day::at)) {
            days.entry(day.date).or_insert(day);
        }
        self.files = days.into_values().collect();
        Ok(self)
    }

    /// Has queries read every entry, and so trust nothing that is not signed.
    pub fn without_index(self) -> Self {
        Self { uses_index: false, ..self }
    }

    /// The first key that signed them, by their own word. It tells whose ledger they are.
    pub fn first_key(&self) -> Result<Option<PublicKey>, LedgerError> {
        let opening = self.files.first().map(Day::first_line).transpose()?.unwrap_or_default();
        let keys = serde_json::from_slice::<Checkpoint>(&opening).map(|opening| opening.keys);
        Ok(keys.ok().and_then(|keys| Some(keys.first()?.public_key)))
    }

    /// Their size on disk.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|day| day.bytes).sum()
    }

    /// How many entries come before the first day that is here.
    pub fn entries_elsewhere(&self) -> Result<u64, LedgerError> {
        Ok(self.first_position()?.seq)
    }

    pub(crate) fn first_position(&self) -> Result<Position, LedgerError> {
        self.files.first().map_or(Ok(Position::START), Day::first_position)
    }

    pub(crate) fn on(&self, date: Date) -> Option<&Day> {
        self.files.iter().find(|day| day.date == date)
    }

    /// Whether the entry that ends at `position` is still there.
    pub(crate) fn hold(&self, position: &Position) -> bool {
        let start = position.offset.saturating_sub(ENDING_BYTES as u64);
        let ending = self
            .on(position.day)
            .and_then(|day| day.read_from(start).ok()?.next_lines(ENDING_BYTES).ok()?);
        ending.is_some_and(|ending| {
            ending.len() == ENDING_BYTES && line::ends_with_hash(&ending, &position.hash)
        })
    }
}

impl Day {
    /// An empty file, which a crash may leave, is no day.
    fn at(path: PathBuf) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let stem = name.strip_suffix(".gz").unwrap_or(name).strip_suffix(".jsonl")?;
        let date = stem.parse().ok().filter(|date: &Date| date.to_string() == stem)?;
        // One that cannot be looked at is listed, so that reading it says why.
        let bytes = fs::metadata(&path).map_or(1, |file| file.len());
        (bytes > 0).then_some(Self { date, path, bytes })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "gz")
    }

    /// Where its first line says that the chain stands before it.
    pub(crate) fn first_position(&self) -> Result<Position, LedgerError> {
        Ok(Link::of(&self.first_line()?).as_ref().map_or(Position::START, Position::before))
    }

    /// Empty if it has only part of one.
    pub(crate) fn first_line(&self) -> Result<Vec<u8>, LedgerError> {
        let lines = self.read_from(0)?.next_lines(4 << 10)?.unwrap_or_default();
        Ok(line::lines(&lines).next().unwrap_or_default().into())
    }

    pub(crate) fn read_from(&self, offset: u64) -> Result<Reader, LedgerError> {
        let mut reader = Reader::open(self)?;
        reader.skip_to(offset)?;
        Ok(reader)
    }
}
