//! Ordinary calls: routing, cost, and what becomes of an upstream's errors.

use std::io::{Read, Write};
use std::{net::TcpListener, thread};

use serde_json::json;

use crate::rig::{Door, Response, Upstream, assert_has, config, with_attempts};

#[test]
fn a_call_is_answered_priced_and_recorded() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let call = door
        .chat("outside")
        .header("x-doorman-record", "inv-1, inv-2")
        .header("x-doorman-end-user", "u7");
    let reply = call.field("max_tokens", json!(50)).send().ok();

    assert_eq!(reply.json()["choices"][0]["message"]["content"], "Hello there");
    assert_eq!(upstream.chats()[0].json()["model"], "large-model");
    // 60 × 2 + 40 × 0.1 + 5 × 10 millionths
    let receipt = ["compute", "tier", "outcome", "cost-usd", "reason"]
        .map(|name| reply.header(&format!("x-doorman-{name}")));
    assert_eq!(
        receipt,
        [Some("external"), Some("interactive_standard"), Some("selected"), Some("0.000174"), None]
    );
    assert_has!(door.call_entry(&reply.id()), {
        "v": 1, "module_id": "support", "workflow": "reply", "end_user_id": "u7", "record_ids": ["inv-1", "inv-2"],
        "archive_name": "acme-vault", "model_alias": "outside", "model": "large-model", "compute_tier": "external",
        "selected_provider": "provider", "provider_request_id": "theirs", "requested_gateway_tier": "interactive_standard",
        "selected_gateway_tier": "interactive_standard", "selected_provider_tier": "standard", "tier_outcome": "selected",
        "input_tokens": 100, "output_tokens": 5, "settled_cost_usd": "0.000174", "cost_basis": "reported", "retries": 0,
        "completion_status": "ok", "error_message": null,
    });
    // 79 bytes × 2 + 50 × 10 millionths
    assert_has!(door.entries("dispatch")[0], {
        "request_id": reply.id(), "attempt": 1, "deployment": "large", "credential_version": 1,
        "reserved_usd": "0.000658", "config": door.entries("config")[0]["config"],
    });
}

#[test]
fn one_connection_to_the_upstream_serves_call_after_call() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    for _ in 0..5 {
        door.chat("chat").send().ok();
        door.chat("chat").streamed().send().ok().events();
    }
    assert_eq!(upstream.connections(), 1);
}

#[test]
fn a_connection_that_the_upstream_closed_while_idle_fails_no_call() {
    let upstream =
        Upstream::scripted(|exchange| exchange.answer().and(Err(std::io::ErrorKind::Other.into())));
    let door = Door::before(&upstream);
    for _ in 0..5 {
        door.chat("chat").send().ok();
        upstream.wait_until_hung_up();
    }
    assert_eq!(upstream.chats().len(), 5);
}

