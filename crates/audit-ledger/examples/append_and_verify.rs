//! Records one change durably, then checks the chain.

use std::{error::Error, sync::Arc};

use doorman_audit_ledger::{FileLedger, verify};
use doorman_core::ledger::{Change, Durability, Entry, Ledger};
use doorman_core::{Clock, SystemClock};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let ledger = FileLedger::open(folder.path(), None, Arc::new(SystemClock))?;
    ledger.append(Entry::Admin(Change {
        change_id: "1".into(),
        actor: "example".into(),
        action: "greet".into(),
        subject: "world".into(),
        detail: None,
        made_at: SystemClock.now(),
    }));
    ledger.commit(Durability::Synced).await?;
    println!("{:?}", verify(folder.path())?);
    Ok(ledger.close().await?)
}
