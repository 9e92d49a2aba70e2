//! What an auditor does.

use std::io::{BufRead, BufReader};
use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::rig::{Door, Home, Upstream, assert_has};

#[test]
fn a_checkpoint_covers_the_last_call_and_shows_a_cut_end_on_a_machine_with_no_keys() {
    let mut door = Door::before(&Upstream::answering());
    let id = door.chat("outside").send().ok().id();
    let checkpoint = door.admin("audit checkpoint");
    assert!(
        checkpoint.parse::<Value>().unwrap()["size"].as_u64()
            >= door.call_entry(&id)["seq"].as_u64()
    );
    door.chat("chat").send().ok();
    door.stop();

    let (auditor, file) = (Home::empty(), door.ledger_files().pop().unwrap());
    let copy = auditor.path(file.file_name().unwrap().to_str().unwrap());
    fs::copy(&file, &copy).unwrap();
    fs::write(auditor.path("kept.json"), checkpoint).unwrap();
    fs::write(auditor.path("public"), door.admin("audit key")).unwrap();
    let verify = "audit verify --ledger ~/ --key ~/public --against ~/kept.json";
    let verdict = auditor.admin(verify);
    assert!(
        verdict.contains("; 0 not yet signed") && verdict.contains("; 2 not yet anchored"),
        "{verdict}"
    );
    assert!(auditor.admin("audit verify --ledger ~/").contains("on its own word"));

    let text = fs::read_to_string(&copy).unwrap();
    fs::write(
        &copy,
        text.split_inclusive('\n').take_while(|line| !line.contains(&id)).collect::<String>(),
    )
    .unwrap();
    assert!(auditor.admin_fails(verify, "").contains("its end was cut off"));
}

#[test]
fn a_ledger_under_another_deployments_key_does_not_pass_for_this_ones() {
    let (own, mut other) = (Home::with(""), Door::before(&Upstream::answering()));
    other.stop();
    let verdict =
        own.admin_fails(&format!("audit verify --ledger {}", other.data("audit").display()), "");
    assert!(verdict.contains("never signed this ledger"), "{verdict}");
    let query =
        format!("audit query --ledger {} --user bo@example.com", other.data("audit").display());
    assert!(own.admin_fails(&query, "").contains("another deployment's"));
}

#[test]
fn a_folder_with_no_days_or_an_id_that_none_can_have_is_an_error() {
    let mut door = Door::before(&Upstream::answering());
    door.stop();
    for (command, cause) in [
        ("audit verify --ledger ~/.service-slm", "under audit/"),
        ("audit query --record=", "is empty"),
        ("audit query --record r --archive ~/.config", "holds no day"),
        (&format!("audit query --key {}", door.key), "a key's id"),
    ] {
        let verdict = door.admin_fails(command, "");
        assert!(verdict.contains(cause) && !verdict.contains(&door.key), "{verdict}");
    }
    assert!(!door.try_admin("audit export --module Support", "").status.success());
    fs::remove_dir_all(door.data("audit")).unwrap();
    fs::create_dir(door.data("audit")).unwrap();
    assert!(door.admin_fails("audit verify", "").contains("was emptied"));
    assert_eq!(Home::with("").admin("audit verify"), "ok: 0 entries");
}

#[test]
fn only_an_auditor_or_an_operator_fetches_the_checkpoint_and_neither_calls_a_model() {
    let door = Door::before(&Upstream::answering());
    let fetch = |key: &str| door.request("GET /v1/audit/checkpoint").key(key).send();
    fetch("").refused(401, "invalid_api_key");
    fetch(&door.key).refused(403, "role_not_allowed");
    for role in ["auditor", "operator --module support"] {
        let key = door.admin(&format!("key create --role {role}"));
        fs::write(door.path("fetched"), &fetch(&key).ok().body).unwrap();
        door.admin("audit verify --against ~/fetched");
        door.chat("chat").key(&key).send().refused(403, "role_not_allowed");
    }
}

#[test]
fn a_query_finds_calls_by_each_thing_and_ids_that_are_kept_as_hashes() {
    let door = Door::over_days(&Upstream::answering(), &[-40, 0]);
    let billing = door.admin("key create --module billing");
    let personal = door.chat("outside").header("x-doorman-record", "ana@example.com, t-1");
    let personal = personal.header("x-doorman-end-user", "bo@example.com").send().ok().id();
    let refused = door.chat("outside").key(&billing).header("x-doorman-record", "=1+1").send().id();
    let key = door.call_entry(&refused)["api_key_id"].as_str().unwrap().to_owned();
    assert!(!door.holds("example.com"));

    let found = |terms: &str| -> Vec<Value> {
        door.rows(&format!("audit query {terms}"))
            .iter()
            .map(|row| row["request_id"].clone())
            .collect()
    };
    for terms in [
        "--record ana@example.com",
        "--record t-0,t-1",
        "--user bo@example.com",
        &format!("--request {personal}"),
    ] {
        assert_eq!(found(terms), [json!(personal)], "{terms}");
    }
    for terms in ["--module billing", &format!("--key {key}"), "--outcome rejected"] {
        assert_eq!(found(terms), [json!(refused)], "{terms}");
    }
    let counts =
        ["--record day-40", "--record t", "--module support", "--since 60d", "--until 20d"];
    assert_eq!(counts.map(|terms| found(terms).len()), [1, 0, 2, 4, 1]);

    assert!(door.admin("audit query --record t-1").lines().nth(1).unwrap().contains(&personal));
    let csv = door.admin("audit query --module billing --csv");
    assert!(
        csv.starts_with("node,seq,") && csv.contains(",'=1+1,") && csv.lines().count() == 2,
        "{csv}"
    );

    fs::remove_file(door.path(".config/doorman/master.key")).unwrap();
    assert_eq!(found("--record t-1").len(), 1);
    assert!(
        door.admin_fails("audit query --record ana@example.com", "")
            .contains("takes the master key")
    );
}

