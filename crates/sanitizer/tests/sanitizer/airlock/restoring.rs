use std::sync::Arc;

use bytes::BytesMut;
use doorman_core::{Leeway, Originals};
use doorman_wire::chat::{Request, Restoring, Stream};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{chat, content, private_key, sent, try_scrub};

/// A prompt as the model saw it, and ways for the model to answer.
struct Model {
    saw: String,
    request: String,
    originals: Option<Arc<dyn Originals>>,
}

impl Model {
    fn asked(request: &Value) -> Self {
        let originals = try_scrub(&request.to_string(), Leeway::NONE).unwrap().originals;
        Self { saw: content(&sent(request), 0).to_owned(), request: request.to_string(), originals }
    }

    fn restoring(&self) -> Option<Restoring> {
        Some(Restoring::new(
            &Request::read(self.request.as_bytes()).unwrap(),
            self.originals.clone()?,
        ))
    }

    fn whole(&self, message: Value) -> Value {
        let answer = json!({"choices": [{"message": message}]}).to_string().into_bytes();
        let restored = self.restoring().and_then(|mut restoring| restoring.whole(&answer).unwrap());
        serde_json::from_slice::<Value>(&restored.unwrap_or(answer)).unwrap()["choices"][0]["message"].take()
    }

    /// The choices that the caller gets for these, with the bytes cut into reads of `read_bytes`.
    fn streamed(&self, choices: impl IntoIterator<Item = Value>, read_bytes: usize) -> Vec<Value> {
        let events: String = choices
            .into_iter()
            .map(|choice| format!("data: {}\n\n", json!({"id": "c", "choices": [choice]})))
            .collect();
        let mut stream =
            Stream::answering(&Request::read(self.request.as_bytes()).unwrap(), self.restoring());
        let mut out = BytesMut::new();
        events.as_bytes().chunks(read_bytes).for_each(|read| stream.relay(read, &mut out).unwrap());
        let events = str::from_utf8(&out).unwrap().split_terminator("\n\n");
        events
            .map(|event| {
                serde_json::from_str::<Value>(&event["data: ".len()..]).unwrap()["choices"][0]
                    .take()
            })
            .collect()
    }
}

fn text_delta(index: u64, text: &str) -> Value {
    json!({"index": index, "delta": {"content": text}})
}

fn call_delta(index: u64, arguments: &str) -> Value {
    json!({"index": 0, "delta": {"tool_calls": [{"function": {"arguments": arguments}, "index": index}]}})
}

fn finish(index: u64) -> Value {
    json!({"index": index, "delta": {}, "finish_reason": "stop"})
}

fn joined(choices: &[Value], pointer: &str) -> String {
    choices.iter().filter_map(|choice| choice.pointer(pointer)?.as_str()).collect()
}

fn pieces(text: &str, sizes: &[usize]) -> Vec<String> {
    let mut rest = text.chars();
    let pieces = sizes.iter().cycle().map(|size| rest.by_ref().take(*size).collect::<String>());
    pieces.take_while(|piece| !piece.is_empty()).collect()
}

