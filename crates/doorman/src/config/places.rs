use std::path::{Path, PathBuf};

use doorman_core::Program;
use serde::Deserialize;

use super::file::FromCommand;
use super::source::{ConfigError, Source};

/// Where the data and the master key are. These are read apart from the rest, which may be faulty.
pub(crate) struct Places {
    pub(crate) data_dir: PathBuf,
    /// What prints the master key, if it is not in a file.
    pub(crate) master_key: Option<Program>,
}

impl Places {
    pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        #[derive(Deserialize)]
        struct Only {
            data_dir: Option<PathBuf>,
            master_key: Option<FromCommand>,
        }

        let source = Source::new(path, bytes)?;
        let Only { data_dir, master_key } = source.parse()?;
        Ok(Self {
            data_dir: data_dir.map_or_else(|| source.folder().to_owned(), |dir| source.path(&dir)),
            master_key: master_key.map(|from| source.program(&from.command)).transpose()?,
        })
    }
}
