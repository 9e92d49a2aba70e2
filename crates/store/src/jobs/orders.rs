//! Cancelling and retrying, which callers and administrators share.

use doorman_core::jobs::{JobOrder, Subject};
use jiff::Timestamp;
use sqlx::{AssertSqlSafe, query};

use super::rows::ms;
use crate::mutations::Statement;

/// A statement that changes no row if there is nothing to do, and those that follow from it.
pub(crate) fn statements(order: JobOrder, now: Timestamp) -> (Statement, Vec<Statement>) {
    let (JobOrder::Cancel(subject) | JobOrder::Retry(subject, _)) = order;
    let (column, batch) = match subject {
        Subject::Job(_) => ("id", "(SELECT batch_id FROM jobs WHERE id = $2)"),
        Subject::Batch(_) => ("batch_id", "$2"),
    };
    let statement =
        |text: String| query(AssertSqlSafe(text)).bind(ms(now)).bind(subject.to_string());
    match order {
        JobOrder::Cancel(_) => {
            let jobs = statement(format!(
                "UPDATE jobs SET is_cancelling = TRUE, ended_at = CASE WHEN state = 'queued' THEN $1 END,
                 state = CASE WHEN state = 'queued' THEN 'cancelled' ELSE state END
                 WHERE {column} = $2 AND ended_at IS NULL"
            ));
            let batch =
                "UPDATE batches SET cancelling_at = $1 WHERE id = $2 AND cancelling_at IS NULL";
            (jobs, vec![statement(batch.into())])
        }
        JobOrder::Retry(_, takes_uncertain) => {
            let uncertain = if takes_uncertain { ", 'uncertain'" } else { "" };
            let jobs = statement(format!(
                "UPDATE jobs SET state = 'queued', is_cancelling = FALSE, failures = 0, due_at = 0, ended_at = NULL,
                 note = NULL, deadline = $1 + patience, announce_at = CASE WHEN batch_id IS NULL THEN $1 END
                 WHERE {column} = $2 AND state IN ('failed', 'poisoned', 'cancelled', 'expired'{uncertain})
                 AND (batch_id IS NULL OR EXISTS (SELECT 1 FROM batches WHERE batches.id = jobs.batch_id
                     AND state <> 'loading' AND (cancelling_at IS NULL OR ended_at IS NOT NULL)
                     AND (expires_at IS NULL OR expires_at > $1)))"
            ));
            // A file that its owner has deleted stays for the sweep, which destroys the results in it.
            let files = format!("DELETE FROM files WHERE expires_at > $1 AND batch_id = {batch}");
            let reopen = format!(
                "UPDATE batches SET state = 'in_progress', cancelling_at = NULL, ended_at = NULL, expires_at = NULL,
                 output_file_id = NULL, error_file_id = NULL, announce_at = $1,
                 deadline = (SELECT MAX(deadline) FROM jobs WHERE batch_id = batches.id) WHERE id = {batch}"
            );
            (jobs, vec![statement(files), statement(reopen)])
        }
    }
}
