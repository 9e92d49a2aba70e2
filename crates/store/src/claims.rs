use async_trait::async_trait;
use doorman_core::{Claim, Claims, StoreError};
use jiff::Timestamp;
use sqlx::query;

use crate::rows::{self, sortable};
use crate::{SqliteStore, failed};

#[async_trait]
impl Claims for SqliteStore {
    async fn claim(&self, claim: &Claim, now: Timestamp) -> Result<Option<Claim>, StoreError> {
        let forget =
            query("DELETE FROM idempotency_keys WHERE expires_at <= $1").bind(sortable(now));
        let keep =
            query("INSERT INTO idempotency_keys VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
                .bind(&claim.key[..])
                .bind(&claim.request[..])
                .bind(claim.request_id.to_string())
                .bind(sortable(claim.expires_at));
        let kept = query("SELECT * FROM idempotency_keys WHERE key_hash = $1").bind(&claim.key[..]);

        let mut transaction = self.pool.begin().await.map_err(failed)?;
        forget.execute(&mut *transaction).await.map_err(failed)?;
        keep.execute(&mut *transaction).await.map_err(failed)?;
        let kept = rows::claim(&kept.fetch_one(&mut *transaction).await.map_err(failed)?)
            .map_err(failed)?;
        transaction.commit().await.map_err(failed)?;
        Ok(Some(kept).filter(|kept| kept.request_id != claim.request_id))
    }

    async fn release(&self, claim: &Claim) -> Result<(), StoreError> {
        let forget = query("DELETE FROM idempotency_keys WHERE key_hash = $1 AND request_id = $2");
        let forget = forget.bind(&claim.key[..]).bind(claim.request_id.to_string());
        forget.execute(&self.pool).await.map(drop).map_err(failed)
    }
}
