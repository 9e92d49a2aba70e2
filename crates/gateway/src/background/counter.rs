//! What one caller may see of jobs, files and batches: its module's, and no other's.

use std::{collections::BTreeMap, pin::pin, str::FromStr, sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::jobs::{Batch, BatchQuery, File, Job, JobQuery, JobState, Page, Source, Subject};
use doorman_core::{Code, Edition, Format, ModuleId, Refusal};
use doorman_jobs::{Download, Upload, unavailable, view};
use doorman_moduleid_policy::{Caller, check_is_a_client};
use http_body::Body;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Background, intake::BatchOrder};
use crate::{Intent, call};

const MOST_ORDER_BYTES: usize = 64 << 10;

/// A caller's access to background work. Objects are in the form in which HTTP gives them.
pub struct Counter {
    background: Arc<Background>,
    caller: Arc<Caller>,
    intent: Intent,
}

/// Which part of a list is wanted.
#[derive(Debug, Default, Clone)]
pub struct Listing {
    /// The id that the page before ended with.
    pub after: Option<String>,
    /// How many at most.
    pub limit: Option<usize>,
    /// The `status` of jobs, or the `purpose` of files.
    pub only: Option<String>,
    /// Whether files come oldest first.
    pub is_ascending: bool,
}

fn invalid(message: &'static str) -> Refusal {
    Refusal::new(Code::InvalidRequest, message)
}

fn not_found(what: &str) -> Refusal {
    Refusal::new(Code::NotFound, format!("This module has no such {what}, or it has expired."))
}

impl Listing {
    fn after<Id: FromStr>(&self) -> Result<Option<Id>, Refusal> {
        let after = self.after.as_deref().map(str::parse).transpose();
        after.map_err(|_| invalid("`after` must be an id from this list."))
    }

    fn limit(&self, usual: usize, most: usize) -> usize {
        self.limit.unwrap_or(usual).clamp(1, most)
    }
}

impl Counter {
    pub(crate) fn new(
        background: Arc<Background>,
        caller: Arc<Caller>,
        intent: Intent,
    ) -> Result<Self, Refusal> {
        check_is_a_client(&caller.key)?;
        let counter = Self { background, caller, intent };
        counter.intent.module.as_ref().map(|_| counter.module()).transpose()?;
        Ok(counter)
    }

    /// A job, with its result once there is one.
    pub async fn job(&self, id: &str) -> Result<Bytes, Refusal> {
        let shown = self.background.queue.show_job(&self.own_job(id).await?).await;
        shown.map(Into::into).map_err(unavailable)
    }

    /// The jobs that are of no batch, newest first and without their results.
    pub async fn jobs(&self, listing: &Listing) -> Result<Value, Refusal> {
        let state = listing
            .only
            .as_deref()
            .map(|word| JobState::named(word).ok_or_else(|| invalid("`status` is not a job's.")));
        let (module, limit) = (self.module()?, listing.limit(20, 100));
        let wanted = JobQuery::Alone(
            Page { module: Some(&module), after: listing.after()? },
            state.transpose()?,
        );
        let jobs =
            self.background.queue.store().jobs(wanted, limit + 1).await.map_err(unavailable)?;
        Ok(view::list(jobs.iter().map(view::job).collect(), limit))
    }

    /// Calls a job off, unless it has ended.
    pub async fn cancel_job(&self, id: &str) -> Result<Bytes, Refusal> {
        self.cancel(Subject::Job(self.own_job(id).await?.id)).await?;
        self.job(id).await
    }

    /// Begins a file, which [`Counter::show`] shows once it is finished.
    pub async fn upload(&self) -> Result<Upload, Refusal> {
        self.background.queue.upload(self.module()?).await
    }

    /// A file that was just uploaded.
    pub fn show(&self, file: &File) -> Value {
        self.background.queue.show_file(file)
    }

    /// A file.
    pub async fn file(&self, id: &str) -> Result<Value, Refusal> {
        Ok(self.show(&self.own_file(id).await?))
    }

    /// The files.
    pub async fn files(&self, listing: &Listing) -> Result<Value, Refusal> {
        let (Background { queue, desk, .. }, after) = (&*self.background, listing.after()?);
        let mut files =
            queue.store().files(&self.module()?, desk.clock.now()).await.map_err(unavailable)?;
        if listing.is_ascending {
            files.reverse();
        }
        files.retain(|file| {
            after.is_none_or(|after| file.id != after && (file.id > after) == listing.is_ascending)
        });
        let is_wanted =
            |file: &Value| listing.only.as_ref().is_none_or(|purpose| file["purpose"] == *purpose);
        let limit = listing.limit(10_000, 10_000);
        Ok(view::list(
            files.iter().map(|file| self.show(file)).filter(is_wanted).take(limit + 1).collect(),
            limit,
        ))
    }

    /// A file's content.
    pub async fn content(&self, id: &str) -> Result<Download, Refusal> {
        Ok(self.background.queue.download(self.own_file(id).await?))
    }

    /// Destroys a file. A batch that was made of it goes on.
    pub async fn delete_file(&self, id: &str) -> Result<Value, Refusal> {
        self.background.queue.delete_file(self.own_file(id).await?).await.map_err(unavailable)?;
        Ok(json!({ "id": id, "object": "file", "deleted": true }))
    }

