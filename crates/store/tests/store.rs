//! The store on a real SQLite file.
#![cfg(test)]

use std::{fs, os::unix::fs::PermissionsExt};

use doorman_core::{Mutation, SealedCredential, Store, StoreError, ledger::Change};
use doorman_store::SqliteStore;
use tempfile::TempDir;

async fn open(folder: &TempDir) -> Result<SqliteStore, StoreError> {
    SqliteStore::open(&folder.path().join("doorman.db")).await
}

fn change(id: &str) -> Change {
    Change {
        change_id: id.into(),
        actor: "a".into(),
        action: "test".into(),
        subject: "'); DROP TABLE changes; --".into(),
        detail: None,
        made_at: jiff::Timestamp::UNIX_EPOCH,
    }
}

fn credential(version: u32, sealed: u8) -> SealedCredential {
    SealedCredential { name: "openai".into(), version, sealed: vec![sealed] }
}

#[tokio::test]
async fn a_change_and_its_outbox_row_are_kept_together_or_not_at_all() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder).await.unwrap();
    store.apply(Mutation::AddCredential(credential(1, 1)), &change("a")).await.unwrap();
    store.apply(Mutation::AddCredential(credential(2, 2)), &change("b")).await.unwrap();

    let same_version = store.apply(Mutation::AddCredential(credential(2, 3)), &change("c")).await;
    assert!(matches!(same_version, Err(StoreError::Conflict)));
    assert!(store.apply(Mutation::AddCredential(credential(3, 4)), &change("a")).await.is_err());
    assert_eq!(store.credentials().await.unwrap(), [credential(2, 2)]);
    assert_eq!(store.unrecorded_changes(9).await.unwrap(), [change("a"), change("b")]);

    store.mark_recorded(&[change("a")]).await.unwrap();
    assert_eq!(store.unrecorded_changes(9).await.unwrap(), [change("b")]);
}

#[tokio::test]
async fn one_gateway_is_admitted_at_a_time() {
    let folder = TempDir::new().unwrap();
    let (first, second) = (open(&folder).await.unwrap(), open(&folder).await.unwrap());
    assert!(!second.has_gateway().await.unwrap());
    first.admit_gateway().await.unwrap();
    assert!(second.has_gateway().await.unwrap());
    assert!(matches!(second.admit_gateway().await, Err(StoreError::InUse)));
    first.close().await;
    second.admit_gateway().await.unwrap();
}

#[tokio::test]
async fn every_file_is_private() {
    let folder = TempDir::new().unwrap();
    let store = open(&folder).await.unwrap();
    store.admit_gateway().await.unwrap();
    let files = fs::read_dir(folder.path()).unwrap();
    let modes: Vec<_> =
        files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect();
    assert_eq!(modes, [0o600; 4]);
}

#[tokio::test]
async fn a_store_from_a_newer_version_is_refused() {
    let folder = TempDir::new().unwrap();
    open(&folder).await.unwrap().close().await;
    let url = format!("sqlite://{}/doorman.db", folder.path().display());
    let raw = sqlx::SqlitePool::connect(&url).await.unwrap();
    sqlx::query("INSERT INTO migrations VALUES (999)").execute(&raw).await.unwrap();
    assert!(open(&folder).await.err().unwrap().to_string().contains("newer version"));
}
