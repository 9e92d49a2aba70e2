//! Records one change durably, and then checks the ledger as an auditor would.

use std::{error::Error, sync::Arc};

use doorman_audit_ledger::{Days, FileLedger, Signer, Trust};
use doorman_core::ledger::{Change, Durability, Entry, Ledger};
use doorman_core::{Clock, SystemClock};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let (folder, mut secret) = (tempfile::tempdir()?, [0; 32]);
    getrandom::fill(&mut secret).map_err(|error| error.to_string())?;
    let signer = Signer::first(&secret);
    let trust = Trust { key: Some(signer.public_key()), ..Trust::default() };

    let ledger = FileLedger::open(folder.path(), None, signer, Arc::new(SystemClock))?;
    ledger.append(Entry::Admin(Change::new("example", "greet", "world", SystemClock.now())));
    ledger.commit(Durability::Synced).await?;
    ledger.close().await?;

    println!("{:#?}", Days::in_folder(folder.path())?.verify(&trust, |_| {})?);
    Ok(())
}