    /// Makes a batch, as `body` says.
    pub async fn create_batch(
        &self,
        edition: Edition,
        body: impl Body<Data = Bytes>,
    ) -> Result<Value, Refusal> {
        #[derive(Deserialize)]
        struct Said {
            input_file_id: String,
            endpoint: String,
            completion_window: Option<String>,
            metadata: Option<BTreeMap<String, String>>,
            output_expires_after: Option<Lifetime>,
        }

        #[derive(Deserialize)]
        struct Lifetime {
            seconds: std::num::NonZeroU32,
        }

        let body = call::read_request(&self.background.desk, pin!(body)).await?;
        if body.len() > MOST_ORDER_BYTES {
            return Err(Refusal::new(
                Code::RequestTooLarge,
                "The body of this route can have at most 64 KB.",
            ));
        }
        let said: Said = serde_json::from_slice(&body).map_err(|error| {
            invalid("The body must be JSON with `input_file_id` and `endpoint`.")
                .quoting(&error.to_string())
        })?;
        let path = said.endpoint.strip_prefix("/v1").unwrap_or(&said.endpoint);
        let format = Format::ROUTES.into_iter().find(|format| format.path() == path).ok_or_else(|| {
            invalid("`endpoint` must be /v1/chat/completions, /v1/responses, /v1/embeddings or /v1/messages.")
        })?;
        if said.completion_window.is_some_and(|window| window != "24h") {
            return Err(invalid(
                "`completion_window` must be 24h. The workflow's `max_queue_delay` sets the deadline.",
            ));
        }
        let file = self.own_file(&said.input_file_id).await.and_then(|file| match file.source {
            Source::Upload => Ok(file),
            _ => Err(invalid("`input_file_id` must name a file that was uploaded.")),
        });
        let module = match &file {
            Ok(file) => file.module.clone(),
            Err(why) => self.module().map_err(|_| why.clone())?,
        };
        let intent = Intent { module: Some(module.to_string()), ..self.intent.clone() };
        let order = file.map(|file| BatchOrder {
            intent: intent.clone(),
            file,
            format,
            edition: format.is_anthropic().then(|| Arc::new(edition)),
            metadata: said.metadata,
            keep: said
                .output_expires_after
                .map(|lifetime| Duration::from_secs(lifetime.seconds.get().into())),
        });
        let batch =
            self.background.accept_batch(&self.caller, (module, &intent), order, &body).await?;
        self.show_batch(&batch).await
    }

    /// A batch.
    pub async fn batch(&self, id: &str) -> Result<Value, Refusal> {
        self.show_batch(&self.own_batch(id).await?).await
    }

    /// The batches, newest first.
    pub async fn batches(&self, listing: &Listing) -> Result<Value, Refusal> {
        let Background { queue, desk, .. } = &*self.background;
        let (module, limit) = (self.module()?, listing.limit(20, 100));
        let wanted = BatchQuery::All(Page { module: Some(&module), after: listing.after()? });
        let mut shown = Vec::new();
        for batch in
            queue.store().batches(wanted, limit + 1, desk.clock.now()).await.map_err(unavailable)?
        {
            shown.push(self.show_batch(&batch).await?);
        }
        Ok(view::list(shown, limit))
    }

    /// Calls off what is left of a batch.
    pub async fn cancel_batch(&self, id: &str) -> Result<Value, Refusal> {
        self.cancel(Subject::Batch(self.own_batch(id).await?.id)).await?;
        self.batch(id).await
    }

    async fn cancel(&self, subject: Subject) -> Result<(), Refusal> {
        self.background.queue.cancel(subject).await.map_err(unavailable)?;
        self.background.waves.look_now();
        self.background.look_for_cancellations().await.map_err(unavailable)
    }

    async fn show_batch(&self, batch: &Batch) -> Result<Value, Refusal> {
        self.background.queue.show_batch(batch).await.map_err(unavailable)
    }

    fn module(&self) -> Result<ModuleId, Refusal> {
        let setup = self.background.desk.setup.load();
        Ok(setup.policy.module(&self.caller.key, self.intent.module.as_deref())?.0)
    }

    /// A key with several modules need not say which one an id is of.
    fn owns(&self, module: &ModuleId) -> bool {
        let setup = self.background.desk.setup.load();
        self.intent.module.as_ref().is_none_or(|claim| claim == module.as_str())
            && setup.policy.module(&self.caller.key, Some(module.as_str())).is_ok()
    }

    async fn own_job(&self, id: &str) -> Result<Job, Refusal> {
        let job = self.background.queue.job(id.parse().map_err(|_| not_found("job"))?).await;
        job.map_err(unavailable)?
            .filter(|job| self.owns(&job.module))
            .ok_or_else(|| not_found("job"))
    }

    async fn own_batch(&self, id: &str) -> Result<Batch, Refusal> {
        let batch = self.background.queue.batch(id.parse().map_err(|_| not_found("batch"))?).await;
        batch
            .map_err(unavailable)?
            .filter(|batch| self.owns(&batch.module))
            .ok_or_else(|| not_found("batch"))
    }

    async fn own_file(&self, id: &str) -> Result<File, Refusal> {
        let Background { queue, desk, .. } = &*self.background;
        let file =
            queue.store().file(id.parse().map_err(|_| not_found("file"))?, desk.clock.now()).await;
        file.map_err(unavailable)?
            .filter(|file| self.owns(&file.module))
            .ok_or_else(|| not_found("file"))
    }
}
