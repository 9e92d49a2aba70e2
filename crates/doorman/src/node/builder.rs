use std::{collections::BTreeMap, sync::Arc, time::Duration};

use doorman_audit_ledger::FileLedger;
use doorman_compute::Drivers;
use doorman_core::ledger::{History, Ledger};
use doorman_core::{
    Clock, Compute, Credentials, Egress, Order, Sanitizer, Seals, Store, SystemClock,
};
use doorman_egress::HttpEgress;
use doorman_gateway::{Gateway, Ports};
use doorman_key_vault::{ModuleSeals, OpenCredentials, Vault};
use doorman_moduleid_policy::{Budgets, BurstBudget};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use super::{
    Doorman, Fleet, LOOK_EVERY,
    endpoints::Endpoints,
    follower::{Custody, Follower},
    next_look,
    reloader::{Reloader, SanitizerFor},
    shipper::Shippers,
};
use crate::keys::{self, DataKeys};
use crate::{Config, Error, Home};

const TIDY_EVERY: Duration = Duration::from_secs(5);
const ROUNDS_BETWEEN_SWEEPS: u64 = 120;

/// Chooses the adapter behind each port. Any that is not chosen is the standard one.
pub struct Builder {
    home: Home,
    config: Config,
    clock: Arc<dyn Clock>,
    egress: Arc<dyn Egress>,
    compute: Option<Arc<dyn Compute>>,
    ledger: Option<Arc<dyn Ledger>>,
    store: Option<Arc<dyn Store>>,
    credentials: Option<Arc<dyn Credentials>>,
    sanitizer: Option<Arc<dyn Sanitizer>>,
    seals: Option<Arc<dyn Seals>>,
}

