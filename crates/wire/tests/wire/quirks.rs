//! What a model refuses is dropped if the meaning stays, and else rules the model out.

use doorman_core::Format::{self, Chat, Gemini, Messages, Responses};
use doorman_core::{Api, Quirk};
use serde_json::{Value, json};

use crate::trip::Trip;

fn asking(more: Value) -> Value {
    let mut request = json!({"model": "a", "messages": [{"role": "user", "content": "Hi"}]});
    more.as_object().unwrap().iter().for_each(|(name, value)| request[name] = value.clone());
    request
}

#[test]
fn what_only_colours_an_answer_is_dropped_and_named() {
    let request = asking(
        json!({"temperature": 0.2, "presence_penalty": 1, "n": 1, "max_tokens": 50, "stop": null}),
    );
    let quirks = [Quirk::Sampling, Quirk::Penalties, Quirk::N, Quirk::MaxTokens, Quirk::Stop];
    let sent = Trip::new(Chat, Chat).refusing(&quirks).send(&request);
    assert_eq!(
        sent.json(),
        json!({"model": "real", "messages": request["messages"], "max_completion_tokens": 50})
    );
    assert_eq!(sent.dropped, ["temperature", "presence_penalty", "n"]);

    let sent = Trip::new(Chat, Messages).send(&request);
    assert_eq!(
        (sent.json().as_object().unwrap().len(), sent.dropped),
        (3, vec!["presence_penalty".into(), "temperature".into()])
    );
    assert_eq!(
        Trip::new(Chat, Gemini).send(&request).json()["generationConfig"],
        json!({"maxOutputTokens": 50, "temperature": 0.2, "presencePenalty": 1})
    );

    let unthinking = asking(json!({"temperature": 0.2, "reasoning_effort": "none"}));
    assert_eq!(Trip::new(Chat, Chat).refusing(&quirks).send(unthinking).json()["temperature"], 0.2);
}

