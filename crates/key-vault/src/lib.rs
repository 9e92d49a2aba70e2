//! Envelope encryption for provider credentials and signing keys.
//!
//! A [`MasterKey`], kept outside the data folder, wraps each [`DataKey`]; one of those seals each secret.
//! Changing the master key therefore changes no sealed secret. Each seal is bound to what it is
//! for, so that a row copied to another name or version does not open.
#![expect(clippy::disallowed_methods, reason = "the vault is a custodian of credentials")]

mod cipher;
mod command;
mod data_key;
mod master_file;
mod master_key;
mod module_seals;
mod secret;
mod token;
mod vault;

use std::{io, path::PathBuf};

use doorman_core::Name;

pub use data_key::DataKey;
pub use master_file::MasterFile;
pub use master_key::MasterKey;
pub use module_seals::ModuleSeals;
pub use secret::{fingerprint, parse_secret};
pub use token::RenewedToken;
pub use vault::{OpenCredentials, Vault};

/// Why a key or a secret cannot be used. The text never holds either.
#[derive(Debug, thiserror::Error)]
pub enum VaultError {
    /// The master key's file cannot be read or written.
    #[error("the master key {}: {error}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// The file or the command gave something else.
    #[error("{} gave no master key, which is a line of 64 hex digits", .0.display())]
    NotAMasterKey(PathBuf),
    /// A command gave no secret.
    #[error("the command {} {}; what it printed is not shown, since that may be secret", .0.display(), .1)]
    Command(PathBuf, String),
    /// The data key does not open.
    #[error(
        "this master key does not open the vault; point DOORMAN_MASTER_KEY_FILE at the one that goes with this store. After `rotate-key --master`, an older backup needs the retired key"
    )]
    WrongMasterKey,
    /// A sealed secret does not open.
    #[error(
        "version {1} of the credential `{0}` is damaged or was moved; store it again with `doorman-admin rotate-key {0}`"
    )]
    Damaged(Name, u32),
    /// The input cannot be a provider's secret.
    #[error("{0}")]
    NotASecret(&'static str),
}