impl Builder {
    pub(super) fn new(home: Home) -> Result<Self, Error> {
        Ok(Self {
            config: Config::load(&home)?,
            home,
            clock: Arc::new(SystemClock),
            egress: Arc::new(HttpEgress),
            compute: None,
            ledger: None,
            store: None,
            credentials: None,
            sanitizer: None,
            seals: None,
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

    /// In place of the `process`, `command` and `kubernetes` drivers.
    pub fn compute(self, compute: Arc<dyn Compute>) -> Self {
        Self { compute: Some(compute), ..self }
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

    /// In place of the airlock. With other credentials and another ledger too, the master key is not needed.
    pub fn sanitizer(self, sanitizer: Arc<dyn Sanitizer>) -> Self {
        Self { sanitizer: Some(sanitizer), ..self }
    }

    /// In place of the vault's. With neither these nor the master key, seals and jobs last until the node stops.
    pub fn seals(self, seals: Arc<dyn Seals>) -> Self {
        Self { seals: Some(seals), ..self }
    }

    /// Opens the store, the vault and the ledger, records the start and is ready for calls.
    pub async fn start(self) -> Result<Doorman, Error> {
        let Self {
            home,
            config,
            clock,
            egress,
            compute,
            ledger,
            store,
            credentials,
            sanitizer,
            mut seals,
        } = self;
        let store = match store {
            Some(store) => store,
            None => home.open_store().await?,
        };
        let admitted_at = store.revision().await?;
        store.admit_gateway().await?;
        let mut custody = Custody { vault: None, signing: None };
        let mut job_seals: Option<Arc<dyn Seals>> = None;
        let fixed = |sanitizer: Arc<dyn Sanitizer>| {
            Box::new(move |_: &Config| sanitizer.clone()) as SanitizerFor
        };
        let (credentials, sanitizer_for, ledger) = match (credentials, sanitizer.map(fixed), ledger)
        {
            (Some(credentials), Some(sanitizer_for), Some(ledger)) => {
                (credentials, sanitizer_for, ledger)
            }
            (credentials, sanitizer_for, ledger) => {
                let keys = DataKeys::unlock(&home, &*store).await?;
                let credentials = credentials.unwrap_or_else(|| {
                    let vault = OpenCredentials::new(Vault::new(keys.credentials));
                    custody.vault.insert(Arc::new(vault)).clone()
                });
                seals.get_or_insert_with(|| Arc::new(ModuleSeals::under(&keys.placeholders)));
                job_seals = Some(Arc::new(ModuleSeals::under(&keys.jobs)));
                let key = keys.placeholders.into_bytes();
                let airlock = Box::new(move |config: &Config| config.airlock(key.clone()));
                let ledger = match ledger {
                    Some(ledger) => ledger,
                    None => {
                        let signer = keys::signer(&*store, &keys.signing).await?;
                        let (folder, node) = (home.ledger_dir()?, config.node.as_deref());
                        let files =
                            Arc::new(FileLedger::open(&folder, node, signer, clock.clone())?);
                        custody.signing.insert((files, keys.signing)).0.clone()
                    }
                };
                (credentials, sanitizer_for.unwrap_or(airlock), ledger)
            }
        };
        let files = custody.signing.as_ref().map(|(files, _)| files.clone());
        let mut shippers = Shippers::prepare(&config.copies, files, &credentials)?;

        let (limits, shutdown_grace) = (config.limits, config.server.shutdown_grace);
        let wanted: Vec<_> =
            config.credential_users().map(|(name, user)| (name.clone(), user.clone())).collect();
        let History { spending, machines, .. } = ledger.history();
        let budgets = Arc::new(Budgets::new(spending));
        // A start or a stop was for the moment, and a hold outlasts a restart.
        let orders = store.orders(0).await?.into_iter().map(|(name, order, _)| (name, order));
        let holds: BTreeMap<_, _> =
            orders.filter(|(_, order)| matches!(order, Order::Hold(_))).collect();
        let fleet = Arc::new(Fleet {
            compute: compute.unwrap_or_else(|| Arc::new(Drivers(egress.clone()))),
            ledger: ledger.clone(),
            clock: clock.clone(),
            budget: Arc::new(BurstBudget::new(budgets.clone())),
            histories: machines.into(),
            holds: holds.into(),
            machines: Default::default(),
        });
        let endpoints = Endpoints::new(egress, fleet.clone());
        let (reloader, setup) =
            Reloader::start(home, config, endpoints, sanitizer_for, ledger.clone()).await?;
        let seals = seals.unwrap_or_else(|| Arc::new(ModuleSeals::temporary()));
        let ports = Ports {
            ledger: ledger.clone(),
            clock: clock.clone(),
            credentials: credentials.clone(),
            claims: store.clone(),
            jobs: (store.clone(), job_seals.unwrap_or_else(|| seals.clone())),
            seals,
            conversations: store.clone(),
            budgets,
        };
        let gateway = Arc::new(Gateway::new(ports, limits, setup));
        let follower = Follower::start(
            store.clone(),
            ledger.clone(),
            gateway.clone(),
            (fleet.clone(), admitted_at),
            custody,
            clock,
        )
        .await?;
        for (name, user) in wanted.iter().filter(|(name, _)| credentials.current(name).is_none()) {
            tracing::warn!("`{user}` is disabled until `doorman-admin rotate-key {name}` is run");
        }
        let jobs = gateway.start_jobs().await?;
        shippers.start();

        let (running, _) = watch::channel(());
        let reload = Arc::new(Notify::new());
        let mut upkeep = JoinSet::new();
        upkeep.spawn(reloader.run(gateway.clone(), reload.clone(), running.subscribe()));
        upkeep.spawn(follower.run(running.subscribe()));
        upkeep.spawn(answer_administrators(gateway.clone(), store.clone(), running.subscribe()));
        upkeep.spawn(tidy(gateway.clone(), running.subscribe()));
        Ok(Doorman {
            gateway,
            ledger,
            store,
            fleet,
            shutdown_grace,
            reload,
            running,
            upkeep,
            jobs,
            shippers,
        })
    }
}

async fn tidy(gateway: Arc<Gateway>, mut running: watch::Receiver<()>) {
    for round in 0u64.. {
        if !next_look(&mut running, TIDY_EVERY).await {
            return;
        }
        gateway.tidy();
        if round.is_multiple_of(ROUNDS_BETWEEN_SWEEPS) {
            gateway.sweep().await;
        }
    }
}

/// If the store fails, the follower says so.
async fn answer_administrators(
    gateway: Arc<Gateway>,
    store: Arc<dyn Store>,
    mut running: watch::Receiver<()>,
) {
    while next_look(&mut running, LOOK_EVERY).await {
        if let Ok(Some(question)) = store.status_question().await {
            _ = store
                .answer_status(question, &serde_json::json!(gateway.status().await).to_string())
                .await;
        }
    }
}
