use doorman_core::{Draft, Format, Leeway, Sanitizer};
use doorman_sanitizer::{Detector, Rules};
use serde_json::{Value, json};

use super::{airlock, chat, content, sent, sent_text, try_scrub, untagged};

#[test]
fn every_string_is_scanned_wherever_it_stands() {
    // Each place has a value of its own, so that none is found merely as a repeat.
    let mut count = 0;
    let mut email = || {
        count += 1;
        format!("p{count}@example.com")
    };
    let request = json!({
        "model": "m", "user": email(), "stop": [email()], "metadata": {"note": email()}, "made_up": [{email(): [email()]}],
        "prediction": {"type": "content", "content": email()},
        "response_format": {"type": "json_schema", "json_schema": {"name": email(), "description": email()}},
        "tools": [{"type": "function", "function": {"name": "f", "description": email(), "parameters": {
            "properties": {"name": {"enum": [email()], "description": email()}, email(): {}},
        }}}],
        "messages": [
            {"role": "system", "content": email(), "made_up": email()},
            {"role": email(), "name": email(), "content": [{"type": "text", "text": email()}]},
            {"role": "assistant", "refusal": email(), "tool_calls": [
                {"id": email(), "function": {"name": "f", "arguments": json!({email(): {"a": [email()]}}).to_string()}},
                {"function": {"name": "f", "arguments": format!("{{\"cut\": \"{}", email())}},
            ]},
            {"role": "tool", "content": json!({"to": email()}).to_string()},
        ],
    });
    let scrub = try_scrub(&request.to_string(), Leeway::NONE).unwrap();
    let body = String::from_utf8(scrub.body.unwrap()).unwrap();
    assert!(!body.contains('@'), "{body}");
    assert_eq!(scrub.tally.sanitized_counts, [("email".into(), count)].into());
}

#[test]
fn escapes_hide_nothing_and_everything_else_keeps_its_bytes() {
    let request = r#"{ "z":1.10, "messages":[{"content":"\ud83d\udeaa caf\u00e9\/ ana\u0040example.com\n\u00e9","r\u006fle":"user"}] }"#;
    assert_eq!(untagged(&sent_text(request)), request.replace(r"ana\u0040example.com", "[EMAIL]"));
}

#[test]
fn a_tool_result_in_json_is_read_without_its_escapes() {
    let result = r#"{"customer": "Jos\u00e9 Garc\u00eda", "note": "x\nana@example.com", "city": "M\u00e1laga"}"#;
    let expected = r#"{"customer": "[PERSON]", "note": "x\n[EMAIL]", "city": "M\u00e1laga"}"#;
    assert_eq!(untagged(content(&sent(&chat(&[result])), 0)), expected);
}

