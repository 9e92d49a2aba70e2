use std::sync::Arc;

use doorman_core::{Herald, Link, Machine, Name, Rate, Sanitizer, Token, Upstream};
use doorman_moduleid_policy::Policy;
use doorman_tier_router::{Breaker, Routes};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Queue;

/// One configuration, ready for calls. It never changes; a reload swaps in another, and a call
/// keeps the one that it began with.
pub struct Setup {
    /// The hash of the file that it came from.
    pub config: Arc<str>,
    /// Who may do what.
    pub policy: Policy,
    /// What stands behind each alias.
    pub routes: Routes,
    /// What scrubs its calls.
    pub sanitizer: Arc<dyn Sanitizer>,
    /// How to reach each upstream that `routes` names.
    pub endpoints: HashMap<Name, Endpoint>,
    /// How to reach each webhook that `policy` names.
    pub webhooks: HashMap<Name, Webhook>,
}

/// How to reach one webhook.
pub struct Webhook {
    pub(crate) herald: Arc<dyn Herald>,
    pub(crate) credential: Name,
    /// Set while it fails: until when it is left alone.
    pub(crate) rests_until: Mutex<Option<Instant>>,
}

impl Webhook {
    /// `credential` is the vault's name for the secret that signs its notices.
    pub fn new(herald: Arc<dyn Herald>, credential: Name) -> Self {
        Self { herald, credential, rests_until: Mutex::default() }
    }
}

/// How to reach one upstream.
#[derive(Clone)]
pub struct Endpoint {
    /// Which it is.
    pub upstream: Arc<Upstream>,
    /// The way to each of its replicas.
    pub links: Vec<Arc<dyn Link>>,
    /// Its slots, if it limits its calls or has several replicas.
    pub queue: Option<Arc<Queue>>,
    /// How many jobs it is sent at once.
    pub job_concurrency: usize,
    /// Whether it has been failing.
    pub breaker: Arc<Breaker>,
    /// How fast it may be called.
    pub rate: Rate,
    /// Its credential, if that comes from a command.
    pub token: Option<Arc<dyn Token>>,
    /// Its server, if Doorman runs it.
    pub machine: Option<Arc<dyn Machine>>,
}
