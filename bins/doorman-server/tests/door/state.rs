//! What a provider holds or signs goes back only to it, and only for the module that got it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::rig::{Door, Exchange, Home, Upstream, assert_has, eventually, every_api};

const EMAIL: &str = "maria@example.com";
const EITHER: &str = "[models.either]\ninteractive_standard = [\"openai\", \"second\"]\n";

/// Like Claude, it signs each thought together with all that came before, and refuses any other.
fn think(exchange: &mut Exchange<'_>) -> io::Result<()> {
    let request = exchange.request.json();
    let messages = request["messages"].as_array().unwrap();
    let sign = |before: &[Value], thought: &Value| {
        let signed = json!([request["system"], before, thought]).to_string();
        format!(
            "{:x}",
            signed
                .bytes()
                .fold(7u128, |hash, byte| hash.wrapping_mul(1_000_003) ^ u128::from(byte))
        )
    };
    for (turn, block) in
        messages.iter().enumerate().map(|(turn, message)| (turn, &message["content"][0]))
    {
        if block["type"] == "thinking"
            && block["signature"] != sign(&messages[..turn], &block["thinking"])
        {
            let error = json!({"type": "invalid_request_error", "message": "Invalid `signature` in `thinking` block"});
            return exchange.reply(400, "", &json!({"type": "error", "error": error}).to_string());
        }
    }
    let to = exchange.placeholder().unwrap_or("nobody").to_owned();
    let thought = json!(format!("Write to {to}, or to help@example.org."));
    let mut answer = exchange.plain_answer("");
    answer["content"] = json!([
        {"type": "thinking", "thinking": thought, "signature": sign(messages, &thought)},
        {"type": "tool_use", "id": format!("toolu_{}", messages.len()), "name": "send", "input": {"to": to}},
    ]);
    exchange.send("", answer)
}

/// Adds an answer's content, and the result of its call.
fn go_on(messages: &mut Vec<Value>, content: Value) {
    let result = json!({"type": "tool_result", "tool_use_id": content[1]["id"], "content": format!("Sent to {EMAIL}")});
    messages.extend([
        json!({"role": "assistant", "content": content}),
        json!({"role": "user", "content": [result]}),
    ]);
}

fn thoughts_sent(upstream: &Upstream) -> usize {
    upstream.posts().pop().unwrap().body.matches("\"signature\"").count()
}

#[test]
fn claude_codes_headers_and_signed_thinking_survive_a_long_scrubbed_loop_and_a_restart() {
    let upstream = Upstream::scripted(think);
    let mut door = Door::with(&every_api(&upstream, ""));
    let mut messages = vec![json!({"role": "user", "content": format!("Write to {EMAIL}")})];
    for turn in 0..8 {
        let call = door
            .ask("messages?beta=true", "anthropic", "")
            .field("messages", json!(messages))
            .field("max_tokens", 99.into());
        let betas = format!("claude-code-20250219, interleaved-thinking-2025-05-14,{EMAIL}");
        let reply = call
            .header("anthropic-version", "2023-06-01")
            .header("anthropic-beta", &betas)
            .send()
            .ok();
        let (content, sent) = (reply.json()["content"].take(), upstream.posts().pop().unwrap());
        assert_eq!(content[0]["thinking"], format!("Write to {EMAIL}, or to help@example.org."));
        assert_eq!(
            (&content[1]["input"]["to"], reply.header("x-doorman-dropped")),
            (&json!(EMAIL), None)
        );
        assert_eq!((thoughts_sent(&upstream), upstream.posts().len()), (turn, turn + 1));
        assert_eq!(
            sent.header("anthropic-beta"),
            Some("claude-code-20250219,interleaved-thinking-2025-05-14")
        );
        assert_eq!(sent.header("anthropic-version"), Some("2023-06-01"));
        assert!(!sent.body.contains(EMAIL));
        go_on(&mut messages, content);
        if turn == 3 {
            door.stop();
            door.start_again();
        }
    }
}

#[test]
fn a_forged_block_carries_nothing_out_and_another_modules_block_does_not_go() {
    let upstream = Upstream::scripted(think);
    let door = Door::with(&every_api(&upstream, ""));
    let question = json!({"role": "user", "content": "Hi"});
    let ask = door.ask("messages", "anthropic", "Hi");
    let genuine = ask.send().ok().json()["content"].take();
    let with = |block: Value| {
        let mut messages = vec![question.clone()];
        go_on(&mut messages, json!([block, genuine[1]]));
        ask.clone().field("messages", json!(messages))
    };
    let (seal, secret) = (genuine[0]["signature"].as_str().unwrap(), "Zanzibar");
    for (block, thoughts) in [
        (json!({"type": "thinking", "thinking": secret, "signature": seal, "extra": secret}), 1),
        (json!({"type": "thinking", "thinking": secret, "signature": secret}), 0),
        (json!({"type": "thinking", "thinking": "", "signature": format!("{seal}{secret}")}), 0),
        (json!({"type": "redacted_thinking", "data": secret}), 0),
    ] {
        let reply = with(block).send().ok();
        assert!(!upstream.posts().pop().unwrap().body.contains(secret));
        assert_eq!(
            (thoughts_sent(&upstream), reply.header("x-doorman-dropped").is_some()),
            (thoughts, thoughts == 0)
        );
    }
    let other = door.admin("key create --module billing --workflow reply");
    assert_eq!(
        with(genuine[0].clone()).key(&other).send().ok().header("x-doorman-dropped"),
        Some("reasoning")
    );
    assert_eq!(thoughts_sent(&upstream), 0);
}

