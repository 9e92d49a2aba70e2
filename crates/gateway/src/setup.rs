use std::sync::Arc;

use doorman_core::{Link, Machine, Name, Rate, Sanitizer, Token};
use doorman_moduleid_policy::Policy;
use doorman_tier_router::{Breaker, Routes};
use foldhash::HashMap;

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
}

/// How to reach one upstream.
#[derive(Clone)]
pub struct Endpoint {
    /// The way there.
    pub link: Arc<dyn Link>,
    /// Whether it has been failing.
    pub breaker: Arc<Breaker>,
    /// How fast it may be called.
    pub rate: Rate,
    /// Its credential, if that comes from a command.
    pub token: Option<Arc<dyn Token>>,
    /// Its server, if Doorman runs it.
    pub machine: Option<Arc<dyn Machine>>,
}
