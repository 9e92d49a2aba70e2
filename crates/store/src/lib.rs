//! The [`Store`](doorman_core::Store) port on SQLite: one private file that any number of
//! administrators and one gateway can use at once.

mod admission;
mod backup;
mod claims;
mod conversations;
mod jobs;
mod migrate;
mod mutations;
mod rows;
mod sqlite;
mod status;

use doorman_core::StoreError;

pub use sqlite::SqliteStore;

fn failed(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> StoreError {
    StoreError::Failed(error.into())
}
