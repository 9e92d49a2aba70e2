//! Routing by a request's shape and by the local queue, and an upstream's replicas.

use serde_json::{Value, json};

use crate::rig::{Call, Door, Response, Upstream, assert_has, eventually};

/// The alias `chat` has `near` and then `far` in every tier, and `only` has just `near`.
fn two_tiers(near: &Upstream, far: &Upstream, upstream: &str, deployment: &str) -> Door {
    let tiers = r#"tiers = ["interactive_fast", "interactive_standard", "background_discount"]"#;
    let lists = |list| {
        ["interactive_fast", "interactive_standard", "background_discount"]
            .map(|tier| format!("{tier} = {list}\n"))
            .concat()
    };
    let mut door = Door::with(&format!(
        "listen = \"127.0.0.1:0\"\n\
         [upstreams.near]\ncompute = \"local\"\napi = \"llama-cpp\"\nurl = \"{}\"\n{upstream}\n\
         [upstreams.far]\ncompute = \"burst\"\napi = \"vllm\"\nurl = \"{}\"\n\
         [deployments.near]\nupstream = \"near\"\nmodel = \"small\"\n{deployment}\n\
         [deployments.far]\nupstream = \"far\"\nmodel = \"large\"\n\
         [models.chat]\n{}[models.only]\n{}\
         [workflows.reply]\n{tiers}\n[modules.billing]\n[modules.support]\n{tiers}\npremium.monthly_budget_usd = 1",
        near.url(),
        far.url(),
        lists(r#"["near", "far"]"#),
        lists(r#"["near"]"#),
    ));
    door.key = door.admin("key create --module support --workflow reply --tier interactive_fast --tier interactive_standard --tier background_discount");
    door
}

fn wait_until_queued(door: &Door, count: usize) {
    eventually("the calls queue", || (door.status("near")["queued"] == count).then_some(()));
}

fn route(call: Call) -> (String, Option<String>) {
    let reply = call.send().ok();
    (
        reply.header("x-doorman-compute").unwrap().into(),
        reply.header("x-doorman-reason").map(Into::into),
    )
}

#[test]
fn the_request_decides_where_it_runs() {
    let (near, far) = (Upstream::answering(), Upstream::answering());
    let limits = "max_input_tokens = 100\nmax_output_tokens = 500\nmax_reasoning_effort = \"low\"\nfeatures = [\"reasoning\"]";
    let door = two_tiers(&near, &far, "", limits);
    let (chat, messages) = (door.chat("chat"), door.ask("messages", "chat", "Hi"));
    let picture = json!([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}]}]);
    for (call, reason) in [
        (
            chat.clone().field("max_tokens", 500.into()).field("reasoning_effort", "low".into()),
            None,
        ),
        (chat.clone().saying(&"word ".repeat(100)), Some("prompt_too_long")),
        (chat.clone().field("max_tokens", 501.into()), Some("output_too_long")),
        (chat.clone().field("reasoning_effort", "high".into()), Some("effort_too_high")),
        (
            messages.field("thinking", json!({"type": "enabled", "budget_tokens": 30_000})),
            Some("effort_too_high"),
        ),
        (
            chat.clone().field("tools", json!([{"type": "function", "function": {"name": "f"}}])),
            Some("missing_feature"),
        ),
        (chat.field("messages", picture), Some("prompt_too_long")),
    ] {
        let compute = if reason.is_some() { "burst" } else { "local" };
        assert_eq!(route(call), (compute.into(), reason.map(Into::into)));
    }
    // With no better candidate, the caller's cap goes as it is.
    door.chat("only").field("max_tokens", 501.into()).send().ok();
    assert_eq!(near.chats().pop().unwrap().json()["max_tokens"], 501);
}

#[test]
fn a_prompt_that_an_upstream_finds_too_long_moves_on_and_no_other_400_does() {
    let near = Upstream::scripted(|exchange| {
        let kind = if exchange.prompt() == "Hi" {
            "exceed_context_size_error"
        } else {
            "invalid_request_error"
        };
        exchange.reply(
            400,
            "",
            &json!({"error": {"code": 400, "type": kind, "message": "No"}}).to_string(),
        )
    });
    let far = Upstream::answering();
    let door = two_tiers(&near, &far, "", "");
    for call in [door.chat("chat"), door.chat("chat").streamed()] {
        assert_eq!(route(call), ("burst".into(), Some("context_length_exceeded".into())));
    }
    assert_eq!(door.chat("chat").saying("Other").send().status(), 400);
    assert_eq!(door.chat("only").send().json()["error"]["type"], "exceed_context_size_error");
    assert_eq!((near.chats().len(), far.chats().len()), (4, 2));
}