#[test]
fn an_export_verifies_elsewhere_and_holds_only_what_was_asked_for() {
    let door = Door::over_days(&Upstream::answering(), &[-1, 0]);
    let billing = door.admin("key create --module billing");
    door.chat("chat").key(&billing).header("x-doorman-end-user", "bo@example.com").send().ok();
    let auditor = Home::empty();
    let verify = format!("audit verify --export ~/export --key {}", door.admin("audit key"));
    for (terms, count) in
        [("--module support", 4), ("--record day-1", 2), ("--user bo@example.com", 2)]
    {
        let export = door.admin(&format!("audit export {terms}"));
        assert!(export.contains("billing") != export.contains("support"));
        fs::write(auditor.path("export"), &export).unwrap();
        assert!(auditor.admin(&verify).starts_with(&format!("ok: these {count} entries")));
        fs::write(auditor.path("export"), export.replace("\"ok\"", "\"no\"")).unwrap();
        assert!(auditor.admin_fails(&verify, "").contains("was changed"));
    }
    assert!(door.admin_fails("audit export", "").contains("--module"));
}

#[test]
fn tail_prints_the_last_entries_and_follows_into_the_next_day() {
    let door = Door::over_days(&Upstream::answering(), &[0, 0]);
    let mut tail = door.command("doorman-admin");
    let mut tail = tail
        .args(["audit", "tail", "-n", "1", "--type", "call"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    let mut next = || lines.next().unwrap().unwrap().parse::<Value>().unwrap();
    assert_eq!(next(), door.wait_for_entries("call", 2)[1]);
    for day in [0, 1] {
        door.shift_clock(day);
        let id = door.chat("chat").send().ok().id();
        assert_has!(next(), {"request_id": id});
    }
    tail.kill().unwrap();
    tail.wait().unwrap();
}

#[test]
fn old_days_are_compressed_and_moved_on_the_record_with_or_without_a_server() {
    let mut door = Door::over_days(&Upstream::answering(), &[-3, -2, -1, 0]);
    door.admin("audit compress --before 2d");
    assert_eq!(door.rows("audit query --record day-3").len(), 1);
    door.admin("audit archive --before 2d --to ~/old");
    door.chat("chat").send().ok();
    door.stop();
    door.admin("audit archive --before 2100-01-01 --to ~/old");
    assert_eq!(door.admin("audit archive --before 2100-01-01 --to ~/old"), "no day is to be moved");
    assert_eq!(
        (door.ledger_files().len(), fs::read_dir(door.path("old")).unwrap().count()),
        (1, 3)
    );

    let moves: Vec<_> =
        door.entries("admin").into_iter().map(|entry| entry["action"].clone()).collect();
    assert_eq!(moves, ["ledger_compress", "ledger_archive", "ledger_archive"]);
    assert!(door.admin("audit verify").contains("moved: the first"));
    assert!(!door.admin("audit verify --archive ~/old").contains("moved"));
    let unsearched = door.try_admin("audit query --record day-3", "");
    assert!(String::from_utf8_lossy(&unsearched.stderr).contains("are not searched"));
    assert_eq!(door.rows("audit query --record day-3 --archive ~/old").len(), 1);
    door.start_again();
    door.chat("outside").send().ok();
}

#[test]
fn a_backup_of_a_running_server_is_restored_by_copying_it_back() {
    let upstream = Upstream::answering();
    let door = Door::over_days(&upstream, &[-1, 0]);
    door.admin("rotate-key --ledger");
    door.admin("backup ~/backup");
    assert!(door.admin_fails("backup ~/backup", "").contains("not empty"));

    let restored = Home::empty();
    fs::rename(door.path("backup"), restored.data("")).unwrap();
    assert!(
        !restored.holds("doorman-master-key")
            && restored.admin_fails("check", "").contains("master key")
    );
    fs::rename(door.path(".config"), restored.path(".config")).unwrap();
    restored.admin("check");
    let mut again = door.again_in(restored);
    again.chat("outside").send().ok();
    assert_eq!(
        upstream.chats().pop().unwrap().header("authorization"),
        Some(&*format!("Bearer {}", door.secret))
    );
    again.stop();
    again.admin("audit verify");
    assert_eq!((again.entries("call").len(), again.entries("admin")), (3, door.entries("admin")));
}
