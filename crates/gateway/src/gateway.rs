use std::pin::pin;
use std::sync::{
    Arc,
    atomic::Ordering::{Relaxed, SeqCst},
};

use bytes::Bytes;
use doorman_core::jobs::{JobId, JobStore};
use doorman_core::ledger::{Completion, Entry, Ledger, Origin};
use doorman_core::{
    Claims, ClientKey, Clock, Code, Conversations, Credentials, Edition, Format, Name, Refusal,
    RequestId, Role, Seals, StoreError,
};
use doorman_jobs::Queue;
use doorman_moduleid_policy::{Budgets, Caller, Controls, Keyring, Purse};
use doorman_tier_router::Routes;
use doorman_wire::Request;
use http_body::Body;

use crate::background::{Accepted, Background, Counter, JobRunner};
use crate::call::{self, Answered};
use crate::errand::{self, Errand};
use crate::{
    Considered, Content, Events, Intent, Limits, Rejection, Reply, Setup, UpstreamStatus,
    desk::Desk, meter::Meter, rehearsal, tab::Tab, usable,
};

/// The ports that the way of a call needs, beside those in its [`Setup`].
pub struct Ports {
    /// Where calls are recorded.
    pub ledger: Arc<dyn Ledger>,
    /// What time it is.
    pub clock: Arc<dyn Clock>,
    /// The providers' secrets.
    pub credentials: Arc<dyn Credentials>,
    /// The idempotency keys that have been used.
    pub claims: Arc<dyn Claims>,
    /// What binds a provider's state to the module that gets it.
    pub seals: Arc<dyn Seals>,
    /// The placeholders of conversations that a provider holds.
    pub conversations: Arc<dyn Conversations>,
    /// What has been spent, by the ledger's history. Machines draw on them too.
    pub budgets: Arc<Budgets>,
    /// Where background work is kept, and what seals its content.
    pub jobs: (Arc<dyn JobStore>, Arc<dyn Seals>),
}

/// The door.
pub struct Gateway {
    desk: Arc<Desk>,
    background: Arc<Background>,
}

impl Gateway {
    /// A gateway that knows no client key yet.
    pub fn new(ports: Ports, limits: Limits, setup: Setup) -> Self {
        let (store, seals) = ports.jobs.clone();
        let queue = Queue::new(store, seals, ports.clock.clone(), limits.jobs.keep);
        let desk = Arc::new(Desk::new(ports, limits, setup));
        Self { background: Arc::new(Background::new(desk.clone(), queue)), desk }
    }

    /// Makes a call of the route `format`. `body` is not touched until `key` is known to be good.
    ///
    /// Dropping the future, or the reply's stream, cancels the upstream call; it is still settled
    /// and recorded.
    pub async fn call(
        &self,
        format: Format,
        edition: Option<Edition>,
        key: &str,
        intent: Result<Intent, Refusal>,
        body: impl Body<Data = Bytes>,
    ) -> Result<Reply, Box<Rejection>> {
        let caller = self.identify(key)?;
        let mut tab = Tab::open(self.desk.clone(), caller.key.id.clone());
        tab.origin_mut().route = format;
        self.desk.calls.fetch_add(1, Relaxed);
        let answered = match intent {
            Ok(intent) => {
                let body = call::read_request(&self.desk, pin!(body)).await;
                call::run(&self.desk, caller, intent, (body, edition.map(Arc::new)), &mut tab).await
            }
            Err(refusal) => Err(refusal.into()),
        };
        match answered {
            Ok(Answered::Whole(body)) => {
                tab.keep_answer(&body);
                Ok(Reply {
                    dropped: std::mem::take(&mut tab.left_out),
                    receipt: tab.close(Completion::Ok, None),
                    content: Content::Whole(body),
                })
            }
            Ok(Answered::Stream(relay)) => Ok(Reply {
                dropped: std::mem::take(&mut tab.left_out),
                receipt: tab.receipt(Meter::asked),
                content: Content::Stream(Events::new(relay, tab)),
            }),
            Ok(Answered::Boarded(_)) => unreachable!("only a job goes in a batch"),
            Err(fault) => {
                tab.settle_failed(&fault);
                // Before the answer, so that the caller's next try finds its key free.
                if let Some(release) = tab.end_claim() {
                    Box::pin(release).await;
                }
                Err(tab.reject(fault))
            }
        }
    }

