//! Retries, fallbacks, breakers and rate limits.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::rig::{Door, Upstream, assert_has, config, eventually, with_attempts};

fn models(upstream: &Upstream) -> Vec<String> {
    upstream
        .chats()
        .iter()
        .map(|chat| chat.json()["model"].as_str().unwrap().replace("-model", ""))
        .collect()
}

#[test]
fn a_429_is_tried_as_often_as_configured_spaced_as_told_and_a_400_once() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let upstream = Upstream::scripted({
        let times = times.clone();
        move |exchange| {
            times.lock().unwrap().push(Instant::now());
            match exchange.prompt().as_str() {
                "400" => exchange.error(400, "no"),
                "broke" => exchange.reply(
                    429,
                    "",
                    r#"{"error":{"message":"m","code":"credit_balance_exhausted"}}"#,
                ),
                wait => exchange.reply(429, &format!("retry-after: {wait}\r\n"), "{}"),
            }
        }
    });
    let door = Door::before(&upstream);
    let reply = door.chat("outside").saying("1").send();
    reply.refused(429, "rate_limited");
    assert_eq!(reply.header("x-should-retry"), Some("false"));
    assert!(
        times.lock().unwrap().windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_secs(1))
    );
    assert_has!(door.call_entry(&reply.id()), {"retries": 2, "settled_cost_usd": "0"});

    door.chat("outside").saying("400").send().refused(400, "theirs");
    assert_eq!(
        door.chat("outside").saying("broke").send().header("x-doorman-reason"),
        Some("upstream_out_of_money")
    );
    let long = door.chat("outside").saying("Fri, 01 Jan 2100 00:00:00 GMT").send();
    assert!(
        long.header("retry-after").unwrap().len() > 8 && long.header("x-should-retry").is_none()
    );
    assert_eq!(upstream.chats().len(), 6);
}

#[test]
fn each_candidate_is_tried_before_any_is_tried_again() {
    let upstream =
        Upstream::scripted(|exchange| exchange.reply(503, "retry-after-ms: 10\r\n", "{}"));
    let door = Door::with(&with_attempts(&upstream, 5));
    door.chat("either").send().refused(502, "upstream_error");
    assert_eq!(models(&upstream), ["large", "small", "large", "small", "large"]);
}

#[test]
fn a_candidate_that_is_slow_to_begin_gives_way_to_the_next() {
    let upstream = Upstream::scripted(|exchange| match exchange.request.json()["model"].as_str() {
        Some("large-model") => exchange.open_stream().and(exchange.hang()),
        _ => exchange.answer(),
    });
    let door = Door::with(
        &config(&upstream)
            .replace("external = true", "external = true\nfirst_token_timeout = \"1s\""),
    );
    let mut reply = door.chat("either").streamed().send().ok();
    assert_eq!(
        (reply.events().len(), reply.header("x-doorman-reason")),
        (5, Some("first_token_timeout"))
    );
}

#[test]
fn a_breaker_opens_lets_one_probe_through_and_closes() {
    let is_well = Arc::new(AtomicBool::new(false));
    let upstream = Upstream::scripted({
        let is_well = is_well.clone();
        move |exchange| match exchange.prompt().as_str() {
            "probe" => exchange.hang(),
            _ if is_well.load(SeqCst) => exchange.answer(),
            _ => exchange.error(500, "ill"),
        }
    });
    let config = with_attempts(&upstream, 1)
        .replace("failures = 1000000", "failures = 2\ncool_down = \"3s\"");
    let door = Door::with(&config);
    let statuses = [(); 3].map(|()| door.chat("chat").send().status());
    assert_eq!(
        (statuses, door.chat("chat").send().header("x-doorman-reason")),
        ([502, 502, 503], Some("breaker_open"))
    );
    door.reconfigure(&format!("{config}[modules.new]"));

    std::thread::sleep(Duration::from_secs(3));
    let probe = door.chat("chat").saying("probe").begin();
    upstream.wait_for_chats(3);
    is_well.store(true, SeqCst);
    door.chat("chat").send().refused(503, "tier_capacity_unavailable");
    drop(probe);
    eventually("it close", || (door.chat("chat").send().status() == 200).then_some(()));
    door.chat("chat").send().ok();
}

#[test]
fn keys_and_modules_are_held_to_their_rates() {
    let upstream = Upstream::answering();
    let door = Door::with(
        &config(&upstream)
            .replace("[modules.billing]", "[modules.billing]\nrequests_per_minute = 3"),
    );
    let statuses = |options: &str| {
        let call = door.chat("chat").key(&door.admin(&format!("key create --module {options}")));
        [(); 3]
            .map(|()| call.send())
            .map(|reply| (reply.status(), reply.header("retry-after").is_some()))
    };
    let (ok, limited) = ((200, false), (429, true));
    assert_eq!(statuses("support --requests-per-minute 2"), [ok, ok, limited]);
    // Each answer takes 105 tokens.
    assert_eq!(statuses("support --tokens-per-minute 150"), [ok, ok, limited]);
    assert_eq!(statuses("billing --requests-per-minute 1"), [ok, limited, limited]);
    assert_eq!(statuses("billing"), [ok, ok, limited]);
}

#[test]
fn an_upstream_at_its_rate_limit_is_passed_over_before_it_can_refuse() {
    let upstream = Upstream::answering();
    let door = Door::with(
        &config(&upstream).replace("credential =", "requests_per_minute = 2\ncredential ="),
    );
    let replies = [(); 3].map(|()| door.chat("either").field("max_tokens", json!(9)).send().ok());
    assert_eq!(
        (models(&upstream), replies[2].header("x-doorman-reason")),
        (["large", "large", "small"].map(String::from).into(), Some("upstream_rate_limit"))
    );
    door.chat("outside").send().refused(429, "rate_limited");
}
