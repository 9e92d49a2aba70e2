//! Obeys administrators' changes, and records each exactly once.

use std::sync::Arc;

use doorman_audit_ledger::FileLedger;
use doorman_core::ledger::{Change, Ledger};
use doorman_core::{Clock, Mutation, Override, Store, StoreError};
use doorman_gateway::Gateway;
use doorman_key_vault::{DataKey, OpenCredentials};
use doorman_moduleid_policy::Controls;
use tokio::sync::watch;

use super::{Fleet, LOOK_EVERY, Outbox, next_look};
use crate::{Error, keys};

/// The standard adapters that are in use, and that follow the store.
pub(super) struct Custody {
    pub(super) vault: Option<Arc<OpenCredentials>>,
    /// The ledger, and the data key that opens its signing keys.
    pub(super) signing: Option<(Arc<FileLedger>, DataKey)>,
}

pub(super) struct Follower {
    store: Arc<dyn Store>,
    outbox: Outbox,
    gateway: Arc<Gateway>,
    fleet: Arc<Fleet>,
    /// The revision of the last order that was passed on, or else of the gateway's admission.
    ordered_to: i64,
    custody: Custody,
    clock: Arc<dyn Clock>,
    overrides: Vec<Arc<Override>>,
    /// The revision up to which everything is obeyed and recorded.
    caught_up_to: Option<i64>,
}

impl Follower {
    pub(super) async fn start(
        store: Arc<dyn Store>,
        ledger: Arc<dyn Ledger>,
        gateway: Arc<Gateway>,
        (fleet, admitted_at): (Arc<Fleet>, i64),
        custody: Custody,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, Error> {
        let outbox = Outbox::new(store.clone(), ledger);
        let mut follower = Self {
            store,
            outbox,
            gateway,
            fleet,
            ordered_to: admitted_at,
            custody,
            clock,
            overrides: Vec::new(),
            caught_up_to: None,
        };
        follower.catch_up().await?;
        Ok(follower)
    }

    pub(super) async fn run(mut self, mut running: watch::Receiver<()>) {
        let mut was_failing = false;
        while next_look(&mut running, LOOK_EVERY).await {
            let outcome = self.catch_up().await;
            if let (Err(error), false) = (&outcome, was_failing) {
                tracing::error!("cannot follow administrators' changes: {error}");
            }
            was_failing = outcome.is_err();
        }
    }

    async fn catch_up(&mut self) -> Result<(), Error> {
        self.end_expired_overrides().await?;
        let revision = Some(self.store.revision().await?);
        while self.caught_up_to != revision {
            let changes = self.outbox.append_some().await?;
            // Before the commit, so that a revocation holds even while the ledger cannot write.
            self.obey().await?;
            if self.outbox.confirm(&changes).await? {
                self.caught_up_to = revision;
            }
        }
        Ok(())
    }

    /// An override stops paying at its expiry whatever happens here. This puts that on the record.
    async fn end_expired_overrides(&self) -> Result<(), Error> {
        let now = self.clock.now();
        for grant in self.overrides.iter().filter(|grant| grant.expires_at <= now) {
            let change =
                Change::new("doorman", "override_expire", grant.id.as_str(), grant.expires_at);
            match self.store.apply(Mutation::EndOverride(grant.id.clone()), &change).await {
                Ok(()) | Err(StoreError::Conflict) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    async fn obey(&mut self) -> Result<(), Error> {
        let controls = controls(&*self.store).await?;
        self.overrides.clone_from(&controls.overrides);
        self.gateway.replace_controls(controls);
        self.gateway.update_keys(self.store.client_keys(self.caught_up_to.unwrap_or(0)).await?);
        for (upstream, order, revision) in self.store.orders(self.ordered_to).await? {
            self.ordered_to = self.ordered_to.max(revision);
            self.fleet.order(&upstream, order);
        }
        if let Some((ledger, data_key)) = &self.custody.signing {
            match keys::signer(&*self.store, data_key).await {
                Ok(signer) => ledger.sign_with(signer),
                Err(error) => tracing::error!("the ledger keeps its signing key: {error}"),
            }
        }
        if let Some(vault) = &self.custody.vault {
            let faults = vault.replace(&self.store.credentials().await?);
            faults.iter().for_each(|fault| tracing::error!("{fault}"));
        }
        Ok(())
    }
}

pub(crate) async fn controls(store: &dyn Store) -> Result<Controls, StoreError> {
    let overrides = store.overrides().await?.into_iter().filter(|(_, has_ended)| !has_ended);
    Ok(Controls {
        overrides: overrides.map(|(grant, _)| Arc::new(grant)).collect(),
        pauses: store.pauses().await?,
    })
}
