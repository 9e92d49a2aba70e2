use std::{str::FromStr, time::Duration};

use doorman_core::StoreError;
use doorman_core::jobs::{Batch, BatchState, File, Job, JobState, Progress, Source};
use jiff::Timestamp;
use sqlx::{Row, sqlite::SqliteRow};

use crate::{failed, rows::Fault};

pub(super) fn ms(moment: Timestamp) -> i64 {
    moment.as_millisecond()
}

pub(super) fn text(id: Option<impl ToString>) -> Option<String> {
    id.map(|id| id.to_string())
}

pub(super) fn read_all<T>(
    rows: Result<Vec<SqliteRow>, sqlx::Error>,
    read: fn(&SqliteRow) -> Result<T, Fault>,
) -> Result<Vec<T>, StoreError> {
    rows.map_err(failed)?.iter().map(|row| read(row).map_err(failed)).collect()
}

fn maybe<T: FromStr<Err: Into<Fault>>>(row: &SqliteRow, column: &str) -> Result<Option<T>, Fault> {
    row.try_get::<Option<&str>, _>(column)?.map(str::parse).transpose().map_err(Into::into)
}

pub(super) fn parsed<T: FromStr<Err: Into<Fault>>>(
    row: &SqliteRow,
    column: &str,
) -> Result<T, Fault> {
    row.try_get::<&str, _>(column)?.parse().map_err(Into::into)
}

fn maybe_time(row: &SqliteRow, column: &str) -> Result<Option<Timestamp>, Fault> {
    let ms = row.try_get::<Option<i64>, _>(column)?;
    Ok(ms.map(|ms| Timestamp::from_millisecond(ms).unwrap_or(Timestamp::MAX)))
}

fn time(row: &SqliteRow, column: &str) -> Result<Timestamp, Fault> {
    Ok(maybe_time(row, column)?.ok_or("a time is missing")?)
}

pub(super) fn job_state(row: &SqliteRow) -> Result<JobState, Fault> {
    Ok(JobState::named(row.try_get("state")?).ok_or("a job has an unknown state")?)
}

pub(super) fn job(row: &SqliteRow) -> Result<Job, Fault> {
    Ok(Job {
        id: parsed(row, "id")?,
        module: parsed(row, "module")?,
        lane: row.try_get("lane")?,
        batch_id: maybe(row, "batch_id")?,
        label: row.try_get("label")?,
        about: row.try_get("about")?,
        created_at: time(row, "created_at")?,
        deadline: time(row, "deadline")?,
        announce_at: maybe_time(row, "announce_at")?,
        is_cancelling: row.try_get("is_cancelling")?,
        progress: Progress {
            state: job_state(row)?,
            failures: row.try_get("failures")?,
            due_at: time(row, "due_at")?,
            ended_at: maybe_time(row, "ended_at")?,
            wave_id: maybe(row, "wave_id")?,
            request_id: parsed(row, "request_id")?,
            cost_usd: parsed(row, "cost_usd")?,
            note: row.try_get("note")?,
            record: row.try_get("record")?,
        },
    })
}

pub(super) fn batch(row: &SqliteRow) -> Result<Batch, Fault> {
    Ok(Batch {
        id: parsed(row, "id")?,
        module: parsed(row, "module")?,
        state: BatchState::named(row.try_get("state")?).ok_or("a batch has an unknown state")?,
        details: row.try_get("details")?,
        created_at: time(row, "created_at")?,
        deadline: time(row, "deadline")?,
        cancelling_at: maybe_time(row, "cancelling_at")?,
        ended_at: maybe_time(row, "ended_at")?,
        keep: Duration::from_millis(row.try_get("keep")?),
        expires_at: maybe_time(row, "expires_at")?,
        announce_at: maybe_time(row, "announce_at")?,
        output_file_id: maybe(row, "output_file_id")?,
        error_file_id: maybe(row, "error_file_id")?,
    })
}

pub(super) fn file(row: &SqliteRow) -> Result<File, Fault> {
    Ok(File {
        id: parsed(row, "id")?,
        module: parsed(row, "module")?,
        name: row.try_get("name")?,
        bytes: row.try_get("bytes")?,
        source: match row.try_get("source")? {
            "upload" => Source::Upload,
            "output" => Source::Output(parsed(row, "batch_id")?),
            "errors" => Source::Errors(parsed(row, "batch_id")?),
            _ => Source::Arriving,
        },
        created_at: time(row, "created_at")?,
        expires_at: time(row, "expires_at")?,
    })
}
