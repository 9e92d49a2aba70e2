//! Background work. Many rows go in one statement, since each statement is a trip to SQLite's thread.

mod batches;
mod files;
mod forget;
mod orders;
mod queue;
mod rows;

pub(crate) use orders::statements as order;

use doorman_core::StoreError;
use sqlx::{QueryBuilder, Sqlite};

use crate::{SqliteStore, failed};

/// Of the 32,766 values that a statement can have, each row takes a dozen.
const ROWS_IN_A_STATEMENT: usize = 256;

/// The ledger may share the disk, and without it no call is made.
const LEAST_FREE_BYTES: u64 = 256 << 20;

type Builder = QueryBuilder<Sqlite>;

/// Adds `(…)` with each of `ids`.
fn push_list(statement: &mut Builder, ids: impl IntoIterator<Item: ToString>) {
    let mut list = statement.push("(").separated(",");
    ids.into_iter().for_each(|id| _ = list.push_bind(id.to_string()));
    statement.push(")");
}

impl SqliteStore {
    fn check_room(&self) -> Result<(), StoreError> {
        let disk = rustix::fs::statvfs(&self.path).map_err(failed)?;
        let has_room = disk.f_bavail.saturating_mul(disk.f_frsize) >= LEAST_FREE_BYTES;
        has_room.then_some(()).ok_or(StoreError::Full)
    }
}
