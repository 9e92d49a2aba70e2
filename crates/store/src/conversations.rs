use async_trait::async_trait;
use doorman_core::{Conversations, StoreError};
use jiff::Timestamp;
use sqlx::{query, query_scalar};

use crate::rows::sortable;
use crate::{SqliteStore, failed};

#[async_trait]
impl Conversations for SqliteStore {
    async fn keep_table(
        &self,
        id: &[u8; 16],
        sealed: &[u8],
        expires_at: Timestamp,
    ) -> Result<(), StoreError> {
        let keep = query(
            "INSERT INTO placeholder_tables VALUES ($1, $2, $3) ON CONFLICT (id) \
             DO UPDATE SET expires_at = $3 WHERE placeholder_tables.expires_at < $3",
        );
        let keep = keep.bind(&id[..]).bind(sealed).bind(sortable(expires_at));
        keep.execute(&self.pool).await.map(drop).map_err(failed)
    }

    async fn table(&self, id: &[u8; 16]) -> Result<Option<Vec<u8>>, StoreError> {
        let kept = query_scalar("SELECT sealed FROM placeholder_tables WHERE id = $1");
        kept.bind(&id[..]).fetch_optional(&self.pool).await.map_err(failed)
    }

    async fn forget_tables(&self, now: Timestamp) -> Result<(), StoreError> {
        let forget = query("DELETE FROM placeholder_tables WHERE expires_at <= $1");
        let forgotten = forget.bind(sortable(now)).execute(&self.pool).await.map_err(failed)?;
        if forgotten.rows_affected() > 0 {
            self.empty_the_log().await;
        }
        Ok(())
    }
}
