//! The store on a real SQLite file.
#![cfg(test)]

use std::{fs, os::unix::fs::PermissionsExt};

use doorman_core::{
    Mutation, SealedCredential, Store, StoreError, StoredCredential, ledger::Change,
};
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
        moved_through_seq: None,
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
    store
        .apply(Mutation::AddCredential { credential: credential(1, 1), spare: None }, &change("a"))
        .await
        .unwrap();
    store
        .apply(Mutation::AddCredential { credential: credential(2, 2), spare: None }, &change("b"))
        .await
        .unwrap();

    let same_version = store
        .apply(Mutation::AddCredential { credential: credential(2, 3), spare: None }, &change("c"))
        .await;
    assert!(matches!(same_version, Err(StoreError::Conflict)));
    assert!(
        store
            .apply(
                Mutation::AddCredential { credential: credential(3, 4), spare: None },
                &change("a")
            )
            .await
            .is_err()
    );
    let stored = store.credentials().await.unwrap();
    assert_eq!(StoredCredential::in_force(&stored).collect::<Vec<_>>(), [&credential(2, 2)]);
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

#[tokio::test]
async fn a_destroyed_secret_is_in_no_file_even_while_the_store_is_open_elsewhere() {
    let folder = TempDir::new().unwrap();
    let (store, gateway) = (open(&folder).await.unwrap(), open(&folder).await.unwrap());
    let is_on_disk = |sealed: &[u8]| {
        let mut files = fs::read_dir(folder.path())
            .unwrap()
            .map(|file| fs::read(file.unwrap().path()).unwrap());
        files.any(|bytes| bytes.windows(sealed.len()).any(|window| window == sealed))
    };
    let sealed = [[0xa1; 90], [0xa2; 90], [0xa3; 90]];
    for (version, spare) in [(1, None), (2, Some(1)), (3, Some(2))] {
        let credential = SealedCredential {
            sealed: sealed[version as usize - 1].into(),
            ..credential(version, 0)
        };
        store
            .apply(Mutation::AddCredential { credential, spare }, &change(&version.to_string()))
            .await
            .unwrap();
        gateway.credentials().await.unwrap();
    }
    assert_eq!(sealed.map(|sealed| is_on_disk(&sealed[..16])), [false, true, true]);
    store.apply(Mutation::RevokeCredential("openai".into()), &change("r")).await.unwrap();
    assert_eq!(sealed.map(|sealed| is_on_disk(&sealed[..16])), [false; 3]);
}

#[tokio::test]
async fn a_copy_offers_again_the_changes_that_the_ledgers_copy_may_lack() {
    let (folder, backup) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let store = open(&folder).await.unwrap();
    store.apply(Mutation::Note, &change("before")).await.unwrap();
    store.mark_recorded(&[change("before")]).await.unwrap();
    let recorded = store.recorded_revision().await.unwrap();
    store.apply(Mutation::Note, &change("meanwhile")).await.unwrap();
    store.mark_recorded(&[change("meanwhile")]).await.unwrap();
    store.copy_to(&backup.path().join("doorman.db"), recorded).await.unwrap();
    assert_eq!(
        open(&backup).await.unwrap().unrecorded_changes(9).await.unwrap(),
        [change("meanwhile")]
    );
}