#[test]
fn an_answer_without_usage_is_priced_by_estimate() {
    let upstream =
        Upstream::scripted(|exchange| exchange.reply(200, "", r#"{"choices":[{"text":"abc"}]}"#));
    let door = Door::before(&upstream);
    let reply = door.chat("chat").send().ok();
    assert_has!(door.call_entry(&reply.id()), {"cost_basis": "estimated", "input_tokens": 15, "output_tokens": 4});
}

#[test]
fn an_upstreams_errors_become_doormans_own() {
    let upstream = Upstream::scripted(|exchange| match exchange.prompt().as_str() {
        "slow down" => exchange.reply(429, "retry-after-ms: 2500\r\n", "{}"),
        "empty" => {
            exchange.reply(429, "", r#"{"error":{"message":"m","type":"insufficient_quota"}}"#)
        }
        "garbage" => exchange.reply(200, "", "<html>"),
        "short" => {
            exchange.write(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{").and(exchange.reset())
        }
        status => exchange.error(status.parse().unwrap(), "their words"),
    });
    let door = Door::with(&with_attempts(&upstream, 1));
    for (prompt, status, code) in [
        ("400", 400, "theirs"),
        ("401", 502, "upstream_error"),
        ("404", 502, "upstream_error"),
        ("500", 502, "upstream_error"),
        ("504", 504, "upstream_timeout"),
        ("slow down", 429, "rate_limited"),
        ("empty", 502, "upstream_error"),
        ("garbage", 502, "upstream_error"),
        ("short", 502, "upstream_error"),
    ] {
        let reply = door.chat("outside").saying(prompt).send();
        reply.refused(status, code);
        assert_eq!(reply.header("x-should-retry"), Some("false"), "{prompt}");
        assert_eq!(reply.header("retry-after"), (status == 429).then_some("3"));
        let entry = door.call_entry(&reply.id());
        assert_eq!(entry["completion_status"], "upstream_error");
        assert_eq!(
            entry["settled_cost_usd"] != "0",
            ["garbage", "short"].contains(&prompt),
            "{prompt}"
        );
    }
    assert!(!door.holds("their words"));
}

#[test]
fn a_failed_candidate_gives_way_to_the_next_but_a_bad_request_does_not() {
    let upstream = Upstream::scripted(|exchange| match exchange.request.json()["model"].as_str() {
        Some("large-model") => exchange.error(exchange.prompt().parse().unwrap(), "no"),
        _ => exchange.answer(),
    });
    let door = Door::before(&upstream);
    let reply = door.chat("either").saying("503").send().ok();
    assert_eq!(
        (reply.header("x-doorman-compute"), reply.header("x-doorman-reason")),
        (Some("local"), Some("upstream_busy"))
    );
    assert_has!(door.call_entry(&reply.id()), {
        "deployment": "small", "retries": 1, "dropped": [{"deployment": "large", "capacity": "standard", "reason": "upstream_busy"}],
    });
    assert_eq!(door.entries("dispatch").len(), 2);

    door.chat("either").saying("400").send().refused(400, "theirs");
    assert_eq!(upstream.chats().len(), 3);
}

#[test]
fn an_upstream_that_is_away_or_silent_gives_a_clear_error() {
    let silent = Upstream::scripted(|exchange| exchange.hang());
    let away = TcpListener::bind("127.0.0.2:0").unwrap().local_addr().unwrap();
    let config = config(&silent).replacen(&silent.address.to_string(), &away.to_string(), 1);
    let door = Door::with(&config.replace("credential =", "timeout = \"200ms\"\ncredential ="));

    let reply = door.chat("chat").send();
    assert!(reply.refused(502, "upstream_error").contains("`office` could not be reached"));
    assert_has!(door.call_entry(&reply.id()), {"settled_cost_usd": "0", "cost_basis": null});
    door.chat("outside").send().refused(504, "upstream_timeout");
    door.chat("outside").streamed().send().refused(504, "upstream_timeout");
    silent.wait_until_hung_up();
}

#[test]
fn a_caller_who_leaves_cancels_the_upstream_call() {
    let upstream = Upstream::scripted(|exchange| exchange.hang());
    let door = Door::before(&upstream);
    let caller = door.chat("chat").begin();
    upstream.wait_for_chats(1);
    drop(caller);
    upstream.wait_until_hung_up();
    assert_has!(door.wait_for_entries("call", 1)[0], {"completion_status": "client_aborted", "cost_basis": "estimated"});
}

#[test]
fn a_request_that_never_wholly_left_costs_nothing_and_an_early_refusal_is_heard() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let unused = Upstream::answering();
    let door = Door::with(
        &config(&unused)
            .replace(&unused.address.to_string(), &listener.local_addr().unwrap().to_string()),
    );
    let large = door.chat("chat").field("padding", json!("x".repeat(20 << 20)));
    let accept = || {
        let mut socket = listener.accept().unwrap().0;
        socket.read_exact(&mut [0; 100]).unwrap();
        socket
    };
    for _ in 0..3 {
        let caller = large.begin();
        accept().write_all(b"HTTP/1.1 413 No\r\ncontent-length: 0\r\n\r\n").unwrap();
        assert!(Response::read(caller).refused(400, "invalid_request").contains("answered 413"));
    }
    let (caller, _unread) = (large.begin(), accept());
    drop(caller);
    assert!(door.wait_for_entries("call", 4).iter().all(|call| call["settled_cost_usd"] == "0"));
}

#[test]
fn the_external_budget_holds_under_concurrency_and_across_a_crash() {
    let upstream = Upstream::scripted(|exchange| exchange.hang());
    let mut door = Door::with(&config(&upstream).replace("\"500\"", "\"1.5\""));
    let costs_a_dollar = |door: &Door| door.chat("outside").field("max_tokens", json!(100_000));
    let call = costs_a_dollar(&door);
    let _callers: Vec<_> = thread::scope(|scope| {
        let callers: Vec<_> = (0..20).map(|_| scope.spawn(|| call.begin())).collect();
        callers.into_iter().map(|caller| caller.join().unwrap()).collect()
    });
    assert!(
        door.wait_for_entries("call", 19).iter().all(|call| call["error_code"] == "budget_held")
    );
    upstream.wait_for_chats(1);

    door.crash();
    door.start_again();
    assert!(
        costs_a_dollar(&door)
            .send()
            .refused(402, "budget_exhausted")
            .contains("$1.000166 is spent")
    );
    assert_eq!(upstream.chats().len(), 1);
}

#[test]
fn only_health_and_readiness_need_no_key() {
    let door = Door::before(&Upstream::answering());
    assert_eq!(door.request("GET /healthz").send().ok().body, "ok\n");
    assert_eq!(door.request("GET /readyz").send().ok().body, "ok\n");
    for route in
        ["GET /v1/models", "GET /v1/models/chat", "POST /v1/chat/completions", "GET /metrics"]
    {
        door.request(route).send().refused(401, "invalid_api_key");
    }
    door.request("GET /nowhere").key(&door.key).send().refused(404, "not_found");
    door.request("GET /v1/chat/completions")
        .key(&door.key)
        .send()
        .refused(405, "method_not_allowed");
}
