use std::{io, path::Path, path::PathBuf};

use doorman_core::ledger::PublicKey;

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
    /// Results cannot be written.
    #[error(transparent)]
    Output(io::Error),
    /// Another process is writing it.
    #[error("another Doorman gateway is writing the ledger in {}", .0.display())]
    InUse(PathBuf),
    /// Something is wrong at one place.
    #[error("{}, line {line}: {damage}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1.
        line: u64,
        /// What is wrong there.
        damage: Damage,
    },
    /// It is whole, and signed by other keys than the trusted one.
    #[error(
        "the key {trusted} never signed this ledger, whose key is {found}; so it is another ledger, or was written anew"
    )]
    OtherKey {
        /// The key that should have signed.
        trusted: PublicKey,
        /// The last one that did.
        found: PublicKey,
    },
    /// What was asked for cannot be done; the text says why.
    #[error("{0}")]
    Refused(String),
}

/// What is wrong with a line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    /// It does not have an entry's form.
    #[error("this is not an entry that this version of Doorman can read")]
    Unreadable,
    /// It ends in CR and LF.
    #[error(
        "the line ends were changed to CRLF, as by a transfer in text mode; copy the file byte for byte"
    )]
    LineEnds,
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
    /// It begins a file, and entries before it are gone.
    #[error(
        "entries {first} to {last} are missing before this file, and no signed entry says that they were moved; a day was removed or cut short (only .jsonl and .jsonl.gz files are read)"
    )]
    Missing {
        /// The first that is gone.
        first: u64,
        /// The last.
        last: u64,
    },
    /// Its `prev` is not the last line's hash.
    #[error("the entry does not follow the one before it, so one of the two was rewritten")]
    Unchained,
    /// It has no line end, and a later day follows.
    #[error("the line is incomplete")]
    Torn,
    /// It begins a file and is not the checkpoint that must.
    #[error("a day must begin with a checkpoint of all that came before")]
    NoOpening,
    /// Its signature does not hold.
    #[error("the checkpoint's signature is false")]
    FalseSignature,
    /// It is signed by a key that the ledger's key never endorsed.
    #[error("the checkpoint is signed by a key that the ledger's last key did not hand over to")]
    ForeignKey,
    /// The entries are not those that a checkpoint signed.
    #[error("entries {first} to {last} are not all as they were signed, so they were rewritten")]
    Rewritten {
        /// The first that no earlier checkpoint vouches for.
        first: u64,
        /// The last that the checkpoint covers.
        last: u64,
    },
    /// The ledger ends here, before an entry that it is known to have had.
    #[error("the ledger does not hold entry {0} as it once did, so its end was cut off")]
    Cut(u64),
}

/// Names the file in an I/O error.
pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> LedgerError {
    |error| LedgerError::Io { path: path.to_owned(), error }
}

impl Damage {
    pub(crate) fn at(self, path: &Path, line: u64) -> LedgerError {
        LedgerError::Damaged { path: path.to_owned(), line, damage: self }
    }

    /// For a reader that does not count lines.
    pub(crate) fn somewhere_in(self, path: &Path) -> LedgerError {
        LedgerError::Refused(format!("{}: {self}; `audit verify` names the line", path.display()))
    }
}
