//! A running Doorman: its gateway, and the tasks that keep it up to date.

mod builder;
mod endpoints;
mod fleet;
mod follower;
mod outbox;
mod reloader;
mod shipper;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::{Format, Store, ledger::Ledger};
use doorman_gateway::{Accepted, Counter, Gateway, Intent, JobRunner, Rejection, Reply};
use http_body_util::Full;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

pub use builder::Builder;
pub(crate) use endpoints::{endpoints, faulty, links, webhooks};
use fleet::Fleet;
pub(crate) use follower::controls;
pub(crate) use outbox::Outbox;
use shipper::Shippers;
pub(crate) use shipper::webhook;

use crate::{Error, Home};

/// How often the configuration file and the store are looked at.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// A gateway in this process, with its ledger, its store and any model servers that it runs.
///
/// It follows changes to its configuration file and to keys and credentials by itself.
pub struct Doorman {
    gateway: Arc<Gateway>,
    ledger: Arc<dyn Ledger>,
    store: Arc<dyn Store>,
    fleet: Arc<Fleet>,
    shutdown_grace: Duration,
    reload: Arc<Notify>,
    /// Closing it ends the upkeep.
    running: watch::Sender<()>,
    upkeep: JoinSet<()>,
    jobs: JobRunner,
    shippers: Shippers,
}

impl Doorman {
    /// Reads the configuration of `home`, ready to start with the standard adapters.
    pub fn builder(home: Home) -> Result<Builder, Error> {
        Builder::new(home)
    }

    /// Makes a call as `POST /v1/chat/completions` would. `request` is its JSON.
    pub async fn chat(
        &self,
        key: &str,
        intent: Intent,
        request: impl Into<Bytes>,
    ) -> Result<Reply, Box<Rejection>> {
        self.call(Format::Chat, key, intent, request).await
    }

    /// The same for any of the [`Format::ROUTES`].
    pub async fn call(
        &self,
        format: Format,
        key: &str,
        intent: Intent,
        request: impl Into<Bytes>,
    ) -> Result<Reply, Box<Rejection>> {
        self.gateway.call(format, None, key, Ok(intent), Full::new(request.into())).await
    }

    /// Makes a job of a call, as `Prefer: respond-async` does.
    pub async fn submit(
        &self,
        format: Format,
        key: &str,
        intent: Intent,
        request: impl Into<Bytes>,
    ) -> Result<Accepted, Box<Rejection>> {
        self.gateway.submit(format, None, key, Ok(intent), Full::new(request.into())).await
    }

    /// The jobs, files and batches of the holder of `key`.
    pub fn counter(&self, key: &str, intent: Intent) -> Result<Counter, Box<Rejection>> {
        self.gateway.counter(key, intent)
    }

    /// The gateway itself, to share between tasks or to serve over HTTP.
    pub fn gateway(&self) -> Arc<Gateway> {
        self.gateway.clone()
    }

    /// Loads the configuration again even if its file is unchanged, as after renewing a `ca_file`.
    pub fn reload(&self) {
        self.reload.notify_one();
    }

    /// Waits for open calls and running jobs, for up to `shutdown_grace`, then stops model servers, signs the
    /// ledger and sends its last copies. A call that is still held then is closed as `interrupted` by the next start.
    pub async fn shutdown(self) -> Result<(), Error> {
        let calls_ended = async {
            while self.gateway.open_calls() > 0 {
                sleep(Duration::from_millis(10)).await;
            }
        };
        _ = tokio::join!(
            timeout(self.shutdown_grace, calls_ended),
            self.jobs.stop(self.shutdown_grace)
        );
        drop(self.running);
        self.upkeep.join_all().await;
        let stopped = self.fleet.stop().await;
        self.gateway.tidy();
        let closed = self.ledger.close().await;
        self.shippers.finish().await;
        self.store.close().await;
        closed?;
        stopped
    }
}

/// Waits for the next look, and says whether the node still runs.
async fn next_look(running: &mut watch::Receiver<()>, after: Duration) -> bool {
    timeout(after, running.changed()).await.is_err()
}
