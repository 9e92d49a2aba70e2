//! Bad input gets a clear error in OpenAI's shape, and the next call is none the worse.

use std::{io::Write, net::TcpStream};

use serde_json::json;

use crate::rig::{Door, Response, Upstream, assert_has, eventually};

#[test]
fn a_malformed_body_is_refused_with_its_cause() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let deep = format!(r#"{{"model":"chat","messages":{}{}}}"#, "[".repeat(128), "]".repeat(128));
    for (body, cause) in [
        ("", "not valid JSON"),
        (r#"{"model":"chat","messages":[],}"#, "trailing comma at byte 30"),
        (r#"{"model":"chat","messages":[]} {}"#, "trailing characters"),
        ("[]", "not a JSON object"),
        (r#"{"messages":[]}"#, "`model` is required"),
        (r#"{"model":7,"messages":[]}"#, "`model` must be a string"),
        (r#"{"model":"chat"}"#, "`messages` is required"),
        (&deep, "more than 128 levels"),
    ] {
        let reply = door.chat("chat").body(body).send();
        assert!(reply.refused(400, "invalid_request").contains(cause), "{}", reply.body);
        assert_has!(door.call_entry(&reply.id()), {"completion_status": "rejected", "module_id": "support"});
    }
    let ids = (0..65).map(|id| id.to_string()).collect::<Vec<_>>().join(",");
    assert!(
        door.chat("chat")
            .header("x-doorman-record", &ids)
            .send()
            .refused(400, "invalid_request")
            .contains("64")
    );
    door.chat("chat")
        .header("x-doorman-end-user", &"u".repeat(129))
        .send()
        .refused(400, "invalid_request");
    assert_eq!(upstream.connections(), 0);
    door.chat("chat").send().ok();
}

#[test]
fn the_key_and_the_stated_length_are_checked_before_the_body_is_read() {
    let door = Door::before(&Upstream::answering());
    let announcing =
        |bytes: usize| door.chat("chat").body("").header("content-length", &bytes.to_string());
    announcing(1000)
        .key("wrong")
        .header("expect", "100-continue")
        .send()
        .refused(401, "invalid_api_key");
    assert!(
        announcing((128 << 20) + 1).send().refused(413, "request_too_large").contains("128 MB")
    );
}

#[test]
fn a_caller_that_sends_all_of_an_oversized_body_still_hears_why() {
    let door = Door::limited(&Upstream::answering(), "body_mb = 1");
    let large = " ".repeat(20 << 20);
    door.chat("chat").body(&large).send().refused(413, "request_too_large");
    let chunked = format!("{:x}\r\n{large}\r\n0\r\n\r\n", large.len());
    door.chat("chat")
        .header("transfer-encoding", "chunked")
        .body(chunked)
        .send()
        .refused(413, "request_too_large");
}

#[test]
#[ignore = "a long sweep"]
fn a_body_of_exactly_128_mb_goes_through() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let opening = r#"{"model":"chat","messages":[],"padding":""#;
    door.chat("chat")
        .body(format!("{opening}{}\"}}", "x".repeat((128 << 20) - opening.len() - 2)))
        .send()
        .ok();
    let added = r#"small-model,"cache_prompt":false"#.len() - "chat".len();
    assert_eq!(upstream.chats()[0].body.len(), (128 << 20) + added);
}

#[test]
fn a_stalled_caller_is_told_so() {
    let door = Door::limited(&Upstream::answering(), "client_timeout = \"500ms\"");
    let mut half_a_head = TcpStream::connect(door.address).unwrap();
    half_a_head.write_all(b"POST /v1/chat/completions HTTP/1.1\r\nhost: doo").unwrap();
    let half_a_body = door.chat("chat").header("content-length", "1000").begin();
    Response::read(half_a_head).refused(408, "request_timeout");
    Response::read(half_a_body).refused(408, "request_timeout");
}

#[test]
fn a_body_that_trickles_for_ever_counts_as_stalled() {
    let door = Door::limited(&Upstream::answering(), "client_timeout = \"500ms\"");
    let mut socket =
        door.chat("chat").body(" ".repeat(900_000)).header("content-length", "1000000").begin();
    let entry = eventually("the refusal", || {
        _ = socket.write_all(b" ");
        door.entries("call").pop()
    });
    assert_eq!(entry["error_code"], "request_timeout");
}

#[test]
fn a_model_may_be_silent_for_longer_than_a_caller_may() {
    let slow = Upstream::scripted(|exchange| {
        std::thread::sleep(std::time::Duration::from_millis(2500));
        exchange.answer()
    });
    Door::limited(&slow, "client_timeout = \"500ms\"").chat("chat").send().ok();
}

#[test]
fn a_connection_past_the_limit_is_told_to_come_back() {
    let upstream = Upstream::scripted(|exchange| {
        if exchange.prompt() == "wait" { exchange.hang() } else { exchange.answer() }
    });
    let door = Door::limited(&upstream, "connections = 2");
    let seated = [(); 2].map(|()| door.chat("chat").saying("wait").begin());
    upstream.wait_for_chats(2);
    let turned_away = door.chat("chat").send();
    assert!(turned_away.refused(503, "overloaded").contains("connections"));
    assert_eq!(turned_away.header("retry-after"), Some("1"));
    drop(seated);
    eventually("a free seat", || (door.chat("chat").send().status() == 200).then_some(()));
}

#[test]
fn buffered_bodies_share_one_memory_budget() {
    let upstream = Upstream::scripted(|exchange| {
        if exchange.prompt() == "wait" { exchange.hang() } else { exchange.answer() }
    });
    let door = Door::limited(&upstream, "body_mb = 1\nbuffered_mb = 3");
    let large = door.chat("chat").field("padding", json!("x".repeat(1_000_000)));
    let mut holders = Vec::new();
    for count in 1..=2 {
        holders.push(large.clone().saying("wait").begin());
        upstream.wait_for_chats(count);
    }
    assert!(large.send().refused(503, "overloaded").contains("buffered_mb"));
    door.chat("chat").send().ok();
    drop(holders);
    door.wait_for_entries("call", 4);
    for _ in 0..5 {
        large.send().ok();
    }
}
