//! The configuration file, at a start and while running.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::rig::{Door, Home, Upstream, assert_has, config};

#[test]
fn a_change_takes_effect_and_is_recorded_with_what_changed() {
    let upstream = Upstream::answering();
    let mut door = Door::before(&upstream);
    let changed =
        config(&upstream).replace("[models.chat]", "[models.talk]").replace("small-model", "newer");
    let entry = door.reconfigure(&changed);
    let edits = |entry: &serde_json::Value| -> Vec<String> {
        let changes = entry["changes"].as_array().unwrap().iter();
        changes
            .map(|change| format!("{} {}", change["edit"], change["section"]).replace('"', ""))
            .collect()
    };
    assert_has!(entry, {"event": "reload", "config": blake3::hash(changed.as_bytes()).to_string()});
    assert_eq!(
        edits(&entry),
        ["changed deployments.small", "added models.talk", "removed models.chat"]
    );

    door.chat("chat").send().refused(404, "model_not_found");
    door.chat("talk").send().ok();
    assert_has!(door.entries("dispatch")[0], {"model": "newer", "config": entry["config"]});

    door.stop();
    door.configure(&format!("# a comment\n{changed}[modules.new]"));
    door.start_again();
    assert_eq!(edits(&door.entries("config")[2]), ["added modules.new"]);
}

#[test]
fn a_bad_file_leaves_the_last_good_one_in_force() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let entry = door.reconfigure(&config(&upstream).replace("[\"small\"]", "[\"smal\"]"));
    assert_has!(entry, {"event": "refused", "error_message": "The file has a fault on line 29."});
    door.chat("chat").send().ok();
    assert!(door.log().contains(
        "line 29: there is no deployment `smal` in the configuration; the nearest is `small`"
    ));
    assert_has!(door.reconfigure(""), {"event": "refused"});
    door.chat("chat").send().ok();
    // An emergency does not wait for the file to be mended.
    let id = door.entries("admin").last().unwrap()["subject"].as_str().unwrap().to_owned();
    door.admin(&format!("key revoke {id}"));
    door.chat("chat").send().refused(401, "invalid_api_key");
}

#[test]
fn a_hangup_reloads_and_a_setting_that_needs_a_restart_is_named() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    door.signal(Signal::HUP);
    assert_has!(door.wait_for_entries("config", 2)[1], {"event": "reload", "changes": null});
    let entry = door.reconfigure(&format!("node = \"b\"\n{}", config(&upstream)));
    assert_eq!(entry["needs_restart"], json!(["node"]));
}

#[test]
fn a_file_saved_on_windows_just_works() {
    let saved = format!("\u{feff}{}", config(&Upstream::answering()).replace('\n', "\r\n"));
    let door = Door::with(&saved);
    door.chat("outside").send().ok();
    door.configure(&saved.replace("api = \"openai\"", "apy = \"openai\""));
    assert!(door.admin_fails("check", "").contains("line 14: unknown key `apy`"));
}

#[test]
fn each_fault_is_named_with_its_line() {
    let upstream = Upstream::answering();
    let (good, url) = (config(&upstream), upstream.url());
    let home = Home::with(&good);
    for (from, to, expected) in [
        ("listen =", "lissen =", "; the nearest is `listen`"),
        ("127.0.0.1:0", "9080", "line 1: `listen` is an address and a port"),
        ("monthly_budget_usd = \"500\"", "", "line 3: `[external]` needs a `monthly_budget_usd`"),
        ("\"500\"", "\"1,000\"", "line 5: an amount is US dollars in digits"),
        ("\"local\"", "\"Local\"", "line 8: unknown value `Local`"),
        (
            &url,
            "http://192.0.2.1/v1",
            "line 10: a local upstream must be at a loopback or private address",
        ),
        (&url, "127.0.0.1:8080", "line 10: `url` runs up to and including the version"),
        (&url, "http://127.0.0.1:99999/v1", "line 10: `url` runs up to"),
        (
            &format!("{url}\"\ncred"),
            "http://api.example.com/v1\"\ncred",
            "line 15: an external upstream must be https",
        ),
        (
            "credential =",
            "timeout = \"soon\"\ncredential =",
            "line 16: a duration is a positive number and a unit",
        ),
        (
            "credential =",
            "ca_file = \"none.pem\"\ncredential =",
            "line 15: this upstream has a `ca_file`",
        ),
        (
            &format!("\"{url}"),
            "\"https://127.0.0.1/v1\"\nca_file = \"none.pem",
            "none.pem: No such file",
        ),
        (
            "upstream = \"office\"",
            "upstream = \"ofice\"",
            "line 19: there is no upstream `ofice` in the configuration; the nearest is `office`",
        ),
        ("price = { input = \"2\"", "# ", "line 23: an external deployment needs a price"),
        ("[modules.billing]", "[modules.Billing]", "line 45: a module id is 1 to 64"),
        ("[modules.billing]", "[modules.support]", "line 45: duplicate key"),
    ] {
        home.configure(&good.replacen(from, to, 1));
        let said = home.admin_fails("check", "");
        assert!(said.contains(expected), "{to}: {said}");
        assert!(!home.command("doorman-server").output().unwrap().status.success());
    }
}

#[test]
fn files_go_where_the_environment_and_the_configuration_say() {
    let mut home = Home::empty();
    let path = |relative| home.path(relative).display().to_string();
    home.env = vec![
        ("DOORMAN_CONFIG", path("etc/d.toml")),
        ("DOORMAN_MASTER_KEY_FILE", path("secrets/k")),
        ("SLM_AUDIT_DIR", path("ledger")),
    ];
    fs::create_dir(home.path("etc")).unwrap();
    fs::write(
        home.path("etc/d.toml"),
        format!("data_dir = \"../var\"\nnode = \"a\"\n{}", config(&Upstream::answering())),
    )
    .unwrap();
    home.admin("init");
    let mut door = Door::open(home);
    door.stop();
    assert!(
        ["secrets/k", "var/doorman.db", "ledger/resume.json"]
            .iter()
            .all(|file| door.path(file).exists())
    );
    assert!(!door.path(".service-slm").exists() && !door.path(".config").exists());
    assert!(door.holds(r#"{"v":1,"node":"a","seq":1,"#));
}
