use async_trait::async_trait;
use doorman_core::jobs::{File, FileId, Files, Source};
use doorman_core::{ModuleId, StoreError};
use jiff::Timestamp;
use sqlx::{query, query_scalar};

use super::rows::{self, ms, read_all, text};
use crate::{SqliteStore, failed, mutations::Statement};

pub(super) fn keep(file: &File) -> Statement {
    let (source, batch) = match file.source {
        Source::Arriving => ("arriving", None),
        Source::Upload => ("upload", None),
        Source::Output(batch) => ("output", Some(batch)),
        Source::Errors(batch) => ("errors", Some(batch)),
    };
    query(
        "INSERT INTO files VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (id) DO UPDATE SET name = $3, bytes = $4, source = $5, expires_at = $8",
    )
    .bind(file.id.to_string())
    .bind(file.module.to_string())
    .bind(file.name.clone())
    .bind(file.bytes as i64)
    .bind(source)
    .bind(text(batch))
    .bind(ms(file.created_at))
    .bind(ms(file.expires_at))
}

#[async_trait]
impl Files for SqliteStore {
    async fn keep_file(&self, file: &File) -> Result<(), StoreError> {
        keep(file).execute(&self.pool).await.map(drop).map_err(failed)
    }

    async fn add_chunk(&self, file: FileId, number: u32, sealed: &[u8]) -> Result<(), StoreError> {
        self.check_room()?;
        let add = query("INSERT INTO file_chunks VALUES ($1, $2, $3)");
        let add = add.bind(file.to_string()).bind(number).bind(sealed);
        add.execute(&self.pool).await.map(drop).map_err(failed)
    }

    async fn chunk(&self, file: FileId, number: u32) -> Result<Option<Vec<u8>>, StoreError> {
        let chunk =
            query_scalar("SELECT sealed FROM file_chunks WHERE file_id = $1 AND number = $2");
        chunk.bind(file.to_string()).bind(number).fetch_optional(&self.pool).await.map_err(failed)
    }

    async fn file(&self, id: FileId, now: Timestamp) -> Result<Option<File>, StoreError> {
        let file =
            query("SELECT * FROM files WHERE id = $1 AND source <> 'arriving' AND expires_at > $2");
        let file = file.bind(id.to_string()).bind(ms(now)).fetch_all(&self.pool).await;
        Ok(read_all(file, rows::file)?.pop())
    }

    async fn files(&self, module: &ModuleId, now: Timestamp) -> Result<Vec<File>, StoreError> {
        let all = query(
            "SELECT * FROM files WHERE module = $1 AND source <> 'arriving' AND expires_at > $2 ORDER BY id DESC",
        );
        read_all(all.bind(module.as_str()).bind(ms(now)).fetch_all(&self.pool).await, rows::file)
    }
}
