//! Promise 8: what Doorman does not govern, it does not touch.

use serde_json::json;

use crate::rig::{Door, Upstream};

#[test]
fn the_upstream_sees_the_callers_own_bytes_every_time() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let body = r#"{ "z": 1.0, "model": "ALIAS", "made_up": {"z": 1E2, "a": -0, "m": 0.10000000000000000000001},
        "messages": [{"role": "user", "content": "caf\u00e9 \/", "seed": 123456789012345678901234567890}],
        "tools": [{"function": {"parameters": {"properties": {"z": {"x-own": 1}, "a": {}, "m": {}}}}}] }"#;
    for (alias, model) in [("chat", "small-model"), ("outside", "large-model")] {
        let mut expected = body.replace("ALIAS", model);
        door.chat(alias).send().ok();
        let own = match upstream.chats().pop().unwrap().json().get("prompt_cache_key") {
            Some(tag) => {
                format!(r#","service_tier":"default","store":false,"prompt_cache_key":{tag}"#)
            }
            None => r#","cache_prompt":false"#.into(),
        };
        expected.insert_str(expected.len() - 1, &own);
        for _ in 0..50 {
            door.chat(alias).body(body.replace("ALIAS", alias)).send().ok();
            assert_eq!(upstream.chats().pop().unwrap().body, expected);
        }
    }
}

#[test]
fn the_caller_sees_the_upstreams_own_bytes() {
    const ANSWER: &str = r#"{ "z": 1.50, "choices": [{"m": "\u00e9", "a": 1e-7}], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "own": 0.0} }"#;
    const EVENT: &str =
        r#"data: { "z": 1.50, "choices": [{"delta": {"own": "\u00e9"}, "a": 1e-7}] }"#;
    let door = Door::before(&Upstream::scripted(|exchange| match exchange.prompt().as_str() {
        "whole" => exchange.reply(200, "x-theirs: 1\r\n", ANSWER),
        _ => exchange
            .open_stream()
            .and(exchange.chunk(format!("{EVENT}\n\n").as_bytes()))
            .and(exchange.finish()),
    }));
    let whole = door.chat("outside").saying("whole").send().ok();
    assert_eq!((whole.body.as_str(), whole.header("x-theirs")), (ANSWER, None));
    assert_eq!(door.chat("outside").streamed().send().ok().events()[1], EVENT);
}

#[test]
fn intent_stays_here_and_the_callers_own_metadata_goes_on() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let metadata =
        json!({"workflow": "reply", "own": "1", "record_ids": ["a", "b"], "end_user_id": "u"});
    let reply =
        door.chat("chat").field("store", json!(true)).field("metadata", metadata).send().ok();
    assert_eq!(upstream.chats()[0].json()["metadata"], json!({"own": "1"}));
    assert_eq!(door.call_entry(&reply.id())["record_ids"], json!(["a", "b"]));
}

#[test]
fn doorman_and_the_upstream_never_read_a_body_differently() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let with = |extra: &str| {
        door.chat("chat").body(format!(r#"{{"model":"chat","messages":[],{extra}}}"#)).send()
    };
    for extra in [
        r#""model":"large-model""#,
        r#""mod\u0065l":"large-model""#,
        r#""Model":"large-model""#,
        r#""service_tier":"default","service_tier":"priority""#,
        r#""SERVICE_TIER":"priority""#,
        r#""ſervice_tier":"priority""#,
    ] {
        with(extra).refused(400, "invalid_request");
    }
    with(r#""\u0073ervice_tier":"pri\u006frity""#).refused(403, "tier_not_allowed");
    assert_eq!(upstream.connections(), 0);

    door.chat("chat").body(r#"{"m\u006fdel":"ch\u0061t","messages":[]}"#).send().ok();
    assert_eq!(
        upstream.chats()[0].json(),
        json!({"model": "small-model", "messages": [], "cache_prompt": false})
    );
}

#[test]
fn long_messages_arrive_as_they_were_written_wherever_they_stand() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let messages =
        format!(r#""messages" : [ {{"role":"user","content":"{}"}} ] "#, "é \\u00e9 ".repeat(5000));
    for body in [
        format!(r#"{{{messages},"model":"chat","cache_prompt":false,"z":1.0}}"#),
        format!(r#"{{"model":"chat","cache_prompt":false, {messages}}}"#),
    ] {
        door.chat("chat").body(format!("\u{feff}{body}")).send().ok();
        assert!(
            upstream.chats().pop().unwrap().body == body.replace("\"chat\"", "\"small-model\"")
        );
    }
}
