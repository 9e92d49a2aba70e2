//! Brings administrators' changes from the store to the ledger, each exactly once.

use std::{collections::HashSet, sync::Arc};

use doorman_core::Store;
use doorman_core::ledger::{Change, Durability, Entry, History, Ledger};

use crate::Error;

pub(crate) struct Outbox {
    store: Arc<dyn Store>,
    ledger: Arc<dyn Ledger>,
    /// Changes that the ledger has and that the store may still offer.
    appended: HashSet<String>,
}

impl Outbox {
    pub(crate) fn new(store: Arc<dyn Store>, ledger: Arc<dyn Ledger>) -> Self {
        Self { appended: ledger.history().recent_changes.into_iter().collect(), store, ledger }
    }

    /// Appends the oldest changes that wait, and gives them.
    pub(crate) async fn append_some(&mut self) -> Result<Vec<Change>, Error> {
        let changes = self.store.unrecorded_changes(History::RECENT_CHANGES).await?;
        for change in &changes {
            if self.appended.insert(change.change_id.clone()) {
                self.ledger.append(Entry::Admin(change.clone()));
            }
        }
        Ok(changes)
    }

    /// Syncs `changes` and marks them so in the store. Says whether they were all that waited.
    pub(crate) async fn confirm(&mut self, changes: &[Change]) -> Result<bool, Error> {
        self.ledger.commit(Durability::Synced).await?;
        self.store.mark_recorded(changes).await?;
        self.appended.clear();
        Ok(changes.len() < History::RECENT_CHANGES)
    }
}
