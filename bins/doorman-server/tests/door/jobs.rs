//! Calls that prefer to be jobs.

use std::{fs, thread};

use serde_json::{Value, json};

use crate::rig::{
    Batcher, Door, Home, Trouble, Upstream, assert_has, background, config, eventually, id_of,
};

fn text(job: &Value) -> &Value {
    &job["result"]["choices"][0]["message"]["content"]
}

fn noted(door: &Door, id: &str, words: &str) {
    eventually(words, || door.look(id)["note"].as_str()?.contains(words).then_some(()));
}

#[test]
fn a_job_is_answered_on_the_record_at_half_price_and_only_if_it_was_asked_for() {
    let (door, batcher) = Door::in_background("");
    for call in
        [door.chat("openai"), door.chat("openai").header("x-doorman-tier", "background_discount")]
    {
        assert!(
            call.send().refused(503, "tier_capacity_unavailable").contains("Prefer: respond-async")
        );
    }
    door.later("openai", "a").streamed().send().refused(400, "invalid_request");
    door.later("none", "a").send().refused(404, "model_not_found");

    for (model, class) in [
        ("openai", "batch"),
        ("anthropic", "batch"),
        ("gemini", "batch"),
        ("flex", "flex"),
        ("own", "standard"),
    ] {
        let name = format!("{model} for ana@example.com");
        let reply = door.later(model, &name).header("prefer", "wait=5, Respond-Async").send();
        let id = id_of(&reply.json()).to_owned();
        assert_eq!(
            (reply.status(), reply.header("location")),
            (202, Some(&*format!("/v1/jobs/{id}")))
        );
        let job = door.wait_for(&id, "completed");
        assert_has!(job, {"cost_usd": "0.000015", "request_id": reply.id(), "status_code": 200, "error": null});
        assert_eq!(text(&job), &name);
        let entry = door.call_entry(&reply.id());
        assert_has!(entry, {
            "job_id": id, "requested_gateway_tier": "background_discount", "selected_provider_tier": class,
            "settled_cost_usd": "0.000015", "cost_basis": "reported", "ingestion_status": "ingested",
        });
        assert!(
            ["accepted_at", "submitted_at", "completed_at"]
                .iter()
                .all(|name| entry[name].is_string()),
            "{entry}"
        );
        assert_eq!(entry["provider_batch_id"].is_string(), class == "batch");
        assert_eq!(door.rows(&format!("audit query --job {id} --type call")).len(), 1);
    }
    batcher.wait_until_empty();
    let with_the_address =
        batcher.upstream.posts().into_iter().filter(|post| post.body.contains("ana@example.com"));
    assert_eq!(with_the_address.count(), 1, "only the local model may see it");
    assert!(!door.holds("ana@example.com") && !door.holds("openai for"));
}

#[test]
fn every_route_can_be_a_job_and_gets_its_own_form_back() {
    let (door, _batcher) = Door::in_background("");
    for (route, model, answer) in [
        ("messages", "openai", "/content/0/text"),
        ("messages", "anthropic", "/content/0/text"),
        ("responses", "gemini", "/output/0/content/0/text"),
        ("responses", "own", "/output/0/content/0/text"),
        ("embeddings", "own", "/data/0/embedding"),
        ("messages/count_tokens", "anthropic", "/input_tokens"),
    ] {
        let job = door.ask(route, model, "<<x>>").header("prefer", "respond-async").send().json();
        assert!(
            door.wait_for(id_of(&job), "completed")["result"].pointer(answer).is_some(),
            "{route} at {model}"
        );
    }
}

