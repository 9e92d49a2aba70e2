//! `doorman-admin`, with and without a running server.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use serde_json::Value;

use crate::rig::{Door, Home, Upstream, assert_has, config, fake_secret};

#[test]
fn init_creates_what_is_missing_and_overwrites_nothing() {
    let home = Home::empty();
    assert!(home.admin_fails("key list", "").contains("run `doorman-admin init`"));
    assert_eq!(home.admin("init --provider vllm").matches("created").count(), 4);
    let files = || {
        [home.data("doorman.toml"), home.path(".config/doorman/master.key")]
            .map(|file| fs::read_to_string(file).unwrap())
    };
    let before = files();
    assert!(before[0].contains("vllm"));
    assert_eq!(home.admin("init").matches("kept").count(), 4);
    assert_eq!(files(), before);
}

#[test]
fn every_starter_is_ready_to_serve() {
    for (provider, starter) in doorman::STARTERS {
        let home = Home::with(&starter.replace(":9080", ":0"));
        if starter.contains("\ncredential") {
            home.admin_reading(&format!("rotate-key {provider} --no-verify"), &fake_secret());
        }
        if starter.contains("YOUR-") {
            assert!(home.admin("check").contains("the example's `url`"));
            home.configure(&starter.replace(":9080", ":0").replace("YOUR-", "my-"));
        }
        assert!(home.admin("check").starts_with("ok"), "{provider}");
        home.admin("key create --module default");
    }
}

#[test]
fn a_wrong_or_missing_master_key_fails_loudly_and_overwrites_nothing() {
    let mut door = Door::before(&Upstream::answering());
    door.stop();
    let path = door.path(".config/doorman/master.key");
    let right = fs::read(&path).unwrap();
    fs::copy(Home::with("").path(".config/doorman/master.key"), &path).unwrap();
    for arguments in ["init", "check", "rotate-key provider --no-verify"] {
        assert!(door.admin_fails(arguments, "next").contains("does not open the vault"));
    }
    let start = door.command("doorman-server").output().unwrap();
    assert!(String::from_utf8_lossy(&start.stderr).contains("does not open the vault"));
    fs::remove_file(&path).unwrap();
    door.admin_fails("init", "");
    assert!(!path.exists());

    fs::write(&path, right).unwrap();
    door.start_again();
    door.chat("outside").send().ok();
}

#[test]
fn a_missing_credential_fails_check_and_disables_its_upstream_only() {
    let door = Door::with(
        &config(&Upstream::answering())
            .replace("credential = \"provider\"", "credential = \"absent\""),
    );
    assert!(door.admin_fails("check", "").contains("run `doorman-admin rotate-key absent`"));
    assert!(
        door.chat("outside")
            .send()
            .refused(503, "tier_capacity_unavailable")
            .contains("rotate-key absent")
    );
    door.chat("either").send().ok();

    door.admin_reading("rotate-key absent", &fake_secret());
    door.admin("check");
    door.chat("outside").send().ok();
}

#[test]
fn a_key_works_as_soon_as_it_is_created_and_not_once_it_is_revoked() {
    let door = Door::before(&Upstream::answering());
    assert!(
        door.admin_fails("key create --module suport", "").contains("the nearest is `support`")
    );
    assert!(
        door.admin_fails("key create --module support --workflow repl", "")
            .contains("the nearest is `reply`")
    );
    let key = door.admin("key create --module billing --name ci");
    door.chat("chat").key(&key).send().ok();

    let listed =
        || serde_json::from_str::<Value>(&door.admin("key list --json")).unwrap()[1].take();
    assert_has!(listed(), {"name": "ci", "modules": ["billing"], "workflows": [], "revoked_at": null});
    let id = listed()["id"].as_str().unwrap().to_owned();
    assert!(door.admin("key list").contains(&id) && !door.holds(&key));
    door.admin(&format!("key revoke {id}"));
    door.chat("chat").key(&key).send().refused(401, "invalid_api_key");
    assert!(listed()["revoked_at"].is_string());
    assert!(door.admin(&format!("key revoke {id}")).contains("already"));
    door.admin_fails("key revoke key_unknown", "");
}

#[test]
fn a_running_server_obeys_each_rotation_with_no_failed_call() {
    let accepted = Arc::new(Mutex::new(Vec::new()));
    let upstream = Upstream::scripted({
        let accepted = accepted.clone();
        move |exchange| {
            let is_known = accepted.lock().unwrap().contains(&exchange.bearer());
            if is_known { exchange.answer() } else { exchange.error(401, "unknown key") }
        }
    });
    let door = Door::before(&upstream);
    accepted.lock().unwrap().push(door.secret.clone());
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let callers = [(); 2].map(|()| {
            scope.spawn(|| {
                while !is_done.load(SeqCst) {
                    door.chat("outside").send().ok();
                }
            })
        });
        let rotations = scope.spawn(|| {
            assert!(
                door.admin_fails("rotate-key provider", &fake_secret())
                    .contains("refused the secret")
            );
            assert!(door.admin_fails("rotate-key provider", "\n").contains("no secret was given"));
            for version in 2..=4 {
                let next = fake_secret();
                accepted.lock().unwrap().push(next.clone());
                let said =
                    door.admin_reading("rotate-key provider", &format!("\u{feff}{next}\r\n"));
                assert_eq!(said, format!("provider is now at version {version}"));
                door.chat("outside").saying(&version.to_string()).send().ok();
                let mine = upstream
                    .chats()
                    .into_iter()
                    .find(|chat| chat.body.contains(&format!("\"{version}\"")));
                assert_eq!(mine.unwrap().header("authorization"), Some(&*format!("Bearer {next}")));
            }
        });
        let rotated = rotations.join();
        is_done.store(true, SeqCst);
        assert!(rotated.is_ok() && callers.into_iter().all(|caller| caller.join().is_ok()));
    });
    assert_eq!(door.entries("dispatch").pop().unwrap()["credential_version"], 4);
}

#[test]
fn each_change_reaches_the_ledger_exactly_once_naming_who_made_it() {
    let mut door = Door::before(&Upstream::answering());
    door.stop();
    door.home.env.push(("SUDO_USER", "operator".into()));
    door.admin("key create --module billing");
    // As if the server had died between syncing the entry and telling the store.
    let store = ["doorman.db", "doorman.db-wal"]
        .map(|name| (door.data(name), fs::read(door.data(name)).unwrap_or_default()));
    door.start_again();
    door.stop();
    store.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    door.start_again();

    let changes = door.entries("admin");
    let actions: Vec<_> = changes.iter().map(|change| change["action"].clone()).collect();
    assert_eq!(
        actions,
        [
            "data_key_create",
            "data_key_create",
            "data_key_create",
            "data_key_create",
            "ledger_key_create",
            "credential_rotate",
            "key_create",
            "key_create"
        ]
    );
    assert!(changes[7]["actor"].as_str().unwrap().ends_with("(sudo by operator)"));
}
