//! What an earlier version stored still opens.

use std::fs;

use crate::rig::{Door, Home, Upstream, config};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/formats/v1");

#[test]
fn a_home_of_the_first_formats_opens_whole() {
    let upstream = Upstream::answering();
    let home = Home::with(
        &config(&upstream).replace("credential = \"provider\"", "credential = \"pinned\""),
    );
    for file in ["doorman.db-wal", "doorman.db-shm"] {
        _ = fs::remove_file(home.data(file));
    }
    for file in ["doorman.db", "audit/2027-01-02.jsonl", "audit/resume.json"] {
        fs::copy(format!("{FIXTURES}/{file}"), home.data(file)).unwrap();
    }
    fs::write(
        home.path(".config/doorman/master.key"),
        format!("doorman-master-key-v1:{}", "0".repeat(64)),
    )
    .unwrap();
    assert!(home.admin("key list").contains("pinned-key"));

    let mut door = Door::open(home);
    for keeps_resume_point in [true, false] {
        door.chat("outside").send().ok();
        assert_eq!(
            upstream.chats().pop().unwrap().header("authorization"),
            Some("Bearer not-a-secret")
        );
        door.stop();
        if keeps_resume_point {
            fs::remove_file(door.data("audit/resume.json")).unwrap();
            door.start_again();
        }
    }
    assert_eq!(door.entries("recovery").len(), 1, "only the fixture's own");
    door.admin("audit verify");
}

#[test]
fn the_manuals_example_configuration_is_valid() {
    let manual = include_str!("../../../../docs/configuration.md");
    let example = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    Home::with(example).admin("key create --module support --workflow customer_support_reply");
}
