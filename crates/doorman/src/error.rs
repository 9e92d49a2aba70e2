use std::{io, path::PathBuf};

use doorman_audit_ledger::LedgerError;
use doorman_core::{StoreError, ledger::LedgerDown};
use doorman_key_vault::VaultError;

use crate::ConfigError;

/// Why Doorman cannot start, or an administrator's change was not made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The configuration is faulty.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A key or a secret cannot be used.
    #[error(transparent)]
    Vault(#[from] VaultError),
    /// The ledger cannot be opened.
    #[error("the ledger: {0}")]
    Ledger(LedgerError),
    /// The ledger's last entries were not synced.
    #[error(transparent)]
    LedgerDown(#[from] LedgerDown),
    /// Something that `init` makes is not there.
    #[error("{} is missing; run `doorman-admin init`, or name another configuration with --config", .0.display())]
    NotInitialized(PathBuf),
    /// A file cannot be read or written.
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    /// What was asked for cannot be done; the text says why.
    #[error("{0}")]
    Refused(String),
}

impl From<LedgerError> for Error {
    fn from(error: LedgerError) -> Self {
        Self::Ledger(error)
    }
}
