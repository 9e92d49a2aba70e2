//! What an earlier version stored still opens, and its specification is enough to read it.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::rig::{Door, Home, Upstream, assert_has, config, tool};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/formats/v1");

/// Three days, of which one is moved away and one compressed, with a crash and each rotation.
fn golden_home(config: &str) -> Home {
    let home = Home::empty();
    assert!(
        Command::new("cp").args(["-r", FIXTURES]).arg(home.data("")).status().unwrap().success()
    );
    home.configure(config);
    fs::create_dir_all(home.path(".config/doorman")).unwrap();
    fs::write(home.path(".config/doorman/master.key"), format!("doorman-master-key-v1:{:064}", 0))
        .unwrap();
    home
}

#[test]
fn a_ledger_of_the_first_format_verifies_and_answers_as_it_did() {
    let home = golden_home("");
    let key = "--key ~/.service-slm/public.key";
    let verify = format!("audit verify {key} --against ~/.service-slm/checkpoint.json");
    for archive in ["", " --archive ~/.service-slm/archive"] {
        assert!(home.admin(&format!("{verify}{archive}")).contains("; 0 not yet anchored"));
    }
    home.admin(&format!("audit verify {key} --export ~/.service-slm/export.jsonl"));
    let exported = fs::read_to_string(home.data("export.jsonl")).unwrap();
    assert_eq!(home.admin("audit export --record r-1"), exported.trim_end());
    assert_eq!(
        home.rows("audit query --user bo@example.com --archive ~/.service-slm/archive").len(),
        6
    );

    // Only a query that reads the index passes over an entry that is not in it.
    let last = home.ledger_files().pop().unwrap();
    fs::write(&last, fs::read_to_string(&last).unwrap().replace("\"r-1\"", "\"r-2\"")).unwrap();
    assert!(home.rows("audit query --record r-2").is_empty());
}

#[test]
fn a_home_of_the_first_formats_opens_whole() {
    let upstream = Upstream::answering();
    let copy = "ledger.copies.kept = { send = 'entries', command = ['sh', '-c', 'cat >> sent'] }";
    let config = format!(
        "{copy}\n{}",
        config(&upstream).replace("credential = \"provider\"", "credential = \"pinned\"")
    );
    for unneeded in ["audit/moved.json", "audit/resume.json"] {
        let home = golden_home(&config);
        fs::remove_file(home.data(unneeded)).unwrap();
        let (recoveries, last_seq) =
            (home.entries("recovery"), home.entries("checkpoint").pop().unwrap()["seq"].as_u64());
        let key = &home.rows("key list")[0];
        assert!(key["name"] == "pinned-key" && key["grace_until"].is_string());
        assert_has!(home.rows("credential list")[0], {"version": 2, "rollback_version": 1});

        let mut door = Door::open(home);
        for secret in ["Bearer not-a-secret", "Bearer earlier-not-a-secret"] {
            door.chat("outside").send().ok();
            assert_eq!(upstream.chats().pop().unwrap().header("authorization"), Some(secret));
            door.admin("rotate-key pinned --rollback");
        }
        door.stop();
        assert_eq!(door.entries("recovery"), recoveries);
        door.admin("audit verify --against ~/.service-slm/checkpoint.json");
        let sent = fs::read_to_string(door.data("sent")).unwrap();
        assert_eq!(
            sent.lines().next().unwrap().parse::<Value>().unwrap()["seq"].as_u64(),
            last_seq.map(|seq| seq + 1)
        );
    }
}

/// What the Python verifier and the shipped one both say: how many entries, or nothing if they refuse.
fn verdict(home: &Home, arguments: &str) -> Option<u64> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/door/verify_ledger.py");
    let python = Command::new(tool("DOORMAN_TEST_PYTHON"))
        .arg(script)
        .args(home.words(arguments))
        .output()
        .unwrap();
    assert!(matches!(python.status.code(), Some(0 | 3)), "{python:?}");
    let theirs = serde_json::from_slice(&python.stdout).unwrap_or(json!({}))["entries"].as_u64();
    let own =
        String::from_utf8(home.try_admin(&format!("audit verify {arguments}"), "").stdout).unwrap();
    assert_eq!(
        theirs,
        own.split(' ').find_map(|word| word.parse().ok()),
        "{arguments}: {python:?}"
    );
    theirs
}

