//! Changing each kind of key under a running server.

use std::os::unix::fs::PermissionsExt;
use std::{fs, thread, time::Duration};

use crate::rig::{Door, Home, Upstream, assert_has, config, eventually, fake_secret};

fn bearer(door: &Door, upstream: &Upstream) -> String {
    door.chat("outside").send().ok();
    upstream.chats().pop().unwrap().header("authorization").unwrap().replace("Bearer ", "")
}

#[test]
fn a_rollback_returns_to_the_last_secret_unless_that_was_compromised() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let (second, third) = (fake_secret(), fake_secret());
    assert!(door.admin_fails("rotate-key provider --rollback", "").contains("no earlier secret"));
    for _ in 0..2 {
        door.admin_reading("rotate-key provider", &second);
    }
    for (version, secret) in [(1, &door.secret), (3, &second)] {
        assert_eq!(
            door.admin("rotate-key provider --rollback"),
            format!("provider is now at version {version}")
        );
        assert_eq!(&bearer(&door, &upstream), secret);
        assert_has!(door.entries("dispatch").pop().unwrap(), {"credential": "provider", "credential_version": version});
    }

    assert!(
        door.admin_fails("rotate-key provider --compromised", &second).contains("make a new one")
    );
    door.admin_reading("rotate-key provider --compromised", &third);
    assert_eq!(bearer(&door, &upstream), third);
    assert!(door.admin_fails("rotate-key provider --rollback", "").contains("no earlier secret"));
}

#[test]
fn credentials_are_listed_without_secrets_and_a_revoked_one_is_not_sent_again() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let fingerprint = &blake3::hash(door.secret.as_bytes()).to_string()[..12];
    assert_has!(door.rows("credential list")[0], {
        "name": "provider", "state": "active", "age_days": 0, "fingerprint": fingerprint, "last_used_at": null,
    });
    door.chat("outside").send().ok();
    let used_at =
        door.rows("credential list")[0]["last_used_at"].as_str().unwrap()[..19].to_owned();
    assert!(door.entries("dispatch")[0]["timestamp"].as_str().unwrap().starts_with(&used_at));

    door.admin_reading("rotate-key provider", &fake_secret());
    door.admin("credential revoke provider");
    door.chat("outside").send().refused(503, "tier_capacity_unavailable");
    assert_eq!(door.admin("credential revoke provider"), "provider was revoked already");
    assert!(
        !door.admin_fails(&format!("credential revoke {}", door.secret), "").contains(&door.secret)
    );
    assert_has!(door.rows("credential list")[0], {"state": "revoked", "fingerprint": null, "rollback_version": null});
    door.admin_fails("rotate-key provider --rollback", "");

    door.admin_reading("rotate-key provider", &door.secret);
    assert_eq!(bearer(&door, &upstream), door.secret);
}

#[test]
fn the_master_and_ledger_keys_rotate_under_load_and_change_nothing_else() {
    let upstream = Upstream::answering();
    let mut door = Door::before(&upstream);
    let master = door.path(".config/doorman/master.key");
    let (old_master, old_public) = (fs::read(&master).unwrap(), door.admin("audit key"));
    let call = door.chat("outside").saying("Write to ana@example.com");
    let new_public = thread::scope(|scope| {
        let rotations = scope.spawn(|| {
            door.admin("rotate-key --master");
            door.admin("rotate-key --ledger")
        });
        while !rotations.is_finished() {
            call.send().ok();
        }
        rotations.join().unwrap()
    });
    assert!(
        door.admin("audit checkpoint")
            .contains(&format!("\"public_key\":\"{new_public}\",\"signature\""))
    );
    door.stop();
    door.start_again();
    door.chat("outside").saying("Write to ana@example.com").send().ok();
    let sent = upstream.chats();
    assert!(sent.iter().all(|chat| (&chat.body, chat.header("authorization"))
        == (&sent[0].body, sent[0].header("authorization"))));
    door.stop();
    for key in [old_public, new_public, door.admin("rotate-key --ledger")] {
        door.admin(&format!("audit verify --key {key}"));
    }

    assert_eq!(fs::read(master.with_added_extension("retired-1")).unwrap(), old_master);
    fs::write(&master, &old_master).unwrap();
    for command in ["rotate-key --master", "rotate-key --ledger", "credential list"] {
        assert!(door.admin_fails(command, "").contains("does not open the vault"));
    }
    assert_eq!(fs::read(&master).unwrap(), old_master);
}

