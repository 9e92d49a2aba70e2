//! Providers' batches that are refused, stall or fall short.

use std::{thread::sleep, time::Duration};

use serde_json::json;

use crate::rig::{
    Batcher, Door, Trouble, assert_has, background, eventually, lines, names, own_names,
};

const QUEUE_IS_FULL: &str =
    r#"{"error":{"code":"token_limit_exceeded","message":"Enqueued token limit reached."}}"#;

fn makes_a_batch(route: &str) -> bool {
    route == "POST /v1/batches"
}

#[test]
fn a_full_token_queue_is_probed_by_one_batch_at_a_time() {
    let (door, batcher) = Door::in_background("max_attempts = 1");
    batcher.books().failure = Some(json!({"code": "token_limit_exceeded"}));
    let batch = door.batch(&lines("openai", &names(200)));
    batcher.wait_for_batches(3);
    batcher.books().failure = None;
    assert_eq!(door.results(&door.wait_for(&batch, "completed")), own_names(&names(200)));
    let sizes = batcher.books().sizes.clone();
    assert!(sizes.starts_with(&[200, 100, 16, 8]) && sizes.len() <= 7, "{sizes:?}");
    batcher.wait_until_empty();
}

#[test]
fn a_batch_that_is_refused_for_the_token_queue_is_no_fault_of_its_items() {
    let (door, batcher) = Door::in_background("max_attempts = 1");
    let mut first = true;
    batcher.troubled(move |route| match makes_a_batch(route) && std::mem::take(&mut first) {
        true => Trouble::Reply(400, QUEUE_IS_FULL),
        false => Trouble::None,
    });
    let batch = door.batch(&lines("openai", &names(4)));
    assert_eq!(door.results(&door.wait_for(&batch, "completed")), own_names(&names(4)));
}

