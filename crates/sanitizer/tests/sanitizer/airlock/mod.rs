//! Scrubbing a request and restoring its answer, with `serde_json` as the judge.
#![cfg(test)]

mod copying;
mod formats;
mod model;
mod refusals;
mod repeats;
mod restoring;
mod scrubbing;
mod time;

use doorman_core::{Draft, Format, Leeway, Refusal, Sanitizer, Scrub};
use doorman_sanitizer::{Airlock, Detector, Rules};
use serde_json::{Value, json};

fn airlock(key: u8) -> Airlock {
    Airlock::new(Detector::new(&Rules::default()).unwrap(), [key; 32].into(), Airlock::BULK_RECORDS)
}

fn try_scrub(request: &str, leeway: &Leeway) -> Result<Scrub, Refusal> {
    airlock(1).scrub(
        Draft::new(Format::Chat, request.as_bytes()),
        &"support".parse().unwrap(),
        leeway,
    )
}

fn sent_text(request: &str) -> String {
    let scrub = try_scrub(request, Leeway::NONE).unwrap();
    scrub.body.map_or(request.to_owned(), |body| String::from_utf8(body).unwrap())
}

fn sent(request: &Value) -> Value {
    serde_json::from_str(&sent_text(&request.to_string())).unwrap()
}

fn chat(texts: &[&str]) -> Value {
    let messages: Vec<_> =
        texts.iter().map(|text| json!({"role": "user", "content": text})).collect();
    json!({"model": "m", "messages": messages})
}

fn content(request: &Value, index: usize) -> &str {
    request["messages"][index]["content"].as_str().unwrap()
}

/// `text` with each placeholder's tag left out.
fn untagged(text: &str) -> String {
    regex::Regex::new("([A-Z])_[0-9a-z]{12}").unwrap().replace_all(text, "$1").into_owned()
}

fn private_key() -> String {
    let line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC/KcwggSjAgEAAoIBAQC7+JTUt9Us8cKj";
    ["-----BEGIN PRIVATE", &format!(" KEY-----\n{line}\n{line}\n-----END PRIVATE"), " KEY-----"]
        .concat()
}
