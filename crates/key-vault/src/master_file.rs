//! Writing the master key's file, so that no crash leaves the vault without a key that opens it.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use crate::{MasterKey, VaultError};

/// The file, locked against others who would write it.
pub struct MasterFile {
    path: PathBuf,
    folder: File,
}

impl MasterFile {
    /// Takes the file at `path`, which need not exist. A link is followed, and stays a link.
    pub fn lock(path: &Path) -> Result<Self, VaultError> {
        let lock = || {
            let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = path.parent().unwrap_or(&path);
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            let folder = File::open(folder)?;
            folder.try_lock().map_err(|_| io::Error::other("someone else is changing it"))?;
            Ok(Self { path, folder })
        };
        lock().map_err(|error| VaultError::Io { path: path.to_owned(), error })
    }

    /// The key that is there, or else a new one, saved durably for its owner alone.
    pub fn load_or_create(&self) -> Result<MasterKey, VaultError> {
        if !self.path.exists() {
            self.write(&self.path, &MasterKey::text(MasterKey::random().all()))?;
        }
        MasterKey::load(&self.path)
    }

    /// Puts a new key in front of those that are there. Wrap the data keys in it, and then retire those.
    pub fn add_key(&self) -> Result<MasterKey, VaultError> {
        let keys = MasterKey::load(&self.path)?.succeeded();
        self.write(&self.path, &MasterKey::text(keys.all()))?;
        Ok(keys)
    }

    /// Moves all but the newest of `keys` to a file of their own, which older backups and any other
    /// store still need. Gives its path.
    pub fn retire_earlier(&self, keys: &MasterKey) -> Result<PathBuf, VaultError> {
        let named = |number: u32| self.path.with_added_extension(format!("retired-{number}"));
        let retired = (1..).map(named).find(|path| !path.exists()).unwrap_or_default();
        self.write(&retired, &MasterKey::text(keys.all().skip(1)))?;
        self.write(&self.path, &MasterKey::text([keys.newest()]))?;
        Ok(retired)
    }

    fn write(&self, path: &Path, text: &str) -> Result<(), VaultError> {
        let write = || {
            let draft = self.path.with_added_extension("new");
            let mut file = OpenOptions::new()
                .create(true)
                .write(true)
                .truncate(true)
                .mode(0o600)
                .open(&draft)?;
            // An administrator who uses sudo must not lock the server out.
            if let Ok(old) = fs::metadata(&self.path)
                && old.uid() != file.metadata()?.uid()
            {
                fchown(&file, Some(old.uid()), Some(old.gid()))?;
            }
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            fs::rename(draft, path)?;
            self.folder.sync_all()
        };
        write().map_err(|error| VaultError::Io { path: path.to_owned(), error })
    }
}
