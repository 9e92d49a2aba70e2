//! Obeys administrators' changes, and records each exactly once.

use std::{collections::HashSet, sync::Arc};

use doorman_core::ledger::{Durability, Entry, History, Ledger};
use doorman_core::{Clock, Mutation, Override, Store, StoreError};
use doorman_gateway::Gateway;
use doorman_key_vault::OpenCredentials;
use doorman_moduleid_policy::Controls;
use tokio::sync::watch;

use super::{LOOK_EVERY, next_look};
use crate::{Error, admin::change};

pub(super) struct Follower {
    store: Arc<dyn Store>,
    ledger: Arc<dyn Ledger>,
    gateway: Arc<Gateway>,
    vault: Option<Arc<OpenCredentials>>,
    clock: Arc<dyn Clock>,
    overrides: Vec<Arc<Override>>,
    /// The revision up to which everything is obeyed and recorded.
    caught_up_to: Option<i64>,
    /// Changes that the ledger has and that the store may still offer.
    appended: HashSet<String>,
}

impl Follower {
    pub(super) async fn start(
        store: Arc<dyn Store>,
        ledger: Arc<dyn Ledger>,
        gateway: Arc<Gateway>,
        vault: Option<Arc<OpenCredentials>>,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, Error> {
        let appended = ledger.history().recent_changes.into_iter().collect();
        let mut follower = Self {
            store,
            ledger,
            gateway,
            vault,
            clock,
            overrides: Vec::new(),
            caught_up_to: None,
            appended,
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
            let changes = self.store.unrecorded_changes(History::RECENT_CHANGES).await?;
            for change in &changes {
                if self.appended.insert(change.change_id.clone()) {
                    self.ledger.append(Entry::Admin(change.clone()));
                }
            }
            // Before the commit, so that a revocation holds even while the ledger cannot write.
            self.obey().await?;
            self.ledger.commit(Durability::Synced).await?;
            self.store.mark_recorded(&changes).await?;
            self.appended.clear();
            if changes.len() < History::RECENT_CHANGES {
                self.caught_up_to = revision;
            }
        }
        Ok(())
    }

    /// An override stops paying at its expiry whatever happens here. This puts that on the record.
    async fn end_expired_overrides(&self) -> Result<(), Error> {
        let now = self.clock.now();
        for grant in self.overrides.iter().filter(|grant| grant.expires_at <= now) {
            let change = change("doorman", "override_expire", grant.id.as_str(), grant.expires_at);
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
        if let Some(vault) = &self.vault {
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
