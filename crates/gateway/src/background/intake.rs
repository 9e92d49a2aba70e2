//! Takes jobs and batches in. What could never run is refused now, while its caller listens.

use std::collections::{BTreeMap, HashSet};
use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::jobs::{Batch, BatchId, File, Job, JobId};
use doorman_core::ledger::{Origin, TierOutcome};
use doorman_core::{Code, Edition, Format, ModuleId, Refusal, RequestId};
use doorman_jobs::{BadLine, Details, Item, Items, unavailable};
use doorman_moduleid_policy::Caller;
use doorman_tier_router::Passed;
use jiff::Timestamp;

use super::{Background, JobTerms, order::Order, runner::KIND};
use crate::errand::{self, Errand};
use crate::{Intent, Receipt, Setup, fault::ledger_down, idempotency, rehearsal};

const MOST_BAD_LINES: usize = 100;
const MOST_LANES_OF_A_BATCH: usize = 100;
const ITEMS_AT_ONCE: usize = 1024;
const BYTES_AT_ONCE: usize = 4 << 20;

/// A call that has become a job.
#[derive(Debug, Clone)]
pub struct Accepted {
    /// The job.
    pub id: JobId,
    /// Its `request_id` is that of the job's first run.
    pub receipt: Receipt,
    /// The job as `GET /v1/jobs/{id}` shows it.
    pub json: Bytes,
}

/// What a caller wants of a batch.
pub(super) struct BatchOrder {
    pub(super) file: File,
    pub(super) format: Format,
    pub(super) edition: Option<Arc<Edition>>,
    pub(super) intent: Intent,
    pub(super) metadata: Option<BTreeMap<String, String>>,
    pub(super) keep: Option<Duration>,
}

impl BatchOrder {
    fn item(&self, caller: &Caller, body: Bytes) -> Order {
        let (format, edition, intent) = (self.format, self.edition.clone(), self.intent.clone());
        Order { key: caller.key.id.clone(), format, edition, intent, body }
    }
}

/// A call that is permitted, as a job.
struct Examined {
    job: Job,
    /// What its headers and its body say together.
    intent: Intent,
    tokens: u64,
    /// Why no candidate would take it, however long it waited.
    obstacle: Option<Refusal>,
}

impl Background {
    /// `origin` gets what is established, and its `request_id` names the job.
    pub(crate) async fn accept(
        &self,
        caller: &Caller,
        (format, edition, intent): (Format, Option<Edition>, Intent),
        body: Bytes,
        origin: &mut Origin,
    ) -> Result<Accepted, Refusal> {
        let order = Order {
            key: caller.key.id.clone(),
            format,
            edition: edition.map(Arc::new),
            intent,
            body,
        };
        let setup = self.desk.setup.load_full();
        let Examined { job, intent, tokens, obstacle } =
            self.examine(&setup, caller, &order, origin, |_| true).await?;
        let make = async {
            let permit = errand::permit(
                &self.desk,
                &setup,
                &caller.key,
                &intent,
                &mut Origin { job_id: Some(job.id), ..origin.clone() },
            )?;
            self.desk.quotas.admit(&permit, tokens)?;
            obstacle.map_or(Ok(()), Err)?;
            self.queue.add(vec![(job.clone(), order.kept())]).await.map_err(unavailable)?;
            Ok(job.clone())
        };
        let find = async |id: RequestId| self.queue.job(id.into()).await.map_err(unavailable);
        let job = self.once(&job.module, (&order.intent, origin), &order.body, find, make).await?;
        let receipt = Receipt {
            request_id: job.id.into(),
            compute: None,
            tier: origin.requested_gateway_tier,
            outcome: TierOutcome::Queued,
            reason: (origin.request_id != job.id.into()).then_some("idempotent_replay"),
            cost: None,
        };
        let json = self.queue.show_job(&job).await.map_err(unavailable)?.into();
        Ok(Accepted { id: job.id, receipt, json })
    }

