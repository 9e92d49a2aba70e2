//! What scrubbing costs, in the thread's own time.

use std::time::Duration;

use doorman_core::{Draft, Format, Leeway, Sanitizer, Unscannable};
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};

use super::{airlock, chat};

fn least_seconds(mut work: impl FnMut()) -> f64 {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let times = (0..3).map(|_| {
        let start = now();
        work();
        now() - start
    });
    times.min().unwrap().as_secs_f64()
}

fn seconds_to_scrub(request: &Value) -> f64 {
    let leeway = Leeway { allow_unscanned: vec![Unscannable::Bulk], ..Leeway::default() };
    let (airlock, module, request) = (airlock(1), "a".parse().unwrap(), request.to_string());
    least_seconds(|| {
        _ = airlock.scrub(Draft::new(Format::Chat, request.as_bytes()), &module, &leeway).unwrap()
    })
}

fn each(count: usize, item: fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

#[test]
#[ignore = "a long sweep"]
fn time_grows_in_step_with_an_awkward_request() {
    let requests: [fn(usize) -> Value; 11] = [
        |n| chat(&[&r#""password": "a9\\b\"c", "#.repeat(n / 8)]),
        |n| json!({"x": [{"k ".repeat(10 * n): vec!["a@example.com"; n]}]}),
        |n| json!({"x": {"1".repeat(20 * n): vec![1; n]}}),
        |n| (0..n).map(|key| (format!("k{key}"), format!("p{key}@example.com"))).collect(),
        |n| {
            chat(&[
                &each(n / 16, |n| format!("password: aaa{}9!Z\n", "a".repeat(n))),
                &"a".repeat(n * 40),
            ])
        },
        |n| chat(&[&format!("api_key={}9Z", "k7Q".repeat(n / 4)), &"k7Q".repeat(10 * n)]),
        |n| chat(&[&each(n, |n| format!("\"p{n}@example.com\","))]),
        |n| chat(&[&each(n, |n| format!("p{n}@example.com\\n"))]),
        |n| chat(&["a@example.com", &"\\".repeat(20 * n)]),
        |n| chat(&[&";base64,AAAA".repeat(n), &"A".repeat(40 * n)]),
        |n| chat(&[&each(n, |n| format!("[\"EMAIL_{n:012}"))]),
    ];
    for (index, request) in requests.iter().enumerate() {
        // Eight times the request takes 64 times as long if time is quadratic.
        let growth = seconds_to_scrub(&request(8000)) / seconds_to_scrub(&request(1000));
        assert!(growth < 24.0, "request {index} grew {growth:.0} times");
    }
}
