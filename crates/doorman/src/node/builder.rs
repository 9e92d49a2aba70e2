use std::{sync::Arc, time::Duration};

use doorman_audit_ledger::FileLedger;
use doorman_compute::ProcessDriver;
use doorman_core::ledger::Ledger;
use doorman_core::{Clock, Compute, Credentials, Egress, Sanitizer, Store, SystemClock};
use doorman_egress::HttpEgress;
use doorman_gateway::{Gateway, Ports};
use doorman_key_vault::{DataKey, OpenCredentials};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use super::{
    Doorman,
    endpoints::Endpoints,
    follower::Follower,
    next_look,
    reloader::{Reloader, SanitizerFor},
};
use crate::{Config, Error, Home};

const TIDY_EVERY: Duration = Duration::from_secs(5);
const ROUNDS_BETWEEN_SWEEPS: u64 = 120;

/// Chooses the adapter behind each port. Any that is not chosen is the standard one.
pub struct Builder {
    home: Home,
    config: Config,
    clock: Arc<dyn Clock>,
    egress: Arc<dyn Egress>,
    compute: Arc<dyn Compute>,
    ledger: Option<Arc<dyn Ledger>>,
    store: Option<Arc<dyn Store>>,
    credentials: Option<Arc<dyn Credentials>>,
    sanitizer: Option<Arc<dyn Sanitizer>>,
}

impl Builder {
    pub(super) fn new(home: Home) -> Result<Self, Error> {
        Ok(Self {
            config: Config::load(&home)?,
            home,
            clock: Arc::new(SystemClock),
            egress: Arc::new(HttpEgress),
            compute: Arc::new(ProcessDriver),
            ledger: None,
            store: None,
            credentials: None,
            sanitizer: None,
        })
    }

    /// The configuration that it will start with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// In place of the system's clock.
    pub fn clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// In place of HTTP.
    pub fn egress(self, egress: Arc<dyn Egress>) -> Self {
        Self { egress, ..self }
    }

    /// In place of child processes.
    pub fn compute(self, compute: Arc<dyn Compute>) -> Self {
        Self { compute, ..self }
    }

    /// In place of the daily files.
    pub fn ledger(self, ledger: Arc<dyn Ledger>) -> Self {
        Self { ledger: Some(ledger), ..self }
    }

    /// In place of SQLite.
    pub fn store(self, store: Arc<dyn Store>) -> Self {
        Self { store: Some(store), ..self }
    }

    /// In place of the vault.
    pub fn credentials(self, credentials: Arc<dyn Credentials>) -> Self {
        Self { credentials: Some(credentials), ..self }
    }

    /// In place of the airlock. With other credentials too, the master key is not needed.
    pub fn sanitizer(self, sanitizer: Arc<dyn Sanitizer>) -> Self {
        Self { sanitizer: Some(sanitizer), ..self }
    }

    /// Opens the store, the vault and the ledger, records the start and is ready for calls.
    pub async fn start(self) -> Result<Doorman, Error> {
        let Self { home, config, clock, egress, compute, ledger, store, credentials, sanitizer } =
            self;
        let store = match store {
            Some(store) => store,
            None => home.open_store().await?,
        };
        store.admit_gateway().await?;
        let (credentials, vault) = match credentials {
            Some(credentials) => (credentials, None),
            None => {
                let vault = Arc::new(OpenCredentials::new(home.unlock_vault(&*store).await?));
                (vault.clone() as Arc<dyn Credentials>, Some(vault))
            }
        };
        let sanitizer_for: SanitizerFor = match sanitizer {
            Some(sanitizer) => Box::new(move |_| sanitizer.clone()),
            None => {
                let key = home.data_key(&*store, DataKey::PLACEHOLDERS).await?.into_bytes();
                Box::new(move |config| config.airlock(key.clone()))
            }
        };
        let ledger = match ledger {
            Some(ledger) => ledger,
            None => Arc::new(FileLedger::open(
                &home.ledger_dir()?,
                config.node.as_deref(),
                clock.clone(),
            )?),
        };

        let (limits, shutdown_grace) = (config.limits, config.server.shutdown_grace);
        let wanted: Vec<_> = config.sites.iter().map(|site| site.upstream.clone()).collect();
        let endpoints = Endpoints::new(egress, compute);
        let (reloader, setup) =
            Reloader::start(home, config, endpoints, sanitizer_for, ledger.clone()).await?;
        let ports = Ports {
            ledger: ledger.clone(),
            clock: clock.clone(),
            credentials: credentials.clone(),
            claims: store.clone(),
        };
        let gateway = Arc::new(Gateway::new(ports, limits, setup));
        let follower =
            Follower::start(store.clone(), ledger.clone(), gateway.clone(), vault, clock).await?;
        for upstream in wanted {
            if let Some(name) =
                upstream.credential.as_ref().filter(|name| credentials.current(name).is_none())
            {
                tracing::warn!(
                    "`{}` is disabled until `doorman-admin rotate-key {name}` is run",
                    upstream.name
                );
            }
        }

        let (running, _) = watch::channel(());
        let reload = Arc::new(Notify::new());
        let mut upkeep = JoinSet::new();
        upkeep.spawn(reloader.run(gateway.clone(), reload.clone(), running.subscribe()));
        upkeep.spawn(follower.run(running.subscribe()));
        upkeep.spawn(tidy(gateway.clone(), running.subscribe()));
        Ok(Doorman { gateway, ledger, store, shutdown_grace, reload, running, upkeep })
    }
}

async fn tidy(gateway: Arc<Gateway>, mut running: watch::Receiver<()>) {
    for round in 1u64.. {
        if !next_look(&mut running, TIDY_EVERY).await {
            return;
        }
        gateway.tidy();
        if round.is_multiple_of(ROUNDS_BETWEEN_SWEEPS) {
            gateway.forget_idle_counters();
        }
    }
}
