use std::sync::Arc;

use secrecy::SecretString;

use crate::Name;

/// One version of a provider's secret. Other crates pass it along; only the vault and `egress`
/// look inside, which a lint enforces.
#[derive(Debug)]
pub struct Credential {
    /// Counts up from 1 with each rotation.
    pub version: u32,
    /// The secret itself.
    pub secret: SecretString,
}

/// Where the gateway gets provider credentials. It is asked on the way of a call, so it must not wait.
pub trait Credentials: Send + Sync {
    /// The version in force of the credential called `name`.
    fn current(&self, name: &Name) -> Option<Arc<Credential>>;
}

/// A short-lived secret that is renewed in the background. It must not wait either.
pub trait Token: Send + Sync {
    /// The last one that was obtained.
    fn current(&self) -> Option<Arc<Credential>>;
}