#[test]
fn after_a_batch_that_failed_whole_the_next_candidate_serves() {
    let batcher = Batcher::start();
    let door = Door::with(
        &background(&batcher, "").replace(r#"["openai/batch"]"#, r#"["openai/batch", "own"]"#),
    );
    batcher.books().failure =
        Some(json!({"code": "model_not_found", "line": 1, "message": "No such model."}));
    let batch = door.batch(&lines("openai", &names(3)));
    assert_eq!(door.results(&door.wait_for(&batch, "completed")), own_names(&names(3)));
    assert_eq!(batcher.books().sizes, [3]);
}

#[test]
fn a_line_that_fails_a_batch_fails_alone() {
    let (door, batcher) = Door::in_background("");
    batcher.books().failure =
        Some(json!({"code": "invalid_request", "line": 2, "message": "Too long."}));

    let batch = door.batch(&lines("openai", &["a", "b", "c"]));
    batcher.wait_for_batches(1);
    batcher.books().failure = None;
    let results = door.results(&door.wait_for(&batch, "completed"));
    assert_eq!(Vec::from_iter(results.values()), ["a", "failed", "c"]);
}

#[test]
fn no_batch_is_made_of_a_file_whose_jobs_were_stopped_while_it_was_being_read() {
    for order in ["job cancel", "pause --external", "key revoke"] {
        let (door, batcher) = Door::in_background("");
        batcher.books().is_reading_files = true;
        let batch = door.batch(&lines("openai", &names(3)));
        eventually("the upload", || batcher.upstream.posts().pop());
        let subject = match order {
            "job cancel" => batch.clone(),
            "key revoke" => door.rows("key list")[0]["id"].as_str().unwrap().into(),
            _ => String::new(),
        };
        door.admin(format!("{order} {subject}").trim());
        batcher.books().is_reading_files = false;
        batcher.wait_until_empty();
        assert_eq!(batcher.books().sizes, [0; 0], "{order}");
    }
}

#[test]
fn results_that_fall_short_are_fetched_again_before_anything_is_uncertain() {
    for (bad_downloads, said) in [(2, "a"), (usize::MAX, "uncertain")] {
        let (door, batcher) = Door::in_background("");
        let mut downloads = 0;
        batcher.troubled(move |route| {
            downloads += usize::from(route.ends_with("/content"));
            match route.ends_with("/content") && downloads <= bad_downloads {
                true => Trouble::Reply(200, "<html>Please wait</html>"),
                false => Trouble::None,
            }
        });
        let batch = door.batch(&lines("openai", &["a"]));
        assert_eq!(door.results(&door.wait_for(&batch, "completed"))["a"], said);
        assert_eq!(batcher.billed("a"), 1);
    }
}

#[test]
fn a_batch_that_cannot_be_followed_says_so_and_is_cancelled_when_the_provider_is_back() {
    let batcher = Batcher::start();
    let door = Door::with(&background(&batcher, "").replace("poll = \"20ms\"", "poll = \"2ms\""));
    batcher.books().is_slow = true;
    batcher.troubled(|route| match route.contains("b0001") {
        true => Trouble::Status(503, "retry-after-ms: 20\r\n"),
        false => Trouble::None,
    });
    let batch = door.batch(&lines("openai", &["a", "b"]));
    let is_noted = || {
        door.admin(&format!("job show {batch}")).contains("b0001 at `openai` cannot be followed")
    };
    eventually("the note", || is_noted().then_some(()));
    door.cancel(&batch);
    door.wait_for(&batch, "cancelled");

    batcher.troubled(|_| Trouble::None);
    batcher.wait_until_empty();
    assert_eq!(batcher.billed("b"), 0);
    assert_eq!(door.wait_for_entries("call", 2).len(), 2);
}

#[test]
fn the_limit_on_jobs_in_batches_makes_no_tiny_batches() {
    let batcher = Batcher::start();
    let door =
        Door::with(&background(&batcher, "").replace("jobs = {", "jobs = { in_batches = 20,"));
    batcher.books().is_slow = true;
    let batch = door.batch(&lines("openai", &names(50)));
    batcher.wait_for_batches(1);
    sleep(Duration::from_millis(300));
    batcher.books().is_slow = false;
    door.wait_for(&batch, "completed");
    assert_eq!(batcher.books().sizes, [20, 20, 10]);
}

#[test]
fn one_refused_job_does_not_shrink_the_next_batch() {
    let (door, batcher) = Door::in_background("");
    batcher.books().failure = Some(json!({"code": "token_limit_exceeded"}));
    let job = door.submit("openai", "a");
    batcher.wait_for_batches(1);
    batcher.books().failure = None;
    door.wait_for(&job, "completed");
    door.wait_for(&door.batch(&lines("openai", &names(50))), "completed");
    assert_eq!(batcher.books().sizes, [1, 1, 50]);
}

#[test]
fn a_proxys_error_after_a_batch_was_made_does_not_make_another() {
    let (door, batcher) = Door::in_background("");
    batcher
        .troubled(|route| if makes_a_batch(route) { Trouble::Masked(524) } else { Trouble::None });
    door.wait_for(&door.batch(&lines("openai", &["a"])), "completed");
    assert_eq!(batcher.books().sizes, [1]);
}

#[test]
fn answers_are_kept_though_the_error_file_cannot_be_had() {
    let (door, batcher) = Door::in_background("");
    batcher.troubled(|route| match route.ends_with("file-3/content") {
        true => Trouble::Status(500, ""),
        false => Trouble::None,
    });
    let batch = door.batch(&lines("openai", &["a", "bad"]));
    eventually("the answer", || {
        (door.look(&batch)["request_counts"]["completed"] == 1).then_some(())
    });
    assert_eq!(door.look(&batch)["request_counts"]["failed"], 0);
}

#[test]
fn a_batch_that_never_ends_is_given_up_and_cannot_be_retried_before() {
    let batcher = Batcher::start();
    let config =
        background(&batcher, "").replace("poll = \"20ms\"", "poll = \"1ms\", in_batches = 1");
    let mut door = Door::with(&config);
    batcher.books().is_slow = true;
    batcher.troubled(|route| {
        if route.ends_with("/cancel") { Trouble::Status(409, "") } else { Trouble::None }
    });
    let batch = door.batch(&lines("openai", &["a", "b"]));
    eventually("the id noted", || {
        door.sql("SELECT terms FROM waves").contains("b0001").then_some(())
    });
    door.cancel(&batch);
    eventually("one cancelled", || {
        (door.look(&batch)["request_counts"]["failed"] == 1).then_some(())
    });
    assert!(door.admin(&format!("job retry {batch}")).contains("until it has been cancelled"));

    door.stop();
    door.sql("UPDATE waves SET terms = json_set(terms, '$.deadline', '2020-01-01T00:00:00Z') RETURNING 1");
    door.start_again();
    assert_eq!(door.results(&door.wait_for(&batch, "cancelled"))["a"], "uncertain");
}

#[test]
fn with_no_room_for_a_batch_a_job_takes_the_next_candidate_in_the_second_half_of_its_time() {
    let batcher = Batcher::start();
    let config = background(&batcher, "max_queue_delay = \"16s\"")
        .replace("jobs = {", "jobs = { in_batches = 1,");
    let door = Door::with(&config.replace(r#"["openai/batch"]"#, r#"["openai/batch", "own"]"#));
    batcher.books().is_slow = true;
    door.batch(&lines("openai", &["a", "b"]));
    let call = door.wait_for_entries("call", 1).remove(0);
    assert_has!(call, {"deployment": "own", "completion_status": "ok"});
}
