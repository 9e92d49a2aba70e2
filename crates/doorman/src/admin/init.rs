use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{io::Write, sync::Arc};

use doorman_core::Mutation;
use doorman_key_vault::{DataKey, MasterFile};
use doorman_store::SqliteStore;

use crate::{Admin, Error, Home, keys};

/// Configurations to start from, by provider. The first is the default.
pub const STARTERS: [(&str, &str); 7] = [
    ("llama-cpp", include_str!("../../starters/llama-cpp.toml")),
    ("anthropic", include_str!("../../starters/anthropic.toml")),
    ("azure", include_str!("../../starters/azure.toml")),
    ("gemini", include_str!("../../starters/gemini.toml")),
    ("ollama", include_str!("../../starters/ollama.toml")),
    ("openai", include_str!("../../starters/openai.toml")),
    ("vllm", include_str!("../../starters/vllm.toml")),
];

/// One of the things that a deployment needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Initialized {
    /// What it is.
    pub what: &'static str,
    /// Where it is.
    pub path: PathBuf,
    /// False if it was there already.
    pub is_new: bool,
}

impl Admin {
    /// Creates whatever is missing and overwrites nothing. A missing configuration gets `starter`.
    pub async fn init(home: Home, starter: &str, actor: String) -> Result<Vec<Initialized>, Error> {
        let look =
            |what, path: &Path| Initialized { what, path: path.to_owned(), is_new: !path.exists() };
        let config = look("configuration", &home.config_file);
        if config.is_new {
            make_folder_of(&config.path)?;
            let written = OpenOptions::new()
                .create_new(true)
                .write(true)
                .mode(0o600)
                .open(&config.path)
                .and_then(|mut file| file.write_all(starter.as_bytes()));
            written.map_err(|error| Error::Io(config.path.clone(), error))?;
        }
        let (store, ledger) =
            (look("store", &home.store_file()?), look("ledger", &home.ledger_dir()?));
        let has_file = home.places()?.master_key.is_none();
        let master_key = has_file.then(|| look("master key", &home.master_key_file));
        make_folder_of(&store.path)?;
        doorman_audit_ledger::create_folder(&ledger.path)?;

        let admin = Self::with_store(home, Arc::new(SqliteStore::open(&store.path).await?), actor);
        admin.init_vault().await?;
        admin.close().await;
        Ok([Some(config), master_key, Some(store), Some(ledger)].into_iter().flatten().collect())
    }

    /// Gives the store its data keys and its first signing key, and makes the master key that wraps
    /// them, unless they exist.
    pub async fn init_vault(&self) -> Result<(), Error> {
        let mut stored = Vec::new();
        for name in DataKey::ALL {
            stored.push((name, self.store.data_key(name).await?));
        }
        // A new master key would open nothing, and would hide that the real one is missing.
        let is_new = stored.iter().all(|(_, wrapped)| wrapped.is_none());
        let master = match self.home.places()?.master_key {
            None if is_new && !self.home.master_key_file.exists() => {
                MasterFile::lock(&self.home.master_key_file)?.load_or_create()?
            }
            _ => keys::master_key(&self.home).await?,
        };
        for (name, wrapped) in &stored {
            wrapped.as_ref().map(|wrapped| DataKey::unlock(&master, name, wrapped)).transpose()?;
        }
        for (name, _) in stored.into_iter().filter(|(_, wrapped)| wrapped.is_none()) {
            let add = Mutation::AddDataKey {
                purpose: name.into(),
                wrapped: DataKey::generate(&master, name),
            };
            self.apply(add, "data_key_create", name, None).await?;
        }
        if self.store.signing_keys().await?.is_empty() {
            self.rotate_ledger_key().await?;
        }
        Ok(())
    }
}

fn make_folder_of(file: &Path) -> Result<(), Error> {
    let folder = file.parent().unwrap_or(file);
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .map_err(|error| Error::Io(folder.to_owned(), error))
}