    /// `said` is the request that `order` was read from. A repeat gets its batch though the file is gone.
    pub(super) async fn accept_batch(
        &self,
        caller: &Caller,
        (module, intent): (ModuleId, &Intent),
        order: Result<BatchOrder, Refusal>,
        said: &[u8],
    ) -> Result<Batch, Refusal> {
        let (id, setup) = (BatchId::next(), self.desk.setup.load_full());
        let mut origin = Origin::new(id.into(), caller.key.id.clone());
        _ = errand::permit(&self.desk, &setup, &caller.key, intent, &mut origin);
        let make = async {
            let order = &order?;
            let details = Details {
                endpoint: format!("/v1{}", order.format.path()),
                input_file_id: order.file.id,
                metadata: order.metadata.clone(),
                errors: self.bad_lines(&setup, caller, order).await?,
            };
            let module = order.file.module.clone();
            let is_announced =
                setup.policy.rules_of(module.as_str()).is_some_and(|rules| rules.webhook.is_some());
            let batch =
                self.queue.begin_batch((id, module), &details, order.keep, is_announced).await;
            match batch.map_err(unavailable)? {
                failed if failed.ended_at.is_some() => Ok(failed),
                batch => self.load(&setup, caller, order, batch).await,
            }
        };
        let find = async |id: RequestId| self.queue.batch(id.into()).await.map_err(unavailable);
        self.once(&module, (intent, &origin), said, find, make).await
    }

    async fn bad_lines(
        &self,
        setup: &Setup,
        caller: &Caller,
        order: &BatchOrder,
    ) -> Result<Vec<BadLine>, Refusal> {
        let mut items = Items::new(
            self.queue.download(order.file.clone()),
            order.format.path(),
            self.desk.limits.body_bytes,
        );
        let (mut bad, mut lanes) = (Vec::new(), HashSet::new());
        while bad.len() < MOST_BAD_LINES
            && let Some(item) = items.read().await?
        {
            let Ok(Item { line, body, .. }) = item.map_err(|fault| bad.push(fault)) else {
                continue;
            };
            let mut origin = Origin::new(JobId::next().into(), caller.key.id.clone());
            // Scrubbing every item now would double that work, so the first speaks for its lane.
            let is_first = |job: &Job| !lanes.contains(&job.lane) && lanes.insert(job.lane.clone());
            let examined =
                self.examine(setup, caller, &order.item(caller, body), &mut origin, is_first).await;
            let is_its_own =
                |why: &Refusal| matches!(why.code, Code::InvalidRequest | Code::UnscannableContent);
            match examined
                .and_then(|one| one.obstacle.filter(|why| !is_its_own(why)).map_or(Ok(()), Err))
            {
                Err(why) if matches!(why.code, Code::InvalidRequest | Code::ModelNotFound) => {
                    bad.push(BadLine::at(line, why.code.as_str(), &why));
                }
                Err(why) => {
                    return Err(Refusal {
                        message: format!("Line {line}: {}", why.message).into(),
                        ..why
                    });
                }
                Ok(()) if lanes.len() > MOST_LANES_OF_A_BATCH => {
                    let message =
                        "a batch can have 100 combinations of model, workflow and tier; split it.";
                    return Ok(vec![BadLine::at(line, "too_many_models", message)]);
                }
                Ok(()) => {}
            }
        }
        if bad.is_empty() && lanes.is_empty() {
            bad.push(BadLine {
                line: None,
                code: "empty_file".into(),
                message: "The file has no requests.".into(),
            });
        }
        Ok(bad)
    }

    async fn load(
        &self,
        setup: &Setup,
        caller: &Caller,
        order: &BatchOrder,
        mut batch: Batch,
    ) -> Result<Batch, Refusal> {
        let mut items = Items::new(
            self.queue.download(order.file.clone()),
            order.format.path(),
            self.desk.limits.body_bytes,
        );
        let (mut jobs, mut bytes) = (Vec::new(), 0);
        while let Some(Ok(Item { custom_id, body, .. })) = items.read().await? {
            bytes += body.len();
            let mut origin = Origin::new(JobId::next().into(), caller.key.id.clone());
            origin.batch_id = Some(batch.id);
            let item = order.item(caller, body);
            let job = self.examine(setup, caller, &item, &mut origin, |_| false).await?.job;
            jobs.push((self.queue.as_item(&mut batch, job, &custom_id), item.kept()));
            if jobs.len() == ITEMS_AT_ONCE || bytes >= BYTES_AT_ONCE {
                self.queue.add(std::mem::take(&mut jobs)).await.map_err(unavailable)?;
                bytes = 0;
            }
        }
        self.queue.add(jobs).await.map_err(unavailable)?;
        self.queue.open_batch(batch).await.map_err(unavailable)
    }

