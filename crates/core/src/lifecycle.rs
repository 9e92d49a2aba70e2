//! How a model server, or the machine under it, is started and stopped.

use std::collections::BTreeMap;
use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use http::Uri;

use crate::{Link, LinkError, Name, Program, Usd};

/// What Doorman does to run one upstream.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lifecycle {
    /// What starts and stops it.
    pub means: Means,
    /// When.
    pub terms: Terms,
}

/// The settings of one of the drivers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Means {
    /// A child process.
    Process {
        /// The server.
        program: Program,
        /// What it gets beside a bare environment.
        env: Environment,
    },
    /// Programs that start and stop something elsewhere.
    Command {
        /// Asks for a start.
        start: Program,
        /// Asks for a stop.
        stop: Program,
        /// Ends with 0 if it runs, and with 1 or 3 if it does not.
        status: Option<Program>,
        /// What they get beside a bare environment.
        env: Environment,
    },
    /// A workload that is scaled up, and down to nothing.
    Kubernetes(Workload),
}

/// Variables for a child.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Environment {
    /// With their values.
    pub set: BTreeMap<String, String>,
    /// The names of those that it takes from Doorman.
    pub inherit: Vec<String>,
}

/// A Kubernetes Deployment or StatefulSet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Workload {
    /// Its scale subresource.
    pub url: Uri,
    /// The service account's token, which is replaced while Doorman runs.
    pub token_file: PathBuf,
    /// The cluster's certificate authority.
    pub ca_file: Option<PathBuf>,
    /// How many pods it has when it runs.
    pub pods: u32,
}

/// When a machine runs, and at what price.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Terms {
    /// How long it may take to become healthy, and how long a call waits for that.
    pub start_timeout: Duration,
    /// How long it runs unused. With nothing, it starts with Doorman and runs always.
    pub idle: Option<Duration>,
    /// The longest that it runs at a stretch.
    pub max_lifetime: Option<Duration>,
    /// How long calls may go on past that, or past a change to its configuration.
    pub grace: Duration,
    /// Whether it is left for the next start of Doorman to find.
    pub outlives_shutdown: bool,
    /// What it costs while it runs.
    pub hourly_usd: Usd,
}

/// Gives each lifecycle its driver.
pub trait Compute: Send + Sync {
    /// Prepares the driver of `upstream`, and starts nothing. `link` leads to its server.
    fn driver(
        &self,
        upstream: &Name,
        means: &Means,
        link: Arc<dyn Link>,
    ) -> Result<Box<dyn Driver>, LinkError>;
}

/// Switches one machine. A future that takes too long is dropped.
#[async_trait]
pub trait Driver: Send {
    /// Asks for a start. The machine need not be up when this returns.
    async fn start(&mut self) -> Result<(), DriverError>;

    /// Asks for a stop. It also follows a start that failed, so it may find nothing to stop.
    async fn stop(&mut self) -> Result<(), DriverError>;

    /// Whether it runs, or is on its way up. With nothing, the server's health decides.
    async fn is_running(&mut self) -> Option<bool>;

    /// Returns if the driver sees it end by itself.
    async fn ended(&mut self) -> DriverError {
        std::future::pending().await
    }

    /// Logs what it knows of a start that failed, once that has been stopped.
    fn log_failed_start(&mut self) {}
}

/// What went wrong, in Doorman's own words, to follow the upstream's name. Callers see it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DriverError(pub String);

/// The scale subresource of one [`Workload`].
#[async_trait]
pub trait Scale: Send + Sync {
    /// How many pods are asked for.
    async fn pods(&self) -> Result<u32, DriverError>;

    /// Asks for so many.
    async fn set_pods(&self, pods: u32) -> Result<(), DriverError>;
}
