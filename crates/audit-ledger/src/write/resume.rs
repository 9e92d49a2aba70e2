//! What the ledger amounts to at some entry. A saved copy lets a start read only what came after.

use std::{fs, io, path::Path};

use doorman_core::ledger::{Entry, History, PublicKey};
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::format::{line, position::Position, tree::Span};
use crate::{Days, LedgerError, folder};

/// As of a recent sync. It is a shortcut and nothing more.
pub(crate) const RECENT: &str = "resume.json";
/// As of the last entry that was moved away, for a start that has no other.
pub(crate) const MOVED: &str = "moved.json";
const VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct State {
    v: u32,
    pub(crate) position: Position,
    pub(crate) tree: Span,
    /// The key of the last checkpoint.
    pub(crate) public_key: Option<PublicKey>,
    /// How many entries that covers.
    pub(crate) signed: u64,
    /// The `seq` of the last entry that is no checkpoint.
    last_news: u64,
    last_opened: Date,
    pub(crate) history: History,
}

impl State {
    pub(crate) fn empty() -> Self {
        Self {
            v: VERSION,
            position: Position::START,
            tree: Span::default(),
            public_key: None,
            signed: 0,
            last_news: 0,
            last_opened: Date::MIN,
            history: History::default(),
        }
    }

    /// Takes into account the entry that `position` has just passed.
    pub(crate) fn absorb(&mut self, entry: Entry, time: Timestamp) {
        self.tree.push(self.position.hash);
        match &entry {
            Entry::Checkpoint(last) => {
                (self.public_key, self.signed) = (Some(last.public_key), last.size)
            }
            _ => self.last_news = self.position.seq,
        }
        if self.position.lines == 1 {
            // By the day before, so that one leap of the clock forgets no spending.
            self.history.forget_before(std::mem::replace(&mut self.last_opened, self.position.day));
        }
        self.history.absorb(entry, time);
    }

    pub(crate) fn has_unsigned_news(&self) -> bool {
        self.last_news > self.signed
    }

    /// Must follow a sync of everything up to its position.
    pub(crate) fn save(&self, folder: &Path, name: &str) -> io::Result<()> {
        folder::replace(&folder.join(name), &line::with_own_hash(serde_json::to_vec(self)?))
    }

    /// Where to begin reading `days` when there is no shortcut.
    pub(crate) fn before(days: &Days) -> Result<Self, LedgerError> {
        let moved = Self::load(&days.folder, MOVED).unwrap_or_else(Self::empty);
        match moved.position.seq >= days.entries_elsewhere()? {
            true => Ok(moved),
            false => Err(LedgerError::Refused(format!(
                "{} lacks its first days, and has no sound {MOVED} to stand in for them; copy those days back, or that file from a backup",
                days.folder.display()
            ))),
        }
    }

    pub(crate) fn load(folder: &Path, name: &str) -> Option<Self> {
        read(folder, name).filter(|state: &Self| state.v == VERSION)
    }
}

/// An entry that the writer noted as synced. It shows an end that was lost by accident; whoever
/// cuts one on purpose can remove the note too.
pub(crate) fn synced_position(folder: &Path) -> Option<Position> {
    #[derive(Deserialize)]
    struct Only {
        position: Position,
    }

    read(folder, RECENT).map(|Only { position }| position)
}

fn read<T: DeserializeOwned>(folder: &Path, name: &str) -> Option<T> {
    // One wrong digit in the tree would have the writer sign false roots for ever.
    let text = fs::read(folder.join(name)).ok().filter(|text| line::has_own_hash(text))?;
    serde_json::from_slice(&text).ok()
}
