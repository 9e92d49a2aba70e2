//! Streamed answers, and the ways in which they end.

use std::sync::{Arc, Barrier};
use std::{fs, io, net::TcpStream, thread, time::Duration};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{Door, Exchange, Response, Upstream, assert_has, eventually};

fn data(events: &[String]) -> impl Iterator<Item = Value> {
    events.iter().filter_map(|event| serde_json::from_str(event.strip_prefix("data: ")?).ok())
}

fn text(events: &[String]) -> String {
    data(events)
        .filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str().map(str::to_owned))
        .collect()
}

#[track_caller]
fn assert_ends_in_error(events: &[String], code: &str) {
    assert_eq!(
        data(&events[events.len() - 1..]).next().unwrap()["error"]["code"],
        code,
        "{events:?}"
    );
    assert!(data(events).all(|chunk| chunk["choices"][0]["finish_reason"].is_null()), "{events:?}");
}

#[test]
fn usage_is_always_obtained_and_shown_only_if_asked_for() {
    let door = Door::before(&Upstream::answering());
    for asked in [false, true] {
        let mut reply = door
            .chat("outside")
            .streamed()
            .field("stream_options", json!({"include_usage": asked}))
            .send()
            .ok();
        let events = reply.events();
        assert_eq!(
            (text(&events).as_str(), events.last().unwrap().as_str()),
            ("Hello there", "data: [DONE]")
        );
        assert_eq!(data(&events).any(|chunk| chunk["usage"].is_object()), asked);
        assert_eq!(
            (reply.header("x-doorman-compute"), reply.header("x-doorman-cost-usd")),
            (Some("external"), None)
        );
        assert_has!(door.call_entry(&reply.id()), {"completion_status": "ok", "settled_cost_usd": "0.000174", "cost_basis": "reported"});
    }
}

#[test]
fn an_event_that_arrives_one_byte_at_a_time_keeps_its_text() {
    let door = Door::before(&Upstream::scripted(|exchange| {
        exchange.open_stream()?;
        for byte in "data: {\"choices\":[{\"delta\":{\"content\":\"你好🚪\"}}]}\n\n".bytes() {
            exchange.chunk(&[byte])?;
            thread::sleep(Duration::from_millis(1));
        }
        exchange.finish()
    }));
    assert_eq!(text(&door.chat("outside").streamed().send().ok().events()), "你好🚪");
}

#[test]
fn a_stream_that_is_cut_ends_in_an_error_and_pays_for_what_came() {
    let seen = Arc::new(Barrier::new(2));
    let upstream = Upstream::scripted({
        let seen = seen.clone();
        move |exchange| {
            exchange.open_stream()?;
            exchange.deltas(&["one", "two"])?;
            seen.wait();
            match exchange.prompt().as_str() {
                "reset" => exchange.reset(),
                "error" => {
                    exchange.event(json!({"error": {"message": "overloaded"}})).and(exchange.hang())
                }
                "done" => exchange.chunk(b"data: [DONE]\n\n").and(exchange.hang()),
                "half" => exchange.chunk(b"data: {\"choi").and(exchange.chunk(b"")),
                _ => exchange.chunk(b""),
            }
        }
    });
    let door = Door::before(&upstream);
    for how in ["reset", "error", "done", "half", "end"] {
        let mut reply = door.chat("either").saying(how).streamed().send().ok();
        let mut events: Vec<_> = (0..3).map(|_| reply.event().unwrap()).collect();
        seen.wait();
        events.extend(reply.events());
        assert_eq!(text(&events), "onetwo");
        assert_ends_in_error(&events, "upstream_error");
        let entry = door.call_entry(&reply.id());
        assert_has!(entry, {"completion_status": "truncated", "output_tokens": 2, "cost_basis": "estimated", "retries": 0});
        assert_ne!(entry["settled_cost_usd"], "0");
    }
}

#[test]
fn after_the_finish_reason_a_cut_is_harmless_and_an_error_is_passed_on() {
    let door = Door::before(&Upstream::scripted(|exchange| {
        exchange.open_stream().and(exchange.deltas(&["word ".repeat(1000).as_str()]))?;
        exchange.event(json!({"choices": [{"delta": {}, "finish_reason": "length"}]}))?;
        if exchange.prompt() == "error" {
            exchange.event(json!({"error": {"message": "late"}}))?;
        }
        exchange.chunk(b"")
    }));
    let call = door.chat("outside").streamed().field("max_tokens", json!(3));
    let mut cut = call.send().ok();
    assert_eq!(cut.events().pop().unwrap(), "data: [DONE]");
    assert_has!(door.call_entry(&cut.id()), {"completion_status": "ok", "cost_basis": "estimated", "output_tokens": 3});
    assert!(call.saying("error").send().ok().events().pop().unwrap().contains("late"));
}

