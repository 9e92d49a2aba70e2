//! Kills and power losses at every step of a batch's life.

use std::collections::HashMap;

use rustix::process::{Signal, kill_process};
use serde_json::Value;

use crate::rig::{
    Batcher, Disk, Door, Fault, PROVIDERS, Trouble, Upstream, assert_has, background, config,
    eventually, id_of, line, lines,
};

const MODELS: [&str; 4] = ["openai", "anthropic", "gemini", "own"];

/// Two items for each model, under an idempotency key. Nothing if the server dies first.
fn run_a_batch(door: &Door, file: &mut Option<Value>) -> Option<Value> {
    let content: String = MODELS
        .iter()
        .flat_map(|model| [1, 2].map(|number| line(model, &format!("{model}-{number}"))))
        .collect();
    let answer = |call: crate::rig::Call| call.try_send().ok()?.body.parse::<Value>().ok();
    if file.is_none() {
        *file = Some(answer(door.uploading(&content))?);
    }
    let batch = answer(door.batching(file.as_ref()?).header("idempotency-key", "nightly"))?;
    eventually("the batch end", || {
        match answer(door.keyed(&format!("GET /v1/batches/{}", id_of(&batch)))) {
            Some(batch) if batch["status"] != "completed" => None,
            ended => Some(ended),
        }
    })
}

/// Gives how many items are uncertain.
fn assert_whole_and_billed_once(
    door: &mut Door,
    batcher: &Batcher,
    batch: &Value,
    has_lost_power: bool,
) -> usize {
    let results = door.results(batch);
    let uncertain = results.values().filter(|said| *said == "uncertain").count();
    assert_eq!((results.len(), door.rows("job list").len()), (8, 1));
    if uncertain == 0 {
        batcher.wait_until_empty();
    }
    door.stop();
    door.admin("audit verify");

    let calls = door.entries("call");
    for dispatch in door.entries("dispatch") {
        assert_eq!(
            calls.iter().filter(|call| call["request_id"] == dispatch["request_id"]).count(),
            1,
            "{dispatch}"
        );
    }
    let mut bills = HashMap::<_, Vec<_>>::new();
    for call in calls.iter().filter(|call| call["settled_cost_usd"] != "0") {
        bills.entry(call["job_id"].to_string()).or_default().push(call);
        assert!(
            call["settled_cost_usd"] == "0.000015" || call["ingestion_status"] == "uncertain",
            "{call}"
        );
    }
    assert!(bills.values().all(|bills| bills.len() == 1), "{bills:?}");
    // A local call's entries are not synced.
    assert!(bills.len() == 8 || (has_lost_power && bills.len() >= 6), "{bills:?}");
    for (name, said) in results {
        assert!(
            said == name || (said == "uncertain" && name.starts_with("anthropic")),
            "{name}: {said}"
        );
        assert!(name.starts_with("own") || batcher.billed(&name) == 1, "{name}");
    }
    uncertain
}

/// Kills the server at every `stride`th change to a file, and every other time cuts the power too.
fn sweep(stride: usize) -> usize {
    let batcher = Batcher::start();
    let mut first = Door::with(&background(&batcher, ""));
    first.stop();
    let mut uncertain = 0;
    for (kills, operation) in (1..).step_by(stride).enumerate() {
        *batcher.books() = Default::default();
        let (mut home, mut file) = (first.copy(), None);
        let disk = Disk::under(&mut home, Fault::Kill, operation);
        let mut home = first.try_again_in(home).map_or_else(
            |home| home,
            |door| {
                if run_a_batch(&door, &mut file).is_some() {
                    door.signal(Signal::TERM);
                }
                let mut door = door;
                door.wait();
                door.into_home()
            },
        );
        let Some(struck) = disk.struck() else {
            println!("{kills} kills, after which {uncertain} items were uncertain");
            return kills;
        };
        let has_lost_power = kills % 2 == 1;
        println!("killed at operation {operation}, a {struck}; power lost: {has_lost_power}");
        home.env.clear();
        let mut door = first.again_in(if has_lost_power { disk.after_power_loss() } else { home });
        let batch = run_a_batch(&door, &mut file).unwrap();
        uncertain += assert_whole_and_billed_once(&mut door, &batcher, &batch, has_lost_power);
    }
    unreachable!()
}

#[test]
fn a_kill_at_some_file_operations_loses_no_item_and_bills_none_twice() {
    assert!(sweep(47) >= 5);
}

#[test]
#[ignore = "takes minutes"]
fn a_kill_at_a_hundred_file_operations_and_more_loses_no_item_and_bills_none_twice() {
    assert!(sweep(3) >= 100);
}

#[test]
fn a_kill_at_each_request_to_a_provider_loses_no_item_and_bills_none_twice() {
    let batcher = Batcher::start();
    let mut first = Door::with(&background(&batcher, ""));
    first.stop();
    for request in 0.. {
        *batcher.books() = Default::default();
        let mut door = first.again_in(first.copy());
        let (mut requests, pid, mut file) = (0.., door.pid(), None);
        // The request is carried out, and its answer never heard.
        batcher.troubled(move |route| {
            if requests.next() == Some(request) {
                println!("killed at {route}");
                kill_process(pid, Signal::KILL).unwrap();
            }
            Trouble::None
        });
        if run_a_batch(&door, &mut file).is_some() {
            batcher.wait_until_empty();
            if door.request("GET /healthz").try_send().is_ok() {
                return assert!(request > 3 * PROVIDERS.len());
            }
        }
        door.wait();
        door.start_again();
        let batch = run_a_batch(&door, &mut file).unwrap();
        assert_whole_and_billed_once(&mut door, &batcher, &batch, false);
    }
}

#[test]
fn a_job_that_was_being_sent_at_a_crash_or_a_stop_runs_again_at_once() {
    let (upstream, gate) = Upstream::gated();
    let mut door = Door::limited(&upstream, "shutdown_grace = \"10ms\"");
    let batch = door.batch(&(lines("chat", &["a"]) + &line("outside", "b")));
    upstream.wait_for_chats(2);
    door.crash();
    door.start_again();
    upstream.wait_for_chats(4);
    for call in door.wait_for_entries("call", 2) {
        let cost = if call["compute_tier"] == "external" {
            &call["estimated_cost_usd"]
        } else {
            &"0".into()
        };
        assert_has!(call, {"completion_status": "interrupted", "settled_cost_usd": cost});
    }
    door.stop();
    assert_eq!(door.entries("call").len(), 4);
    drop(gate);
    door.configure(&config(&upstream));
    door.start_again();
    assert_eq!(door.wait_for(&batch, "completed")["request_counts"]["completed"], 2);
}

#[test]
fn a_stop_never_makes_a_job_poison() {
    let (upstream, gate) = Upstream::gated();
    let mut door = Door::with(&format!(
        "{}\n[limits]\nshutdown_grace = \"10ms\"",
        crate::rig::with_attempts(&upstream, 1)
    ));
    let job = door.submit("outside", "a");
    upstream.wait_for_chats(1);
    door.stop();
    drop(gate);
    door.start_again();
    assert_eq!(door.wait_for(&job, "completed")["failures"], 0);
}
