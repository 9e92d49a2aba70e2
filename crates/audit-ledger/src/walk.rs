//! Reads the chain in order and checks each link.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::{path::Path, thread, time::Duration};

use jiff::civil::Date;

use crate::error::{Damage, LedgerError, at};
use crate::{folder, line::Tip, resume::ResumePoint};

/// Far above any entry, so that a file with no line end cannot fill the memory.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// The end of an entry, in the chain and on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) tip: Tip,
    pub(crate) day: Date,
    /// How many lines of that day's file come before this place.
    pub(crate) lines: u64,
    pub(crate) offset: u64,
}

impl Position {
    pub(crate) const START: Self = Self { tip: Tip::EMPTY, day: Date::MIN, lines: 0, offset: 0 };

    pub(crate) fn begin_day(&mut self, day: Date) {
        *self = Self { day, lines: 0, offset: 0, ..*self };
    }

    fn damaged(&self, folder: &Path, damage: Damage) -> LedgerError {
        LedgerError::Damaged {
            path: folder::day_file(folder, self.day),
            line: self.lines + 1,
            damage,
        }
    }
}

/// Gives `each` the lines after `position`, which it advances. Returns what follows the last whole
/// line of the last file.
pub(crate) fn walk(
    folder: &Path,
    position: &mut Position,
    mut each: impl FnMut(&[u8]) -> Result<(), Damage>,
) -> Result<Vec<u8>, LedgerError> {
    let mut line = Vec::new();
    let first_day = position.day;
    for day in folder::days(folder)?.into_iter().filter(|day| *day >= first_day) {
        if !line.is_empty() {
            return Err(position.damaged(folder, Damage::Torn));
        }
        if day != position.day {
            position.begin_day(day);
        }
        let path = folder::day_file(folder, day);
        let mut reader = open_at(&path, position.offset).map_err(at(&path))?;
        loop {
            line.clear();
            let mut limited = reader.by_ref().take(MAX_LINE_BYTES);
            limited.read_until(b'\n', &mut line).map_err(at(&path))?;
            if !line.ends_with(b"\n") && limited.limit() > 0 {
                break;
            }
            let followed = position.tip.follow(&line).and_then(|()| each(&line));
            followed.map_err(|damage| position.damaged(folder, damage))?;
            position.lines += 1;
            position.offset += line.len() as u64;
        }
    }
    Ok(line)
}

fn open_at(path: &Path, offset: u64) -> io::Result<BufReader<File>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    Ok(BufReader::with_capacity(1 << 18, file))
}

/// A ledger whose chain is whole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verified {
    /// How many entries it has.
    pub entries: u64,
    /// The hash of the last one, in hex.
    pub last_hash: String,
}

/// Checks every entry in `folder`, from the first. A gateway may be writing meanwhile.
pub fn verify(folder: &Path) -> Result<Verified, LedgerError> {
    let mut position = Position::START;
    if !walk(folder, &mut position, |_| Ok(()))?.is_empty() {
        // A line that is being written at this moment will be whole in the next.
        thread::sleep(Duration::from_millis(200));
        let before = position.tip;
        walk(folder, &mut position, |_| Ok(()))?;
        if position.tip == before {
            return Err(position.damaged(folder, Damage::Torn));
        }
    }
    ResumePoint::check(folder)?;
    Ok(Verified { entries: position.tip.seq, last_hash: position.tip.hash.to_string() })
}
