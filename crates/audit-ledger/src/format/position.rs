use doorman_core::{Hex, ledger::Hash};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::line::Link;
use crate::Damage;

/// The end of an entry, in the chain and on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    pub(crate) seq: u64,
    pub(crate) hash: Hash,
    pub(crate) day: Date,
    /// How many lines of that day's file come before this place.
    pub(crate) lines: u64,
    pub(crate) offset: u64,
}

impl Position {
    pub(crate) const START: Self =
        Self { seq: 0, hash: Hex([0; 32]), day: Date::MIN, lines: 0, offset: 0 };

    /// Where the chain must stand for `link` to come next, at the top of a file.
    pub(crate) fn before(link: &Link) -> Self {
        match link.seq {
            0 | 1 => Self::START,
            seq => Self { seq: seq - 1, hash: link.prev, ..Self::START },
        }
    }

    /// Moves to the top of `day`, unless it is in that day already.
    pub(crate) fn enter(&mut self, day: Date) {
        if day != self.day {
            *self = Self { day, lines: 0, offset: 0, ..*self };
        }
    }

    /// Moves past a line of `length` bytes.
    pub(crate) fn pass(&mut self, hash: Hash, length: usize) {
        let (seq, lines, offset) = (self.seq + 1, self.lines + 1, self.offset + length as u64);
        *self = Self { seq, hash, day: self.day, lines, offset };
    }

    /// Moves past the line of `link`, if that is the one that comes next.
    pub(crate) fn follow(&mut self, link: &Link, length: usize) -> Result<(), Damage> {
        let (expected, found) = (self.seq + 1, link.seq);
        if found > expected && self.lines == 0 {
            return Err(Damage::Missing { first: expected, last: found - 1 });
        }
        if found != expected {
            return Err(Damage::OutOfOrder { expected, found });
        }
        if link.prev != self.hash {
            return Err(Damage::Unchained);
        }
        self.pass(link.hash, length);
        Ok(())
    }
}
