use std::{
    fs::OpenOptions, os::unix::fs::OpenOptionsExt, path::Path, path::PathBuf, time::Duration,
};

use async_trait::async_trait;
use doorman_core::{
    ClientKey, Mutation, Name, Order, Override, Pause, SealedSigningKey, Store, StoreError,
    StoredCredential, ledger::Change,
};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, SqlitePool, query, query_as, query_scalar};

use crate::{admission::Admission, failed, migrate::migrate, mutations, rows};

/// The embedded store.
pub struct SqliteStore {
    pub(crate) pool: SqlitePool,
    pub(crate) path: PathBuf,
    admission: Admission,
}

impl SqliteStore {
    /// Opens the store at `path`, making it or bringing it up to date if need be.
    pub async fn open(path: &Path) -> Result<Self, StoreError> {
        // SQLite would make it readable by all; its side files take this one's mode. An existing
        // file is left alone, since closing it would drop SQLite's locks in this whole process.
        if !path.exists() {
            let made = OpenOptions::new().create(true).append(true).mode(0o600).open(path);
            made.map_err(|error| failed(format!("{}: {error}", path.display())))?;
        }
        let options = SqliteConnectOptions::new()
            .filename(path)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            // A destroyed secret must not linger in a free page.
            .pragma("secure_delete", "ON")
            .busy_timeout(Duration::from_secs(30))
            .row_buffer_size(1024)
            .disable_statement_logging();
        let pool = SqlitePoolOptions::new()
            .max_connections(1)
            .test_before_acquire(false)
            .acquire_slow_threshold(Duration::MAX);
        let pool = pool.connect_with(options).await;
        let pool = pool.map_err(|error| failed(format!("{}: {error}", path.display())))?;
        migrate(&pool).await?;
        Ok(Self {
            pool,
            path: path.into(),
            admission: Admission::new(path.with_added_extension("lock")),
        })
    }

    /// The log holds earlier pages. If this fails, SQLite empties it by itself in time.
    pub(crate) async fn empty_the_log(&self) {
        _ = query("PRAGMA wal_checkpoint(TRUNCATE)").execute(&self.pool).await;
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn admit_gateway(&self) -> Result<(), StoreError> {
        self.admission.enter().await
    }

    async fn has_gateway(&self) -> Result<bool, StoreError> {
        self.admission.is_taken()
    }

    async fn revision(&self) -> Result<i64, StoreError> {
        let revision = query_scalar("SELECT COALESCE(MAX(revision), 0) FROM changes");
        revision.fetch_one(&self.pool).await.map_err(failed)
    }

    async fn client_keys(&self, revision: i64) -> Result<Vec<ClientKey>, StoreError> {
        let keys = query("SELECT * FROM client_keys WHERE revision > $1 ORDER BY created_at, id");
        let keys = keys.bind(revision).fetch_all(&self.pool).await.map_err(failed)?;
        keys.iter().map(|row| rows::client_key(row).map_err(failed)).collect()
    }

    async fn client_key(&self, id: &str) -> Result<Option<ClientKey>, StoreError> {
        let key = query("SELECT * FROM client_keys WHERE id = $1").bind(id);
        let key = key.fetch_optional(&self.pool).await.map_err(failed)?;
        key.as_ref().map(rows::client_key).transpose().map_err(failed)
    }

    async fn overrides(&self) -> Result<Vec<(Override, bool)>, StoreError> {
        let all =
            query_as("SELECT terms, ended_at IS NOT NULL FROM overrides ORDER BY created_at, id");
        let all: Vec<(String, bool)> = all.fetch_all(&self.pool).await.map_err(failed)?;
        all.iter()
            .map(|(terms, has_ended)| {
                Ok((serde_json::from_str(terms).map_err(failed)?, *has_ended))
            })
            .collect()
    }

    async fn pauses(&self) -> Result<Vec<Pause>, StoreError> {
        let all: Vec<String> =
            query_scalar("SELECT what FROM pauses").fetch_all(&self.pool).await.map_err(failed)?;
        all.iter().map(|what| serde_json::from_str(what).map_err(failed)).collect()
    }

    async fn orders(&self, revision: i64) -> Result<Vec<(Name, Order, i64)>, StoreError> {
        let new = query_as("SELECT * FROM machine_orders WHERE revision > $1").bind(revision);
        let new: Vec<(String, String, i64)> = new.fetch_all(&self.pool).await.map_err(failed)?;
        new.iter()
            .map(|(upstream, terms, revision)| {
                Ok((
                    upstream.as_str().into(),
                    serde_json::from_str(terms).map_err(failed)?,
                    *revision,
                ))
            })
            .collect()
    }

    async fn credentials(&self) -> Result<Vec<StoredCredential>, StoreError> {
        let all = query("SELECT * FROM credentials ORDER BY name, revision DESC, version DESC");
        let all = all.fetch_all(&self.pool).await.map_err(failed)?;
        all.iter().map(|row| rows::credential(row).map_err(failed)).collect()
    }

    async fn signing_keys(&self) -> Result<Vec<SealedSigningKey>, StoreError> {
        let all = query("SELECT * FROM signing_keys ORDER BY version");
        let all = all.fetch_all(&self.pool).await.map_err(failed)?;
        all.iter().map(|row| rows::signing_key(row).map_err(failed)).collect()
    }

    async fn data_key(&self, purpose: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let wrapped =
            query_scalar("SELECT wrapped FROM data_keys WHERE purpose = $1").bind(purpose);
        wrapped.fetch_optional(&self.pool).await.map_err(failed)
    }

    async fn apply(&self, mutation: Mutation, change: &Change) -> Result<(), StoreError> {
        let outbox = query_scalar(
            "INSERT INTO changes (change_id, entry) VALUES ($1, $2) RETURNING revision",
        )
        .bind(&change.change_id)
        .bind(serde_json::to_string(change).map_err(failed)?);
        let mut transaction = self.pool.begin().await.map_err(failed)?;
        let revision = outbox.fetch_one(&mut *transaction).await.map_err(failed)?;
        let plan = mutations::plan(mutation, change.made_at, revision).map_err(failed)?;
        for change in plan.changes {
            if change.execute(&mut *transaction).await.map_err(failed)?.rows_affected() == 0 {
                return Err(StoreError::Conflict);
            }
        }
        for consequence in plan.consequences {
            consequence.execute(&mut *transaction).await.map_err(failed)?;
        }
        transaction.commit().await.map_err(failed)?;
        if plan.destroys {
            self.empty_the_log().await;
        }
        Ok(())
    }

    async fn unrecorded_changes(&self, limit: usize) -> Result<Vec<Change>, StoreError> {
        let waiting =
            query_scalar("SELECT entry FROM changes WHERE NOT recorded ORDER BY revision LIMIT $1");
        let waiting: Vec<String> =
            waiting.bind(limit as i64).fetch_all(&self.pool).await.map_err(failed)?;
        waiting.iter().map(|entry| serde_json::from_str(entry).map_err(failed)).collect()
    }

    async fn mark_recorded(&self, changes: &[Change]) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await.map_err(failed)?;
        for change in changes {
            let mark = query("UPDATE changes SET recorded = TRUE WHERE change_id = $1");
            mark.bind(&change.change_id).execute(&mut *transaction).await.map_err(failed)?;
        }
        transaction.commit().await.map_err(failed)
    }

    async fn close(&self) {
        self.pool.close().await;
        self.admission.leave();
    }
}