#[test]
fn a_literal_with_escapes_loses_what_its_surroundings_or_its_lines_show() {
    for (text, expected) in [
        (r#"the password is "lily9\\garden""#, r#"the password is "[SECRET]""#),
        (r#"mysql --password "lily8\\garden""#, r#"mysql --password "[SECRET]""#),
        (r#"curl -u "admin:rose8\"garden""#, r#"curl -u "admin:[SECRET]""#),
        (
            r#"{"password": "a\\b\"c\n d9\ud83d\udeaa\\", "a": 1}"#,
            r#"{"password": "[SECRET]", "a": 1}"#,
        ),
        (
            r#"{"out": "{\"password\": \"a\\\"b9 !Zq\"}"}"#,
            r#"{"out": "{\"password\": \"[SECRET]\"}"}"#,
        ),
        (
            r#"{"out": "{\"first_name\": \"Zorbl\\u00e1t\"}"}"#,
            r#"{"out": "{\"first_name\": \"[PERSON]\"}"}"#,
        ),
        (r#"{"out": "DB_PASSWORD=lily8\\garden\nA=1"}"#, r#"{"out": "DB_PASSWORD=[SECRET]\nA=1"}"#),
        (
            r"{'note': 'hi\nMaria Gonzalez', 'b':'x\n4111111111111111'}",
            r"{'note': 'hi\n[PERSON]', 'b':'x\n[CARD]'}",
        ),
    ] {
        assert_eq!(untagged(content(&sent(&chat(&[text])), 0)), expected);
    }
}

#[test]
fn a_schemas_sample_values_are_data_under_their_propertys_name() {
    let schema = |password: &str, other: &str, card: Value| {
        json!({"response_format": {"properties": {
            "password": {"default": password, "description": "Secret2use", "anyOf": [{"const": other}]},
            "paid_with": {"example": card},
        }}})
    };
    let sent =
        sent_text(&schema("tulip4garden", "lily5garden", json!(4111111111111111_u64)).to_string());
    assert_eq!(untagged(&sent), schema("[SECRET]", "[SECRET]", json!("[CARD]")).to_string());
}

#[test]
fn tool_arguments_stay_valid_json_even_when_a_number_is_replaced() {
    let arguments =
        json!({"password": "a\"b\\c\nd9!x", "phone": 6125550143_u64, "count": 3}).to_string();
    let request =
        sent(&json!({"messages": [{"tool_calls": [{"function": {"arguments": arguments}}]}]}));
    let arguments =
        request["messages"][0]["tool_calls"][0]["function"]["arguments"].as_str().unwrap();
    let arguments: Value = serde_json::from_str(&untagged(arguments)).unwrap();
    assert_eq!(arguments, json!({"password": "[SECRET]", "phone": "[PHONE]", "count": 3}));
}

#[test]
fn protocol_values_are_left_alone() {
    let id = "4111111111111111";
    let request = json!({
        "model": "Maria Gonzalez", "seed": 4111111111111111_u64,
        "tools": [{"type": "function", "function": {"name": "Maria", "parameters": {
            "type": "object", "required": ["password", "email"], "additionalProperties": false,
            "properties": {"password": {"type": "string"}, "phone": {"type": "integer", "maximum": 4111111111111111_u64}},
        }}}],
        "messages": [
            {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": {"name": "Maria", "arguments": "{}"}}]},
            {"role": "tool", "tool_call_id": id, "name": "Maria", "content": "done"},
        ],
    });
    assert_eq!(sent(&request), request);
}

#[test]
fn a_participants_name_stays_a_valid_name() {
    let request =
        sent(&json!({"messages": [{"role": "user", "name": "Maria_Gonzalez", "content": "Hi"}]}));
    assert_eq!(untagged(request["messages"][0]["name"].as_str().unwrap()), "PERSON");
}

#[test]
fn a_placeholder_depends_on_the_value_the_module_and_the_key() {
    let placeholder = |key, module: &str, value| {
        let scrub = airlock(key).scrub(
            Draft::new(Format::Chat, chat(&[value]).to_string().as_bytes()),
            &module.parse().unwrap(),
            Leeway::NONE,
        );
        scrub.unwrap().body.unwrap()
    };
    let usual = placeholder(1, "a", "a@example.com");
    // Pinned, since a change would break every prompt cache.
    assert_eq!(content(&serde_json::from_slice(&usual).unwrap(), 0), "[EMAIL_azyw6mprkw86]");
    for other in [
        placeholder(2, "a", "a@example.com"),
        placeholder(1, "b", "a@example.com"),
        placeholder(1, "a", "b@example.com"),
    ] {
        assert_ne!(other, usual);
    }
}

#[test]
fn a_kept_kind_goes_as_it_is() {
    let leeway = Leeway { keep: vec!["person".into()], ..Leeway::default() };
    let scrub =
        try_scrub(&chat(&["Ask Maria Gonzalez at mg@example.com"]).to_string(), &leeway).unwrap();
    assert!(
        untagged(&String::from_utf8(scrub.body.unwrap()).unwrap())
            .contains("Ask Maria Gonzalez at [EMAIL]")
    );
}

#[test]
fn only_an_id_that_is_personal_data_is_concealed() {
    let (airlock_1, uuid) = (airlock(1), "08cade40-e8c1-4403-ac34-3038f735242a");
    for id in [
        "ticket-42",
        "u7",
        "service-7",
        "inv-1",
        "order_123",
        "support-bot",
        "nightly_batch_job",
        uuid,
    ] {
        assert_eq!(airlock_1.conceal(id), None, "{id}");
    }
    for id in ["Maria_Gonzalez", "maria.gonzalez", "user:john-smith-42"] {
        assert!(airlock_1.conceal(id).is_some(), "{id}");
    }
    let hashes =
        [(1, "a@example.com"), (1, "a@example.com"), (2, "a@example.com"), (1, "Maria Gonzalez")];
    let [one, again, other_key, other_id] =
        hashes.map(|(key, id)| airlock(key).conceal(id).unwrap());
    assert!(one == again && one != other_key && one != other_id && one.starts_with("hash:"));
}

#[test]
fn redacting_leaves_only_kinds() {
    let redacted = Detector::new(&Rules::default())
        .unwrap()
        .redact("password: tulip4garden for a@example.com; tulip4garden");
    assert_eq!(redacted, "password: [SECRET] for [EMAIL]; [SECRET]");
}
