use std::path::{Path, PathBuf};
use std::{env, fs, io, sync::Arc};

use doorman_store::SqliteStore;

use crate::{Error, config};

pub(crate) const STORE_FILE: &str = "doorman.db";
pub(crate) const LEDGER_FOLDER: &str = "audit";

/// Where one deployment's files are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    /// The configuration. Relative paths in it start from its folder.
    pub config_file: PathBuf,
    /// The master key, which belongs outside the data folder. Unused if a command gives it.
    pub master_key_file: PathBuf,
    /// The ledger's folder, if not `audit` under the data folder.
    pub audit_dir: Option<PathBuf>,
}

impl Home {
    /// Takes `config_file` if given, and the rest from `DOORMAN_CONFIG`, `DOORMAN_MASTER_KEY_FILE`,
    /// `SLM_AUDIT_DIR` and the defaults under the user's home folder.
    pub fn locate(config_file: Option<PathBuf>) -> Result<Self, Error> {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let find = |given: Option<PathBuf>, name, default| {
            let path =
                given.or_else(|| variable(name)).or_else(|| Some(env::home_dir()?.join(default)));
            let path =
                path.ok_or_else(|| Error::Refused(format!("there is no home folder; set {name}")))?;
            std::path::absolute(&path).map_err(|error| Error::Io(path, error))
        };
        Ok(Self {
            config_file: find(config_file, "DOORMAN_CONFIG", ".service-slm/doorman.toml")?,
            master_key_file: find(None, "DOORMAN_MASTER_KEY_FILE", ".config/doorman/master.key")?,
            audit_dir: variable("SLM_AUDIT_DIR"),
        })
    }

    /// The folder of the store. It is found even while most of the configuration is wrong, so that a
    /// key can be revoked and the ledger verified.
    pub fn data_dir(&self) -> Result<PathBuf, Error> {
        Ok(self.places()?.data_dir)
    }

    pub(crate) fn places(&self) -> Result<config::Places, Error> {
        Ok(config::Places::parse(&self.config_file, &self.read_config()?)?)
    }

    /// The folder of the ledger.
    pub fn ledger_dir(&self) -> Result<PathBuf, Error> {
        self.audit_dir.clone().map_or_else(|| Ok(self.data_dir()?.join(LEDGER_FOLDER)), Ok)
    }

    pub(crate) fn store_file(&self) -> Result<PathBuf, Error> {
        Ok(self.data_dir()?.join(STORE_FILE))
    }

    pub(crate) fn read_config(&self) -> Result<Vec<u8>, Error> {
        fs::read(&self.config_file).map_err(|error| missing_or_unreadable(&self.config_file, error))
    }

    /// A store is never made here: a mistyped path must not look like one with no keys.
    pub(crate) async fn open_store(&self) -> Result<Arc<SqliteStore>, Error> {
        let path = self.store_file()?;
        fs::metadata(&path).map_err(|error| missing_or_unreadable(&path, error))?;
        Ok(Arc::new(SqliteStore::open(&path).await?))
    }
}

fn missing_or_unreadable(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Error::NotInitialized(path.to_owned()),
        _ => Error::Io(path.to_owned(), error),
    }
}