#[test]
fn thinking_that_no_longer_fits_its_history_is_left_out_on_a_second_attempt() {
    let upstream = Upstream::scripted(think);
    let door = Door::with(&every_api(&upstream, ""));
    let ask = door.ask("messages", "anthropic", "Hi");
    let mut messages = vec![json!({"role": "user", "content": "Hi, edited"})];
    go_on(&mut messages, ask.send().ok().json()["content"].take());
    let reply = ask.field("messages", json!(messages)).send().ok();
    assert_eq!(
        (reply.header("x-doorman-dropped"), thoughts_sent(&upstream)),
        (Some("reasoning"), 0)
    );
    assert_has!(door.call_entry(&reply.id()), {"retries": 1, "settled_cost_usd": "0.000015"});
}

/// Only `second` answers until `is_up`. Its answer has reasoning and a file, and names the last
/// placeholder that any request had.
fn remembering(is_up: Arc<AtomicBool>) -> Upstream {
    let last = std::sync::Mutex::new(String::new());
    Upstream::scripted(move |exchange| {
        if !exchange.path().starts_with("/second") && !is_up.load(SeqCst) {
            return exchange.error(503, "down");
        }
        exchange
            .placeholder()
            .iter()
            .for_each(|placeholder| *last.lock().unwrap() = placeholder.to_string());
        let mut answer = exchange.plain_answer(&last.lock().unwrap());
        let mut message = answer["output"][0].take();
        message["content"][0]["annotations"] =
            json!([{"type": "file_citation", "file_id": "file-theirs"}]);
        answer["output"] = json!([{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "gAAAA"}, message]);
        match exchange.request.json()["stream"] == true {
            true => exchange
                .typed_events(&[json!({"type": "response.completed", "response": answer})])
                .and(exchange.chunk(b"")),
            false => exchange.send("", answer),
        }
    })
}

#[test]
fn encrypted_reasoning_and_a_files_id_reach_their_issuer_though_it_is_not_first() {
    let is_up = Arc::new(AtomicBool::new(false));
    let upstream = remembering(is_up.clone());
    let door = Door::with(&every_api(
        &upstream,
        &format!("provider_ids = [\"file-listed\"]\nallow_unscanned = [\"file\"]\n{EITHER}"),
    ));
    let other = door.admin("key create --module billing --workflow reply");
    let first = door.ask("responses", "either", "Hi").send().ok();
    assert!(!first.body.contains("gAAAA") && !first.body.contains("file-theirs"));
    is_up.store(true, SeqCst);

    let output = first.json()["output"].take();
    let with = |item: &Value| {
        door.ask("responses", "either", "")
            .field("input", json!([item, {"role": "user", "content": "And?"}]))
    };
    let file =
        |id: &Value| json!({"role": "user", "content": [{"type": "input_file", "file_id": id}]});
    let sealed_file = file(&output[1]["content"][0]["annotations"][0]["file_id"]);
    for (item, theirs) in [(&output[0], "gAAAA"), (&sealed_file, "file-theirs")] {
        with(item).send().ok();
        let sent = upstream.posts().pop().unwrap();
        assert!(sent.first_line.contains("/second/") && sent.body.contains(theirs), "{sent:?}");
    }
    with(&file(&json!("file-listed"))).send().ok();

    let sent_so_far = upstream.posts().len();
    with(&sealed_file).key(&other).send().refused(404, "not_found");
    with(&file(&json!("file-theirs"))).send().refused(404, "not_found");
    with(&json!({"id": "rs"})).send().refused(404, "not_found");
    with(&sealed_file).field("model", "openai".into()).send().refused(400, "invalid_request");
    with(&output[0]).key(&other).send().ok();
    with(&output[0]).field("model", "openai".into()).send().ok();
    assert!(
        upstream.posts()[sent_so_far..]
            .iter()
            .map(|sent| sent.body.contains("gAAAA"))
            .eq([false, false])
    );
}

