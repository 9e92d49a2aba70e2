use zeroize::Zeroizing;

use crate::cipher::{Key, Purpose};
use crate::{MasterKey, VaultError};

/// A key for one job, kept wrapped by the master key.
pub struct DataKey(pub(crate) Key);

impl DataKey {
    /// The one that seals provider credentials.
    pub const CREDENTIALS: &str = "credentials";
    /// The one that makes placeholders and hashes of ids. Rotating anything else leaves those as they are.
    pub const PLACEHOLDERS: &str = "placeholders";
    /// Those that a deployment needs.
    pub const ALL: [&str; 2] = [Self::CREDENTIALS, Self::PLACEHOLDERS];

    /// Makes the key called `name`, wrapped for keeping.
    pub fn generate(master: &MasterKey, name: &str) -> Vec<u8> {
        master.0.seal(&Purpose::DataKey { name }, Key::random().0.as_slice())
    }

    /// Opens what [`DataKey::generate`] made.
    pub fn unlock(master: &MasterKey, name: &str, wrapped: &[u8]) -> Result<Self, VaultError> {
        let clear = master.0.open(&Purpose::DataKey { name }, wrapped);
        let bytes = clear.and_then(|clear| clear.as_slice().try_into().ok());
        Ok(Self(Key(Zeroizing::new(bytes.ok_or(VaultError::WrongMasterKey)?))))
    }

    /// The key itself, for a job that is done elsewhere.
    pub fn into_bytes(self) -> Zeroizing<[u8; 32]> {
        self.0.0
    }
}
