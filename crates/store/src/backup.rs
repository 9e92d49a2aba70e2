//! A copy of the store to go with a copy of the ledger, taken while both may be changing.

use std::{fs::OpenOptions, os::unix::fs::OpenOptionsExt, path::Path};

use doorman_core::{Store, StoreError};
use sqlx::{query, query_scalar};

use crate::{SqliteStore, failed};

impl SqliteStore {
    /// The revision up to which every change is in the ledger.
    pub async fn recorded_revision(&self) -> Result<i64, StoreError> {
        let revision = query_scalar(
            "SELECT COALESCE((SELECT MIN(revision) - 1 FROM changes WHERE NOT recorded), MAX(revision), 0) FROM changes",
        );
        revision.fetch_one(&self.pool).await.map_err(failed)
    }

    /// Writes all that it holds to a new private file. The copy offers the changes after
    /// `recorded_revision` again, since the ledger's copy may lack them.
    pub async fn copy_to(&self, path: &Path, recorded_revision: i64) -> Result<(), StoreError> {
        let made = OpenOptions::new().create_new(true).write(true).mode(0o600).open(path);
        made.map_err(|error| failed(format!("{}: {error}", path.display())))?;
        let snapshot = query("VACUUM INTO $1").bind(path.to_string_lossy().into_owned());
        snapshot.execute(&self.pool).await.map_err(failed)?;
        let copy = Self::open(path).await?;
        let offer = query("UPDATE changes SET recorded = FALSE WHERE revision > $1")
            .bind(recorded_revision);
        offer.execute(&copy.pool).await.map_err(failed)?;
        copy.close().await;
        Ok(())
    }
}
