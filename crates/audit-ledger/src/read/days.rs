//! Which days there are, and in which files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use doorman_core::ledger::Hash;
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
        Self { folder: folder.to_owned(), files: Vec::new() }.and_folder(folder)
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

    /// Their size on disk.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|day| day.bytes).sum()
    }

    /// How many entries come before the first day that is here.
    pub fn entries_elsewhere(&self) -> Result<u64, LedgerError> {
        Ok(self.first_position()?.seq)
    }

    /// Where the first line says that the chain stands before it.
    pub(crate) fn first_position(&self) -> Result<Position, LedgerError> {
        let Some(day) = self.files.first() else { return Ok(Position::START) };
        let block = day.read_from(0)?.next_block()?.unwrap_or_default();
        let link = line::lines(&block).next().and_then(|line| Link::of(line).ok());
        Ok(link.as_ref().map_or(Position::START, Position::before))
    }

    pub(crate) fn on(&self, date: Date) -> Option<&Day> {
        self.files.iter().find(|day| day.date == date)
    }

    /// Whether the entry that ends at `position` is still there.
    pub(crate) fn hold(&self, position: &Position) -> bool {
        self.on(position.day).is_some_and(|day| day.has_entry(position.offset, &position.hash))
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

    pub(crate) fn read_from(&self, offset: u64) -> Result<Reader, LedgerError> {
        let mut reader = Reader::open(self)?;
        reader.skip_to(offset)?;
        Ok(reader)
    }

    /// Whether the entry with this hash ends at `offset`.
    pub(crate) fn has_entry(&self, offset: u64, hash: &Hash) -> bool {
        let reader = self.read_from(offset.saturating_sub(ENDING_BYTES as u64));
        let ending = reader.and_then(|mut reader| reader.next_lines(ENDING_BYTES));
        ending.is_ok_and(|ending| ending.is_some_and(|ending| line::states(&ending, hash)))
    }
}