#[test]
fn a_stream_that_fails_before_its_first_content_falls_back_unseen() {
    let door = Door::before(&Upstream::scripted(|exchange| match exchange.request.json()["model"]
        .as_str()
    {
        Some("large-model") => {
            exchange.open_stream().and(exchange.event(json!({"error": {"message": "busy"}})))
        }
        _ => exchange.answer(),
    }));
    let mut reply = door.chat("either").streamed().send().ok();
    let events = reply.events();
    assert_eq!((text(&events).as_str(), events.len()), ("Hello there", 5));
    assert_eq!(reply.header("x-doorman-compute"), Some("local"));
    assert!(door.chat("outside").streamed().send().refused(502, "upstream_error").contains("busy"));
}

#[test]
fn a_caller_who_leaves_midstream_is_charged_an_estimate() {
    let upstream = Upstream::scripted(|exchange| {
        exchange.open_stream().and(exchange.deltas(&["one", "two", "six"])).and(exchange.hang())
    });
    let door = Door::before(&upstream);
    let mut reply = door.chat("outside").streamed().send().ok();
    let (id, events): (_, Vec<_>) = (reply.id(), (0..4).map(|_| reply.event().unwrap()).collect());
    assert_eq!(text(&events), "onetwosix");
    drop(reply);

    upstream.wait_until_hung_up();
    // 20 × 2 + 3 × 10 millionths
    assert_has!(door.call_entry(&id), {"completion_status": "client_aborted", "cost_basis": "estimated", "settled_cost_usd": "0.00007"});
}

#[test]
fn silence_is_filled_with_keep_alives_and_only_between_events() {
    let heard = Arc::new(Barrier::new(2));
    let upstream = Upstream::scripted({
        let heard = heard.clone();
        move |exchange| {
            heard.wait();
            exchange.open_stream()?;
            exchange.chunk(b"data: {\"choices\":[{\"delta\":{\"content\":\"sl")?;
            heard.wait();
            exchange.chunk(b"ow\"}}]}\n\n")?;
            exchange.finish()
        }
    });
    let door = Door::limited(&upstream, "keep_alive = \"50ms\"");
    let mut reply = door.chat("chat").streamed().send().ok();
    assert_eq!(reply.event().unwrap(), ": keep-alive");
    heard.wait();
    while reply.event().unwrap() == ": keep-alive" {}
    assert_eq!([reply.event().unwrap(), reply.event().unwrap()], [": keep-alive"; 2]);
    heard.wait();
    assert_eq!(text(&reply.events()), "slow");
}

#[test]
fn a_refusal_after_the_first_keep_alive_comes_as_an_event() {
    let heard = Arc::new(Barrier::new(2));
    let upstream = Upstream::scripted({
        let heard = heard.clone();
        move |exchange| {
            heard.wait();
            exchange.error(500, "late")
        }
    });
    let door = Door::limited(&upstream, "keep_alive = \"50ms\"");
    let mut reply = door.chat("either").streamed().send().ok();
    heard.wait();
    assert_ends_in_error(&reply.events(), "upstream_error");
    assert_has!(door.call_entry(&reply.id()), {"completion_status": "upstream_error", "settled_cost_usd": "0", "retries": 0});
}

