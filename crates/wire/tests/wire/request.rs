use doorman_core::Format::{self, Chat, Messages, Responses};
use doorman_core::{Api, Code, ServiceTier, Usage};
use doorman_wire::{InputTokens, Request};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::trip::Trip;

fn sent(body: &str) -> String {
    Trip::new(Chat, Chat).send(body).text
}

fn complaint(body: &[u8]) -> String {
    let refusal = Request::read(Chat, body).err().expect("the body should be refused");
    assert_eq!(refusal.code, Code::InvalidRequest);
    refusal.message.into_owned()
}

#[test]
fn only_the_model_changes() {
    let body = "{ \"z\": 1.10, \"model\" : \"alias\" ,\n \"messages\":[ ],\"a\":1e400,\"m\":\"\\u00e9\" }\n";
    assert_eq!(sent(body), body.replace("alias", "real"));
}

#[test]
fn a_stream_always_asks_for_usage() {
    assert_eq!(
        sent(r#"{"model":"a","messages":[],"stream":true}"#),
        r#"{"model":"real","messages":[],"stream":true,"stream_options":{"include_usage":true}}"#
    );
    assert_eq!(
        sent(
            r#"{"stream_options":{"x":1,"include_usage":false},"model":"a","messages":[],"stream":true}"#
        ),
        r#"{"stream_options":{"x":1,"include_usage":true},"model":"real","messages":[],"stream":true}"#
    );
}

#[test]
fn a_deployments_cap_is_sent_only_when_the_caller_set_none() {
    let capped = |body: &str, api| {
        let sent = Trip::new(Chat, Chat).at(api).capped(9).send(body).json();
        (sent["max_tokens"].as_u64(), sent["max_completion_tokens"].as_u64())
    };
    assert_eq!(capped(r#"{"model":"a","messages":[]}"#, Api::Openai), (None, Some(9)));
    assert_eq!(
        capped(r#"{"model":"a","messages":[],"max_tokens":-1}"#, Api::LlamaCpp),
        (Some(9), None)
    );
    assert_eq!(
        capped(r#"{"model":"a","messages":[],"max_tokens":70}"#, Api::Openai),
        (Some(70), None)
    );
}

#[test]
fn no_limit_is_never_sent_beside_a_cap_that_was_counted_on() {
    let read = |caps: &str| {
        let body = format!(r#"{{"model":"a","messages":[],{caps}}}"#);
        let request = Request::read(Chat, body.as_bytes()).expect("a valid request");
        let sent = Trip::new(Chat, Chat).capped(9).send(&body).text;
        (request.max_output_tokens, sent[30..].to_owned())
    };
    assert_eq!(read(r#""max_tokens":5,"n_predict":-1"#), (Some(5), r#""max_tokens":5}"#.into()));
    assert_eq!(read(r#""max_tokens":5,"n_predict":70"#).0, Some(70));
    assert_eq!(read(r#""n_predict":70"#), (None, r#""max_completion_tokens":9}"#.into()));
    assert_eq!(read(r#""max_tokens":0"#), (None, r#""max_completion_tokens":9}"#.into()));
    assert_eq!(
        read(r#""max_tokens":-1,"max_completion_tokens":1"#),
        (Some(1), r#""max_completion_tokens":1}"#.into())
    );
}

#[test]
fn an_image_is_not_counted_by_its_size() {
    let tokens = |url: String| {
        let body = json!({"model": "a", "messages": [{"content": [{"type": "image_url", "image_url": { "url": url }}]}]});
        Request::read(Chat, body.to_string().as_bytes()).unwrap().input_tokens
    };
    let image = tokens(format!("data:image/png;base64,{}", "A".repeat(8_000_000)));
    assert_eq!(image, InputTokens { most: 50_106, likely: 1_527 });
    assert_eq!(tokens(format!("data:image/png;base64,{}", "word ".repeat(100_000))).most, 550_106);
    assert_eq!(tokens("https://example.com/a".into()).most, 50_105);
}

#[test]
fn a_hosted_tool_is_found_wherever_it_is_declared() {
    let hosted = |format: Format, tools: Value, turn: Value| {
        let body =
            json!({"model": "a", "tools": tools, "messages": [turn], "input": [turn]}).to_string();
        Request::read(format, body.as_bytes()).unwrap().hosted_tools
    };
    let own = json!([{"type": "function"}, {"type": "shell"}, {"type": "namespace", "tools": [{"type": "mcp"}]}]);
    let later = json!({"type": "additional_tools", "tools": [{"type": "shell", "environment": {"type": "container_auto"}}]});
    assert_eq!(hosted(Responses, own, later), ["mcp", "shell"]);
    let own = json!([{"name": "own"}, {"type": "bash_20250124"}, {"type": "web_search_20250305"}]);
    let added = json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": {"type": "code_execution_20260120"}}});
    assert_eq!(
        hosted(Messages, own, json!({"role": "system", "content": [added]})),
        ["web_search", "code_execution"]
    );
}

#[test]
fn oversized_intent_and_half_an_emoji_are_refused_by_name() {
    let ids = json!({"model": "a", "messages": [], "metadata": {"record_ids": vec!["a"; 20_000]}});
    assert!(complaint(ids.to_string().as_bytes()).contains("can name 64"));
    assert!(complaint(br#"{"model":"a","messages":["\ud83d"]}"#).contains("inside an emoji"));
}

#[test]
fn an_escaped_key_is_the_key_that_it_spells() {
    let body = r#"{"m\u006fdel":"\u0061","messages":[],"service_tie\u0072":"priority"}"#;
    let request = Request::read(Chat, body.as_bytes()).unwrap();
    assert_eq!((&*request.model, request.switched_tier), ("a", Some(ServiceTier::InteractiveFast)));
    assert_eq!(sent(body), r#"{"m\u006fdel":"real","messages":[]}"#);
}

#[test]
fn a_body_that_servers_could_read_differently_is_refused() {
    for (extra, expected) in [
        (r#""model":"b""#, "`model` twice"),
        (r#""\u006dodel":"b""#, "`model` twice"),
        (r#""MODEL":"b""#, "`model` in another letter case"),
        (r#""ſervice_tier":"priority""#, "`service_tier` in another letter case"),
        (r#""max_to\u212aens":1"#, "`max_tokens` in another letter case"),
        (r#""stream":"true""#, "`stream` must be true or false"),
        (r#""n":"9""#, "`n` must be a number"),
        (r#""service_tier":"Priority""#, "no known tier"),
        (r#""stream_options":{"Include_Usage":false}"#, "`include_usage` in another"),
    ] {
        let message = complaint(format!(r#"{{"model":"a","messages":[],{extra}}}"#).as_bytes());
        assert!(message.contains(expected), "{extra}: {message}");
    }
}

#[test]
fn nesting_is_allowed_to_exactly_128_levels() {
    let nested = |n| format!(r#"{{"model":"a","messages":{}{}}}"#, "[".repeat(n), "]".repeat(n));
    assert!(Request::read(Chat, nested(127).as_bytes()).is_ok());
    assert!(complaint(nested(128).as_bytes()).contains("128 levels"));
    assert!(complaint(&[b'['; 1_000_000]).contains("128 levels"));
}

#[test]
fn bytes_that_are_not_utf8_are_refused_and_a_byte_order_mark_is_not() {
    assert!(complaint(b"{\"model\":\"a\",\"messages\":[\"\xff\"]}").contains("UTF-8"));
    assert_eq!(
        sent("\u{feff}{\"model\":\"a\",\"messages\":[]}"),
        r#"{"model":"real","messages":[]}"#
    );
}

#[test]
fn cached_tokens_are_read_and_never_exceed_the_input() {
    let usage = |cached: u64| {
        let details = json!({"cached_tokens": cached, "cache_write_tokens": 3});
        let usage =
            json!({"prompt_tokens": 10, "completion_tokens": 2, "prompt_tokens_details": details});
        Trip::new(Chat, Chat)
            .asking("")
            .whole(json!({"choices": [], "usage": usage}).to_string().as_bytes())
            .0
            .usage
    };
    assert_eq!(
        usage(4),
        Some(Usage { input: 10, cache_read: 4, cache_write: 3, output: 2, ..Usage::default() })
    );
    assert_eq!(
        usage(99),
        Some(Usage { input: 10, cache_read: 10, cache_write: 0, output: 2, ..Usage::default() })
    );
}

fn object(members: &[(&str, String)], space: &str) -> String {
    let members: Vec<_> = members
        .iter()
        .map(|(key, value)| format!("{space}\"{key}\"{space}:{value}{space}"))
        .collect();
    format!("{{{}{space}}}", members.join(","))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn intent_is_taken_out_of_metadata_wherever_it_stands(
        keys in prop::sample::subsequence(vec!["workflow", "tenant_id", "record_ids", "own", "Workflow"], 0..=5).prop_shuffle(),
        order in Just(vec![0, 1, 2, 3]).prop_shuffle(),
        space in "[ \n\t]{0,2}",
    ) {
        let metadata: Vec<_> = keys.iter().map(|key| (*key, "\"v\"".to_owned())).collect();
        let members = [
            ("model", "\"a\"".to_owned()),
            ("messages", "[]".to_owned()),
            ("speed", "\"standard\"".to_owned()),
            ("metadata", object(&metadata, &space)),
        ];
        let body = object(&order.iter().map(|i| members[*i].clone()).collect::<Vec<_>>(), &space);

        let mut expected = json!({"model": "real", "messages": []});
        if keys.is_empty() {
            expected["metadata"] = json!({});
        }
        for key in keys.iter().filter(|key| ["own", "Workflow"].contains(key)) {
            expected["metadata"][key] = json!("v");
        }
        prop_assert_eq!(serde_json::from_str::<Value>(&sent(&body)).unwrap(), expected);
    }

    #[test]
    fn the_scan_accepts_exactly_what_serde_json_accepts(
        pieces in prop::collection::vec(prop::sample::select(vec![
            "[", "]", "{", "}", ",", ":", "\"k\"", "\"\\n\"", "\"\\x\"", "\"", "0", "-", "1.5", "true", "null", "NaN", " ",
        ]), 0..6),
    ) {
        let body = format!(r#"{{"model":"a","messages":[{}]}}"#, pieces.concat());
        prop_assert_eq!(Request::read(Chat, body.as_bytes()).is_ok(), serde_json::from_str::<Value>(&body).is_ok());
    }
}
