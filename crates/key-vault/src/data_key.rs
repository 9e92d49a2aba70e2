use zeroize::Zeroizing;

use crate::cipher::{Key, Purpose};
use crate::{MasterKey, VaultError};

/// A key for one job, kept wrapped by the master key.
pub struct DataKey(pub(crate) Key);

impl DataKey {
    /// The one that seals provider credentials.
    pub const CREDENTIALS: &str = "credentials";
    /// The one that makes placeholders, hashes of ids and modules' seals. Rotating anything else leaves those as they are.
    pub const PLACEHOLDERS: &str = "placeholders";
    /// The one that seals the ledger's signing keys.
    pub const SIGNING: &str = "signing";
    /// The one that seals the content of jobs and their files.
    pub const JOBS: &str = "jobs";
    /// Those that a deployment needs.
    pub const ALL: [&str; 4] = [Self::CREDENTIALS, Self::PLACEHOLDERS, Self::SIGNING, Self::JOBS];

    /// Makes the key called `name`, wrapped for keeping.
    pub fn generate(master: &MasterKey, name: &str) -> Vec<u8> {
        Self(Key::random()).wrap(master, name)
    }

    /// Wraps it for keeping, under the newest of `master`.
    pub fn wrap(&self, master: &MasterKey, name: &str) -> Vec<u8> {
        master.newest().seal(&Purpose::DataKey { name }, self.0.0.as_slice())
    }

    /// Opens what [`DataKey::wrap`] wrapped.
    pub fn unlock(master: &MasterKey, name: &str, wrapped: &[u8]) -> Result<Self, VaultError> {
        let opened = master.all().find_map(|key| key.open_key(&Purpose::DataKey { name }, wrapped));
        opened.map(Self).ok_or(VaultError::WrongMasterKey)
    }

    /// Whether the newest of `master` wraps it already.
    pub fn is_under_newest(master: &MasterKey, name: &str, wrapped: &[u8]) -> bool {
        master.newest().open_key(&Purpose::DataKey { name }, wrapped).is_some()
    }

    /// Makes the secret of a signing key. Gives it, and the form in which to keep it.
    pub fn new_signing_secret(&self, version: u32) -> (Zeroizing<[u8; 32]>, Vec<u8>) {
        let Key(secret) = Key::random();
        let sealed = self.0.seal(&Purpose::SigningKey { version }, secret.as_slice());
        (secret, sealed)
    }

    /// Opens what [`DataKey::new_signing_secret`] sealed.
    pub fn signing_secret(&self, version: u32, sealed: &[u8]) -> Option<Zeroizing<[u8; 32]>> {
        self.0.open_key(&Purpose::SigningKey { version }, sealed).map(|Key(secret)| secret)
    }

    /// The key itself, for a job that is done elsewhere.
    pub fn into_bytes(self) -> Zeroizing<[u8; 32]> {
        self.0.0
    }
}
