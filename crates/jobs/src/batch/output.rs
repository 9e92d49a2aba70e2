//! Writes a batch's output and error files from its jobs, whenever they are read.

use std::io::Write;

use doorman_core::StoreError;
use doorman_core::jobs::{BatchId, Job, JobId, JobQuery, JobState, Part, Source};
use serde_json::json;

use crate::{Answer, Queue, view};

const JOBS_AT_ONCE: usize = 512;
const BYTES_AT_ONCE: usize = 4 << 20;

pub(crate) struct Report {
    batch: BatchId,
    /// The states of the jobs that are still to come, and the last that was written of the first.
    states: &'static [JobState],
    after: Option<JobId>,
}

impl Report {
    pub(crate) fn of(source: Source) -> Option<Self> {
        use JobState::*;
        let (batch, states): (_, &[_]) = match source {
            Source::Output(batch) => (batch, &[Completed]),
            Source::Errors(batch) => (batch, &[Failed, Poisoned, Uncertain, Expired, Cancelled]),
            Source::Arriving | Source::Upload => return None,
        };
        Some(Self { batch, states, after: None })
    }

    pub(crate) async fn next_lines(
        &mut self,
        queue: &Queue,
    ) -> Result<Option<Vec<u8>>, StoreError> {
        let mut lines = Vec::new();
        while let (true, [state, later @ ..]) = (lines.is_empty(), self.states) {
            let wanted = JobQuery::InBatch(self.batch, *state, self.after);
            let jobs = queue.store.jobs(wanted, JOBS_AT_ONCE).await?;
            if jobs.is_empty() {
                (self.states, self.after) = (later, None);
                continue;
            }
            for (job, result) in
                jobs.iter().zip(queue.open_parts(&jobs, Part::Result, BYTES_AT_ONCE).await?)
            {
                write_line(queue, job, result.as_deref().and_then(Answer::read), &mut lines);
                self.after = Some(job.id);
            }
        }
        Ok(Some(lines).filter(|lines| !lines.is_empty()))
    }
}

fn write_line(queue: &Queue, job: &Job, answer: Option<Answer<'_>>, out: &mut Vec<u8>) {
    let (state, error) = (job.progress.state, view::error(job, answer));
    // Its caller deleted the file that had it, before others of the batch were retried.
    if state == JobState::Completed && answer.is_none() {
        return;
    }
    let label =
        queue.open(&job.module, (job.id.as_bytes(), "label"), &job.label).unwrap_or_default();
    let custom_id = json!(String::from_utf8_lossy(&label));
    _ = write!(out, r#"{{"id":"{}","custom_id":{custom_id},"response":"#, job.id);
    match answer.filter(|_| !matches!(state, JobState::Cancelled | JobState::Expired)) {
        Some(answer @ Answer { status, request_id, .. }) => {
            _ = write!(out, r#"{{"status_code":{status},"request_id":"{request_id}","body":"#);
            answer.write_body(out);
            out.push(b'}');
        }
        None => out.extend_from_slice(b"null"),
    }
    _ = writeln!(out, r#","error":{error}}}"#);
}
