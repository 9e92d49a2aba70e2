use async_trait::async_trait;
use doorman_core::{StatusDesk, StoreError};
use sqlx::{query, query_scalar};

use crate::{SqliteStore, failed};

#[async_trait]
impl StatusDesk for SqliteStore {
    async fn ask_status(&self) -> Result<i64, StoreError> {
        // Read to its end, or the write would stay open.
        let asked = query_scalar("UPDATE status SET asked = asked + 1 RETURNING asked")
            .fetch_all(&self.pool);
        Ok(asked.await.map_err(failed)?.pop().unwrap_or_default())
    }

    async fn status_question(&self) -> Result<Option<i64>, StoreError> {
        let open = query_scalar("SELECT asked FROM status WHERE asked > answered");
        open.fetch_optional(&self.pool).await.map_err(failed)
    }

    async fn answer_status(&self, question: i64, json: &str) -> Result<(), StoreError> {
        let answer =
            query("UPDATE status SET answered = $1, answer = $2").bind(question).bind(json);
        answer.execute(&self.pool).await.map(drop).map_err(failed)
    }

    async fn status_answer(&self, question: i64) -> Result<Option<String>, StoreError> {
        let answer = query_scalar("SELECT answer FROM status WHERE answered >= $1").bind(question);
        answer.fetch_optional(&self.pool).await.map_err(failed)
    }
}