fn any_text() -> impl Strategy<Value = String> {
    let own_placeholder = content(&sent(&chat(&["ana@example.com"])), 0).to_owned();
    let fixed = [
        "ana@example.com",
        "Maria Gonzalez",
        "José García",
        r"Jos\u00e9 Garc\u00eda",
        "4111 1111 1111 1111",
        "+34 612 345 678",
        "password: ",
        r#""password": ""#,
        r#"a"b\c9!Zq"#,
        r#"a\"b\\c9!Zq"#,
        "221B Baker Street\nLondon NW1 6XE",
        "\"",
        "\\",
        "\n",
        r"\n",
        " ",
        " ",
        ", ",
        "{\"",
        "\":\"",
        "\"}",
        "[",
        "]",
        "[\"",
        "EMAIL_",
        "PERSON",
        "🚪",
    ];
    let made = [
        private_key(),
        private_key().replace('\n', r"\n"),
        own_placeholder.replace(['[', ']'], ""),
        own_placeholder,
    ];
    let fragments: Vec<String> = fixed.map(String::from).into_iter().chain(made).collect();
    let fragment = prop_oneof![9 => prop::sample::select(fragments), 1 => ".{0,4}"];
    prop::collection::vec(fragment, 0..14).prop_map(|fragments| fragments.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_comes_back_as_it_was_however_the_stream_is_cut(
        text in any_text(), sizes in prop::collection::vec(1..9usize, 1..4), read_bytes in 1..200usize,
    ) {
        let model = Model::asked(&chat(&[&text]));
        prop_assert_eq!(&model.whole(json!({"content": model.saw}))["content"], &json!(text));
        let deltas = pieces(&model.saw, &sizes).into_iter().map(|piece| text_delta(0, &piece));
        prop_assert_eq!(joined(&model.streamed(deltas.chain([finish(0)]), read_bytes), "/delta/content"), text);
    }

    #[test]
    fn any_text_comes_back_as_it_was_in_tool_arguments(text in any_text(), sizes in prop::collection::vec(1..9usize, 1..4)) {
        let model = Model::asked(&chat(&[&text]));
        let deltas = pieces(&json!({"file": model.saw}).to_string(), &sizes).into_iter().map(|piece| call_delta(3, &piece));
        let arguments = joined(&model.streamed(deltas.chain([finish(0)]), 4096), "/delta/tool_calls/0/function/arguments");
        prop_assert_eq!(serde_json::from_str::<Value>(&arguments).unwrap(), json!({"file": text}));
    }

    #[test]
    fn a_scrubbed_body_and_its_tool_arguments_are_valid_json(key in any_text(), value in any_text(), number: u64) {
        let data = json!({&key: value, "password": value, "phone": number});
        let request = sent(&json!({"own": data, "messages": [{"tool_calls": [{"function": {"arguments": data.to_string()}}]}]}));
        let arguments = request.pointer("/messages/0/tool_calls/0/function/arguments").unwrap();
        prop_assert!(serde_json::from_str::<Value>(arguments.as_str().unwrap()).unwrap().is_object());
    }
}

#[test]
fn a_value_is_escaped_to_suit_where_the_model_puts_it() {
    let (key, mut request) = (private_key(), chat(&[&private_key()]));
    for format in ["text", "json_object"] {
        request["response_format"] = json!({"type": format});
        let model = Model::asked(&request);
        let answer = model.whole(json!({"content": json!({"key": model.saw}).to_string()}));
        assert_eq!(
            serde_json::from_str::<Value>(answer["content"].as_str().unwrap()).unwrap(),
            json!({"key": key})
        );
    }

    let model = Model::asked(&chat(&[r#"{"name": "Jos\u00e9 Garc\u00eda"}"#]));
    let placeholder = model.saw.split('"').nth(3).unwrap();
    let prose = model.whole(json!({"content": format!("I found \"{placeholder}\", or {}.", placeholder.trim_matches(['[', ']']))}));
    assert_eq!(prose["content"], "I found \"José García\", or José García.");
}

#[test]
fn a_placeholder_that_the_model_left_unquoted_still_gives_valid_arguments() {
    let model = Model::asked(&chat(&["4111111111111111 a@example.com"]));
    let arguments = format!("[{}]", model.saw.replace(' ', ","));
    let answer = model.whole(json!({"tool_calls": [{"function": {"arguments": arguments}}]}));
    assert_eq!(
        answer["tool_calls"][0]["function"]["arguments"],
        r#"[4111111111111111,"a@example.com"]"#
    );
}

#[test]
fn only_what_may_begin_a_placeholder_is_held_back() {
    let model = Model::asked(&chat(&["a@example.com"]));
    let (start, end) = model.saw.split_at(9);
    let deltas = ["To [", "1] or [PER", "SON] ", start, end, " [E"].map(|text| text_delta(0, text));
    let texts: Vec<_> = model
        .streamed(deltas.into_iter().chain([finish(0)]), 4096)
        .iter()
        .map(|one| one["delta"]["content"].clone())
        .collect();
    assert_eq!(
        Value::from(texts),
        json!(["To ", "[1] or [PER", "SON] ", "", "a@example.com", " ", "[E", null])
    );
}

#[test]
fn interleaved_choices_and_calls_are_restored_apart() {
    let model = Model::asked(&chat(&["a@example.com"]));
    let (start, end) = model.saw.split_at(9);
    let (open, close) = (format!("\"{start}"), format!("{end}\""));
    let events = [
        text_delta(0, start),
        text_delta(1, start),
        call_delta(0, &open),
        call_delta(1, &open),
        finish(1),
        call_delta(1, &close),
        text_delta(0, end),
        call_delta(0, &close),
        finish(0),
    ];
    let choices = model.streamed(events, 4096);
    let text = |index: u64| {
        joined(
            &choices.iter().filter(|one| one["index"] == index).cloned().collect::<Vec<_>>(),
            "/delta/content",
        )
    };
    assert_eq!([text(0), text(1)], ["a@example.com", start]);
    assert_eq!(
        joined(&choices, "/delta/tool_calls/0/function/arguments"),
        r#"""a@example.com"a@example.com""#
    );
}
