//! Whatever the model copies comes back as it was.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::model::{Model, call_delta, finish, joined, text_delta};
use super::{chat, content, private_key, sent};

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
        "(\"",
        " = \"",
        "\n  \"",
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

/// Any text, with a line somewhere that must be hidden.
fn planted_text() -> impl Strategy<Value = String> {
    let values = [r"postgres://app:planted\\9Zq@db/x", r"planted\u0040example.com"];
    let openings = ["", "f(host, \"", "a, \"", "x = \"", "{\"a\": \"", "  \"", "\""];
    (
        any_text(),
        prop::sample::select(openings.to_vec()),
        prop::sample::select(values.to_vec()),
        any_text(),
    )
        .prop_map(|(before, opening, value, after)| format!("{before}\n{opening}{value} {after}"))
}

fn asked(text: &str) -> Model {
    let model = Model::asked(&chat(&[text]));
    assert!(!model.saw.contains("planted"), "{}", model.saw);
    model
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_comes_back_as_it_was_however_the_stream_is_cut(
        text in planted_text(), sizes in prop::collection::vec(1..9usize, 1..4), read_bytes in 1..200usize,
    ) {
        let model = asked(&text);
        prop_assert_eq!(&model.whole(json!({"content": model.saw}))["content"], &json!(text));
        let deltas = pieces(&model.saw, &sizes).into_iter().map(|piece| text_delta(0, &piece));
        prop_assert_eq!(joined(&model.streamed(deltas.chain([finish(0)]), read_bytes), "/delta/content"), text);
    }

    #[test]
    fn any_text_comes_back_as_it_was_in_tool_arguments(text in planted_text(), sizes in prop::collection::vec(1..9usize, 1..4)) {
        let model = asked(&text);
        let deltas = pieces(&json!({"file": model.saw}).to_string(), &sizes).into_iter().map(|piece| call_delta(3, &piece));
        let arguments = joined(&model.streamed(deltas.chain([finish(0)]), 4096), "/delta/tool_calls/0/function/arguments");
        prop_assert_eq!(serde_json::from_str::<Value>(&arguments).unwrap(), json!({"file": text}));
    }

    #[test]
    fn a_file_comes_back_without_the_text_before_it(before in any_text(), file in planted_text()) {
        let model = asked(&format!("{before}\n~~ ~~ ~~\n{file}"));
        let (_, copy) = model.saw.split_once("~~ ~~ ~~\n").unwrap();
        prop_assert_eq!(&model.whole(json!({"content": copy}))["content"], &json!(file));
    }

    #[test]
    fn a_scrubbed_body_and_its_tool_arguments_are_valid_json(key in any_text(), value in any_text(), number: u64) {
        let data = json!({&key: value, "password": value, "phone": number});
        let request = sent(&json!({"own": data, "messages": [{"tool_calls": [{"function": {"arguments": data.to_string()}}]}]}));
        let arguments = request.pointer("/messages/0/tool_calls/0/function/arguments").unwrap();
        prop_assert!(serde_json::from_str::<Value>(arguments.as_str().unwrap()).unwrap().is_object());
    }
}
