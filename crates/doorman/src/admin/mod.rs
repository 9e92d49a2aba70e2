//! What administrators do. Each change goes to the store with its ledger entry in one transaction,
//! so none of this needs a running gateway.

mod audit;
mod backup;
mod check;
mod controls;
mod credentials;
mod explain;
mod init;
mod jobs;
mod keys;
mod machines;
mod own_keys;
mod rotation;

use std::{sync::Arc, time::Duration};

use doorman_core::ledger::{Change, History};
use doorman_core::{Clock, Mutation, Store, SystemClock};
use tokio::time::{Instant, sleep};

pub use check::Finding;
pub use credentials::CredentialState;
pub use init::{Initialized, STARTERS};
pub use jobs::Tallied;
pub use rotation::Rotation;

use crate::{Error, Home};

const WAIT_FOR_GATEWAY: Duration = Duration::from_secs(3);

/// One person's access to a deployment's store.
pub struct Admin {
    home: Home,
    store: Arc<dyn Store>,
    actor: String,
}

/// How far a stored change has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reached {
    /// A running gateway obeys it, and it is in the ledger.
    InForce,
    /// No gateway is running. The next to start will obey and record it.
    NextStart,
    /// A gateway is running and has not confirmed it.
    Unconfirmed,
}

impl Admin {
    /// Opens the store of `home`. The ledger will name `actor` as the maker of each change.
    pub async fn open(home: Home, actor: String) -> Result<Self, Error> {
        let store = home.open_store().await?;
        Ok(Self::with_store(home, store, actor))
    }

    /// For a store other than the standard one.
    pub fn with_store(home: Home, store: Arc<dyn Store>, actor: String) -> Self {
        Self { home, store, actor }
    }

    /// Finishes writing.
    pub async fn close(self) {
        self.store.close().await;
    }

    async fn apply(
        &self,
        mutation: Mutation,
        action: &str,
        subject: &str,
        detail: Option<String>,
    ) -> Result<Reached, Error> {
        self.make(mutation, Change { detail, ..self.change(action, subject) }).await
    }

    fn change(&self, action: &str, subject: &str) -> Change {
        Change::new(&self.actor, action, subject, SystemClock.now())
    }

    async fn make(&self, mutation: Mutation, change: Change) -> Result<Reached, Error> {
        self.store.apply(mutation, &change).await?;
        // The change is made, so nothing that goes wrong from here on may hide it.
        Ok(self.confirm(&change).await.unwrap_or(Reached::Unconfirmed))
    }

    /// Waits, so that a new key works, and an old one does not, as soon as the command returns.
    async fn confirm(&self, change: &Change) -> Result<Reached, Error> {
        let deadline = Instant::now() + WAIT_FOR_GATEWAY;
        while self.store.has_gateway().await? {
            let waiting = self.store.unrecorded_changes(History::RECENT_CHANGES).await?;
            if waiting.len() < History::RECENT_CHANGES && !waiting.contains(change) {
                return Ok(Reached::InForce);
            }
            if Instant::now() > deadline {
                return Ok(Reached::Unconfirmed);
            }
            sleep(Duration::from_millis(10)).await;
        }
        Ok(Reached::NextStart)
    }
}
