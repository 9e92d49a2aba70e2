//! Files and batches, and the providers' batches that their items go in.

use std::{collections::BTreeMap, thread};

use serde_json::{Value, json};

use crate::rig::{
    Batcher, Door, PROVIDERS, Trouble, assert_has, background, eventually, id_of, line, lines,
    names, own_names,
};

fn with_budget(batcher: &Batcher, usd: &str) -> String {
    background(batcher, "")
        .replace("support = {}", &format!("support.monthly_budget_usd = \"{usd}\""))
}

fn paid(door: &Door) -> Vec<Value> {
    door.entries("call").into_iter().filter(|call| call["settled_cost_usd"] != "0").collect()
}

#[test]
fn results_are_matched_in_any_order_and_what_expired_or_failed_is_tried_again() {
    for model in PROVIDERS {
        let (door, batcher) = Door::in_background("max_attempts = 2");
        let good = ["a", "flaky", "late", "lost", "busy", "z"];
        let batch = door.batch(&(lines(model, &good) + &lines(model, &["bad", "broken"])));
        let done = door.wait_for(&batch, "completed");
        assert_eq!(done["request_counts"], json!({"total": 8, "completed": 6, "failed": 2}));
        let mut results = door.results(&done);
        assert_eq!(results.remove("broken").unwrap(), "upstream_error");
        assert!(results.remove("bad").is_some());
        assert_eq!(results, own_names(&good));
        assert!(good.iter().all(|name| batcher.billed(name) == 1));
        assert_eq!(batcher.books().sizes[0], 8);
        assert_eq!(
            eventually("six bills", || Some(paid(&door)).filter(|paid| paid.len() >= 6)).len(),
            6
        );
        batcher.wait_until_empty();
        assert_has!(door.rows("job list")[0], {"id": batch, "done": 8, "counts": {"completed": 6, "failed": 1, "poisoned": 1}});
    }
}

/// The Batch row of the faults that users of other gateways met.
#[test]
fn over_budget_it_is_refused_and_within_it_it_is_settled_once_though_nobody_polls() {
    let batcher = Batcher::start();
    let mut door = Door::with(&with_budget(&batcher, "0.0001"));
    let file = door.uploading(&lines("openai", &names(3))).send().ok().json();
    door.batching(&file).send().refused(402, "budget_exhausted");
    door.later("openai", "a").send().refused(402, "budget_exhausted");
    assert!(batcher.upstream.posts().is_empty() && door.rows("job list").is_empty());

    door.reconfigure(&with_budget(&batcher, "0.0012"));
    batcher.books().is_slow = true;
    let batch = id_of(&door.batching(&file).send().ok().json()).to_owned();
    eventually("the id noted", || {
        door.sql("SELECT terms FROM waves").contains("b0001").then_some(())
    });
    door.crash();
    door.start_again();
    let dear = door.chat("own").field("max_tokens", 900.into());
    assert!(
        dear.send().refused(429, "budget_held").contains("$0 is spent and $0.0005"),
        "the holds outlast the crash"
    );

    batcher.books().is_slow = false;
    eventually("three bills", || (paid(&door).len() >= 3).then_some(()));
    thread::scope(|scope| {
        (0..8).for_each(|_| _ = scope.spawn(|| door.results(&door.wait_for(&batch, "completed"))))
    });
    for _ in 0..2 {
        let dearer = door.chat("own").field("max_tokens", 2000.into());
        assert!(
            dearer
                .send()
                .refused(402, "budget_exhausted")
                .contains("$0.000045 is spent and $0 is held")
        );
        door.stop();
        door.start_again();
    }
    assert_eq!((paid(&door).len(), &batcher.books().sizes), (3, &vec![3]));
    paid(&door).iter().for_each(|call| assert_has!(call, {"settled_cost_usd": "0.000015", "selected_provider_tier": "batch", "batch_id": batch}));
}

#[test]
fn a_batch_runs_in_waves_within_a_budget_that_its_worst_case_would_not_fit() {
    // Each item holds about 175 microdollars, and costs 15.
    let batcher = Batcher::start();
    let door = Door::with(&with_budget(&batcher, "0.002"));
    batcher.books().is_slow = true;
    let batch = door.batch(&lines("openai", &names(200)));
    batcher.wait_for_batches(1);
    assert_eq!(batcher.books().sizes, [5]);
    door.chat("own").field("max_tokens", 500.into()).send().ok();

    batcher.books().is_slow = false;
    let results = door.results(&door.wait_for(&batch, "completed"));
    let unpaid = results.values().filter(|said| *said == "budget_exhausted").count();
    assert_eq!((200 - unpaid, paid(&door).len()), (121, 122));

    door.reconfigure(&with_budget(&batcher, "1"));
    door.admin(&format!("job retry {batch}"));
    assert!(door.admin(&format!("job show {batch} --wait")).contains("200/200"));
    assert_eq!(door.results(&door.look(&batch)), own_names(&names(200)));
    assert!(names(200).iter().all(|name| batcher.billed(name) == 1));
}

