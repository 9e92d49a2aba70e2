//! Conversations as interrupted agents and other models leave them.

use doorman_core::Format::{Chat, Gemini, Messages, Responses};
use doorman_core::Quirk;
use serde_json::{Value, json};

use crate::trip::Trip;

fn of(turns: &[(&str, &str)]) -> Value {
    let messages: Vec<_> =
        turns.iter().map(|(role, text)| json!({"role": role, "content": text})).collect();
    json!({"model": "a", "messages": messages})
}

#[test]
fn only_a_last_turn_of_the_assistants_is_a_prefill() {
    let trip = Trip::new(Chat, Messages).refusing(&[Quirk::Prefill]);
    let sent =
        trip.send(of(&[("user", "Hi"), ("assistant", "Hello"), ("system", "Sum up.")])).json();
    assert_eq!(sent["messages"][2]["role"], "user");
    let empty = of(&[("user", "Hi"), ("assistant", "Hello"), ("user", "")]);
    assert!(
        Trip::new(Chat, Messages).unfit(&empty).contains("empty")
            && Trip::new(Chat, Gemini).unfit(&empty).contains("empty")
    );
    assert_eq!(Trip::new(Messages, Chat).send(&empty).json()["messages"], empty["messages"]);
    let like = Trip::new(Messages, Messages).refusing(&[Quirk::Prefill]);
    assert!(like.unfit(of(&[("user", "Hi"), ("assistant", "{")])).contains("last turn"));
}

#[test]
fn an_id_that_two_turns_used_is_told_apart() {
    let call =
        json!({"role": "assistant", "tool_calls": [{"id": "call_0", "function": {"name": "2fa"}}]});
    let result = json!({"role": "tool", "tool_call_id": "call_0", "content": "ok"});
    let sent = Trip::new(Chat, Messages)
        .send(json!({"model": "a", "messages": [call, result, call, result]}))
        .json();
    let blocks: Vec<_> =
        sent["messages"].as_array().unwrap().iter().map(|message| &message["content"][0]).collect();
    assert_eq!(
        json!([
            blocks[0]["id"],
            blocks[1]["tool_use_id"],
            blocks[2]["id"],
            blocks[3]["tool_use_id"]
        ]),
        json!(["call_0", "call_0", "call_0_2", "call_0_2"])
    );
    assert!(blocks[0]["name"].as_str().unwrap().starts_with("_2fa_"));
}

#[test]
fn reasoning_that_led_to_nothing_does_not_go_back() {
    let trip = Trip::new(Messages, Responses);
    let cut = json!({"status": "incomplete", "output": [{"type": "reasoning", "encrypted_content": "SECRET"}]});
    let given: Value = serde_json::from_slice(
        &trip.asking("").whole(cut.to_string().as_bytes()).1.unwrap().unwrap(),
    )
    .unwrap();
    let messages = json!([{"role": "assistant", "content": given["content"]}, {"role": "user", "content": "Go on"}]);
    assert!(!trip.send(json!({"model": "a", "messages": messages})).text.contains("SECRET"));
}

#[test]
fn a_message_goes_with_its_reasoning_only_if_that_is_all_it_holds() {
    let thinking = json!({"type": "thinking", "thinking": "x", "signature": "s"});
    let question = json!({"role": "user", "content": "Hi", "own": thinking});
    let thoughts = json!({"role": "assistant", "content": [thinking, {"type": "redacted_thinking", "data": "d"}]});
    let sent = Trip::new(Messages, Messages)
        .send(json!({"model": "a", "messages": [thoughts, question, thoughts]}));
    assert_eq!(sent.json()["messages"], json!([question]));
}

#[test]
fn a_name_is_not_disguised_as_an_identifier_and_a_long_namespace_is_refused() {
    let with = |namespace: &str, name| json!({"model": "a", "input": "Hi", "tools": [{"type": "namespace", "name": namespace, "tools": [{"type": "function", "name": name}]}]});
    assert!(
        !Trip::new(Responses, Chat).send(with("mail", "maria@example.com")).text.contains("maria")
    );
    assert!(Trip::new(Responses, Chat).unfit(with(&"n".repeat(257), "f")).contains("namespace"));
}

