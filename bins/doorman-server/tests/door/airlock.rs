//! Promise 3: nothing leaves unscrubbed or unasked.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{Door, Home, Upstream, assert_has, config};

const PROMPT: &str =
    "Write to Maria Gonzalez at maria@example.com, and to maria@example.com again.";

/// Says the prompt back, or puts it in a tool call. A stream has three characters to an event.
fn echo() -> Upstream {
    Upstream::scripted(|exchange| {
        let (prompt, request) = (exchange.prompt(), exchange.request.json());
        let in_pieces = |text: &str| {
            text.chars().collect::<Vec<_>>().chunks(3).map(String::from_iter).collect::<Vec<_>>()
        };
        if request["fail"] == true {
            return exchange.error(400, &format!("I will not say {prompt}"));
        } else if request["stream"] != true {
            return exchange.say(&prompt);
        }
        exchange.open_stream()?;
        if request["tools"].is_array() {
            for piece in in_pieces(&json!({"text": prompt}).to_string()) {
                let call = json!({"index": 0, "function": {"arguments": piece}});
                exchange
                    .event(json!({"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]}))?;
            }
        } else {
            in_pieces(&prompt).iter().try_for_each(|piece| exchange.deltas(&[piece]))?;
        }
        exchange.finish()
    })
}

fn joined(events: &[String], pointer: &str) -> String {
    let chunks = events
        .iter()
        .filter_map(|event| serde_json::from_str::<Value>(&event["data: ".len()..]).ok());
    chunks
        .filter_map(|chunk| {
            Some(chunk["choices"][0]["delta"].pointer(pointer)?.as_str()?.to_owned())
        })
        .collect()
}

fn last_prompt(upstream: &Upstream) -> String {
    upstream.chats().pop().unwrap().json()["messages"][0]["content"].as_str().unwrap().to_owned()
}

#[test]
fn an_external_call_leaves_scrubbed_comes_back_whole_and_is_counted() {
    let upstream = echo();
    let door = Door::before(&upstream);
    let whole = door.chat("outside").saying(PROMPT).send().ok();
    assert_eq!(whole.json()["choices"][0]["message"]["content"], PROMPT);
    assert_eq!(
        joined(&door.chat("outside").saying(PROMPT).streamed().send().ok().events(), "/content"),
        PROMPT
    );
    for chat in upstream.chats() {
        assert!(
            !chat.body.to_lowercase().contains("maria")
                && chat.body.contains("[PERSON_")
                && chat.body.contains("[EMAIL_")
        );
        assert_eq!(chat.json()["messages"].as_array().unwrap().len(), 1);
    }
    for entry in [door.call_entry(&whole.id()), door.entries("dispatch").remove(0)] {
        assert_has!(entry, {"sanitized_outbound": true, "sanitized_counts": {"email": 2, "person": 1}});
    }

    let local = door.chat("chat").saying(PROMPT).send().ok();
    assert_eq!(last_prompt(&upstream), PROMPT);
    assert_has!(door.call_entry(&local.id()), {"sanitized_outbound": false, "sanitized_counts": null});
}

#[test]
fn a_large_request_and_a_fallback_are_scrubbed_like_any_other() {
    let upstream = Upstream::scripted(|exchange| match exchange.request.json()["model"].as_str() {
        Some("small-model") => exchange.error(503, "busy"),
        _ => exchange.say(&exchange.prompt()),
    });
    let door =
        Door::with(&config(&upstream).replace("[\"large\", \"small\"]", "[\"small\", \"large\"]"));
    let large = "Nothing to see here. ".repeat(50_000) + PROMPT;
    assert_eq!(
        door.chat("either").saying(&large).send().ok().json()["choices"][0]["message"]["content"],
        large
    );
    assert_eq!(
        upstream.chats().iter().map(|chat| chat.body.contains("maria@")).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn an_original_with_a_quote_a_backslash_and_a_newline_comes_back_in_tool_arguments() {
    let upstream = echo();
    let door =
        Door::with(&format!("{}\n[sanitizer]\npatterns = ['(?s)<<.*>>']", config(&upstream)));
    let prompt = "Use <<a \"b\" \\ c\nd>> now";
    let events = door
        .chat("outside")
        .saying(prompt)
        .streamed()
        .field("tools", json!([]))
        .send()
        .ok()
        .events();
    let arguments: Value =
        serde_json::from_str(&joined(&events, "/tool_calls/0/function/arguments")).unwrap();
    assert_eq!(arguments, json!({"text": prompt}));
    assert!(last_prompt(&upstream).starts_with("Use [CUSTOM_"));
}

#[test]
fn a_placeholder_outlasts_turns_restarts_and_rotations_and_belongs_to_its_module() {
    let upstream = echo();
    let mut door = Door::before(&upstream);
    door.chat("outside").saying(PROMPT).send().ok();
    let (first_body, first) = (upstream.chats().remove(0).body, last_prompt(&upstream));

    door.stop();
    door.admin_reading("rotate-key provider --no-verify", &crate::rig::fake_secret());
    door.key = door.admin("key create --module support --workflow reply");
    door.start_again();
    let turns = json!([{"role": "user", "content": PROMPT}, {"role": "user", "content": "And john@example.com?"}]);
    door.chat("outside").field("messages", turns).send().ok();
    assert!(upstream.chats()[1].body.starts_with(first_body.split_once("}]").unwrap().0));

    let other =
        door.chat("outside").key(&door.admin("key create --module billing --workflow reply"));
    other.clone().saying(PROMPT).send().ok();
    assert!(
        last_prompt(&upstream)
            .split('[')
            .skip(1)
            .all(|placeholder| !first.contains(&placeholder[..18]))
    );
    // Nor can another module, or another call, have one turned back.
    assert_eq!(other.saying(&first).send().ok().json()["choices"][0]["message"]["content"], first);
}

#[test]
fn what_cannot_be_scanned_stays_inside_unless_the_workflow_allows_it() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let with = |model, content| {
        door.chat(model).field("messages", json!([{"role": "user", "content": content}]))
    };
    let image = json!([{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]);
    let table: String = (0..200).map(|n| format!("{n},p{n}@example.com\n")).collect();
    for (content, setting) in
        [(image.clone(), "image"), (json!([15339, 1917]), "tokens"), (json!(table), "bulk")]
    {
        let message = with("outside", content).send().refused(403, "unscannable_content");
        assert!(
            message.contains(&format!("add \"{setting}\" to the workflow's `allow_unscanned`")),
            "{message}"
        );
    }
    assert_eq!((upstream.connections(), door.entries("dispatch").len()), (0, 0));
    assert_eq!(
        with("either", image.clone()).send().ok().header("x-doorman-compute"),
        Some("local")
    );

    door.reconfigure(
        &config(&upstream)
            .replace("external = true", "external = true\nallow_unscanned = [\"image\"]"),
    );
    assert_has!(door.call_entry(&with("outside", image).send().ok().id()), {"unscanned": ["image"]});
}

#[test]
fn a_value_reaches_no_log_or_ledger_entry_from_a_good_call_or_a_failed_one() {
    let mut door = Door::before(&echo());
    for model in ["outside", "chat", "maria@example.com"] {
        let call =
            door.chat(model).saying(PROMPT).header("x-doorman-end-user", "maria@example.com");
        let call = call.header("x-doorman-record", "ticket-1,Maria Gonzalez");
        call.send();
        call.clone().field("fail", json!(true)).send();
        call.body(format!("{{\"{PROMPT}")).send().refused(400, "invalid_request");
    }
    door.stop();
    assert!(!["maria", "Maria", "Gonzalez"].iter().any(|value| door.holds(value)));
    let calls = door.wait_for_entries("call", 9);
    assert!(calls.iter().all(|call| call["end_user_id"] == calls[0]["end_user_id"]
        && call["record_ids"][0] == "ticket-1"));
    assert!(calls[0]["end_user_id"].as_str().unwrap().starts_with("hash:"));
}

#[test]
fn an_upstream_is_scrubbed_if_it_may_be_outside_or_opts_in() {
    let upstream = echo();
    let (good, url) = (config(&upstream), upstream.url());
    let office = |settings: &str| good.replacen("compute = \"local\"", settings, 1);
    let door = Door::before(&upstream);
    for (settings, is_scrubbed) in [
        ("compute = \"burst\"", false),
        ("compute = \"burst\"\nscrub = true", true),
        ("compute = \"local\"\nscrub = true", true),
    ] {
        door.reconfigure(&office(settings));
        assert_eq!(
            door.chat("chat").saying(PROMPT).send().ok().json()["choices"][0]["message"]["content"],
            PROMPT
        );
        assert_eq!(last_prompt(&upstream) != PROMPT, is_scrubbed, "{settings}");
    }

    let home = Home::with(&office("compute = \"burst\"").replacen(&url, "http://192.0.2.1/v1", 1));
    assert!(home.admin_fails("check", "").contains("outside private addresses must be https"));
    home.configure(&good.replace("credential =", "scrub = false\ncredential ="));
    assert!(home.admin_fails("check", "").contains("always scrubbed"));
}

#[test]
fn the_example_workflows_send_only_what_their_task_needs() {
    let upstream = echo();
    let examples = include_str!("../../../../fixtures/workflows/narrow-external-tasks.toml");
    let door = Door::with(&(config(&upstream) + examples));
    for (workflow, keeps_names) in [
        ("citation_grounding", false),
        ("graph_build_assist", false),
        ("entity_disambiguation", true),
    ] {
        let key = door.admin(&format!("key create --module support --workflow {workflow}"));
        door.chat("outside").key(&key).saying(PROMPT).send().ok();
        let seen = last_prompt(&upstream);
        assert_eq!(
            (seen.contains("Maria Gonzalez"), seen.contains('@')),
            (keeps_names, false),
            "{workflow}"
        );
    }
}

#[test]
fn scan_needs_no_configuration_and_obeys_one() {
    let home = Home::empty();
    let lines = format!(
        "\u{feff}{}\r\n\r\n{}",
        json!({"text": "é a@example.com", "id": 1}),
        json!({"text": "Bluebird"})
    );
    fs::write(home.path("texts.jsonl"), lines).unwrap();
    let scan = format!("scan --jsonl {}", home.path("texts.jsonl").display());
    assert_eq!(
        home.admin(&scan),
        "{\"spans\":[{\"end\":16,\"kind\":\"email\",\"start\":3}]}\n{\"spans\":[]}"
    );
    assert!(
        home.admin_fails("scan --jsonl -", "{\"text\":\"\"}\n{\"txt\":\"\"}")
            .contains("line 2 must be")
    );
    assert_eq!(
        home.admin_reading("scan -", "Hello\na@example.com"),
        "     2  email        \"a@example.com\""
    );

    home.admin("init");
    home.configure(
        "[sanitizer]\nhide = [\"bluebird\"]\nleave = [\"help@example.com\"]\npatterns = ['K-\\d+']",
    );
    let redacted =
        home.admin_reading("scan --redact -", "Bluebird K-12 help@example.com a@example.com");
    assert_eq!(redacted, "[CUSTOM] [CUSTOM] help@example.com [EMAIL]");
    home.configure("[sanitizer]\n\npatterns = ['(']");
    assert!(home.admin_fails("scan -", "").contains("line 3: the pattern `(` cannot be used"));
    home.configure("[workflows.w]\nkeep = [\"persons\"]");
    assert!(
        home.admin_fails("check", "")
            .contains("line 2: `persons` is no kind of personal data; the nearest is `person`")
    );
}
