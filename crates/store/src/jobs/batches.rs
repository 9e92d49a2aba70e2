use async_trait::async_trait;
use doorman_core::StoreError;
use doorman_core::jobs::{Batch, BatchId, BatchQuery, Batches, File, JobState, Page};
use jiff::Timestamp;
use sqlx::{Row, query};

use super::rows::{self, ms, read_all, text};
use super::{Builder, files};
use crate::{SqliteStore, failed};

macro_rules! all_ended {
    () => {
        "state = 'in_progress' AND NOT EXISTS
         (SELECT 1 FROM jobs WHERE batch_id = batches.id AND jobs.state IN ('queued', 'running', 'submitted'))"
    };
}

pub(super) fn push_page(select: &mut Builder, Page { module, after }: Page<'_, impl ToString>) {
    module.map(|module| select.push(" AND module = ").push_bind(module.as_str()));
    after.map(|after| select.push(" AND id < ").push_bind(after.to_string()));
}

#[async_trait]
impl Batches for SqliteStore {
    async fn keep_batch(&self, batch: &Batch) -> Result<(), StoreError> {
        let keep = query(
            "INSERT INTO batches (id, module, state, details, created_at, deadline, ended_at, keep, expires_at, announce_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
             ON CONFLICT (id) DO UPDATE SET state = $3, deadline = $6, expires_at = $9, announce_at = $10",
        )
        .bind(batch.id.to_string())
        .bind(batch.module.as_str())
        .bind(batch.state.as_str())
        .bind(&batch.details)
        .bind(ms(batch.created_at))
        .bind(ms(batch.deadline))
        .bind(batch.ended_at.map(ms))
        .bind(batch.keep.as_millis() as i64)
        .bind(batch.expires_at.map(ms))
        .bind(batch.announce_at.map(ms));
        keep.execute(&self.pool).await.map(drop).map_err(failed)
    }

    async fn end_batch(&self, batch: &Batch, files: &[File]) -> Result<(), StoreError> {
        let end = query(concat!(
            "UPDATE batches SET state = $2, ended_at = $3, expires_at = $4, output_file_id = $5, error_file_id = $6
             WHERE id = $1 AND ",
            all_ended!()
        ))
        .bind(batch.id.to_string())
        .bind(batch.state.as_str())
        .bind(batch.ended_at.map(ms))
        .bind(batch.expires_at.map(ms))
        .bind(text(batch.output_file_id))
        .bind(text(batch.error_file_id));
        let mut transaction = self.pool.begin().await.map_err(failed)?;
        if end.execute(&mut *transaction).await.map_err(failed)?.rows_affected() > 0 {
            for file in files {
                files::keep(file).execute(&mut *transaction).await.map_err(failed)?;
            }
        }
        transaction.commit().await.map_err(failed)
    }

    async fn batches(
        &self,
        wanted: BatchQuery<'_>,
        most: usize,
        now: Timestamp,
    ) -> Result<Vec<Batch>, StoreError> {
        let mut select = Builder::new(
            "SELECT * FROM batches WHERE state <> 'loading' AND COALESCE(expires_at > ",
        );
        select.push_bind(ms(now)).push(", TRUE)");
        match wanted {
            BatchQuery::Id(id) => _ = select.push(" AND id = ").push_bind(id.to_string()),
            BatchQuery::All(page) => {
                push_page(&mut select, page);
                select.push(" ORDER BY id DESC");
            }
            BatchQuery::Finished => _ = select.push(concat!(" AND ", all_ended!())),
            BatchQuery::Unannounced => {
                select.push(" AND ended_at IS NOT NULL AND announce_at <= ").push_bind(ms(now));
            }
        }
        let select = select.push(" LIMIT ").push_bind(most as i64).build();
        read_all(select.fetch_all(&self.pool).await, rows::batch)
    }

    async fn tally(&self, batch: BatchId) -> Result<Vec<(JobState, u64)>, StoreError> {
        let counts = query("SELECT state, COUNT(*) FROM jobs WHERE batch_id = $1 GROUP BY state");
        let counts = counts.bind(batch.to_string()).fetch_all(&self.pool).await;
        read_all(counts, |row| Ok((rows::job_state(row)?, row.try_get(1)?)))
    }
}