fn chained_anew(text: &str) -> String {
    let mut prev = text.split_once("\"prev\":\"").unwrap().1[..64].to_owned();
    let chain = |line: &str| {
        let hashed = format!("{}\"prev\":\"{prev}\"", line.rsplit_once("\"prev\":").unwrap().0);
        prev = blake3::hash(hashed.as_bytes()).to_string();
        format!("{hashed},\"hash\":\"{prev}\"}}\n")
    };
    text.lines().map(chain).collect()
}

#[test]
fn a_verifier_written_from_the_specification_agrees() {
    let mut door = Door::over_days(&Upstream::answering(), &[-2, -2, -1, 0, 0, 0]);
    let key = door.admin("audit key");
    door.admin("rotate-key --ledger");
    fs::write(door.path("kept"), door.admin("audit checkpoint")).unwrap();
    fs::write(door.path("export"), door.admin("audit export --record day-1") + "\n").unwrap();
    door.stop();
    let ledger = format!("--ledger ~/.service-slm/audit --key {key}");
    let (against, export) =
        (format!("{ledger} --against ~/kept"), format!("--export ~/export --key {key}"));
    assert!(verdict(&door, &against) > Some(20));
    assert_eq!(verdict(&door, &export), Some(2));
    assert_eq!(verdict(&door, &ledger.replace(&key, &"1".repeat(64))), None);
    assert!(
        verdict(&golden_home(""), "--ledger ~/.service-slm/audit --key ~/.service-slm/public.key")
            .is_some()
    );

    fs::remove_file(door.data("audit/resume.json")).unwrap();
    for (path, arguments) in
        [(door.ledger_files().pop().unwrap(), &against), (door.path("export"), &export)]
    {
        let good = fs::read_to_string(&path).unwrap();
        let lines: Vec<_> = good.split_inclusive('\n').collect();
        let swapped = [&[lines[0], lines[2], lines[1]], &lines[3..]].concat().concat();
        for bad in [
            good.replacen("support", "billing", 1),
            lines[1..].concat(),
            lines[..3].concat(),
            swapped,
        ] {
            fs::write(&path, bad).unwrap();
            assert_eq!(verdict(&door, arguments), None);
        }
        fs::write(&path, good).unwrap();
    }
    // Chained anew, so that only the tree, a signature or an endorsement shows the change.
    let path = door.ledger_files().pop().unwrap();
    let good = fs::read_to_string(&path).unwrap();
    let last_signature = &good.rsplit_once("\"signature\":\"").unwrap().1[..8];
    let handover = good.find("\"endorsement\":\"").unwrap();
    let endorsement = &good[handover + 15..][..8];
    let cut_after_handover = &good[..handover + good[handover..].find('\n').unwrap() + 1];
    for (text, is_valid) in [
        (good.clone(), true),
        (good.replacen("support", "billing", 1), false),
        (good.replace(last_signature, "00000000"), false),
        (cut_after_handover.to_owned(), true),
        (cut_after_handover.replace(endorsement, "00000000"), false),
    ] {
        fs::write(&path, chained_anew(&text)).unwrap();
        assert_eq!(verdict(&door, &ledger).is_some(), is_valid);
    }
    fs::write(&path, good).unwrap();

    let first = door.ledger_files().remove(0);
    fs::rename(&first, door.path("aside")).unwrap();
    assert_eq!(verdict(&door, &ledger), None);
    fs::rename(door.path("aside"), first).unwrap();
    door.admin("audit archive --before 1d --to ~/old");
    assert!(verdict(&door, &against).is_some());
}

#[test]
fn the_manuals_example_configuration_is_valid() {
    let manual = include_str!("../../../../docs/configuration.md");
    let example = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    Home::with(example).admin("key create --module support --workflow customer_support_reply");
}
