//! An error, a kill and a power loss at each file operation; and kills under load.

use std::collections::HashMap;
use std::{fs, thread, time::Duration};

use rustix::process::Signal;
use serde_json::Value;

use crate::rig::{Disk, Door, Fault, Home, Upstream, eventually, fake_secret};

/// Runs `act` once for each fault at every `stride`th operation, on a copy of `start`. `judge` gets
/// the home as it was left, and then as a power loss would leave it, with whether that is so.
fn sweep<T>(
    start: &Home,
    stride: usize,
    act: impl Fn(Home, Fault) -> (Home, T),
    judge: impl Fn(Home, &T, bool),
) {
    for fault in [Fault::Error, Fault::Kill] {
        for operation in (1..).step_by(stride) {
            let mut home = start.copy();
            let disk = Disk::under(&mut home, fault, operation);
            let (mut home, outcome) = act(home, fault);
            println!("{fault:?} at operation {operation}: {:?}", disk.struck());
            home.env.clear();
            for (home, has_lost_power) in [(home, false), (disk.after_power_loss(), true)] {
                home.admin("audit verify");
                judge(home, &outcome, has_lost_power);
            }
            if disk.struck().is_none() {
                assert!(operation > 3, "the disk saw hardly any operation");
                break;
            }
        }
    }
}

/// Asserts that each of `records` has its `dispatch` and exactly one `call`.
fn assert_recorded_once<'a>(home: &Home, records: impl IntoIterator<Item = &'a String>) {
    let mut counts: HashMap<_, [u32; 2]> = HashMap::new();
    for (index, entry_type) in ["dispatch", "call"].into_iter().enumerate() {
        for entry in home.entries(entry_type) {
            counts.entry(entry["record_ids"][0].as_str().unwrap_or("").to_owned()).or_default()
                [index] += 1;
        }
    }
    records
        .into_iter()
        .for_each(|record| assert_eq!(counts.get(record), Some(&[1, 1]), "{record}"));
}

/// Whether it was answered. The upstream sees the record as the prompt.
fn call(door: &Door, model: &str, record: &str) -> bool {
    let call = door.chat(model).saying(record).header("x-doorman-record", record);
    call.try_send().is_ok_and(|reply| reply.status() == 200)
}

fn prompts(upstream: &Upstream, skipped: usize) -> Vec<String> {
    let chats = upstream.chats().into_iter().skip(skipped);
    chats.map(|chat| chat.json()["messages"][0]["content"].as_str().unwrap().to_owned()).collect()
}

fn sweep_a_server(stride: usize) {
    let upstream = Upstream::scripted(|exchange| match exchange.prompt().as_str() {
        "outside-open" => exchange.hang(),
        _ => exchange.answer(),
    });
    // Each run begins by recovering from a crash, with a call open and a line torn.
    let mut first = Door::before(&upstream);
    let _caller = first
        .chat("outside")
        .saying("outside-open")
        .header("x-doorman-record", "outside-open")
        .begin();
    upstream.wait_for_chats(1);
    first.crash();
    let last_day = first.ledger_files().pop().unwrap();
    fs::write(&last_day, fs::read_to_string(&last_day).unwrap() + "{\"v\":1,").unwrap();
    let act = |home: Home, fault| {
        let seen = upstream.chats().len();
        let mut door = match first.try_again_in(home) {
            Ok(door) => door,
            Err(home) => return (home, Vec::new()),
        };
        for (day, model) in [(0, "chat"), (0, "outside"), (1, "outside"), (1, "chat")] {
            door.shift_clock(day);
            let mut tries = 0..;
            let mut is_answered =
                || call(&door, model, &format!("{model}-{day}-{}", tries.next().unwrap()));
            match fault {
                Fault::Error => eventually("the server recover", || is_answered().then_some(())),
                Fault::Kill => _ = is_answered(),
            }
        }
        door.signal(Signal::TERM);
        door.wait();
        (door.into_home(), prompts(&upstream, seen))
    };
    sweep(&first, stride, act, |home, seen, has_lost_power| {
        let mut door = first.again_in(home);
        assert!(call(&door, "outside", "after"));
        door.stop();
        assert!(door.admin("audit verify").contains("; 0 not yet signed"));
        let open = ["outside-open".to_owned()];
        assert_recorded_once(
            &door,
            seen.iter()
                .filter(|record| !has_lost_power || record.starts_with("outside"))
                .chain(&open),
        );
    });
}