#[test]
fn a_module_sees_only_its_own_and_only_until_it_expires() {
    let batcher = Batcher::start();
    let mut home = Home::with(&background(&batcher, ""));
    home.with_own_clock();
    let door = Door::open(home);
    let (jobs, batch) = (
        ["a", "b", "c"].map(|name| door.submit("own", name)),
        door.batch(&crate::rig::line("own", "d")),
    );
    let done = door.wait_for(&batch, "completed");
    jobs.iter().for_each(|job| _ = door.wait_for(job, "completed"));
    let mut routes =
        vec![format!("GET /v1/jobs/{}", jobs[0]), format!("POST /v1/jobs/{}/cancel", jobs[0])];
    routes.extend([format!("GET /v1/batches/{batch}"), format!("POST /v1/batches/{batch}/cancel")]);
    for file in ["input_file_id", "output_file_id"].map(|name| done[name].as_str().unwrap()) {
        routes
            .extend([format!("GET /v1/files/{file}/content"), format!("DELETE /v1/files/{file}")]);
    }

    let other = door.admin("key create --module billing");
    routes
        .iter()
        .for_each(|route| _ = door.request(route).key(&other).send().refused(404, "not_found"));
    door.batching(&json!({ "id": done["input_file_id"] }))
        .key(&other)
        .send()
        .refused(404, "not_found");
    for list in ["jobs", "batches", "files"].map(|list| door.request(&format!("GET /v1/{list}"))) {
        assert_eq!(list.clone().key(&other).send().ok().json()["data"], json!([]));
        list.clone()
            .key(&other)
            .header("x-module-id", "support")
            .send()
            .refused(403, "module_not_allowed");
        list.send().refused(401, "invalid_api_key");
    }
    let page = door.keyed("GET /v1/jobs?limit=2").send().ok().json();
    assert_has!(page, {"first_id": jobs[2], "last_id": jobs[1], "has_more": true});
    assert_has!(door.keyed(&format!("GET /v1/jobs?after={}", jobs[1])).send().ok().json(), {"last_id": jobs[0], "has_more": false});

    door.shift_clock(8);
    let tables = ["jobs", "job_parts", "batches", "files", "file_chunks"]
        .map(|table| format!("(SELECT COUNT(*) FROM {table})"));
    eventually("all of it destroyed", || {
        (door.sql(&format!("SELECT {}", tables.join(" + "))) == "0").then_some(())
    });
    routes.iter().for_each(|route| _ = door.keyed(route).send().refused(404, "not_found"));
}

#[test]
fn an_idempotency_key_gives_the_same_job_even_at_once_or_after_a_crash() {
    let (mut door, batcher) = Door::in_background("");
    let keyed =
        |door: &Door, name| door.later("openai", name).header("idempotency-key", "k").send();
    let ids: Vec<_> = thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| keyed(&door, "a").json()["id"].take()))
            .map(|one| one.join().unwrap())
            .into()
    });
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");
    door.wait_for(ids[0].as_str().unwrap(), "completed");
    door.crash();
    door.start_again();
    assert_has!(keyed(&door, "a").json(), {"id": ids[0], "status": "completed"});
    keyed(&door, "b").refused(409, "idempotency_conflict");
    door.chat("own").header("idempotency-key", "k").send().refused(409, "idempotency_conflict");
    assert_eq!(batcher.books().runs.len(), 1);
}

#[test]
fn only_a_jobs_own_failures_make_it_poison_and_an_operator_can_retry_it() {
    let (door, batcher) = Door::in_background("max_attempts = 2");
    let mut refusals = 0..12;
    batcher.troubled(move |_| match refusals.next() {
        Some(count) => Trouble::Status([429, 503][count % 2], "retry-after-ms: 10\r\n"),
        None => Trouble::None,
    });
    assert_has!(door.wait_for(&door.submit("own", "a"), "completed"), {"failures": 0, "cost_usd": "0.000015"});
    assert_has!(door.wait_for(&door.submit("own", "flaky"), "completed"), {"failures": 1});
    assert_has!(door.wait_for(&door.submit("own", "bad"), "failed"), {"failures": 0, "status_code": 400});

    let poison = door.submit("own", "broken");
    assert_eq!(door.wait_for(&poison, "poisoned")["error"]["code"], "upstream_error");
    assert_has!(door.rows("job list --status poisoned")[0], {"id": poison, "failures": 2});
    door.admin(&format!("job retry {poison}"));
    eventually("two more runs", || {
        (batcher.books().runs.iter().filter(|(name, _)| name == "broken").count() == 4)
            .then_some(())
    });
    assert_has!(door.entries("admin").pop().unwrap(), {"action": "job_retry", "subject": poison});
}

