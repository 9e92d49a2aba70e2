//! Follows the ledger as it grows.

use std::{fs, path::Path, path::PathBuf};

use doorman_core::ledger::Hash;
use serde::{Deserialize, Serialize};

use super::{days::Days, reader::Reader};
use crate::error::{LedgerError, at};
use crate::folder;
use crate::format::line::{self, Link};
use crate::format::position::Position;

const VERSION: u32 = 1;

/// How far back from the end [`Feed::near_end`] begins.
const RECENT_BYTES: u64 = 1 << 20;

/// Gives each entry once, in order, across days.
pub struct Feed {
    folder: PathBuf,
    /// The end of what was given. Unless it is `exact`, only its day and offset are known.
    position: Position,
    is_exact: bool,
    /// Kept while it stands at `position`, since a compressed day cannot be opened in the middle.
    reader: Option<Reader>,
}

/// Entries that follow one another.
#[derive(Debug)]
pub struct Batch {
    /// Their lines, as the ledger has them.
    pub lines: Vec<u8>,
    /// The `seq` of the first.
    pub first_seq: u64,
    /// The `seq` of the last.
    pub last_seq: u64,
    /// Its hash, which differs even where a restore has the ledger use a `seq` again.
    pub last_hash: Hash,
}

impl Batch {
    /// Each line, with its end.
    pub fn each(&self) -> impl Iterator<Item = &[u8]> {
        line::lines(&self.lines)
    }
}

#[derive(Serialize, Deserialize)]
struct Bookmark {
    v: u32,
    #[serde(flatten)]
    position: Position,
}

impl Feed {
    /// Begins with the last megabyte of entries.
    pub fn near_end(folder: &Path) -> Result<Self, LedgerError> {
        let mut position = Position::START;
        if let Some(day) = Days::in_folder(folder)?.files.last() {
            let mut reader = day.read_from(day.bytes.saturating_sub(RECENT_BYTES))?;
            if reader.offset() > 0 {
                reader.next_lines(1)?;
            }
            (position.day, position.offset) = (day.date, reader.offset());
        }
        Ok(Self { folder: folder.to_owned(), position, is_exact: false, reader: None })
    }

    /// Goes on from the bookmark `name`. If there is none, or its entry is gone, it begins with the
    /// first entry that is here.
    pub fn at_bookmark(folder: &Path, name: &str) -> Result<Self, LedgerError> {
        let days = Days::in_folder(folder)?;
        let marked = bookmarked(folder, name).filter(|position| days.hold(position));
        let position = marked.map_or_else(|| days.first_position(), Ok)?;
        Ok(Self { folder: folder.to_owned(), position, is_exact: true, reader: None })
    }

    /// Notes durably, under `name`, that all it has given is dealt with.
    pub fn bookmark(&self, name: &str) -> Result<(), LedgerError> {
        let path = bookmark_file(&self.folder, name);
        let text = serde_json::to_vec(&Bookmark { v: VERSION, position: self.position });
        text.map_err(Into::into).and_then(|text| folder::replace(&path, &text)).map_err(at(&path))
    }

    /// The `seq` of the last entry before the bookmark `name`.
    pub fn bookmarked_seq(folder: &Path, name: &str) -> u64 {
        bookmarked(folder, name).map_or(0, |position| position.seq)
    }

    /// The next entries up to `last_seq`, about `bytes` of them at most. Nothing if there are none yet.
    pub fn next(&mut self, last_seq: u64, bytes: usize) -> Result<Option<Batch>, LedgerError> {
        if self.position.seq >= last_seq {
            return Ok(None);
        }
        // Listed first: a day is whole once a later one exists.
        let days = Days::in_folder(&self.folder)?;
        let (mut end, mut kept) = (self.position, self.reader.take());
        for day in days.files.iter().filter(|day| day.date >= self.position.day) {
            end.enter(day.date);
            let kept = kept.take().filter(|_| day.date == self.position.day);
            let mut reader = kept.map_or_else(|| day.read_from(end.offset), Ok)?;
            let Some(mut lines) = reader.next_lines(bytes)? else { continue };
            let (start, mut first_seq) = (end.offset, None);
            for line in line::lines(&lines) {
                let followed = Link::of(line).and_then(|link| {
                    if !self.is_exact && first_seq.is_none() {
                        (end.seq, end.hash) = (link.seq.saturating_sub(1), link.prev);
                    }
                    end.follow(&link, line.len())
                });
                followed.map_err(|damage| damage.somewhere_in(&day.path))?;
                first_seq.get_or_insert(end.seq);
                if end.seq >= last_seq {
                    break;
                }
            }
            lines.truncate((end.offset - start) as usize);
            self.reader = (reader.offset() == end.offset && day.is_compressed()).then_some(reader);
            (self.position, self.is_exact) = (end, true);
            return Ok(first_seq.map(|first_seq| Batch {
                lines,
                first_seq,
                last_seq: end.seq,
                last_hash: end.hash,
            }));
        }
        Ok(None)
    }
}

fn bookmark_file(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("sent-to-{name}.json"))
}

fn bookmarked(folder: &Path, name: &str) -> Option<Position> {
    let mark: Bookmark =
        serde_json::from_slice(&fs::read(bookmark_file(folder, name)).ok()?).ok()?;
    (mark.v == VERSION).then_some(mark.position)
}
