//! Copies of the ledger that live elsewhere.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{collections::BTreeSet, fs};

use crate::rig::{Door, Home, Upstream, config, eventually};

fn whole_ledger(home: &Home) -> String {
    home.ledger_files().iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn a_command_gets_each_checkpoint_and_the_last_one_at_a_stop() {
    let copy = r#"ledger.copies.kept = { send = "checkpoints", command = ["sh", "-c", "cat >> kept-$DOORMAN_NODE"], every = "50ms" }"#;
    let mut door = Door::with(&format!("node = 'a'\n{copy}\n{}", config(&Upstream::answering())));
    door.chat("chat").send().ok();
    door.stop();
    assert!(
        door.admin("audit verify --against ~/.service-slm/kept-a").contains("; 0 not yet anchored")
    );
    let kept = fs::read_to_string(door.data("kept-a")).unwrap();
    assert_eq!(kept.lines().count(), kept.lines().collect::<BTreeSet<_>>().len());
}

#[test]
fn a_webhook_gets_every_entry_in_order_through_an_outage_and_a_crash() {
    let (received, is_up) = (Arc::new(Mutex::new(String::new())), Arc::new(AtomicBool::new(true)));
    let siem = Upstream::scripted({
        let (received, is_up) = (received.clone(), is_up.clone());
        move |exchange| {
            let is_proper = exchange.request.first_line == "POST /v1/ingest?to=audit HTTP/1.1"
                && exchange.request.header("content-type") == Some("application/x-ndjson")
                && exchange.bearer() == "siem-token";
            if !is_proper || !is_up.load(SeqCst) {
                return exchange.error(503, "not now");
            }
            received.lock().unwrap().push_str(&exchange.request.body);
            exchange.reply(200, "", "{}")
        }
    });
    let copy = format!(
        "[ledger.copies.siem]\nsend = 'entries'\nurl = '{}/ingest?to=audit'\ncredential = 'siem'\nevery = '50ms'",
        siem.url()
    );
    let mut home = Home::with(&format!("{}\n{copy}", config(&Upstream::answering())));
    home.with_own_clock();
    home.shift_clock(-2);
    home.admin_reading("rotate-key siem", "siem-token");
    let mut door = Door::open(home);
    let id = door.chat("outside").send().ok().id();
    eventually("the call arrive", || received.lock().unwrap().contains(&id).then_some(()));

    is_up.store(false, SeqCst);
    for day in [-2, -1, 0] {
        door.shift_clock(day);
        door.chat("outside").send().ok();
    }
    eventually("the outage logged", || door.log().contains("falling behind").then_some(()));
    assert!(
        door.admin_fails("audit archive --before 0d --to ~/old", "").contains("has not been sent")
    );
    door.crash();
    is_up.store(true, SeqCst);
    door.start_again();
    door.stop();

    let (received, mut seen) = (received.lock().unwrap(), BTreeSet::new());
    assert_eq!(
        received.split_inclusive('\n').filter(|line| seen.insert(*line)).collect::<String>(),
        whole_ledger(&door)
    );
    assert!(received.lines().count() < seen.len() + 10, "it went on from where it was");
    assert!(!door.holds("siem-token"));
}

#[test]
fn a_faulty_copy_is_named_with_its_line() {
    for (copy, cause) in [
        ("x = { send = 'entries' }", "a `command`, or else to a `url`"),
        ("x = { send = 'entry', command = ['cat'] }", "the nearest is `entries`"),
        ("x = { send = 'entries', command = [] }", "a program and its arguments"),
        ("x = { send = 'entries', url = 'http://203.0.113.9/in' }", "must be https"),
        ("x = { send = 'entries', url = 'https://me:pw@example.com/' }", "takes no login"),
        ("'../x' = { send = 'entries', command = ['cat'] }", "only letters"),
    ] {
        let verdict = Home::with(&format!("[ledger.copies]\n{copy}")).admin_fails("check", "");
        assert!(verdict.contains("line 2") && verdict.contains(cause), "{verdict}");
    }
}