#[test]
fn a_long_hint_is_followed_for_thirty_seconds_at_most() {
    let (door, batcher) = Door::in_background("");
    batcher.troubled(|_| Trouble::Status(429, "retry-after: 3600\r\n"));
    noted(&door, &door.submit("own", "a"), "429");
    let wait = door.sql("SELECT (due_at - created_at) / 1000 FROM jobs").parse().unwrap();
    assert!((30..120).contains(&wait), "{wait}");
    assert_eq!(batcher.upstream.posts().len(), 1);
}

#[test]
fn a_pause_holds_waiting_jobs_and_a_revoked_key_ends_them() {
    let (upstream, gate) = Upstream::gated();
    let mut door = Door::with(
        &config(&upstream)
            .replace("api = \"llama-cpp\"", "api = \"llama-cpp\"\njob_concurrency = 1"),
    );
    let (first_key, id) = (door.key.clone(), door.rows("key list")[0]["id"].take());
    door.key = door.admin("key create --module support --workflow reply");
    let jobs = ["a", "b", "c"]
        .map(|name| id_of(&door.later("chat", name).key(&first_key).send().json()).to_owned());
    upstream.wait_for_chats(1);

    door.admin("pause --module support");
    noted(&door, &jobs[0], "paused");
    door.later("chat", "d").send().refused(403, "module_not_allowed");
    door.admin("resume --module support");
    upstream.wait_for_chats(2);
    door.admin(&format!("key revoke {}", id.as_str().unwrap()));
    drop(gate);
    let ended = jobs.map(|id| {
        eventually("its end", || Some(door.look(&id)).filter(|job| job["ended_at"].is_number()))
    });
    assert_eq!(
        ended.iter().filter(|job| job["error"]["code"] == "invalid_api_key").count(),
        2,
        "{ended:?}"
    );
    assert_eq!(upstream.chats().len(), 2);
}

#[test]
fn a_job_is_cancelled_whether_it_waits_or_runs() {
    let upstream = Upstream::scripted(|exchange| {
        if exchange.prompt().contains("hang") { exchange.hang() } else { exchange.answer() }
    });
    let door = Door::with(
        &config(&upstream).replace("api = \"llama-cpp\"", "api = \"llama-cpp\"\nconcurrency = 2"),
    );
    let [running, next, last] = ["hang-1", "hang-2", "a"].map(|name| door.submit("chat", name));
    upstream.wait_for_chats(1);
    assert_eq!(
        door.chat("chat").send().ok().header("x-doorman-outcome"),
        Some("selected"),
        "a slot is kept for callers"
    );

    door.admin(&format!("job cancel {next}"));
    door.wait_for(&next, "cancelled");
    door.cancel(&running);
    assert_eq!(door.wait_for(&running, "cancelled")["error"]["code"], "cancelled");
    door.wait_for(&last, "completed");
    assert_eq!(door.cancel(&last)["status"], "completed");
    assert_eq!(upstream.chats().len(), 3);
    assert_has!(door.rows(&format!("audit query --job {running} --type call"))[0], {"completion_status": "client_aborted"});
}

#[test]
fn at_its_deadline_the_workflows_rule_decides() {
    let (door, batcher) =
        Door::in_background("max_queue_delay = \"2s\"\nerror_code = \"too_late\"");
    batcher.books().is_slow = true;
    batcher.troubled(|route| {
        if route.ends_with("completions") { Trouble::Status(503, "") } else { Trouble::None }
    });
    for job in [door.submit("openai", "late-1"), door.submit("flex", "a")] {
        let job = door.wait_for(&job, "expired");
        assert_has!(job, {"cost_usd": "0", "failures": 0});
        assert_eq!(job["error"]["code"], "too_late");
    }

    batcher.troubled(|_| Trouble::None);
    door.reconfigure(&background(
        &batcher,
        "max_queue_delay = \"2s\"\nwhen_unavailable = \"proceed_on_standard\"",
    ));
    let job = door.wait_for(&door.submit("openai", "late-2"), "completed");
    assert_has!(door.call_entry(job["request_id"].as_str().unwrap()), {
        "selected_provider_tier": "standard", "tier_outcome": "upgraded",
        "downgrade_reason": "max_queue_delay", "settled_cost_usd": "0.00003",
    });
    assert_eq!(batcher.books().sizes, [1, 1]);
}

