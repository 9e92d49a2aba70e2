//! A note of where the ledger stood and what it amounted to, so that a start reads only what came
//! after. It is a shortcut and nothing more: without it, the whole ledger is read.

use std::{fs, fs::File, io, os::unix::fs::FileExt, path::Path};

use doorman_core::ledger::History;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::line::{self, ENDING_BYTES, Hash, Tip};
use crate::{LedgerError, folder, walk::Position};

const FILE: &str = "resume.json";
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Stored {
    v: u32,
    seq: u64,
    hash: String,
    day: Date,
    lines: u64,
    offset: u64,
    history: History,
}

pub(crate) struct ResumePoint {
    pub(crate) position: Position,
    pub(crate) history: History,
}

impl ResumePoint {
    /// Must follow a sync of everything up to its position.
    pub(crate) fn save(self, folder: &Path) -> io::Result<()> {
        let Self { position: Position { tip, day, lines, offset }, history } = self;
        let hash = tip.hash.to_string();
        let stored = Stored { v: VERSION, seq: tip.seq, hash, day, lines, offset, history };
        folder::replace(&folder.join(FILE), &serde_json::to_vec(&stored)?)
    }

    pub(crate) fn load(folder: &Path) -> Option<Self> {
        let stored: Stored = serde_json::from_slice(&fs::read(folder.join(FILE)).ok()?).ok()?;
        let Stored { v: VERSION, seq, hash, day, lines, offset, history } = stored else {
            return None;
        };
        let tip = Tip { seq, hash: Hash(hash.as_bytes().try_into().ok()?) };
        Some(Self { position: Position { tip, day, lines, offset }, history })
    }

    /// Catches an end that was lost by accident. Whoever cuts it on purpose can remove this file too.
    pub(crate) fn check(folder: &Path) -> Result<(), LedgerError> {
        let lost = Self::load(folder).filter(|point| !point.is_in(folder));
        lost.map_or(Ok(()), |point| {
            Err(LedgerError::Cut(folder.to_owned(), point.position.tip.seq))
        })
    }

    /// Whether the entry that this point names is still where it was.
    pub(crate) fn is_in(&self, folder: &Path) -> bool {
        let Position { tip, day, offset, .. } = self.position;
        let mut ending = [0; ENDING_BYTES];
        let start = offset.saturating_sub(ENDING_BYTES as u64);
        let file = File::open(folder::day_file(folder, day));
        file.and_then(|file| file.read_exact_at(&mut ending, start)).is_ok()
            && line::stated_hash(&ending) == Some(&tip.hash.0)
    }
}
