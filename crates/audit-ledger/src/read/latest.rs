//! The newest checkpoint, found from the end.

use super::days::{Day, Days};
use crate::error::{Damage, LedgerError};
use crate::format::{line, signing::Signed};

const FIRST_LOOK_BYTES: u64 = 64 << 10;

/// A ledger's newest checkpoint.
#[derive(Debug, Clone)]
pub struct Latest {
    /// Its line, which is what [`Trust::add_anchors`](crate::Trust::add_anchors) reads.
    pub line: String,
    /// What it says.
    pub signed: Signed,
    /// The `seq` of the ledger's last entry that is no checkpoint, or a smaller one if it covers that.
    pub last_news: u64,
}

impl Days {
    /// The newest checkpoint, unless the ledger is empty.
    pub fn latest(&self) -> Result<Option<Latest>, LedgerError> {
        // A day begins with one, so only a torn first line leads to the day before.
        for day in self.files.iter().rev().take(2) {
            let mut from = if day.is_compressed() { 0 } else { day.bytes };
            loop {
                from = from.saturating_sub(FIRST_LOOK_BYTES.max(3 * (day.bytes - from)));
                match latest_after(day, from)? {
                    None if from > 0 => {}
                    None => break,
                    found => return Ok(found),
                }
            }
        }
        Ok(None)
    }
}

fn latest_after(day: &Day, offset: u64) -> Result<Option<Latest>, LedgerError> {
    let (mut reader, mut found, mut last_news) = (day.read_from(offset)?, None, 0);
    while let Some(block) = reader.next_block()? {
        // A line that `offset` cuts has no head.
        for line in line::lines(&block) {
            match line::head(line) {
                Some((seq, b"checkpoint")) => found = Some((seq, line.to_vec())),
                Some((seq, _)) => last_news = seq,
                None => {}
            }
        }
    }
    let latest = |(seq, line): (u64, Vec<u8>)| {
        let (signed, line) =
            (Signed::of(&line)?, String::from_utf8(line).map_err(|_| Damage::Unreadable)?);
        let uncovered = if signed.checkpoint.size + 1 < seq { seq - 1 } else { 0 };
        Ok(Latest { line, signed, last_news: last_news.max(uncovered) })
    };
    found.map(latest).transpose().map_err(|damage: Damage| damage.somewhere_in(&day.path))
}
