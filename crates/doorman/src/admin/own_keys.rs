//! Rotating Doorman's own keys: the master key, and the one that signs the ledger.

use std::path::PathBuf;

use doorman_audit_ledger::{Days, Signer, check_start};
use doorman_core::ledger::{Ledger, PublicKey};
use doorman_core::{Mutation, Rewrapped, SealedSigningKey};
use doorman_key_vault::{DataKey, MasterFile, MasterKey};

use crate::keys::{self, DataKeys, Wrapped};
use crate::{Admin, Error, Reached};

impl Admin {
    /// Wraps the data keys in a new master key. Gives the file that now holds the old one, unless
    /// the keys come from a command, which must print the new one and then the old.
    ///
    /// Both keys are at hand from before the store changes until after, so the vault opens wherever
    /// this is cut short. The data keys stay the same, and so a running gateway has nothing to do.
    pub async fn rotate_master_key(&self) -> Result<(Option<PathBuf>, Reached), Error> {
        if let Some(program) = self.home.places()?.master_key {
            let master = MasterKey::from_command(&program).await?;
            let Wrapped([wrapped, ..]) = Wrapped::read(&*self.store).await?;
            if DataKey::is_under_newest(&master, DataKey::ALL[0], &wrapped) {
                return Err(Error::Refused(
                    "nothing was rotated, since the first key that the command prints is the one in use; have it print a new key (64 hex digits) on a line above that one".into(),
                ));
            }
            return Ok((None, self.rewrap(&master).await?));
        }
        let path = &self.home.master_key_file;
        let file = MasterFile::lock(path)?;
        // The wrong file may be another store's, and must stay as it is.
        Wrapped::read(&*self.store).await?.unlock(&MasterKey::load(path)?)?;
        let master = file.add_key()?;
        let reached = self.rewrap(&master).await?;
        Ok((Some(file.retire_earlier(&master)?), reached))
    }

    async fn rewrap(&self, master: &MasterKey) -> Result<Reached, Error> {
        let wrapped = Wrapped::read(&*self.store).await?;
        let keys = DataKey::ALL.into_iter().zip(wrapped.unlock(master)?).zip(wrapped.0);
        let rewrapped = keys.map(|((name, key), before)| Rewrapped {
            purpose: name.into(),
            before,
            after: key.wrap(master, name),
        });
        self.apply(
            Mutation::RewrapDataKeys(rewrapped.collect()),
            "master_key_rotate",
            "master",
            None,
        )
        .await
    }

    /// Has the newest key sign the ledger while no gateway runs, as the next start would. It leaves
    /// alone a ledger that is empty, or in which `check` finds a fault.
    pub async fn sign_ledger(&self) -> Result<(), Error> {
        let folder = self.home.ledger_dir()?;
        if Days::in_folder(&folder)?.bytes() == 0 {
            return Ok(());
        }
        check_start(&folder, &self.signer().await?)?;
        Ok(self.open_ledger().await?.close().await?)
    }

    pub(super) async fn signer(&self) -> Result<Signer, Error> {
        let signing = DataKeys::unlock(&self.home, &*self.store).await?.signing;
        keys::signer(&*self.store, &signing).await
    }

    /// Makes the ledger's next signing key, which the last one endorses before it is destroyed.
    pub async fn rotate_ledger_key(&self) -> Result<(PublicKey, Reached), Error> {
        let (store, signing) =
            (&*self.store, DataKeys::unlock(&self.home, &*self.store).await?.signing);
        let last = match store.signing_keys().await?.is_empty() {
            true => None,
            false => Some(keys::signer(store, &signing).await?),
        };
        let earlier = last.as_ref().map_or(0, |last| last.keys().len());
        let version = earlier as u32 + 1;
        let (secret, sealed) = signing.new_signing_secret(version);
        let next = last.map_or_else(|| Signer::first(&secret), |last| last.successor(&secret));
        let add = Mutation::AddSigningKey(SealedSigningKey {
            version,
            public: next.keys()[earlier],
            sealed,
        });
        let action = if earlier == 0 { "ledger_key_create" } else { "ledger_key_rotate" };
        Ok((
            next.public_key(),
            self.apply(add, action, &next.public_key().to_string(), None).await?,
        ))
    }

    /// Whether any change has reached the ledger, which then cannot be empty.
    pub async fn has_recorded(&self) -> Result<bool, Error> {
        let revision = self.store.revision().await?.try_into().unwrap_or(0);
        Ok(self.store.unrecorded_changes(revision).await?.len() < revision)
    }

    /// The public keys that have signed the ledger or are to, oldest first.
    pub async fn ledger_keys(&self) -> Result<Vec<PublicKey>, Error> {
        Ok(self.store.signing_keys().await?.iter().map(|key| key.public.public_key).collect())
    }
}
