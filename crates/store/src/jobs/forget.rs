//! Destroys what has expired, a little at a time, so that a revocation never waits behind it.

use jiff::Timestamp;
use sqlx::{SqlitePool, query, query_as};

use super::rows::ms;

/// Looking first spares an idle store the write lock.
const ANY_DUE: &str = "SELECT EXISTS (SELECT 1 FROM files WHERE expires_at <= $1),
    EXISTS (SELECT 1 FROM batches WHERE expires_at <= $1),
    EXISTS (SELECT 1 FROM jobs WHERE batch_id IS NULL AND ended_at <= $2)";

const OF_FILES: [&str; 3] = [
    "DELETE FROM file_chunks WHERE (file_id, number) IN
     (SELECT file_id, number FROM files JOIN file_chunks ON file_id = id WHERE expires_at <= $1 LIMIT 8)",
    "DELETE FROM job_parts WHERE part = 'result' AND job_id IN
     (SELECT job_id FROM files CROSS JOIN jobs CROSS JOIN job_parts
      WHERE jobs.batch_id = files.batch_id AND job_id = jobs.id AND part = 'result'
      AND expires_at <= $1 AND jobs.ended_at <= files.created_at AND (state = 'completed') = (source = 'output') LIMIT 2048)",
    "DELETE FROM files WHERE expires_at <= $1",
];

const OF_BATCHES: [&str; 2] = [
    "DELETE FROM jobs WHERE id IN
     (SELECT jobs.id FROM batches JOIN jobs ON batch_id = batches.id WHERE expires_at <= $1 LIMIT 512)",
    "DELETE FROM batches WHERE expires_at <= $1",
];

const OF_JOBS: [&str; 1] = [
    "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE batch_id IS NULL AND ended_at <= $1 LIMIT 512)",
];

pub(super) async fn a_little(
    pool: &SqlitePool,
    now: Timestamp,
    ended_before: Timestamp,
) -> Result<bool, sqlx::Error> {
    let due = query_as(ANY_DUE).bind(ms(now)).bind(ms(ended_before)).fetch_one(pool).await?;
    let (steps, before): (&[&str], _) = match due {
        (_, true, _) => (&OF_BATCHES, now),
        (true, ..) => (&OF_FILES, now),
        (.., true) => (&OF_JOBS, ended_before),
        _ => return Ok(false),
    };
    for step in steps {
        if query(*step).bind(ms(before)).execute(pool).await?.rows_affected() > 0 {
            break;
        }
    }
    Ok(true)
}