#[test]
fn a_client_key_keeps_its_id_and_its_old_text_works_only_through_the_grace() {
    let door = Door::over_days(&Upstream::answering(), &[0]);
    let id = door.rows("key list")[0]["id"].as_str().unwrap().to_owned();
    let status = |key: &String| door.chat("chat").key(key).send().status();
    let rotate = |grace: &str| door.admin(&format!("rotate-key --client {id}{grace}"));

    let second = rotate(" --grace 48h");
    assert_has!(door.call_entry(&door.chat("chat").key(&second).send().ok().id()), {"api_key_id": id});
    for (day, expected) in [(1, [200, 200]), (3, [401, 200]), (0, [200, 200])] {
        door.shift_clock(day);
        assert_eq!([&door.key, &second].map(status), expected);
    }
    let third = rotate(" --grace 0s");
    assert_eq!([&door.key, &second, &third].map(status), [401, 401, 200]);
    let fourth = rotate("");
    door.admin(&format!("key revoke {id}"));
    assert_eq!([&third, &fourth].map(status), [401, 401]);
}

#[test]
fn the_master_key_can_come_from_a_command_and_rotate_there() {
    let upstream = Upstream::answering();
    let home = Home::empty();
    let (old, new) = ("a".repeat(64), "b".repeat(64));
    fs::create_dir(home.data("")).unwrap();
    home.configure(&format!(
        "master_key = {{ command = ['sh', '-xc', 'cat ../kms'] }}\n{}",
        config(&upstream)
    ));
    assert!(home.admin_fails("init", "").contains("the command sh ended with exit status: 1"));
    fs::write(home.path("kms"), &old).unwrap();
    home.admin("init");
    let mut door = Door::open(home);
    for keys in [old.clone(), format!("{old}\n{new}")] {
        fs::write(door.path("kms"), keys).unwrap();
        assert!(door.admin_fails("rotate-key --master", "").contains("a line above"));
    }
    fs::write(door.path("kms"), format!("{new}\r\n{old}\r\n")).unwrap();
    door.admin("rotate-key --master");
    fs::write(door.path("kms"), &new).unwrap();
    door.stop();
    door.start_again();
    assert_eq!(bearer(&door, &upstream), door.secret);
    assert!(!door.path(".config").exists() && !door.holds(&old));
}

#[test]
fn a_token_from_a_command_is_renewed_and_outlasts_the_commands_failure() {
    let upstream = Upstream::answering();
    let token = "credential = { command = ['sh', '-xc', 'echo $(cat ../token); test -e ../token'], refresh = '50ms' }";
    let door = Door::with(&config(&upstream).replace("credential = \"provider\"", token));
    assert!(
        door.chat("outside")
            .send()
            .refused(503, "tier_capacity_unavailable")
            .contains("its command fails")
    );
    assert!(door.admin_fails("check", "").contains("the upstream `provider`: the command sh"));

    let tokens = [fake_secret(), fake_secret()];
    for (token, version) in tokens.iter().zip(1..) {
        fs::write(door.path("next"), token).unwrap();
        fs::rename(door.path("next"), door.path("token")).unwrap();
        eventually("a token", || (door.chat("outside").send().status() == 200).then_some(()));
        eventually("the new token", || (&bearer(&door, &upstream) == token).then_some(()));
        assert_has!(door.entries("dispatch").pop().unwrap(), {"credential_version": version});
    }
    fs::remove_file(door.path("token")).unwrap();
    thread::sleep(Duration::from_millis(200));
    assert_eq!(bearer(&door, &upstream), tokens[1]);
    assert!(!door.holds(&tokens[0]) && !door.holds(&tokens[1]));
}

#[test]
fn every_file_is_private_and_a_crash_leaves_no_core() {
    let door = Door::over_days(&Upstream::answering(), &[-2, -1, 0]);
    for command in
        ["rotate-key --master", "audit compress --before 1d", "audit reindex", "backup ~/backup"]
    {
        door.admin(command);
    }
    for path in door.paths().into_iter().filter(|path| !path.ends_with("server.log")) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    let limits = fs::read_to_string(format!("/proc/{}/limits", door.pid().as_raw_pid())).unwrap();
    let core = limits.lines().find(|line| line.starts_with("Max core file size")).unwrap();
    assert_eq!(core.split_whitespace().skip(4).collect::<Vec<_>>(), ["0", "0", "bytes"]);

    fs::set_permissions(door.path(".config/doorman/master.key"), PermissionsExt::from_mode(0o644))
        .unwrap();
    assert!(door.admin("check").contains("master.key is open to others"));
}
