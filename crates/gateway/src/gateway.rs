use std::pin::{Pin, pin};
use std::sync::{Arc, atomic::Ordering::SeqCst};
use std::{future::poll_fn, task::Poll};

use arc_swap::ArcSwap;
use bytes::Bytes;
use doorman_core::ledger::{Completion, Entry, Ledger};
use doorman_core::{ClientKey, Clock, ComputeTier, Credentials, Name, Refusal};
use doorman_moduleid_policy::Keyring;
use doorman_tier_router::{Candidate, Routes};
use http_body::Body;

use crate::call::{self, Answered};
use crate::fault::{Fault, shutting_down};
use crate::{Content, Events, Intent, Limits, Rejection, Reply, Setup, desk::Desk, tab::Tab};

/// The ports that the way of a call needs, beside the links in its [`Setup`].
pub struct Ports {
    /// Where calls are recorded.
    pub ledger: Arc<dyn Ledger>,
    /// What time it is.
    pub clock: Arc<dyn Clock>,
    /// The providers' secrets.
    pub credentials: Arc<dyn Credentials>,
}

/// The door.
pub struct Gateway {
    desk: Arc<Desk>,
    setup: ArcSwap<Setup>,
    keys: ArcSwap<Keyring>,
}

impl Gateway {
    /// A gateway that knows no client key yet.
    pub fn new(ports: Ports, limits: Limits, setup: Setup) -> Self {
        let desk = Arc::new(Desk::new(ports, limits));
        Self { desk, setup: ArcSwap::from_pointee(setup), keys: ArcSwap::default() }
    }

    /// Makes a chat call. `body` is not touched until `key` is known to be good.
    ///
    /// Dropping the future, or the reply's stream, cancels the upstream call; it is still settled
    /// and recorded.
    pub async fn chat(
        &self,
        key: &str,
        intent: Result<Intent, Refusal>,
        body: impl Body<Data = Bytes>,
    ) -> Result<Reply, Box<Rejection>> {
        let key = self.identify(key)?;
        let mut tab = Tab::open(self.desk.clone(), key.id.clone());
        let answered = async {
            let intent = intent?;
            let body = call::read_request(&self.desk, pin!(body)).await;
            call::run(&self.setup.load_full(), &key, intent, body, &mut tab).await
        };
        let answered = { self.unless_cut_off(pin!(answered)).await };
        match answered {
            Ok(Answered::Whole(body)) => Ok(Reply {
                receipt: tab.close(Completion::Ok, None),
                content: Content::Whole(body),
            }),
            Ok(Answered::Stream(relay)) => Ok(Reply {
                receipt: tab.receipt(),
                content: Content::Stream(Events::new(relay, tab)),
            }),
            Err(fault) => Err(tab.reject(fault)),
        }
    }

    /// Whoever cuts calls off also polls them, so no waker is kept for it.
    fn unless_cut_off<T>(
        &self,
        mut call: Pin<&mut impl Future<Output = Result<T, Fault>>>,
    ) -> impl Future<Output = Result<T, Fault>> {
        poll_fn(move |context| match call.as_mut().poll(context) {
            Poll::Pending if self.desk.is_cut_off() => {
                Poll::Ready(Err(Fault::billable(shutting_down())))
            }
            progress => progress,
        })
    }

    /// The aliases that `key` can use.
    pub fn models(&self, key: &str) -> Result<Vec<Name>, Box<Rejection>> {
        let (key, setup) = (self.identify(key)?, self.setup.load());
        let may_leave = setup.policy.can_reach_external(&key);
        let is_usable = |candidate: &Candidate| {
            may_leave || candidate.target.compute_tier != ComputeTier::External
        };
        let usable =
            setup.routes.0.iter().filter(|(_, model)| model.candidates.iter().any(is_usable));
        Ok(usable.map(|(alias, _)| alias.clone()).collect())
    }

    /// One of [`Gateway::models`].
    pub fn model(&self, key: &str, alias: &str) -> Result<Name, Box<Rejection>> {
        let found = self.models(key)?.into_iter().find(|usable| usable.as_str() == alias);
        found.ok_or_else(|| self.refuse(key, Routes::unknown(alias)))
    }

    /// Turns down a request that is no call, on the record. An unknown key hears only that it is one.
    pub fn refuse(&self, key: &str, refusal: Refusal) -> Box<Rejection> {
        match self.identify(key) {
            Ok(key) => Tab::open(self.desk.clone(), key.id.clone()).reject(refusal.into()),
            Err(unknown) => unknown,
        }
    }

    fn identify(&self, key: &str) -> Result<Arc<ClientKey>, Box<Rejection>> {
        self.keys.load().identify(key).map_err(|refusal| {
            self.desk.refusals.count(None, self.desk.clock.now());
            Rejection::at_the_door(refusal)
        })
    }

    /// Puts another configuration in force for calls that begin from now on.
    pub fn replace_setup(&self, setup: Setup) {
        self.setup.store(Arc::new(setup));
    }

    /// Puts other client keys in force for calls that begin from now on.
    pub fn replace_keys(&self, keys: Keyring) {
        self.keys.store(Arc::new(keys));
    }

    /// Records the refusals that were only counted. Call it now and then, and last thing.
    pub fn record_refusal_counts(&self) {
        if self.desk.ledger.is_writable() {
            let counts = self.desk.refusals.take_counts().into_iter();
            counts.for_each(|count| self.desk.ledger.append(Entry::Refusals(count)));
        }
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

    /// Ends the grace of a shutdown. Open streams end with an error when they are next polled, and
    /// calls that are dropped from now on are recorded as `truncated`.
    pub fn cut_off(&self) {
        self.desk.cut_off.store(true, SeqCst);
    }
}
