use std::sync::Arc;

use arc_swap::ArcSwap;
use doorman_core::{Credential, Credentials, Name, SealedCredential, StoredCredential};
use foldhash::HashMap;
use secrecy::ExposeSecret;

use crate::cipher::{Key, Purpose};
use crate::{DataKey, VaultError};

/// Seals and opens provider credentials.
pub struct Vault {
    data_key: Key,
}

impl Vault {
    /// Takes the key called [`DataKey::CREDENTIALS`].
    pub fn new(DataKey(data_key): DataKey) -> Self {
        Self { data_key }
    }

    /// Seals a secret so that it opens under this name and version only.
    pub fn seal(&self, name: Name, credential: &Credential) -> SealedCredential {
        let version = credential.version;
        let purpose = Purpose::Credential { name: name.as_str(), version };
        let sealed = self.data_key.seal(&purpose, credential.secret.expose_secret().as_bytes());
        SealedCredential { name, version, sealed }
    }

    /// Opens what [`Vault::seal`] sealed.
    pub fn open(&self, stored: &SealedCredential) -> Result<Credential, VaultError> {
        let SealedCredential { name, version, sealed } = stored;
        let purpose = Purpose::Credential { name: name.as_str(), version: *version };
        let clear = self.data_key.open(&purpose, sealed);
        let secret = clear.and_then(|clear| Some(str::from_utf8(&clear).ok()?.into()));
        let secret = secret.ok_or_else(|| VaultError::Damaged(name.clone(), *version))?;
        Ok(Credential { version: *version, secret })
    }
}

/// The version in force of each credential, opened and ready for calls.
pub struct OpenCredentials {
    vault: Vault,
    current: ArcSwap<HashMap<Name, Arc<Credential>>>,
}

impl OpenCredentials {
    /// Holds none until [`OpenCredentials::replace`].
    pub fn new(vault: Vault) -> Self {
        Self { vault, current: ArcSwap::default() }
    }

    /// Swaps all credentials at once. One that does not open is left out, and blocks no other.
    pub fn replace(&self, stored: &[StoredCredential]) -> Vec<VaultError> {
        let mut faults = Vec::new();
        let opened = StoredCredential::in_force(stored).filter_map(|sealed| {
            let credential = self.vault.open(sealed).map_err(|fault| faults.push(fault)).ok()?;
            Some((sealed.name.clone(), Arc::new(credential)))
        });
        self.current.store(Arc::new(opened.collect()));
        faults
    }
}

impl Credentials for OpenCredentials {
    fn current(&self, name: &Name) -> Option<Arc<Credential>> {
        self.current.load().get(name).cloned()
    }
}
