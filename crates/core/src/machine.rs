use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;

use crate::{Link, Name, Program};

/// How to run a model server as a child process.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lifecycle {
    /// The server.
    pub program: Program,
    /// Variables to add to its otherwise bare environment.
    pub env: BTreeMap<String, String>,
    /// How long it may take to become healthy, and how long a call waits for that.
    pub start_timeout: Duration,
}

/// Runs model servers.
pub trait Compute: Send + Sync {
    /// Starts the server behind `upstream` and keeps it running. `link` tells its health.
    fn supervise(&self, upstream: Name, how: Lifecycle, link: Arc<dyn Link>) -> Arc<dyn Machine>;
}

/// A supervised model server.
#[async_trait]
pub trait Machine: Send + Sync {
    /// Waits until it can take a call.
    async fn ready(&self) -> Result<(), NotReady>;

    /// Stops it for good, and waits until it is gone.
    async fn stop(&self);
}

/// Why a model server cannot take a call.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NotReady(pub String);