#[test]
fn a_start_appends_and_a_change_of_day_survive_some_faults() {
    sweep_a_server(13);
}

#[test]
#[ignore = "a long sweep"]
fn a_start_appends_and_a_change_of_day_survive_every_fault() {
    sweep_a_server(1);
}

fn sweep_administration(stride: usize) {
    let upstream = Upstream::answering();
    let mut first = Door::over_days(&upstream, &[-3, -2, 0]);
    let (earlier, current, next) = (first.secret.clone(), fake_secret(), fake_secret());
    first.admin_reading("rotate-key provider", &current);
    first.stop();
    let client =
        format!("rotate-key --client {}", first.rows("key list")[0]["id"].as_str().unwrap());
    let actions = |home: &Home, action: &str| {
        home.rows("audit query --type admin --since 9d")
            .iter()
            .filter(|entry| entry["action"] == action)
            .count()
    };

    for (command, action, secret_after) in [
        ("rotate-key provider", "credential_rotate", &next),
        ("rotate-key provider --rollback", "credential_rollback", &earlier),
        ("rotate-key provider --compromised", "credential_compromised", &next),
        ("rotate-key --master", "master_key_rotate", &current),
        ("rotate-key --ledger", "ledger_key_rotate", &current),
        (&client, "key_rotate", &current),
        ("audit compress --before 1d", "ledger_compress", &current),
        ("audit archive --before 1d --to ~/old", "ledger_archive", &current),
    ] {
        println!("{command}");
        let (before, entries) = (actions(&first, action), first.entries("call").len());
        let act = |home: Home, _| {
            let output = home.try_admin(command, &next);
            (home, output)
        };
        sweep(&first, stride, act, |home, output, _| {
            let mut door = first.again_in(home);
            if output.status.success() && command == client {
                door.chat("chat").key(String::from_utf8_lossy(&output.stdout).trim()).send().ok();
            }
            door.chat("outside").send().ok();
            door.stop();

            let archive =
                if door.admin("audit verify").contains("moved:") { " --archive ~/old" } else { "" };
            let all = |entry_type| {
                door.rows(&format!("audit query --type {entry_type} --since 9d{archive}"))
            };
            let is_done = |entry: &&Value| entry["action"] == action;
            let recorded = all("admin").iter().filter(is_done).count() - before;
            assert!(
                recorded == 1 || (recorded == 0 && !output.status.success()),
                "{recorded}: {output:?}"
            );
            assert!(all("call").len() > entries);
            let bearer = format!("Bearer {}", if recorded == 1 { secret_after } else { &current });
            assert_eq!(upstream.chats().pop().unwrap().header("authorization"), Some(&*bearer));

            if command.starts_with("audit") {
                door.admin(command);
                assert_eq!(door.ledger_files().len(), 1, "running it again finishes it");
                door.admin("audit verify");
            }
        });
    }
}

#[test]
fn each_rotation_and_move_survives_some_faults() {
    sweep_administration(17);
}

#[test]
#[ignore = "a long sweep"]
fn each_rotation_and_move_survives_every_fault() {
    sweep_administration(1);
}

fn kill_under_load(kills: u64) {
    let upstream = Upstream::answering();
    let mut door = Door::before(&upstream);
    for life in 0..kills {
        let seen = upstream.chats().len();
        thread::scope(|scope| {
            for (caller, model) in ["chat", "outside"].repeat(3).into_iter().enumerate() {
                let door = &door;
                scope.spawn(move || {
                    (0..).all(|n| call(door, model, &format!("r{life}x{caller}x{n}")))
                });
            }
            upstream.wait_for_chats(seen + 1);
            thread::sleep(Duration::from_micros(life * 7919 % 30_000));
            door.signal(Signal::KILL);
        });
        door.wait();
        door.start_again();
    }
    door.stop();
    door.admin("audit verify");
    assert_recorded_once(&door, &prompts(&upstream, 0));
    let interrupted = door.rows("audit query --outcome interrupted --since 1d").len();
    println!("{} calls were seen, and {interrupted} interrupted", upstream.chats().len());
    assert!(interrupted > 0);
}

#[test]
fn after_10_kills_under_load_each_call_that_left_is_recorded_once() {
    kill_under_load(10);
}

#[test]
#[ignore = "a long sweep"]
fn after_200_kills_under_load_each_call_that_left_is_recorded_once() {
    kill_under_load(200);
}