    /// Makes a job of a call, as `Prefer: respond-async` does. It is durable when this returns.
    pub async fn submit(
        &self,
        format: Format,
        edition: Option<Edition>,
        key: &str,
        intent: Result<Intent, Refusal>,
        body: impl Body<Data = Bytes>,
    ) -> Result<Accepted, Box<Rejection>> {
        let caller = self.identify(key)?;
        let mut tab = Tab::open(self.desk.clone(), caller.key.id.clone());
        let origin = tab.origin_mut();
        (origin.route, origin.request_id) = (format, JobId::next().into());
        // If its caller leaves, the job may exist all the same, and its run will have this id.
        tab.records_itself = false;
        let accepted = async {
            let (intent, body) = (intent?, call::read_request(&self.desk, pin!(body)).await?);
            self.background.accept(&caller, (format, edition, intent), body, tab.origin_mut()).await
        };
        accepted.await.map_err(|refusal| {
            tab.records_itself = true;
            tab.reject(refusal.into())
        })
    }

    /// The jobs, files and batches of the holder of `key`.
    pub fn counter(&self, key: &str, intent: Intent) -> Result<Counter, Box<Rejection>> {
        let counter = Counter::new(self.background.clone(), self.identify(key)?, intent);
        counter.map_err(|refusal| self.refuse(key, refusal))
    }

    /// Takes up the background work that the last run left. Call it once, when the gateway has its
    /// keys and before any call, since it holds again what jobs had reserved.
    pub async fn start_jobs(&self) -> Result<JobRunner, StoreError> {
        JobRunner::start(self.background.clone()).await
    }

    /// Who would be calling, and what would come of each candidate. Nothing is sent, spent or recorded.
    pub async fn explain(
        &self,
        key: &ClientKey,
        intent: Intent,
        format: Format,
        body: &[u8],
    ) -> Result<(Origin, Vec<Considered>), Refusal> {
        let (desk, setup) = (&*self.desk, self.desk.setup.load_full());
        let mut origin = Origin::new(RequestId::random(), key.id.clone());
        let body = Bytes::copy_from_slice(body);
        let mut request = Request::read(format, &body)?;
        let intent = errand::whole_intent(&setup, key, intent, &mut request)?;
        let caller = Caller { key: key.clone(), purse: Purse::default() };
        let errand = Errand::new(desk, &setup, &caller, &intent, (&request, &body), &mut origin)?;
        let considered = rehearsal::consider_all(&errand, errand.permit.mode(), &origin).await;
        Ok((origin, considered))
    }

    /// The aliases that `key` can use.
    pub fn models(&self, key: &str) -> Result<Vec<Name>, Box<Rejection>> {
        let (caller, setup) = (self.identify(key)?, self.desk.setup.load());
        Ok(setup
            .routes
            .names()
            .filter_map(|name| usable::alias(&setup, &caller.key, name))
            .collect())
    }

    /// `alias`, if `key` can use it.
    pub fn model(&self, key: &str, alias: &str) -> Result<Name, Box<Rejection>> {
        let found = usable::alias(&self.desk.setup.load(), &self.identify(key)?.key, alias);
        found.ok_or_else(|| self.refuse(key, Routes::unknown(alias)))
    }

    /// The ledger's newest checkpoint, for an auditor or an operator.
    pub fn checkpoint(&self, key: &str) -> Result<Arc<str>, Box<Rejection>> {
        if !may_audit(&self.identify(key)?.key) {
            let message = "This route needs a key with the role `auditor` or `operator`.";
            return Err(self.refuse(key, Refusal::new(Code::RoleNotAllowed, message)));
        }
        let none = || Refusal::new(Code::NotFound, "This ledger makes no checkpoints.");
        self.desk.ledger.checkpoint().ok_or_else(|| self.refuse(key, none()))
    }