#[test]
fn with_the_background_queue_full_a_fast_call_waits_for_one_slot() {
    let ((near, open), far) = (Upstream::gated(), Upstream::answering());
    let door = two_tiers(&near, &far, "concurrency = 2\nqueue = { length = 5, wait = \"1m\" }", "");
    let ask = |tier| door.chat("only").header("x-doorman-tier", tier).saying(tier);
    let background: Vec<_> = (0..7).map(|_| ask("background_discount").begin()).collect();
    wait_until_queued(&door, 5);
    assert!(
        ask("background_discount")
            .send()
            .refused(503, "tier_capacity_unavailable")
            .contains("full queue")
    );
    let standard = ask("interactive_standard").begin();
    let fast = ask("interactive_fast").begin();
    wait_until_queued(&door, 7);
    assert_has!(door.status("near"), {"in_flight": [2], "concurrency": 2, "health": "healthy", "breaker": "closed"});

    for (arrived, tier) in
        [(3, "interactive_fast"), (4, "interactive_standard"), (5, "background_discount")]
    {
        open.send(()).unwrap();
        near.wait_for_chats(arrived);
        let sent: Vec<Value> =
            near.chats().iter().map(|chat| chat.json()["messages"][0]["content"].take()).collect();
        assert_eq!(sent[arrived - 1..], [tier]);
    }
    drop(open);
    assert_eq!(Response::read(fast).ok().header("x-doorman-outcome"), Some("queued"));
    background.into_iter().chain([standard]).for_each(|call| _ = Response::read(call).ok());
}

#[test]
fn a_long_wait_moves_a_call_on_and_one_with_nowhere_to_go_waits_longer() {
    let ((near, open), far) = (Upstream::gated(), Upstream::answering());
    let door = two_tiers(&near, &far, "concurrency = 1\nqueue.wait = \"100ms\"", "");
    let first = door.chat("chat").streamed().begin();
    near.wait_for_chats(1);
    let (patient, leaving) = (door.chat("only").begin(), door.chat("only").begin());
    wait_until_queued(&door, 2);
    drop(leaving);
    for _ in 0..3 {
        assert_eq!(route(door.chat("chat")), ("burst".into(), Some("queue_wait".into())));
    }
    wait_until_queued(&door, 1);
    drop(open);
    Response::read(first).ok().events();
    assert_eq!(Response::read(patient).ok().header("x-doorman-compute"), Some("local"));
    assert_eq!(near.chats().len(), 2);
}

#[test]
fn replicas_share_calls_by_least_in_flight_and_stand_in_for_each_other() {
    let ((slow, open), quick, far) =
        (Upstream::gated(), Upstream::answering(), Upstream::answering());
    let broken = Upstream::scripted(|exchange| exchange.reset());
    let replicas =
        format!("replicas = [\"{}\", \"{}\"]\nbreaker.failures = 1", broken.url(), quick.url());
    let door = two_tiers(&slow, &far, &replicas, "");
    let held = door.chat("chat").begin();
    slow.wait_for_chats(1);
    for _ in 0..5 {
        assert_eq!(route(door.chat("chat")).0, "local");
    }
    assert_eq!([&slow, &broken, &quick, &far].map(|one| one.chats().len()), [1, 1, 5, 0]);
    assert_has!(door.status("near"), {"in_flight": [1, 0, 0], "health": "degraded", "breaker": "closed"});
    drop(open);
    Response::read(held).ok();
}

#[test]
fn dead_replicas_leave_attempts_for_the_next_candidate() {
    let (broken, far) = (Upstream::scripted(|exchange| exchange.reset()), Upstream::answering());
    let door = two_tiers(&broken, &far, &format!("replicas = {:?}", vec![broken.url(); 3]), "");
    assert_eq!((route(door.chat("chat")).0.as_str(), broken.chats().len()), ("burst", 4));
}

#[test]
fn a_prompt_too_long_for_one_model_is_not_blamed_while_a_larger_one_is_only_busy() {
    let near = Upstream::scripted(|exchange| {
        exchange.error(400, "This exceeds the available context size")
    });
    let far = Upstream::scripted(|exchange| exchange.reset());
    let door = two_tiers(&near, &far, "", "");
    (0..3).for_each(|_| _ = door.chat("chat").send());
    assert!(door.chat("chat").send().refused(503, "tier_capacity_unavailable").contains("`far`"));
}

#[test]
fn a_last_resort_that_has_not_queued_yet_has_all_of_its_time() {
    let ((near, gate), far) = (Upstream::gated(), Upstream::answering());
    let door =
        two_tiers(&near, &far, "concurrency = 1\nqueue.wait = \"2m\"", "max_output_tokens = 5");
    let _first = door.chat("only").begin();
    near.wait_for_chats(1);
    let second = door.chat("only").field("max_tokens", 6.into()).begin();
    wait_until_queued(&door, 1);
    drop(gate);
    Response::read(second).ok();
}
