use std::{io, path::Path, path::PathBuf};

/// Why a ledger cannot be opened or does not verify.
#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    /// A file cannot be read or written.
    #[error("{}: {error}", path.display())]
    Io {
        /// Which one.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// Another process is writing it.
    #[error("another Doorman gateway is writing the ledger in {}", .0.display())]
    InUse(PathBuf),
    /// It ends before an entry that its own writer noted as synced.
    #[error("{} no longer holds entry {}, which was synced to it, so its end was cut off or rewritten", .0.display(), .1)]
    Cut(PathBuf, u64),
    /// The chain is broken.
    #[error("{}, line {line}: {damage}", path.display())]
    Damaged {
        /// The file in which it breaks.
        path: PathBuf,
        /// The line, counted from 1.
        line: u64,
        /// How it breaks.
        damage: Damage,
    },
}

/// What is wrong with a line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    /// It does not have an entry's form.
    #[error("this is not an entry that this version of Doorman can read")]
    Unreadable,
    /// Its bytes are not those that were hashed.
    #[error("the entry does not match its hash, so it was changed")]
    Changed,
    /// It is not the next entry.
    #[error(
        "entry {found} stands where entry {expected} belongs, so entries were removed, added or moved"
    )]
    OutOfOrder {
        /// The `seq` that should come here.
        expected: u64,
        /// The one that does.
        found: u64,
    },
    /// Its `prev` is not the last line's hash.
    #[error("the entry does not follow the one before it, so one of the two was rewritten")]
    Unchained,
    /// It has no line end.
    #[error(
        "the line is incomplete; if it is the last and a crash cut it, the next start sets it aside"
    )]
    Torn,
}

/// Names the file in an I/O error.
pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> LedgerError {
    |error| LedgerError::Io { path: path.to_owned(), error }
}
