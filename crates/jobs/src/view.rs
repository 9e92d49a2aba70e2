//! Jobs, batches and files as callers and administrators see them. Times are seconds since 1970.

use doorman_core::StoreError;
use doorman_core::jobs::{Batch, BatchState, File, Job, JobState, Part, Source};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Answer, Queue};

fn seconds(moment: Option<Timestamp>) -> Option<i64> {
    moment.map(Timestamp::as_second)
}

/// A job's state, or `cancelling`.
pub fn job_status(job: &Job) -> &'static str {
    let state = job.progress.state;
    if job.is_cancelling && !state.has_ended() { "cancelling" } else { state.as_str() }
}

/// A batch's state, or `cancelling`.
pub fn batch_status(batch: &Batch) -> &'static str {
    let is_cancelling = batch.cancelling_at.is_some() && batch.ended_at.is_none();
    if is_cancelling { "cancelling" } else { batch.state.as_str() }
}

/// A job without its content.
pub fn job(job: &Job) -> Value {
    let progress = &job.progress;
    let mut view = json!({
        "id": job.id,
        "object": "job",
        "status": job_status(job),
        "module_id": job.module,
        "batch_id": job.batch_id,
        "created_at": job.created_at.as_second(),
        "deadline": job.deadline.as_second(),
        "ended_at": seconds(progress.ended_at),
        "failures": progress.failures,
        "cost_usd": progress.cost_usd,
        "note": progress.note,
    });
    let about: serde_json::Map<_, _> = serde_json::from_str(&job.about).unwrap_or_default();
    about.into_iter().for_each(|(name, value)| view[name] = value);
    view
}

/// One page of a list, of which `items` has one more than `limit` if there is another.
pub fn list(mut items: Vec<Value>, limit: usize) -> Value {
    let has_more = items.len() > limit;
    items.truncate(limit);
    let [first, last] =
        [items.first(), items.last()].map(|item| item.map(|item| item["id"].clone()));
    json!({ "object": "list", "data": items, "first_id": first, "last_id": last, "has_more": has_more })
}

/// The `code` and `message` of a job that ended with no answer.
pub(crate) fn error(job: &Job, answer: Option<Answer<'_>>) -> Value {
    let of_a_batch =
        |code: &str| if job.batch_id.is_some() { format!("batch_{code}") } else { code.into() };
    let said = |answer: Answer<'_>| serde_json::from_slice::<Value>(answer.body).ok();
    let (code, message) = match job.progress.state {
        JobState::Cancelled => (of_a_batch("cancelled").into(), "It was cancelled.".into()),
        state if state == JobState::Completed || !state.has_ended() => return Value::Null,
        state => {
            let error = answer.and_then(said).unwrap_or_default()["error"].take();
            let code = match error["code"].as_str() {
                _ if state == JobState::Expired && job.batch_id.is_some() => &of_a_batch("expired"),
                Some(code) if state != JobState::Uncertain => code,
                _ => state.as_str(),
            };
            (json!(code), json!(error["message"].as_str().or(job.progress.note.as_deref())))
        }
    };
    json!({ "code": code, "message": message })
}

impl Queue {
    /// The JSON of a job, with its `result` or its `error` once it has ended.
    pub async fn show_job(&self, job: &Job) -> Result<Vec<u8>, StoreError> {
        let kept =
            self.open_parts(std::slice::from_ref(job), Part::Result, 1).await?.pop().flatten();
        let state = job.progress.state;
        let answer = kept.as_deref().and_then(Answer::read);
        let answer = answer.filter(|_| state.has_ended() && state != JobState::Cancelled);
        let mut view = self::job(job);
        view["error"] = error(job, answer);
        view["status_code"] = json!(answer.map(|answer| answer.status));
        view["request_id"] = json!(answer.map(|answer| answer.request_id));
        // The answer keeps its own bytes.
        let mut json = view.to_string().into_bytes();
        json.pop();
        json.extend_from_slice(br#","result":"#);
        match answer.filter(|_| state == JobState::Completed) {
            Some(answer) => answer.write_body(&mut json),
            None => json.extend_from_slice(b"null"),
        }
        json.push(b'}');
        Ok(json)
    }

    /// A batch, as OpenAI shows one.
    pub async fn show_batch(&self, batch: &Batch) -> Result<Value, StoreError> {
        let tally = self.store.tally(batch.id).await?;
        let count = |counts: fn(JobState) -> bool| {
            tally.iter().filter(|(state, _)| counts(*state)).map(|(_, count)| count).sum::<u64>()
        };
        let ended_as = |state| seconds(batch.ended_at.filter(|_| batch.state == state));
        let details = self.details(batch);
        let errors = details.as_ref().map(|details| &details.errors).filter(|all| !all.is_empty());
        Ok(json!({
            "id": batch.id,
            "object": "batch",
            "status": batch_status(batch),
            "endpoint": details.as_ref().map(|details| &details.endpoint),
            "input_file_id": details.as_ref().map(|details| details.input_file_id),
            "metadata": details.as_ref().map(|details| &details.metadata),
            "errors": errors.map(|errors| json!({ "object": "list", "data": errors })),
            "completion_window": "24h",
            "output_file_id": batch.output_file_id,
            "error_file_id": batch.error_file_id,
            "created_at": batch.created_at.as_second(),
            "in_progress_at": seconds(errors.is_none().then_some(batch.created_at)),
            "expires_at": batch.deadline.as_second(),
            "cancelling_at": seconds(batch.cancelling_at),
            "completed_at": ended_as(BatchState::Completed),
            "failed_at": ended_as(BatchState::Failed),
            "expired_at": ended_as(BatchState::Expired),
            "cancelled_at": ended_as(BatchState::Cancelled),
            "request_counts": {
                "total": count(|_| true),
                "completed": count(|state| state == JobState::Completed),
                "failed": count(|state| state != JobState::Completed && state.has_ended()),
            },
        }))
    }

    /// A file, as OpenAI shows one.
    pub fn show_file(&self, file: &File) -> Value {
        json!({
            "id": file.id,
            "object": "file",
            "bytes": file.bytes,
            "filename": self.name_of(file),
            "purpose": if file.source == Source::Upload { "batch" } else { "batch_output" },
            "status": "processed",
            "created_at": file.created_at.as_second(),
            "expires_at": file.expires_at.as_second(),
        })
    }
}