    async fn examine(
        &self,
        setup: &Setup,
        caller: &Caller,
        order: &Order,
        origin: &mut Origin,
        is_worth_rehearsing: impl FnOnce(&Job) -> bool,
    ) -> Result<Examined, Refusal> {
        // A file's lines must not keep this thread from its calls.
        tokio::task::consume_budget().await;
        let (desk, id) = (&*self.desk, JobId::from(origin.request_id));
        let mut request = order.request()?;
        if request.stream {
            return Err(Refusal::new(
                Code::InvalidRequest,
                "A job's answer is kept whole; leave out `stream`.",
            ));
        }
        let intent = errand::whole_intent(setup, &caller.key, order.intent.clone(), &mut request)?;
        origin.job_id = Some(id);
        let errand = Errand::new(desk, setup, caller, &intent, (&request, &order.body), origin);
        // Should it be refused, there is no such job.
        origin.job_id = None;
        let errand = errand?.for_a_job(JobTerms { is_overdue: false, turn: None });

        let (permit, now) = (&errand.permit, desk.clock.now());
        let Origin { api_key_id, workflow, model_alias, batch_id, .. } = &*origin;
        let about = serde_json::json!({
            "api_key_id": api_key_id,
            "workflow": workflow,
            "model": model_alias,
            "tier": permit.tier,
            "endpoint": format!("/v1{}", order.format.path()),
        })
        .to_string();
        let alike = format!("{about} {} {batch_id:?} {:?}", permit.module_id, order.edition);
        let lane = format!(
            "{KIND}{}/{}",
            permit.module_id,
            &blake3::hash(alike.as_bytes()).to_hex()[..24]
        );
        let job = Job {
            about,
            deadline: now.checked_add(permit.workflow.jobs_patience()).unwrap_or(Timestamp::MAX),
            announce_at: permit.module.webhook.as_ref().map(|_| now),
            ..Job::new(id, permit.module_id.clone(), lane, now)
        };
        let obstacle = match is_worth_rehearsing(&job) {
            true => Box::pin(obstacle(&errand, origin)).await,
            false => None,
        };
        Ok(Examined { job, intent, tokens: request.tokens_taken(), obstacle })
    }

    /// Makes something, unless a request with this idempotency key has. It is named by that request's id.
    async fn once<T>(
        &self,
        module: &ModuleId,
        (intent, origin): (&Intent, &Origin),
        body: &[u8],
        find: impl AsyncFnOnce(RequestId) -> Result<Option<T>, Refusal>,
        make: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        let Some(key) = &intent.idempotency_key else { return make.await };
        let (claims, now) = (&self.desk.idempotency.claims, self.desk.clock.now());
        let claim =
            idempotency::claim((module, key), ("job", body), origin, (now, self.settings().keep));
        let _turn = self.claiming.take(claim.key).await;
        if let Some(earlier) = claims.claim(&claim, now).await.map_err(unavailable)? {
            if earlier.request != claim.request {
                return Err(idempotency::another_request(earlier.request_id));
            }
            if let Some(made) = find(earlier.request_id).await? {
                return Ok(made);
            }
            // A crash, or its caller's leaving, came between the claim and the making.
            claims.release(&earlier).await.map_err(unavailable)?;
            claims.claim(&claim, now).await.map_err(unavailable)?;
        }
        let made = make.await;
        if made.is_err() {
            _ = claims.release(&claim).await;
        }
        made
    }
}

async fn obstacle(errand: &Errand<'_>, origin: &Origin) -> Option<Refusal> {
    if !errand.desk.ledger.is_writable() {
        return Some(ledger_down());
    }
    let (mode, mut passed) = (errand.permit.mode(), Passed::default());
    let considered = rehearsal::consider_all(errand, mode, origin).await;
    for (step, one) in errand.steps(mode).zip(considered) {
        passed.note(step.candidate, one.dropped.filter(|why| why.is_final)?, false);
    }
    Some(passed.verdict(errand.permit.tier))
}
