//! From the master key to the keys that do the work.

use std::io;

use doorman_audit_ledger::Signer;
use doorman_core::Store;
use doorman_key_vault::{DataKey, MasterKey};
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::{Error, Home};

/// Keeps this process's keys and prompts out of a crash's core file, and away from a debugger that
/// runs as the same user. The binaries call it first thing; an embedding service may.
pub fn forbid_core_dumps() -> io::Result<()> {
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    // A dump that is piped to a collector ignores the limit.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    Ok(())
}

pub(crate) async fn master_key(home: &Home) -> Result<MasterKey, Error> {
    Ok(match home.places()?.master_key {
        Some(program) => MasterKey::from_command(&program).await?,
        None => MasterKey::load(&home.master_key_file)?,
    })
}

/// The data keys as the store has them, in the order of [`DataKey::ALL`].
#[derive(PartialEq, Eq)]
pub(crate) struct Wrapped(pub(crate) [Vec<u8>; 4]);

impl Wrapped {
    pub(crate) async fn read(store: &dyn Store) -> Result<Self, Error> {
        let mut all = <[Vec<u8>; 4]>::default();
        for (name, wrapped) in DataKey::ALL.into_iter().zip(&mut all) {
            *wrapped = store.data_key(name).await?.ok_or_else(|| lacking(name))?;
        }
        Ok(Self(all))
    }

    pub(crate) fn unlock(&self, master: &MasterKey) -> Result<[DataKey; 4], Error> {
        let unlock = |index: usize| DataKey::unlock(master, DataKey::ALL[index], &self.0[index]);
        Ok([unlock(0)?, unlock(1)?, unlock(2)?, unlock(3)?])
    }
}

pub(crate) struct DataKeys {
    pub(crate) credentials: DataKey,
    pub(crate) placeholders: DataKey,
    pub(crate) signing: DataKey,
    pub(crate) jobs: DataKey,
}

impl DataKeys {
    pub(crate) async fn unlock(home: &Home, store: &dyn Store) -> Result<Self, Error> {
        loop {
            let wrapped = Wrapped::read(store).await?;
            match wrapped.unlock(&master_key(home).await?) {
                Ok([credentials, placeholders, signing, jobs]) => {
                    return Ok(Self { credentials, placeholders, signing, jobs });
                }
                // The master key was rotated between the two reads.
                Err(_) if Wrapped::read(store).await? != wrapped => {}
                Err(error) => return Err(error),
            }
        }
    }
}

/// The newest signing key, which `signing` opens.
pub(crate) async fn signer(store: &dyn Store, signing: &DataKey) -> Result<Signer, Error> {
    let keys = store.signing_keys().await?;
    let newest = keys.last().ok_or_else(|| lacking("the ledger"))?;
    let secret = signing.signing_secret(newest.version, &newest.sealed);
    let signer = secret
        .and_then(|secret| Signer::restore(&secret, keys.iter().map(|key| key.public).collect()));
    signer.ok_or_else(|| {
        Error::Refused(
            "the ledger's signing key is damaged; restore the store from a backup".into(),
        )
    })
}

fn lacking(purpose: &str) -> Error {
    Error::Refused(format!("the store has no key for {purpose} yet; run `doorman-admin init`"))
}
