//! One gateway to a store, by a file lock that ends with its process.

use std::fs::{File, OpenOptions, TryLockError};
use std::{os::unix::fs::OpenOptionsExt, path::PathBuf, time::Duration};

use doorman_core::StoreError;
use parking_lot::Mutex;

use crate::failed;

pub(crate) struct Admission {
    path: PathBuf,
    held: Mutex<Option<File>>,
}

impl Admission {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, held: Mutex::default() }
    }

    pub(crate) async fn enter(&self) -> Result<(), StoreError> {
        let file = self.open()?;
        // An administrator who looks for a gateway holds the lock for an instant.
        for _ in 0..20 {
            if was_free(file.try_lock())? {
                *self.held.lock() = Some(file);
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        Err(StoreError::InUse)
    }

    pub(crate) fn is_taken(&self) -> Result<bool, StoreError> {
        Ok(!was_free(self.open()?.try_lock_shared())?)
    }

    pub(crate) fn leave(&self) {
        self.held.lock().take();
    }

    fn open(&self) -> Result<File, StoreError> {
        OpenOptions::new().create(true).append(true).mode(0o600).open(&self.path).map_err(failed)
    }
}

fn was_free(attempt: Result<(), TryLockError>) -> Result<bool, StoreError> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(failed(error)),
    }
}
