use serde_json::{Value, json};

use super::model::{Model, call_delta, finish, joined, text_delta};
use super::{chat, private_key};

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

#[test]
fn a_value_moves_between_kinds_of_literal_with_one_layer_of_escapes() {
    for source in [r#"name = "Jos\u00e9 Garc\u00eda""#, r#"greet("Jos\u00e9 Garc\u00eda")"#] {
        let model = Model::asked(&chat(&[source]));
        let arguments = json!([model.saw.split('"').nth(1)]).to_string();
        let answer = model.whole(json!({"tool_calls": [{"function": {"arguments": arguments}}]}));
        assert_eq!(answer["tool_calls"][0]["function"]["arguments"], r#"["José García"]"#);
    }

    let model = Model::asked(&chat(&[&private_key()]));
    let pretty = |key: &str| format!("{:#}", json!({"keys": [key, key], "one": key}));
    assert_eq!(
        model.whole(json!({"content": pretty(&model.saw)}))["content"],
        pretty(&private_key())
    );
}

#[test]
fn an_unquoted_placeholder_is_a_number_only_if_json_allows_it() {
    let model = Model::asked(&chat(&[r#"{"lat": 40.712776, "lng": -74.005974, "zip": "02134"}"#]));
    assert_eq!(model.saw.matches('[').count(), 3, "{}", model.saw);
    let arguments = model.saw.replace("\"[", "[").replace("]\"", "]");
    let answer = model.whole(json!({"tool_calls": [{"function": {"arguments": arguments}}]}));
    assert_eq!(
        answer["tool_calls"][0]["function"]["arguments"],
        r#"{"lat": 40.712776, "lng": -74.005974, "zip": "02134"}"#
    );
}

#[test]
fn any_string_of_a_delta_may_be_cut_but_an_id_is_never_held_back() {
    let model = Model::asked(&chat(&["a@example.com"]));
    let (start, end) = model.saw.split_at(9);
    let delta =
        |text| json!({"index": 0, "delta": {"reasoning_details": [{"id": "rE", "summary": text}]}});
    let choices = model.streamed([delta(start), delta(end), finish(0)], 4096);
    assert_eq!(joined(&choices, "/delta/reasoning_details/0/summary"), "a@example.com");
    assert_eq!(choices[0]["delta"]["reasoning_details"][0]["id"], "rE");
}