#[test]
fn a_text_document_keeps_its_title_and_a_withdrawn_tool_is_not_offered() {
    let document = json!({"type": "document", "title": "Terms", "citations": {"enabled": true}, "source": {"type": "text", "data": "Be kind."}});
    let removal = json!({"type": "tool_removal", "tool": {"type": "tool_reference", "name": "a"}});
    let request = json!({"model": "a", "tools": [{"name": "a"}, {"name": "b"}], "messages": [{"role": "user", "content": [document, removal]}]});
    let sent = Trip::new(Messages, Chat).send(request);
    assert_eq!(
        (&sent.json()["messages"][0]["content"], &sent.dropped[..]),
        (&json!("Terms\nBe kind."), &["citations".to_owned()][..])
    );
    assert_eq!(
        sent.json()["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| &tool["function"]["name"])
            .collect::<Vec<_>>(),
        ["b"]
    );
}

#[test]
fn results_answer_in_order_the_calls_of_one_turn_that_share_an_id() {
    let call = |name| json!({"id": "c", "function": { "name": name }});
    let result = json!({"role": "tool", "tool_call_id": "c", "content": "ok"});
    let messages =
        json!([{"role": "assistant", "tool_calls": [call("read"), call("write")]}, result, result]);
    let sent = Trip::new(Chat, Gemini).send(json!({"model": "a", "messages": messages})).json();
    let results = &sent["contents"].as_array().unwrap().last().unwrap()["parts"];
    assert_eq!([0, 1].map(|at| results[at]["functionResponse"]["name"].clone()), ["read", "write"]);
}

#[test]
fn what_would_lose_its_meaning_rules_the_candidate_out() {
    let mut silent = of(&[("user", "Hi")]);
    silent["max_tokens"] = 0.into();
    assert!(Trip::new(Messages, Chat).unfit(silent).contains("`max_tokens` of 0"));
    let function = |name| json!({"type": "function", "name": name});
    let tools =
        json!([function("a__b"), {"type": "namespace", "name": "a", "tools": [function("b")]}]);
    let alike = json!({"model": "a", "input": "Hi", "tools": tools});
    assert!(Trip::new(Responses, Chat).unfit(alike).contains("two tools"));
    for schema in [
        json!({"type": "object", "properties": {}, "patternProperties": {"^x": {}}}),
        json!({"type": "object", "properties": {"n": {"items": {"$ref": "#/properties/n"}}}}),
        json!({"type": ["object", "null"]}),
    ] {
        let mut asked = of(&[("user", "Hi")]);
        asked["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "s", "schema": schema, "strict": true}});
        assert!(Trip::new(Chat, Messages).unfit(asked).contains("schema"), "{schema}");
    }
}

#[test]
fn no_prompt_is_compared_with_an_earlier_one() {
    let options = json!({"comparison_response_id": "theirs", "ttl": "30m"});
    let asked = json!({"model": "a", "input": "Hi", "prompt_cache_options": options});
    assert_eq!(
        Trip::new(Responses, Responses).send(asked).json()["prompt_cache_options"],
        json!({"ttl": "30m"})
    );
    let mut asked = of(&[("user", "Hi")]);
    asked["diagnostics"] = json!({"previous_message_id": "theirs"});
    let sent = Trip::new(Messages, Messages).send(asked);
    assert!(!sent.text.contains("theirs") && sent.dropped == ["previous_message_id"]);
}

#[test]
fn a_message_with_foreign_reasoning_and_an_id_beside_it_is_kept() {
    let block = json!({"type": "thinking", "thinking": "x", "signature": "y"});
    let message = json!({"role": "assistant", "content": [block], "file_id": "theirs"});
    let sent = Trip::new(Messages, Messages).send(json!({"model": "a", "messages": [message]}));
    assert_eq!(sent.json()["messages"][0]["content"], json!([]));
}
