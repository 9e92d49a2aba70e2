use std::io::{Write, stdout};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use doorman::ports::ModuleId;
use doorman::ports::jobs::{BatchId, Job, JobOrder, JobState, Subject};
use doorman::{Admin, Tallied};
use doorman_jobs::view;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::{listing::print_rows, report_unless_idle};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List batches with their progress, and the jobs of no batch, newest first
    List(List),
    /// Show how a job or a batch stands; prompts and results are never shown
    Show {
        /// job_… or batch_…
        id: Subject,
        /// Show its progress until it has ended
        #[arg(long)]
        wait: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Call off a job, or what is left of a batch
    Cancel {
        /// job_… or batch_…
        id: Subject,
    },
    /// Run again a job, or a batch's jobs, that ended with no answer
    Retry {
        /// job_… or batch_…
        id: Subject,
        /// Include a batch's uncertain jobs, which may then be paid for twice
        #[arg(long)]
        uncertain: bool,
    },
}

#[derive(Args)]
pub(crate) struct List {
    /// Only this module's
    #[arg(long)]
    module: Option<ModuleId>,
    /// Only jobs in this state, and batches that have such jobs
    #[arg(long, value_parser = states())]
    status: Option<JobState>,
    /// List this batch's jobs
    #[arg(long, value_name = "ID", conflicts_with = "module")]
    batch: Option<BatchId>,
    /// At most so many
    #[arg(long, default_value_t = 100)]
    limit: u32,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

fn states() -> impl TypedValueParser<Value = JobState> {
    PossibleValuesParser::new(JobState::ALL.iter().map(|state| state.as_str()))
        .try_map(|word| JobState::named(&word).ok_or("there is no such state"))
}

impl Command {
    pub(crate) async fn run(self, admin: &Admin) -> anyhow::Result<()> {
        let (order, done, idle) = match self {
            Self::List(list) => return list.run(admin).await,
            Self::Show { id, wait, json } => return show(admin, id, wait, json).await,
            Self::Cancel { id } => (
                JobOrder::Cancel(id),
                format!("cancelling {id}; what is at a provider ends when that has stopped"),
                format!("{id} has ended already"),
            ),
            Self::Retry { id, uncertain } => (
                JobOrder::Retry(id, uncertain || matches!(id, Subject::Job(_))),
                format!("queued again: {id}"),
                format!(
                    "{id} has nothing to retry{}",
                    hint_for_a_retry(admin, id, uncertain).await?
                ),
            ),
        };
        Ok(report_unless_idle(admin.order_jobs(order).await?, &done, &idle)?)
    }
}

async fn hint_for_a_retry(
    admin: &Admin,
    id: Subject,
    has_flag: bool,
) -> anyhow::Result<&'static str> {
    let Subject::Batch(id) = id else { return Ok("") };
    let (batch, tally) = admin.batch(id).await?;
    Ok(match tally.iter().any(|(state, _)| *state == JobState::Uncertain) {
        _ if view::batch_status(&batch) == "cancelling" => " until it has been cancelled",
        true if !has_flag => "; its uncertain jobs need --uncertain",
        _ => "",
    })
}

/// Why a batch is held up, or else why jobs of it got no answer.
async fn note_of(admin: &Admin, batch: BatchId) -> anyhow::Result<Option<String>> {
    for state in JobState::ALL.iter().filter(|state| **state != JobState::Completed) {
        let first = admin.items(batch, Some(*state), 1).await?.pop();
        if let Some(note) = first.and_then(|job| job.progress.note) {
            return Ok(Some(note));
        }
    }
    Ok(None)
}

