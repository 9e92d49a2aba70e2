//! Promise 1: no record, no send.

use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, path::PathBuf, thread};

use rustix::process::{Resource, Rlimit, prlimit};

use crate::rig::{Door, Upstream, assert_has, eventually};

#[test]
fn the_upstream_never_sees_a_call_that_is_not_in_the_ledger() {
    let (ledger, unrecorded) =
        (Arc::new(OnceLock::<PathBuf>::new()), Arc::new(Mutex::new(Vec::new())));
    let upstream = Upstream::scripted({
        let (ledger, unrecorded) = (ledger.clone(), unrecorded.clone());
        move |exchange| {
            let mut files = fs::read_dir(ledger.get().unwrap())?.flatten();
            let record = format!("[\"{}\"]", exchange.prompt());
            if !files.any(|file| {
                fs::read_to_string(file.path()).is_ok_and(|text| text.contains(&record))
            }) {
                unrecorded.lock().unwrap().push(record);
            }
            exchange.answer()
        }
    });
    let door = Door::before(&upstream);
    ledger.set(door.data("audit")).unwrap();
    thread::scope(|scope| {
        for (caller, model) in ["chat", "outside"].repeat(4).into_iter().enumerate() {
            let call = door.chat(model);
            scope.spawn(move || {
                for id in (0..20).map(|n| format!("r-{caller}-{n}")) {
                    call.clone().saying(&id).header("x-doorman-record", &id).send().ok();
                }
            });
        }
    });
    assert_eq!((upstream.chats().len(), &*unrecorded.lock().unwrap()), (160, &Vec::new()));
}

#[test]
fn a_full_disk_refuses_calls_until_there_is_room_and_loses_no_entry() {
    let upstream = Upstream::answering();
    let mut door = Door::before(&upstream);
    let limit_files_to = |current| {
        prlimit(Some(door.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap()
    };
    // The next entry is cut in the middle.
    limit_files_to(Some(fs::metadata(door.ledger_files().last().unwrap()).unwrap().len() + 100));

    let first = door.chat("chat").send();
    first.refused(503, "ledger_unavailable");
    door.chat("either").send().refused(503, "ledger_unavailable");
    door.chat("outside").streamed().send().refused(503, "ledger_unavailable");
    assert_eq!((door.request("GET /readyz").send().status(), upstream.connections()), (503, 0));

    limit_files_to(None);
    eventually("it become ready", || {
        (door.request("GET /readyz").send().status() == 200).then_some(())
    });
    door.chat("outside").send().ok();
    assert_has!(door.call_entry(&first.id()), {"completion_status": "rejected", "settled_cost_usd": "0"});
    door.stop();
    assert_eq!(
        door.entries("refusals").iter().map(|entry| entry["count"].as_u64().unwrap()).sum::<u64>(),
        2
    );
    door.admin("audit verify");
}

#[test]
fn an_external_call_is_not_sent_when_its_entry_cannot_be_made_durable() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    fs::remove_dir_all(door.data("audit")).unwrap();
    door.chat("outside").send().refused(503, "ledger_unavailable");
    assert_eq!(upstream.connections(), 0);
}

#[test]
fn after_a_crash_open_calls_are_closed_and_a_torn_line_is_set_aside() {
    let upstream = Upstream::scripted(|exchange| exchange.hang());
    let mut door = Door::before(&upstream);
    let _callers = [door.chat("chat").begin(), door.chat("outside").streamed().begin()];
    upstream.wait_for_chats(2);
    door.crash();
    let file = door.ledger_files().pop().unwrap();
    fs::write(&file, fs::read_to_string(&file).unwrap() + r#"{"v":1,"no"#).unwrap();

    door.start_again();
    assert_has!(door.entries("recovery")[0], {"found": "torn_line", "bytes": 10});
    for dispatch in door.wait_for_entries("dispatch", 2) {
        assert_has!(door.call_entry(dispatch["request_id"].as_str().unwrap()), {
            "completion_status": "interrupted", "module_id": "support", "cost_basis": "reserved",
            "settled_cost_usd": dispatch["reserved_usd"],
        });
    }
    door.admin("audit verify");
}

#[test]
fn verify_passes_and_then_fails_after_one_changed_byte() {
    let mut door = Door::before(&Upstream::answering());
    door.chat("outside").send().ok();
    door.stop();
    assert!(door.admin("audit verify").starts_with("ok: 12 entries"));

    let file = door.ledger_files().pop().unwrap();
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("0.000174", "0.000074")).unwrap();
    let verdict = door.admin_fails("audit verify", "");
    assert!(
        verdict
            .contains(&format!("{}, line 11: the entry does not match its hash", file.display())),
        "{verdict}"
    );
}

#[test]
fn floods_of_refusals_are_counted_and_no_callers_text_is_kept() {
    let mut door = Door::before(&Upstream::answering());
    let refused = door
        .chat("private words")
        .saying("private words")
        .header("x-doorman-workflow", "private words");
    for _ in 0..1000 {
        assert_eq!(refused.send().status(), 403);
    }
    for _ in 0..50 {
        door.chat("chat").key("private words").send().refused(401, "invalid_api_key");
    }
    door.chat("private words").send().refused(404, "model_not_found");
    door.stop();

    let counted = |has_key: bool| -> usize {
        let entries = door
            .entries("refusals")
            .into_iter()
            .filter(|entry| entry["api_key_id"].is_string() == has_key);
        entries.map(|entry| entry["count"].as_u64().unwrap() as usize).sum()
    };
    let calls = door.entries("call");
    assert_eq!((counted(false), counted(true) + calls.len()), (50, 1001));
    let mut seconds: Vec<_> =
        calls.iter().map(|call| &call["timestamp"].as_str().unwrap()[..19]).collect();
    seconds.dedup();
    assert!(calls.len() <= 100 * (seconds.len() + 1));
    assert!(!door.holds("private words"));
}

#[test]
fn a_second_server_on_the_same_home_is_refused() {
    let door = Door::before(&Upstream::answering());
    let second = door.command("doorman-server").output().unwrap();
    assert!(!second.status.success());
    assert!(String::from_utf8_lossy(&second.stderr).contains("another Doorman gateway"));
    door.chat("chat").send().ok();
}

#[test]
fn an_idle_server_notices_that_its_file_was_moved_away() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    fs::rename(door.ledger_files().pop().unwrap(), door.path("rotated")).unwrap();
    eventually("it notice", || (door.request("GET /readyz").send().status() == 503).then_some(()));
    door.chat("chat").send().refused(503, "ledger_unavailable");
    assert_eq!(upstream.connections(), 0);
}