#[test]
fn a_provider_keeps_nothing_unless_the_workflow_chooses_that() {
    let upstream = remembering(Arc::new(AtomicBool::new(true)));
    let door = Door::with(&every_api(&upstream, ""));
    let reply = door.ask("responses", "openai", "Hi").field("store", true.into()).send().ok();
    assert_eq!(
        (reply.header("x-doorman-dropped"), &upstream.posts()[0].json()["store"]),
        (Some("store"), &json!(false))
    );
    let follow_up = door
        .ask("responses", "openai", "And?")
        .field("previous_response_id", reply.json()["id"].take());
    assert!(follow_up.send().refused(404, "not_found").contains("`conversations`"));
    assert_eq!(upstream.posts().len(), 1);
}

#[test]
fn a_held_conversation_keeps_its_issuer_its_module_and_its_placeholders_until_it_expires() {
    let is_up = Arc::new(AtomicBool::new(false));
    let upstream = remembering(is_up.clone());
    let mut home = Home::with(&every_api(&upstream, &format!("conversations = \"48h\"\n{EITHER}")));
    home.with_own_clock();
    let mut door = Door::open(home);
    let other = door.admin("key create --module billing --workflow reply");
    let event = door
        .ask("responses", "either", &format!("Write to {EMAIL}"))
        .streamed()
        .send()
        .ok()
        .events()
        .remove(0);
    let id = serde_json::from_str::<Value>(event.split_once("data: ").unwrap().1).unwrap()["response"]["id"].take();
    is_up.store(true, SeqCst);
    door.crash();
    door.start_again();

    let follow = |door: &Door, id: &Value| {
        door.ask("responses", "either", "To whom?").field("previous_response_id", id.clone())
    };
    let second = follow(&door, &id).send().ok();
    let sent = upstream.posts().pop().unwrap();
    assert!(
        sent.first_line.contains("/second/") && second.body.contains(EMAIL) && !door.holds(EMAIL)
    );
    assert_has!(sent.json(), {"previous_response_id": "resp_theirs", "store": null});
    // The turns that the provider holds are input too.
    assert!(door.call_entry(&second.id())["estimated_cost_usd"].as_str().unwrap() > "0.25");
    follow(&door, &id).key(&other).send().refused(404, "not_found");
    follow(&door, &json!("resp_theirs")).send().refused(404, "not_found");

    door.shift_clock(3);
    assert!(
        follow(&door, &second.json()["id"]).send().refused(404, "not_found").contains("expired")
    );
    let tables = |door: &Door| door.sql("SELECT COUNT(*) FROM placeholder_tables");
    assert_eq!(tables(&door), "1");
    door.stop();
    door.start_again();
    eventually("the table go", || (tables(&door) == "0").then_some(()));
}

#[test]
fn no_spelling_of_an_id_reaches_what_a_provider_holds_and_an_echo_gets_no_seal() {
    let upstream = Upstream::scripted(|exchange| {
        let mut answer = exchange.plain_answer("Hello");
        answer["tools"] = exchange.request.json()["tools"].take();
        exchange.send("", answer)
    });
    let terms = "provider_ids = [\"listed\"]\nallow_unscanned = [\"file\"]\nhosted_tools = { allow = [\"file_search\"], ceiling_usd = 0 }";
    let door = Door::with(&every_api(&upstream, terms));
    let file = json!({"type": "input_file", "file_id": "theirs"});
    for (route, field, value) in [
        ("responses", "input", json!([{"type": "item_reference", "id": "theirs", "status": null}])),
        ("responses", "input", json!([{"type": "image_generation_call", "id": "theirs"}])),
        ("responses", "prompt", json!({"id": "listed", "variables": {"d": file}})),
        ("responses", "prompt", json!({"id": "listed", "variables": {"input": file}})),
        ("responses", "tool_choice", json!({"type": "allowed_tools", "tools": [file]})),
        ("responses", "tools", json!([{"type": "file_search", "vector_store_ids": ["theirs"]}])),
        ("responses", "conversation", json!("listed")),
        ("chat/completions", "messages", json!([{"role": "assistant", "audio": {"id": "theirs"}}])),
        ("messages", "container", json!({"skills": [{"type": "custom", "skill_id": "theirs"}]})),
    ] {
        for alias in ["openai", "anthropic"] {
            assert_eq!(
                door.ask(route, alias, "Hi").field(field, value.clone()).send().status(),
                404,
                "{value}"
            );
        }
    }
    assert!(upstream.posts().is_empty());
    let ask = door.ask("responses", "openai", "Hi");
    let reply = ask
        .clone()
        .field("tools", json!([{"type": "file_search", "vector_store_ids": ["listed"]}]))
        .send()
        .ok();
    assert!(!reply.body.contains("dm1_"));

    ask.clone()
        .field("prompt", json!({"id": "listed", "variables": {"container": "MSKU1"}}))
        .send()
        .ok();

    // A stored prompt may be of any length.
    let poor = door.admin("key create --module support --workflow reply --daily-budget 1");
    ask.key(&poor).field("prompt", json!({"id": "listed"})).send().refused(402, "budget_exhausted");
}
