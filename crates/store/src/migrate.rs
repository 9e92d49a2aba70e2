use doorman_core::StoreError;
use sqlx::SqlitePool;

use crate::failed;

/// A store's version is the number of these that it has had. A released one never changes.
const MIGRATIONS: [&str; 6] = [
    include_str!("../migrations/0001_keys_and_credentials.sql"),
    include_str!("../migrations/0002_limits_and_controls.sql"),
    include_str!("../migrations/0003_rotations.sql"),
    include_str!("../migrations/0004_conversations.sql"),
    include_str!("../migrations/0005_machines.sql"),
    include_str!("../migrations/0006_jobs.sql"),
];

/// Brings the store up to date, in one transaction.
pub(crate) async fn migrate(pool: &SqlitePool) -> Result<(), StoreError> {
    let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await.map_err(failed)?;
    let log = "CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)";
    sqlx::raw_sql(log).execute(&mut *transaction).await.map_err(failed)?;
    let count = sqlx::query_scalar("SELECT COUNT(*) FROM migrations");
    let applied: i64 = count.fetch_one(&mut *transaction).await.map_err(failed)?;
    let Some(missing) = MIGRATIONS.get(applied as usize..) else {
        return Err(failed("it was made by a newer version of Doorman"));
    };
    for (version, migration) in (applied + 1..).zip(missing) {
        sqlx::raw_sql(*migration).execute(&mut *transaction).await.map_err(failed)?;
        let note = sqlx::query("INSERT INTO migrations VALUES ($1)").bind(version);
        note.execute(&mut *transaction).await.map_err(failed)?;
    }
    transaction.commit().await.map_err(failed)
}
