use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::{os::unix::fs::DirBuilderExt, path::Path};

use zeroize::Zeroizing;

use crate::{VaultError, cipher::Key};

const PREFIX: &str = "doorman-master-key-v1:";

/// The key that wraps all others. Its file is one line: a version and 64 hex digits.
pub struct MasterKey(pub(crate) Key);

impl MasterKey {
    /// Makes a key and saves it durably, for its owner alone. It never replaces a file.
    pub fn create(path: &Path) -> Result<Self, VaultError> {
        let key = Key::random();
        let digits = Zeroizing::new(const_hex::encode(key.0.as_slice()));
        let save = || {
            let path = std::path::absolute(path)?;
            let folder = path.parent().unwrap_or(&path);
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            writeln!(draft, "{PREFIX}{}", *digits)?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(&path)?;
            File::open(folder)?.sync_all()
        };
        save().map_err(|error: io::Error| VaultError::Io { path: path.to_owned(), error })?;
        Ok(Self(key))
    }

    /// Reads a key's file, as any editor or secret store may have saved it.
    pub fn load(path: &Path) -> Result<Self, VaultError> {
        let text = fs::read_to_string(path).map(Zeroizing::new);
        let text = text.map_err(|error| VaultError::Io { path: path.to_owned(), error })?;
        let mut key = Key(Zeroizing::new([0; 32]));
        let digits = text.trim_start_matches('\u{feff}').trim().strip_prefix(PREFIX);
        match digits.map(|digits| const_hex::decode_to_slice(digits, key.0.as_mut_slice())) {
            Some(Ok(())) => Ok(Self(key)),
            _ => Err(VaultError::NotAMasterKey(path.to_owned())),
        }
    }
}