#[test]
fn a_shutdown_lets_streams_finish_and_cuts_those_that_outlast_the_grace() {
    let stopping = Arc::new(Barrier::new(2));
    let upstream = Upstream::scripted({
        let stopping = stopping.clone();
        move |exchange| match exchange.prompt().as_str() {
            "unstreamed" => exchange.hang(),
            "endless" => exchange.open_stream().and(exchange.deltas(&["one"])).and(exchange.hang()),
            _ => {
                exchange.open_stream().and(exchange.deltas(&["one"]))?;
                stopping.wait();
                exchange.deltas(&["two"]).and(exchange.finish())
            }
        }
    });
    let mut door = Door::limited(&upstream, "shutdown_grace = \"3s\"");
    let _idle = TcpStream::connect(door.address).unwrap();
    let unstreamed = door.chat("chat").saying("unstreamed").begin();
    let mut endless = door.chat("chat").saying("endless").streamed().send().ok();
    let mut finishing = door.chat("chat").streamed().send().ok();
    upstream.wait_for_chats(3);

    door.signal(Signal::TERM);
    eventually("the port close", || TcpStream::connect(door.address).err());
    stopping.wait();
    assert_eq!(text(&finishing.events()), "onetwo");
    assert_ends_in_error(&endless.events(), "overloaded");
    Response::read(unstreamed).refused(503, "overloaded");
    assert!(door.wait());

    let endings: Vec<_> =
        door.entries("call").iter().map(|call| call["completion_status"].clone()).collect();
    assert_eq!(endings, ["ok", "truncated", "truncated"]);
    door.admin("audit verify");
}

fn flood(exchange: &mut Exchange<'_>) -> io::Result<()> {
    exchange.open_stream()?;
    let text = "x".repeat(10_000);
    loop {
        exchange.deltas(&[&text])?;
    }
}

#[test]
fn a_caller_that_never_reads_is_dropped_with_its_upstream_call() {
    let upstream = Upstream::scripted(flood);
    let door = Door::limited(&upstream, "client_timeout = \"500ms\"");
    let _caller = door.chat("chat").streamed().begin();
    assert_has!(door.wait_for_entries("call", 1)[0], {"completion_status": "client_aborted"});
    upstream.wait_until_hung_up();
    assert!(memory_and_files(&door).0 < 100 << 20);
}

#[test]
fn an_event_with_no_end_ends_the_stream() {
    let upstream = Upstream::scripted(|exchange| {
        exchange.open_stream().and(exchange.deltas(&["one"])).and(exchange.chunk(b"data: "))?;
        loop {
            exchange.chunk(&[b'x'; 60_000])?;
        }
    });
    let door = Door::before(&upstream);
    assert_ends_in_error(&door.chat("chat").streamed().send().ok().events(), "upstream_error");
    upstream.wait_until_hung_up();
}

/// The server's own (not file-backed) memory in bytes, and its open files.
fn memory_and_files(door: &Door) -> (usize, usize) {
    let process = format!("/proc/{}", door.pid().as_raw_pid());
    let status = fs::read_to_string(format!("{process}/status")).unwrap();
    let kilobytes: usize = status
        .split_once("RssAnon:")
        .unwrap()
        .1
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    // Only root may list the files of a process that forbids dumps; since Linux 6.2 the size counts them.
    let files = format!("{process}/fd");
    let count =
        fs::read_dir(&files).map_or(fs::metadata(&files).unwrap().len() as usize, Iterator::count);
    assert!(count > 0);
    (kilobytes << 10, count)
}

fn errors_and_aborts_level_off(rounds: usize) {
    let upstream = Upstream::scripted(|exchange| match exchange.prompt().as_str() {
        "reset" => exchange.reset(),
        "500" => exchange.error(500, "no"),
        "cut" => exchange.open_stream().and(exchange.deltas(&["one"])).and(exchange.chunk(b"")),
        _ => exchange.open_stream().and(exchange.deltas(&["one"])).and(exchange.hang()),
    });
    let door = Door::with(&crate::rig::with_attempts(&upstream, 1));
    let idle_files = memory_and_files(&door).1;
    // Padded, so that a leak of anything that a call holds would show.
    let call = door.chat("chat").streamed().field("padding", json!("x".repeat(10_000)));
    let calls = ["500", "cut", "reset", "leave"].map(|how| call.clone().saying(how));
    let run = |rounds: usize| {
        calls.iter().cycle().take(4 * rounds).for_each(|call| drop(call.send()));
        eventually("its sockets close", || {
            Some(memory_and_files(&door)).filter(|now| now.1 <= idle_files + 2)
        })
        .0
    };
    let (warm, after) = (run(100), run(rounds));
    assert!(after < warm + (4 << 20), "memory grew from {warm} to {after}");
    door.wait_for_entries("call", 4 * (100 + rounds));
}

#[test]
fn memory_and_sockets_level_off_under_errors_and_aborts() {
    errors_and_aborts_level_off(400);
}

#[test]
#[ignore = "a long sweep"]
fn memory_and_sockets_stay_level_over_forty_thousand_errors_and_aborts() {
    errors_and_aborts_level_off(10_000);
}
