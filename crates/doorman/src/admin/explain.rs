//! A gateway of the moment, which can look but not send.

use std::sync::Arc;

use async_trait::async_trait;
use doorman_core::ledger::{Durability, Entry, History, Ledger, LedgerDown, Origin};
use doorman_core::{ClientKey, Format, Refusal, SystemClock};
use doorman_egress::HttpEgress;
use doorman_gateway::{Considered, Gateway, Intent, Ports};
use doorman_key_vault::{ModuleSeals, OpenCredentials, Vault};
use doorman_moduleid_policy::Budgets;

use crate::node::{controls, endpoints};
use crate::{Admin, Config, Error, keys::DataKeys};

impl Admin {
    /// Shows each candidate of a request, why it would be dropped, and its quote, by the
    /// configuration, the store and the spending in the ledger. A running server's breakers, queues, machines, rate
    /// limits and holds are its own, and are not seen.
    pub async fn explain(
        &self,
        key: &ClientKey,
        intent: Intent,
        format: Format,
        request: &[u8],
    ) -> Result<Result<(Origin, Vec<Considered>), Refusal>, Error> {
        let (home, store) = (&self.home, &*self.store);
        let config = Config::load(home)?;
        let keys = DataKeys::unlock(home, store).await?;
        let credentials = OpenCredentials::new(Vault::new(keys.credentials));
        credentials.replace(&store.credentials().await?);
        let seals = Arc::new(ModuleSeals::under(&keys.placeholders));
        let sanitizer = config.airlock(keys.placeholders.into_bytes());
        let (limits, endpoints) = (config.limits, endpoints(&HttpEgress, &config)?);
        let spending = doorman_audit_ledger::read_history(&home.ledger_dir()?)?.spending;
        let ports = Ports {
            ledger: Arc::new(ReadOnly),
            budgets: Arc::new(Budgets::new(spending)),
            clock: Arc::new(SystemClock),
            credentials: Arc::new(credentials),
            claims: self.store.clone(),
            jobs: (self.store.clone(), seals.clone()),
            seals,
            conversations: self.store.clone(),
        };
        let gateway = Gateway::new(
            ports,
            limits,
            config.into_setup(sanitizer, endpoints, Default::default()),
        );
        gateway.replace_controls(controls(store).await?);
        Ok(gateway.explain(key, intent, format, request).await)
    }
}

/// A ledger that cannot write, so that nothing could be sent even by mistake.
struct ReadOnly;

#[async_trait]
impl Ledger for ReadOnly {
    fn history(&self) -> History {
        History::default()
    }

    fn append(&self, _: Entry) {}

    async fn commit(&self, _: Durability) -> Result<(), LedgerDown> {
        Err(LedgerDown)
    }

    fn is_writable(&self) -> bool {
        false
    }

    async fn close(&self) -> Result<(), LedgerDown> {
        Ok(())
    }
}
