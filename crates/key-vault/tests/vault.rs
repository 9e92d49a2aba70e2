//! Sealing, opening and the master key's file.
#![cfg(test)]
#![expect(clippy::disallowed_methods, reason = "the tests compare secrets")]

use std::{fs, os::unix::fs::PermissionsExt};

use doorman_core::{Credential, Credentials, SealedCredential, Seals, StoredCredential};
use doorman_key_vault::{
    DataKey, MasterFile, MasterKey, ModuleSeals, OpenCredentials, Vault, VaultError, parse_secret,
};
use secrecy::ExposeSecret;
use tempfile::TempDir;

fn vault_with(secret: &str) -> (Vault, SealedCredential) {
    let master = MasterKey::random();
    let vault =
        Vault::new(DataKey::unlock(&master, "a", &DataKey::generate(&master, "a")).unwrap());
    let sealed = vault.seal("openai".into(), &Credential { version: 3, secret: secret.into() });
    (vault, sealed)
}

#[test]
fn a_secret_opens_under_its_own_name_and_version_only() {
    let (vault, sealed) = vault_with("plain-text");
    assert_eq!(vault.open(&sealed).unwrap().secret.expose_secret(), "plain-text");
    assert!(!String::from_utf8_lossy(&sealed.sealed).contains("plain"));
    assert!(vault.open(&SealedCredential { version: 4, ..sealed.clone() }).is_err());
    assert!(vault.open(&SealedCredential { name: "other".into(), ..sealed }).is_err());
}

#[test]
fn any_changed_byte_keeps_a_secret_shut() {
    let (vault, sealed) = vault_with("plain-text");
    for index in 0..sealed.sealed.len() {
        let mut changed = sealed.clone();
        changed.sealed[index] ^= 1;
        assert!(vault.open(&changed).is_err(), "byte {index}");
    }
}

#[test]
fn a_damaged_credential_blocks_no_other() {
    let (vault, sealed) = vault_with("plain-text");
    let credentials = OpenCredentials::new(vault);
    let faults = credentials.replace(
        &[SealedCredential { name: "moved".into(), ..sealed.clone() }, sealed]
            .map(|credential| StoredCredential { credential, created_at: Default::default() }),
    );
    assert_eq!(faults.len(), 1);
    assert!(credentials.current(&"moved".into()).is_none());
    assert_eq!(credentials.current(&"openai".into()).unwrap().version, 3);
}

#[test]
fn a_data_key_opens_under_its_own_name_and_master_key_only() {
    let own = MasterKey::random();
    let wrapped = DataKey::generate(&own, "a");
    assert!(DataKey::unlock(&own, "b", &wrapped).is_err());
    let unlocked = DataKey::unlock(&MasterKey::random(), "a", &wrapped);
    assert!(matches!(unlocked, Err(VaultError::WrongMasterKey)));
}

#[test]
fn the_master_key_is_private_never_replaced_and_survives_a_windows_editor() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("nested/master.key");
    let create = || MasterFile::lock(&path).unwrap().load_or_create().unwrap();
    let wrapped = DataKey::generate(&create(), "a");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(DataKey::unlock(&create(), "a", &wrapped).is_ok());

    let saved = fs::read_to_string(&path).unwrap();
    fs::write(&path, format!("\u{feff}{}", saved.replace('\n', "\r\n"))).unwrap();
    assert!(DataKey::unlock(&MasterKey::load(&path).unwrap(), "a", &wrapped).is_ok());
}

#[test]
fn a_rotation_keeps_the_old_key_at_hand_until_it_is_retired_and_keeps_a_link() {
    let folder = TempDir::new().unwrap();
    let (path, link) = (folder.path().join("master.key"), folder.path().join("link"));
    let old = DataKey::generate(&MasterFile::lock(&path).unwrap().load_or_create().unwrap(), "a");
    std::os::unix::fs::symlink(&path, &link).unwrap();
    let opens =
        |path, wrapped| DataKey::unlock(&MasterKey::load(path).unwrap(), "a", wrapped).is_ok();

    let file = MasterFile::lock(&link).unwrap();
    assert!(MasterFile::lock(&path).is_err());
    let both = file.add_key().unwrap();
    let new = DataKey::unlock(&both, "a", &old).unwrap().wrap(&both, "a");
    assert!(opens(&path, &old) && opens(&path, &new));
    let retired = file.retire_earlier(&both).unwrap();
    assert!(!opens(&path, &old) && opens(&path, &new));
    assert!(opens(&retired, &old) && !opens(&retired, &new));
    assert!(link.is_symlink());
}

#[test]
fn a_secret_is_trimmed_and_anything_around_it_is_refused() {
    assert_eq!(parse_secret("\u{feff} abc-123=\r\n\r\n").unwrap().expose_secret(), "abc-123=");
    for input in ["", "\n", "Bearer abc", "abc\ndef", "\"abc\"", "ab\u{200b}c"] {
        assert!(parse_secret(input).is_err(), "{input:?}");
    }
}

/// Callers keep seals, so what a release has sealed must go on opening.
#[test]
fn a_modules_seal_keeps_its_first_format_and_opens_for_no_other_module() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("key"), format!("doorman-master-key-v1:{:064}", 0)).unwrap();
    let master = MasterKey::load(&folder.path().join("key")).unwrap();
    let wrapped = "0017b1f690bbb21f87be3e0889ac83ce325629a63dba43d28030be3c7a5c6081227a630d49\
        6a79e62b6d877369201e7ec2875c9701679a4f096f496ae65ca48f3667b002275db39a94a7";
    let key = DataKey::unlock(&master, DataKey::PLACEHOLDERS, &const_hex::decode(wrapped).unwrap());
    let (seals, [own, other]) =
        (ModuleSeals::under(&key.unwrap()), ["a", "b"].map(|id| id.parse().unwrap()));
    let sealed = seals.seal(&own, b"r");
    assert_eq!(
        const_hex::encode(&sealed),
        "00b2f5163e1a6738ecb45b0542dd6c27a9d5cd1e945132097511c83ad2fc5bdb81c832e699f35483c32339"
    );
    assert_eq!((seals.open(&own, &sealed), seals.open(&other, &sealed)), (Some(b"r".into()), None));
}