    /// How each upstream stands. This probes those that the company runs.
    pub async fn status(&self) -> Vec<UpstreamStatus> {
        let endpoints = self.desk.setup.load().endpoints.values().cloned().collect();
        UpstreamStatus::of_all(endpoints, &self.desk.quotas.budgets, self.desk.clock.now()).await
    }

    /// The same for the holder of `key`, who sees spending only as an auditor or an operator.
    pub async fn status_for(&self, key: &str) -> Result<Vec<UpstreamStatus>, Box<Rejection>> {
        let sees_all = may_audit(&self.identify(key)?.key);
        let all = self.status().await.into_iter();
        Ok(all.map(|one| if sees_all { one } else { one.for_a_client() }).collect())
    }

    /// Turns down a request that is no call, on the record. An unknown key hears only that it is one.
    pub fn refuse(&self, key: &str, refusal: Refusal) -> Box<Rejection> {
        match self.identify(key) {
            Ok(caller) => {
                Tab::open(self.desk.clone(), caller.key.id.clone()).reject(refusal.into())
            }
            Err(unknown) => unknown,
        }
    }

    fn identify(&self, key: &str) -> Result<Arc<Caller>, Box<Rejection>> {
        self.desk.keys.load().identify(&Keyring::hash(key), &*self.desk.clock).map_err(|refusal| {
            self.desk.refusals.count(None, self.desk.clock.now());
            Rejection::at_the_door(refusal)
        })
    }

    /// Puts another configuration in force for calls that begin from now on.
    pub fn replace_setup(&self, setup: Setup) {
        self.desk.setup.store(Arc::new(setup));
    }

    /// Puts new, changed and revoked client keys in force for calls that begin from now on.
    pub fn update_keys(&self, keys: Vec<ClientKey>) {
        if !keys.is_empty() {
            let mut keyring = Keyring::clone(&self.desk.keys.load());
            keyring.update(keys, &self.desk.quotas.budgets);
            self.desk.keys.store(Arc::new(keyring));
        }
    }

    /// Puts other stops and overrides in force. Open calls that a stop covers end at once.
    pub fn replace_controls(&self, controls: Controls) {
        let has_stops = !controls.pauses.is_empty();
        self.desk.controls.store(Arc::new(controls));
        if has_stops {
            self.desk.bell.ring();
        }
    }

    /// Records the refusals that were only counted, and forgets old answers. Call it now and then,
    /// and last thing.
    pub fn tidy(&self) {
        self.desk.idempotency.forget_old_answers();
        if self.desk.ledger.is_writable() {
            let counts = self.desk.refusals.take_counts().into_iter();
            counts.for_each(|count| self.desk.ledger.append(Entry::Refusals(count)));
        }
    }

    /// Drops counters that no longer limit anything, and expired conversations. It looks at every
    /// counter, so call it seldom.
    pub async fn sweep(&self) {
        let now = self.desk.clock.now();
        self.desk.quotas.forget_idle(now);
        // If the store fails, the next sweep destroys them. No call can use them meanwhile.
        _ = self.desk.conversations.forget_tables(now).await;
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.desk.limits
    }

    /// Whether a call could be recorded, and so made.
    pub fn is_ready(&self) -> bool {
        self.desk.ledger.is_writable()
    }

    /// How many calls have begun and not ended.
    pub fn open_calls(&self) -> usize {
        self.desk.open_calls.load(SeqCst)
    }

    /// Ends the grace of a shutdown. Open calls end with an error, and are recorded as `truncated`.
    pub fn cut_off(&self) {
        self.desk.cut_off.store(true, SeqCst);
        self.desk.bell.ring();
    }
}

fn may_audit(key: &ClientKey) -> bool {
    key.rights.limits.roles.iter().any(|role| matches!(role, Role::Auditor | Role::Operator))
}