impl List {
    async fn run(self, admin: &Admin) -> anyhow::Result<()> {
        let (module, limit) = (self.module.as_ref(), self.limit as usize);
        let rows = match self.batch {
            Some(batch) => {
                admin.items(batch, self.status, limit).await?.iter().map(job_row).collect()
            }
            None => {
                let most = if self.status.is_some() { u32::MAX as usize } else { limit };
                let mut batches = admin.batches(module, most).await?;
                batches.retain(|(_, tally)| {
                    self.status.is_none_or(|only| tally.iter().any(|(state, _)| *state == only))
                });
                let jobs = admin.jobs(module, self.status, limit).await?;
                let batches = batches.iter().map(|one| (one.0.created_at, batch_row(one)));
                let mut rows: Vec<_> =
                    batches.chain(jobs.iter().map(|job| (job.created_at, job_row(job)))).collect();
                rows.sort_by_key(|(created_at, _)| std::cmp::Reverse(*created_at));
                rows.into_iter().take(limit).map(|(_, row)| row).collect::<Vec<_>>()
            }
        };
        let columns = [
            "id",
            "module_id",
            "status",
            "progress",
            "model",
            "created_at",
            "ended_at",
            "cost_usd",
            "note",
        ];
        Ok(print_rows(&rows, &columns, self.json)?)
    }
}

async fn show(admin: &Admin, id: Subject, waits: bool, as_json: bool) -> anyhow::Result<()> {
    let bar = if waits { ProgressBar::new(1) } else { ProgressBar::hidden() };
    bar.set_style(ProgressStyle::with_template("{bar:30} {msg}")?);
    let row = loop {
        let row = match id {
            Subject::Job(id) => job_row(&admin.job(id).await?),
            Subject::Batch(id) => {
                let mut row = batch_row(&admin.batch(id).await?);
                row["note"] = json!(note_of(admin, id).await?);
                row
            }
        };
        if !waits || !row["ended_at"].is_null() {
            break row;
        }
        anyhow::ensure!(admin.has_gateway().await?, "no server is running, so {id} will not end");
        bar.set_length(row["total"].as_u64().unwrap_or(1));
        bar.set_position(row["done"].as_u64().unwrap_or(0));
        bar.set_message(
            row["progress"].as_str().or(row["status"].as_str()).unwrap_or_default().to_owned(),
        );
        tokio::time::sleep(Duration::from_millis(250)).await;
    };
    bar.finish_and_clear();
    if as_json {
        return Ok(writeln!(stdout(), "{row:#}")?);
    }
    let fields = row
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, value)| !value.is_null() && *name != "counts");
    let rows: Vec<_> =
        fields.map(|(name, value)| json!({ "field": name, "value": value })).collect();
    Ok(print_rows(&rows, &["field", "value"], false)?)
}

fn job_row(job: &Job) -> Value {
    let mut row = view::job(job);
    let last_run: Value =
        serde_json::from_str(job.progress.record.as_deref().unwrap_or("{}")).unwrap_or_default();
    for name in ["request_id", "deployment", "provider_batch_id"] {
        row[name] = last_run[name].clone();
    }
    (row["created_at"], row["deadline"], row["ended_at"]) =
        (json!(job.created_at), json!(job.deadline), json!(job.progress.ended_at));
    row
}

fn batch_row((batch, tally): &Tallied) -> Value {
    let total: u64 = tally.iter().map(|(_, count)| count).sum();
    let done: u64 =
        tally.iter().filter(|(state, _)| state.has_ended()).map(|(_, count)| count).sum();
    let parts: Vec<_> =
        tally.iter().map(|(state, count)| format!("{count} {}", state.as_str())).collect();
    json!({
        "id": batch.id,
        "object": "batch",
        "module_id": batch.module,
        "status": view::batch_status(batch),
        "total": total,
        "done": done,
        "counts": Value::from_iter(tally.iter().map(|(state, count)| (state.as_str(), *count))),
        "progress": (total > 0).then(|| format!("{done}/{total}: {}", parts.join(", "))),
        "created_at": batch.created_at,
        "deadline": batch.deadline,
        "ended_at": batch.ended_at,
        "expires_at": batch.expires_at,
    })
}
