use doorman_core::{ModuleId, Seals};
use zeroize::Zeroizing;

use crate::DataKey;
use crate::cipher::{Key, Purpose};

/// The [`Seals`], under keys derived from one data key.
pub struct ModuleSeals {
    cipher: Key,
    nonces: Key,
    tags: Key,
}

impl ModuleSeals {
    /// Its seals open for as long as `key` is kept.
    pub fn under(key: &DataKey) -> Self {
        let derive = |job| Key(Zeroizing::new(blake3::derive_key(job, key.0.0.as_slice())));
        Self {
            cipher: derive("doorman 2027-01-02 module seals: cipher"),
            nonces: derive("doorman 2027-01-02 module seals: nonces"),
            tags: derive("doorman 2027-01-02 module seals: tags"),
        }
    }

    /// Its seals open only until it is dropped.
    pub fn temporary() -> Self {
        Self::under(&DataKey(Key::random()))
    }
}

impl Seals for ModuleSeals {
    fn seal(&self, module: &ModuleId, clear: &[u8]) -> Vec<u8> {
        let purpose = Purpose::Module { id: module.as_str() };
        self.cipher.seal_with(hash(&self.nonces, module, clear), &purpose, clear)
    }

    fn open(&self, module: &ModuleId, sealed: &[u8]) -> Option<Vec<u8>> {
        let mut clear = self.cipher.open(&Purpose::Module { id: module.as_str() }, sealed)?;
        Some(std::mem::take(&mut clear))
    }

    fn tag(&self, module: &ModuleId, text: &[u8]) -> [u8; 16] {
        hash(&self.tags, module, text)
    }
}

fn hash<const N: usize>(key: &Key, module: &ModuleId, bytes: &[u8]) -> [u8; N] {
    let mut hasher = blake3::Hasher::new_keyed(&key.0);
    let hash = hasher.update(module.as_str().as_bytes()).update(b"\0").update(bytes).finalize();
    std::array::from_fn(|at| hash.as_bytes()[at])
}