#[test]
fn a_backlog_wakes_a_gpu_once() {
    let home = Home::with("");
    let up = home.data("up");
    let server = Upstream::scripted(
        move |exchange| if up.exists() { exchange.answer() } else { exchange.reset() },
    );
    home.configure(&format!(
        r#"listen = "127.0.0.1:0"
        modules.support = {{}}
        workflows.reply = {{}}
        deployments.large = {{ upstream = "gpu", model = "large" }}
        models.large.background_discount = ["large"]
        [upstreams.gpu]
        compute = "burst"
        api = "vllm"
        url = "{}"
        hourly_usd = 1
        concurrency = 4
        lifecycle = {{ driver = "command", start = ["touch", "up"], stop = ["rm", "-f", "up"], idle = "2s" }}"#,
        server.url()
    ));
    let door = Door::open(home);
    let batch = door.batch(&crate::rig::lines("large", &crate::rig::names(200)));
    assert_eq!(door.wait_for(&batch, "completed")["request_counts"]["completed"], 200);
    door.wait_for_state("gpu", "stopped");
    assert_eq!(
        door.machine_story("gpu").iter().filter(|event| event.starts_with("start")).count(),
        1
    );
    assert!(!fs::exists(door.data("up")).unwrap());
}

#[test]
fn a_webhook_hears_of_each_end_until_it_has_listened_and_of_no_content() {
    let batcher = Batcher::start();
    let (hook, listens) =
        (Batcher::start(), "modules = { support.webhook = \"app\", billing = {} }");
    hook.troubled(|_| Trouble::Status(500, ""));
    let webhook = format!(
        "{listens}\nwebhooks.app = {{ url = \"{}/hook\", credential = \"provider\" }}",
        hook.upstream.url()
    );
    let mut door = Door::with(
        &background(&batcher, "").replace("modules = { support = {}, billing = {} }", &webhook),
    );
    let (job, batch) =
        (door.submit("own", "private"), door.batch(&crate::rig::line("own", "private")));
    door.wait_for(&batch, "completed");
    door.wait_for(&job, "completed");
    hook.upstream.wait_for_chats(2);
    door.crash();
    hook.troubled(|_| Trouble::None);
    door.start_again();

    eventually("both notices taken", || (hook.books().runs.len() == 2).then_some(()));
    for post in hook.upstream.posts() {
        let event = post.json();
        let (id, kind) =
            if event["type"] == "job.completed" { (&job, "job") } else { (&batch, "batch") };
        assert_has!(event, {"type": format!("{kind}.completed"), "data": {"id": id}, "id": post.header("webhook-id")});
        assert!(
            post.header("webhook-signature").is_some()
                && !format!("{post:?}").contains(&door.secret)
        );
    }
}

#[test]
fn a_webhook_that_hangs_is_left_alone_while_others_are_told() {
    let (batcher, hook, hung) =
        (Batcher::start(), Batcher::start(), Upstream::scripted(|exchange| exchange.hang()));
    let hooks = format!(
        r#"modules = {{ support.webhook = "hung", billing.webhook = "app" }}
        webhooks.hung = {{ url = "{}", credential = "provider" }}
        webhooks.app = {{ url = "{}", credential = "provider" }}"#,
        hung.url(),
        hook.upstream.url()
    );
    let mut door = Door::with(
        &background(&batcher, "").replace("modules = { support = {}, billing = {} }", &hooks),
    );
    door.submit("own", "a");
    hung.wait_for_chats(1);
    door.submit("own", "a");
    door.key = door.admin("key create --module billing --workflow reply");
    door.submit("own", "b");
    hook.upstream.wait_for_chats(1);
    assert_eq!(hung.posts().len(), 1);
}
