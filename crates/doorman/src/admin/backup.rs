use std::fs::{self, File, Permissions};
use std::{os::unix::fs::PermissionsExt, path::Path};

use doorman_audit_ledger::{copy_folder, create_folder};
use doorman_core::Store;

use crate::home::{LEDGER_FOLDER, STORE_FILE};
use crate::{Admin, Error, Home};

impl Admin {
    /// Copies the ledger, the store and the configuration into a new folder, while a gateway may be
    /// running. The master key is left out, so that the backup alone opens nothing.
    pub async fn back_up(home: &Home, to: &Path) -> Result<(), Error> {
        let (store, ledger) = (home.open_store().await?, home.ledger_dir()?);
        if fs::read_dir(to).is_ok_and(|mut files| files.next().is_some()) {
            return Err(Error::Refused(format!(
                "{} is not empty; name a new folder",
                to.display()
            )));
        }
        create_folder(to)?;
        // The store comes second, so that it has every key that signed the ledger's copy.
        let recorded = store.recorded_revision().await?;
        copy_folder(&ledger, &to.join(LEDGER_FOLDER))?;
        store.copy_to(&to.join(STORE_FILE), recorded).await?;
        store.close().await;
        // It comes last, so a backup that has it is whole.
        let config = to.join("doorman.toml");
        let finish = || {
            fs::copy(&home.config_file, &config)?;
            fs::set_permissions(&config, Permissions::from_mode(0o600))?;
            [&to.join(STORE_FILE), &config, to]
                .into_iter()
                .try_for_each(|path| File::open(path)?.sync_all())
        };
        finish().map_err(|error| Error::Io(config.clone(), error))
    }
}