#[test]
fn what_would_change_the_meaning_rules_the_model_out() {
    let prefill = json!({"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "{"}]});
    let bounded = json!({"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}});
    let by_url = json!({"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "https://example.com/a"}}]}]});
    let cases: [(Format, Format, &[Quirk], Value, &str); 14] = [
        (Chat, Chat, &[Quirk::Stop], json!({"stop": "\n"}), "stop strings"),
        (Chat, Chat, &[Quirk::N], json!({"n": 2}), "more than one choice"),
        (
            Chat,
            Chat,
            &[Quirk::ForcedTool],
            json!({"tool_choice": {"type": "function"}}),
            "tool_choice",
        ),
        (Chat, Chat, &[Quirk::ImageUrls], by_url, "by its URL"),
        (
            Messages,
            Messages,
            &[Quirk::ForcedTool],
            json!({"tool_choice": {"type": "any"}}),
            "tool_choice",
        ),
        (Messages, Messages, &[], json!({"inference_geo": "us"}), "inference_geo"),
        (Chat, Messages, &[Quirk::ForcedTool], json!({"tool_choice": "required"}), "tool_choice"),
        (Chat, Messages, &[Quirk::Prefill], prefill.clone(), "last turn"),
        (Messages, Chat, &[], prefill, "last turn"),
        (Chat, Messages, &[], json!({"response_format": {"type": "json_object"}}), "no schema"),
        (
            Chat,
            Messages,
            &[],
            json!({"response_format": {"type": "json_schema", "json_schema": {"schema": bounded}}}),
            "bounds",
        ),
        (Chat, Responses, &[], json!({"stop": ["a"]}), "stop strings"),
        (Chat, Gemini, &[], json!({"logprobs": true}), "logprobs"),
        (
            Messages,
            Gemini,
            &[],
            json!({"tools": [{"type": "bash_20250124", "name": "bash"}]}),
            "bash_20250124",
        ),
    ];
    for (from, to, quirks, more, cause) in cases {
        let message = Trip::new(from, to).refusing(quirks).unfit(asking(more));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn thinking_is_asked_for_in_the_way_that_the_model_takes() {
    let thinking = |from, quirks: &[Quirk], more| {
        Trip::new(from, Messages).refusing(quirks).send(asking(more)).json()["thinking"].take()
    };
    let (medium, none) =
        (json!({"reasoning_effort": "medium"}), json!({"reasoning_effort": "none"}));
    assert_eq!(thinking(Chat, &[], medium.clone()), json!({"type": "adaptive"}));
    assert_eq!(
        thinking(Chat, &[Quirk::AdaptiveThinking, Quirk::Effort], medium),
        json!({"type": "enabled", "budget_tokens": 8192})
    );
    assert_eq!(thinking(Chat, &[], none.clone()), json!({"type": "disabled"}));
    assert_eq!(thinking(Chat, &[Quirk::NoThinking], none), Value::Null);
    let budget = json!({"thinking": {"type": "enabled", "budget_tokens": 2000}});
    assert_eq!(
        thinking(Messages, &[Quirk::ThinkingBudget], budget),
        json!({"type": "adaptive", "display": "summarized"})
    );
}

#[test]
fn a_schema_is_closed_for_anthropic_and_not_called_strict_if_openai_would_refuse_that() {
    let schema =
        json!({"type": "object", "properties": {"maximum": {"type": "object", "properties": {}}}});
    let request = asking(
        json!({"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}),
    );
    let closed =
        Trip::new(Chat, Messages).send(request).json()["output_config"]["format"]["schema"].take();
    assert_eq!(
        [&closed["additionalProperties"], &closed["properties"]["maximum"]["additionalProperties"]],
        [false; 2]
    );

    let sent = Trip::new(Messages, Chat).send(asking(
        json!({"output_config": {"format": {"type": "json_schema", "schema": schema}}}),
    ));
    assert_eq!(
        sent.json()["response_format"]["json_schema"],
        json!({"name": "answer", "schema": schema, "strict": false})
    );
    assert_eq!(sent.dropped, ["strict"]);
}

#[test]
fn ollama_gets_the_cap_under_the_name_that_it_reads() {
    let trip = Trip::new(Chat, Chat).at(Api::Ollama).refusing(&[Quirk::MaxCompletionTokens]);
    let sent = trip.send(asking(json!({"max_completion_tokens": 7}))).json();
    assert_eq!((&sent["max_tokens"], sent.get("max_completion_tokens")), (&json!(7), None));
}

#[test]
fn anthropic_gets_no_schema_that_it_would_refuse_or_that_closing_would_break() {
    let format = |schema| {
        asking(
            json!({"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}),
        )
    };
    let node = |child| json!({"type": "object", "properties": {"child": {"$ref": child}}});
    let definitions = |child| json!({"$ref": "#/$defs/a", "$defs": {"a": node("#/$defs/b"), "b": node(child), "c": {"type": "null"}}});
    let trip = Trip::new(Chat, Messages);
    trip.send(format(definitions("#/$defs/c")));
    let parts = json!({"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]});
    for schema in [node("#"), definitions("#/$defs/a"), parts] {
        assert!(trip.unfit(format(schema)).contains("schema"));
    }
}

#[test]
fn a_message_that_keeps_its_format_loses_what_the_version_or_the_model_refuses() {
    let request = asking(
        json!({"temperature": 1, "thinking": {"type": "adaptive"}, "context_management": {}, "output_config": {"effort": "low"}}),
    );
    let sent = Trip::new(Messages, Messages)
        .refusing(&[Quirk::Effort, Quirk::AdaptiveThinking])
        .send(request);
    assert_eq!(sent.dropped, ["temperature", "thinking", "context_management", "effort"]);
    assert_eq!(
        sent.json(),
        asking(json!({"model": "real", "max_tokens": 32000, "output_config": {}}))
    );
}
