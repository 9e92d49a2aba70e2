use std::{fs, path::Path};

use doorman_core::Program;
use zeroize::Zeroizing;

use crate::{VaultError, cipher::Key, command};

const PREFIX: &str = "doorman-master-key-v1:";

/// The key that wraps all others, as a line of 64 hex digits. During a rotation the earlier keys
/// follow it, a line each, so that the vault opens whichever of them wraps it.
pub struct MasterKey {
    newest: Key,
    earlier: Vec<Key>,
}

impl MasterKey {
    /// A new key, which is kept nowhere.
    pub fn random() -> Self {
        Self { newest: Key::random(), earlier: Vec::new() }
    }

    /// Reads a key's file, as any editor or secret store may have saved it.
    pub fn load(path: &Path) -> Result<Self, VaultError> {
        let text = fs::read_to_string(path).map(Zeroizing::new);
        Self::parse(&text.map_err(|error| VaultError::Io { path: path.to_owned(), error })?, path)
    }

    /// Takes what a program prints.
    pub async fn from_command(program: &Program) -> Result<Self, VaultError> {
        Self::parse(&command::output_of(program).await?, &program.path)
    }

    fn parse(text: &str, source: &Path) -> Result<Self, VaultError> {
        let read = |word: &str| {
            let mut key = Key(Zeroizing::new([0; 32]));
            let digits = word.strip_prefix(PREFIX).unwrap_or(word);
            const_hex::decode_to_slice(digits, key.0.as_mut_slice()).ok().map(|()| key)
        };
        let mut keys = text.trim_start_matches('\u{feff}').split_whitespace().map(read);
        let all = keys.next().flatten().zip(keys.collect::<Option<_>>());
        let (newest, earlier) = all.ok_or_else(|| VaultError::NotAMasterKey(source.to_owned()))?;
        Ok(Self { newest, earlier })
    }

    /// With a new key in front.
    pub(crate) fn succeeded(self) -> Self {
        Self {
            newest: Key::random(),
            earlier: [self.newest].into_iter().chain(self.earlier).collect(),
        }
    }

    pub(crate) fn newest(&self) -> &Key {
        &self.newest
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Key> {
        [&self.newest].into_iter().chain(&self.earlier)
    }

    pub(crate) fn text<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Zeroizing<String> {
        let mut text = Zeroizing::new(String::with_capacity(1 << 10));
        for key in keys {
            text.extend([PREFIX, &Zeroizing::new(const_hex::encode(key.0.as_slice())), "\n"]);
        }
        text
    }
}
