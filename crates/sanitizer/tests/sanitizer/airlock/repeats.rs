//! A value that was found once is followed through the request.

use serde_json::{Value, json};

use super::{chat, content, sent, sent_text, untagged};

#[test]
fn a_value_is_hidden_from_its_first_finding_on_and_earlier_turns_do_not_change() {
    let turns = [
        "Hello",
        "The password is: tulip4garden",
        "Run `mysql -ptulip4garden`, then try tulip4garden",
    ];
    let all = sent(&chat(&turns));
    assert_eq!(untagged(content(&all, 2)), "Run `mysql -p[SECRET]`, then try [SECRET]");
    assert!(content(&all, 2).contains(content(&all, 1).rsplit(' ').next().unwrap()));
    for count in 1..3 {
        assert_eq!(
            sent(&chat(&turns[..count]))["messages"].as_array().unwrap()[..],
            all["messages"].as_array().unwrap()[..count]
        );
    }
}

#[test]
fn a_stock_password_or_a_part_of_a_word_is_not_a_repeat() {
    let request =
        sent(&chat(&["db://app:postgres@host and Dr. Ann", "Is postgres down? Annual report"]));
    assert_eq!(content(&request, 1), "Is postgres down? Annual report");
}

#[test]
fn an_everyday_word_is_not_followed_though_it_was_once_a_name() {
    let request =
        sent(&chat(&["Ask Dr. Will, Mr. May and Mr. Smith", "Will you come in May? Smith will."]));
    assert_eq!(untagged(content(&request, 0)).matches("[PERSON]").count(), 3);
    assert_eq!(untagged(content(&request, 1)), "Will you come in May? [PERSON] will.");
}

#[test]
fn a_repeat_is_found_whatever_its_length_script_or_escapes() {
    let long = "k7Qz2x".repeat(50);
    for (first, repeat, expected) in [
        (&*format!("api_key={long}"), &*format!("use {long}."), "use [SECRET]."),
        (&format!("api_key={long}"), &format!("use {}...", &long[..100]), "use [SECRET]..."),
        ("customer number: 88213345", "客户88213345已经", "客户[REFERENCE]已经"),
        ("password: tu4lip! and", r#"{"log":"x\ntu4lip!"}"#, r#"{"log":"x\n[SECRET]"}"#),
        (r#"{"password": "a\"b\\c9!Zq"}"#, r#"use a"b\c9!Zq"#, "use [SECRET]"),
        (r#"{"password": "a\"b\\c9!Zq"}"#, r#"x\\na\\\"b\\\\c9!Zq"#, r"x\\n[SECRET]"),
    ] {
        for texts in [&[first, repeat][..], &[&format!("{first}\n{repeat}")]] {
            let last = untagged(content(&sent(&chat(texts)), texts.len() - 1));
            assert_eq!(last.lines().last(), Some(expected));
        }
    }
}

#[test]
fn every_value_is_followed_whether_there_are_few_or_many() {
    for count in [2, 100] {
        let secrets = || (0..count).map(|n| format!("{}tulip{}", n % 40 + 100, "x".repeat(n / 40)));
        let labelled: String = secrets().map(|secret| format!("password: {secret}\n")).collect();
        let request =
            sent(&chat(&[&labelled, &secrets().map(|secret| secret + " ").collect::<String>()]));
        assert_eq!(untagged(content(&request, 1)), "[SECRET] ".repeat(count));
    }
}

#[test]
fn tools_and_the_user_are_read_before_messages_in_any_order_of_keys() {
    let request = |later: &str| -> Value {
        let messages = &chat(&["I used tulip4garden", later])["messages"];
        let tools = json!([{"function": {"description": "password: tulip4garden for Zorblat"}}]);
        serde_json::from_str(&sent_text(&format!(
            r#"{{"stop":"Zorblat","messages":{messages},"tools":{tools}}}"#
        )))
        .unwrap()
    };
    let (one, other) = (request("Hello"), request("Ask Dr. Zorblat"));
    assert_eq!(untagged(content(&one, 0)), "I used [SECRET]");
    assert_eq!(one["tools"], other["tools"]);
    assert_eq!(untagged(other["stop"].as_str().unwrap()), "[PERSON]");
}

#[test]
fn a_repeat_changes_no_keyword_or_setting() {
    let words = ["string", "properties", "required", "function", "auto", "high", "int64"];
    let urls = words.map(|word| format!("postgres://app:{word}@db ")).concat();
    let mut request: Value = serde_json::from_str(&sent_text(&format!(
        r#"{{"tools":[{{"description":"{urls} customer number: 1000"}},{}],
            "tool_choice":"auto","reasoning_effort":"high","top_k":1000}}"#,
        tool()
    )))
    .unwrap();
    let description = untagged(request["tools"][0]["description"].as_str().unwrap());
    assert_eq!(description.matches('[').count(), words.len() + 1, "{description}");
    request["tools"] = request["tools"][1].take();
    assert_eq!(
        request,
        json!({"tools": tool(), "tool_choice": "auto", "reasoning_effort": "high", "top_k": 1000})
    );
}

fn tool() -> Value {
    let properties = json!({"type": {"type": ["string", "null"]}, "n": {"format": "int64", "enum": [1000, "1000"]}});
    json!({"type": "function", "function": {"parameters": {"properties": properties, "required": ["n"]}}})
}