#[test]
fn items_wait_for_their_wave_though_a_dearer_candidate_would_take_them() {
    let batcher = Batcher::start();
    let door = Door::with(
        &with_budget(&batcher, "0.002")
            .replace(r#"["openai/batch"]"#, r#"["openai/batch", "openai"]"#),
    );
    door.wait_for(&door.batch(&lines("openai", &names(20))), "completed");
    assert_eq!(batcher.books().sizes.iter().sum::<usize>(), 20);
}

#[test]
fn a_repeat_gets_its_batch_though_the_results_have_expired() {
    let (door, batcher) = Door::in_background("");
    let file = door.uploading(&line("own", "a")).send().ok().json();
    let lifetime = json!({"anchor": "created_at", "seconds": 1});
    let create =
        door.batching(&file).field("output_expires_after", lifetime).header("idempotency-key", "k");
    let batch = id_of(&create.clone().send().ok().json()).to_owned();
    door.wait_for(&batch, "completed");
    eventually("the results destroyed", || {
        (door.sql("SELECT COUNT(*) FROM job_parts") == "0").then_some(())
    });
    assert_eq!(create.send().ok().json()["id"], batch);
    assert_eq!(batcher.billed("a"), 1);
}

#[test]
fn cancelling_reaches_the_provider_and_keeps_what_was_done() {
    for model in PROVIDERS {
        let (door, batcher) = Door::in_background("");
        batcher.books().is_slow = true;
        let batch = door.batch(&lines(model, &["a", "b", "c"]));
        batcher.wait_for_batches(1);
        assert!(door.cancel(&batch)["cancelling_at"].is_number());
        let results = door.results(&door.wait_for(&batch, "cancelled"));
        assert_eq!(Vec::from_iter(results.values()), ["a", "batch_cancelled", "batch_cancelled"]);
        assert_eq!(door.wait_for_entries("call", 3).len(), 3);
        assert_eq!(paid(&door).len(), 1);
        batcher.wait_until_empty();
    }
}

#[test]
fn a_submission_with_no_answer_is_looked_up_or_else_shown_as_uncertain() {
    for model in PROVIDERS {
        let (door, batcher) = Door::in_background("");
        let mut first = true;
        batcher.troubled(move |route| {
            let makes = route.starts_with("POST") && route.to_lowercase().contains("batch");
            if makes && std::mem::take(&mut first) { Trouble::Unanswered } else { Trouble::None }
        });
        let batch = door.batch(&lines(model, &["a", "b"]));
        let results = door.results(&door.wait_for(&batch, "completed"));
        assert_eq!(batcher.books().sizes, [2]);
        if model != "anthropic" {
            assert_eq!(results, own_names(&["a", "b"]));
            continue;
        }
        assert!(results.values().all(|said| said == "uncertain"));
        for call in door.wait_for_entries("call", 2) {
            assert_has!(call, {"ingestion_status": "uncertain", "cost_basis": "reserved", "settled_cost_usd": call["estimated_cost_usd"]});
            assert!(call["error_message"].as_str().unwrap().contains("b0001"));
        }
        assert!(door.admin(&format!("job retry {batch}")).contains("--uncertain"));
        door.admin(&format!("job retry {batch} --uncertain"));
        assert_eq!(door.results(&door.wait_for(&batch, "completed")), own_names(&["a", "b"]));
    }
}

#[test]
fn a_provider_in_trouble_at_any_step_costs_no_item_and_keeps_no_file() {
    for (model, statuses) in
        [("openai", [429, 502]), ("anthropic", [529, 502]), ("gemini", [503, 500])]
    {
        let (door, batcher) = Door::in_background("");
        let mut seen = BTreeMap::<String, usize>::new();
        batcher.troubled(move |route| {
            let count = seen.entry(route.replace(char::is_numeric, "")).or_default();
            *count += 1;
            statuses
                .get(*count - 1)
                .map_or(Trouble::None, |status| Trouble::Status(*status, "retry-after-ms: 10\r\n"))
        });
        let done = door.wait_for(&door.batch(&lines(model, &names(40))), "completed");
        assert_eq!(door.results(&done), own_names(&names(40)));
        assert_eq!(batcher.books().runs.len(), 40);
        batcher.wait_until_empty();
    }
}

#[test]
fn lone_jobs_are_gathered() {
    let batcher = Batcher::start();
    let door = Door::with(&background(&batcher, "").replace("gather = \"1ms\"", "gather = \"3s\""));
    for job in ["a", "b", "c"].map(|name| door.submit("anthropic", name)) {
        door.wait_for(&job, "completed");
    }
    assert_eq!(batcher.books().sizes, [3]);
}

#[test]
fn a_file_as_people_save_it_is_just_a_batch_file() {
    let (door, _batcher) = Door::in_background("");
    let [a, b] = ["a", "b"].map(|name| line("own", name).trim_end().to_owned());
    let loose = b.replace("\"POST\"", "\"post\"").replace("/v1/", "/");
    for content in [
        format!("\u{feff}{a}\r\n\r\n{b}\r\n"),
        format!("\n {a} \n\t\n\u{feff}{loose}"),
        format!("{a}\r{b}"),
    ] {
        let file = door.uploading(&content).send().ok().json();
        assert_eq!(
            door.keyed(&format!("GET /v1/files/{}/content", id_of(&file))).send().ok().body,
            content
        );
        let batch = door.batching(&file).send().ok().json();
        door.keyed(&format!("DELETE /v1/files/{}", id_of(&file))).send().ok();
        assert_eq!(
            door.results(&door.wait_for(id_of(&batch), "completed")),
            own_names(&["a", "b"])
        );
    }
}

#[test]
fn each_bad_line_is_reported_by_its_number_and_nothing_is_run() {
    let (door, batcher) = Door::in_background("");
    let faults = |content: &str| {
        let batch = door.look(&door.batch(content));
        assert_eq!(batch["status"], "failed");
        let errors = batch["errors"]["data"].as_array().unwrap().iter();
        errors
            .map(|error| format!("{} {}", error["line"], error["code"].as_str().unwrap()))
            .collect::<Vec<_>>()
    };
    let content = [
        line("own", "a"),
        "\r\n{\"custom_id\":\n".into(),
        line("own", "a"),
        line("none", "b"),
        line("own", "c").replace("chat/completions", "embeddings"),
        line("own", "d").replace("\"model\"", "\"stream\":true,\"model\""),
        line("own", "e").replace("POST", "GET"),
        line("own", "f").replace("\"f\"", "7"),
    ];
    let expected = [
        "3 invalid_json_line",
        "4 duplicate_custom_id",
        "5 model_not_found",
        "6 mismatched_url",
        "7 invalid_request",
        "8 invalid_method",
        "9 invalid_custom_id",
    ];
    assert_eq!(faults(&content.concat()), expected);
    assert_eq!(faults("\n\n"), ["null empty_file"]);
    assert_eq!(faults(&format!("[{}]", line("own", "a"))), ["1 invalid_file_format"]);
    assert!(batcher.upstream.posts().is_empty());

    let upload = door.uploading(&line("own", "a"));
    upload
        .clone()
        .header("content-type", "application/json")
        .send()
        .refused(400, "invalid_request");
    upload
        .clone()
        .body("--edge\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\ncut")
        .send()
        .refused(400, "invalid_request");
    upload.header("content-length", "300000000").send().refused(413, "request_too_large");
    assert_eq!(door.keyed("GET /v1/files").send().ok().json()["data"].as_array().unwrap().len(), 3);
}

#[test]
fn a_line_longer_than_a_call_may_be_is_reported() {
    let batcher = Batcher::start();
    let door =
        Door::with(&background(&batcher, "").replace("jobs = {", "limits.body_mb = 1\njobs = {"));
    let batch = door.look(&door.batch(&lines("own", &["a".into(), "b".repeat(1 << 20)])));
    assert_has!(batch["errors"]["data"][0], {"line": 2, "code": "request_too_large"});
}

#[test]
fn a_backlog_leaves_half_of_a_rate_limit_to_callers() {
    for (unlimited, limited) in [
        ("support = {}", "support.requests_per_minute = 20"),
        ("api = \"vllm\",", "api = \"vllm\", requests_per_minute = 20,"),
    ] {
        let batcher = Batcher::start();
        let door = Door::with(&background(&batcher, "").replace(unlimited, limited));
        let batch = door.batch(&lines("own", &names(100)));
        let waits = || {
            door.admin(&format!("job show {batch}")).contains("rate limit")
                || door.look(&batch)["request_counts"]["completed"] == 12
        };
        eventually("the backlog held up", || waits().then_some(()));
        (0..7).for_each(|_| _ = door.chat("own").send().ok());
    }
}

#[test]
fn deleting_an_output_file_destroys_its_results() {
    let (door, _batcher) = Door::in_background("");
    let done = door.wait_for(&door.batch(&lines("own", &["a", "b", "bad"])), "completed");
    door.keyed(&format!("DELETE /v1/files/{}", done["output_file_id"].as_str().unwrap()))
        .send()
        .ok();
    eventually("only the error left", || {
        (door.sql("SELECT COUNT(*) FROM job_parts WHERE part = 'result'") == "1").then_some(())
    });
    assert_eq!(door.results(&json!({ "error_file_id": done["error_file_id"] })).len(), 1);
}
