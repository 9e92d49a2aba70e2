//! Every caller's request, for every upstream.

use std::sync::Arc;

use doorman_core::Format::{self, Chat, Embeddings, Gemini, GeminiEmbeddings, Messages, Responses};
use doorman_core::{Api, ModuleId, Seals};
use doorman_wire::{Conversation, Request};
use serde_json::{Value, json};

use crate::said::{ARGUMENTS, THOUGHT, answer};
use crate::trip::Trip;

/// One conversation, as each format has it.
fn conversation(format: Format) -> Value {
    let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"], "additionalProperties": false});
    let (image, arguments) = ("data:image/png;base64,AAAA", r#"{"city":"Año"}"#);
    let text = |text| json!({"type": "text", "text": text});
    match format {
        Chat => json!({
            "model": "real", "max_completion_tokens": 99, "reasoning_effort": "high", "tool_choice": "required",
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema, "strict": true}},
            "tools": [{"type": "function", "function": {"name": "weather", "description": "Looks.", "parameters": schema}}],
            "messages": [
                {"role": "system", "content": "Be \"brief\"."},
                {"role": "user", "content": [text("Here?"), {"type": "image_url", "image_url": {"url": image}}]},
                {"role": "assistant", "content": "One moment.", "tool_calls": [
                    {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": arguments}},
                    {"id": "c2", "type": "function", "function": {"name": "weather", "arguments": "{}"}},
                ]},
                {"role": "tool", "tool_call_id": "c1", "content": "Sun"},
                {"role": "tool", "tool_call_id": "c2", "content": "Rain"},
                {"role": "user", "content": "So?"},
            ],
        }),
        Responses => json!({
            "model": "real", "max_output_tokens": 99, "reasoning": {"effort": "high"}, "tool_choice": "required", "store": false,
            "text": {"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": true}},
            "tools": [{"type": "function", "name": "weather", "description": "Looks.", "parameters": schema, "strict": false}],
            "input": [
                {"type": "message", "role": "system", "content": [{"type": "input_text", "text": "Be \"brief\"."}]},
                {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Here?"}, {"type": "input_image", "image_url": image, "detail": "auto"}]},
                {"type": "message", "role": "assistant", "content": "One moment."},
                {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": arguments},
                {"type": "function_call", "call_id": "c2", "name": "weather", "arguments": "{}"},
                {"type": "function_call_output", "call_id": "c1", "output": "Sun"},
                {"type": "function_call_output", "call_id": "c2", "output": "Rain"},
                {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "So?"}]},
            ],
        }),
        Messages => json!({
            "model": "real", "max_tokens": 99, "tool_choice": {"type": "any"}, "system": [text("Be \"brief\".")],
            "output_config": {"effort": "high", "format": {"type": "json_schema", "schema": schema}},
            "tools": [{"name": "weather", "description": "Looks.", "input_schema": schema}],
            "messages": [
                {"role": "user", "content": [text("Here?"), {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}]},
                {"role": "assistant", "content": [
                    text("One moment."),
                    {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Año"}},
                    {"type": "tool_use", "id": "c2", "name": "weather", "input": {}},
                ]},
                {"role": "user", "content": [
                    {"type": "tool_result", "tool_use_id": "c1", "content": [text("Sun")]},
                    {"type": "tool_result", "tool_use_id": "c2", "content": [text("Rain")]},
                    text("So?"),
                ]},
            ],
        }),
        _ => json!({
            "systemInstruction": {"parts": [{"text": "Be \"brief\"."}]}, "toolConfig": {"functionCallingConfig": {"mode": "ANY"}},
            "generationConfig": {"maxOutputTokens": 99, "responseMimeType": "application/json", "responseJsonSchema": schema, "thinkingConfig": {"thinkingLevel": "HIGH"}},
            "tools": [{"functionDeclarations": [{"name": "weather", "description": "Looks.", "parametersJsonSchema": schema}]}],
            "contents": [
                {"role": "user", "parts": [{"text": "Here?"}, {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]},
                {"role": "model", "parts": [
                    {"text": "One moment."},
                    {"functionCall": {"id": "c1", "name": "weather", "args": {"city": "Año"}}, "thoughtSignature": "skip_thought_signature_validator"},
                    {"functionCall": {"id": "c2", "name": "weather", "args": {}}},
                ]},
                {"role": "user", "parts": [
                    {"functionResponse": {"id": "c1", "name": "weather", "response": {"output": "Sun"}}},
                    {"functionResponse": {"id": "c2", "name": "weather", "response": {"output": "Rain"}}},
                    {"text": "So?"},
                ]},
            ],
        }),
    }
}

#[test]
fn one_conversation_goes_from_any_format_to_any() {
    for (from, to) in [Chat, Responses, Messages]
        .into_iter()
        .flat_map(|from| [Chat, Responses, Messages, Gemini].map(|to| (from, to)))
    {
        let mut expected = conversation(to);
        if (from, to) == (Responses, Chat) {
            expected["messages"][1]["content"][1]["image_url"]["detail"] = "auto".into();
        }
        assert_eq!(
            Trip::new(from, to).send(conversation(from)).json(),
            expected,
            "{from:?} to {to:?}"
        );
    }
}

/// The request that follows `answer`, as a client that echoes what it was given makes it.
fn follow_up(format: Format, answer: &Value) -> Value {
    let question = json!({"role": "user", "content": "Hi"});
    match format {
        Chat => {
            let said = &answer["choices"][0]["message"];
            let echo = json!({"role": "assistant", "content": said["content"], "tool_calls": said["tool_calls"]});
            let results =
                said["tool_calls"].as_array().unwrap().iter().map(
                    |call| json!({"role": "tool", "tool_call_id": call["id"], "content": "ok"}),
                );
            json!({"model": "a", "messages": ([question, echo].into_iter().chain(results).collect::<Vec<_>>())})
        }
        Responses => {
            let mut items = answer["output"].as_array().unwrap().clone();
            items
                .iter_mut()
                .filter(|item| item["type"] == "message")
                .for_each(|item| item["role"] = "assistant".into());
            let ids = items.iter().filter_map(|item| item.get("call_id"));
            let results: Vec<_> = ids
                .map(|id| json!({"type": "function_call_output", "call_id": id, "output": "ok"}))
                .collect();
            json!({"model": "a", "input": ([vec![question], items, results].concat())})
        }
        _ => {
            let ids =
                answer["content"].as_array().unwrap().iter().filter_map(|block| block.get("id"));
            let results: Vec<_> = ids
                .map(|id| json!({"type": "tool_result", "tool_use_id": id, "content": "ok"}))
                .collect();
            json!({"model": "a", "messages": [question, {"role": "assistant", "content": answer["content"]}, {"role": "user", "content": results}]})
        }
    }
}

#[test]
fn reasoning_goes_back_to_its_issuer_as_it_was_issued_and_to_nobody_else() {
    let issued = [
        (
            Responses,
            "completed",
            "/input/1",
            json!({"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": THOUGHT}], "encrypted_content": "SECRET"}),
        ),
        (
            Messages,
            "tool_use",
            "/messages/1/content/0",
            json!({"type": "thinking", "thinking": THOUGHT, "signature": "SECRET"}),
        ),
        (Gemini, "STOP", "/contents/1/parts/1/thoughtSignature", json!("SECRET")),
        (Chat, "tool_calls", "/messages/1/reasoning_content", json!(THOUGHT)),
    ];
    for ((to, stop, place, issued), from) in
        issued.iter().flat_map(|one| [Chat, Responses, Messages].map(|from| (one, from)))
    {
        if (from, *to) == (Chat, Chat) {
            continue;
        }
        let trip = Trip::new(from, *to);
        let (_, given) =
            trip.asking("").whole(answer(*to, stop, ARGUMENTS).0.to_string().as_bytes());
        let next = follow_up(from, &serde_json::from_slice(&given.unwrap().unwrap()).unwrap());
        let sent = trip.send(&next);
        assert_eq!(
            (sent.json().pointer(place), &sent.dropped[..]),
            (Some(issued), &[][..]),
            "{from:?} to {to:?}: {}",
            sent.text
        );
        assert!(!sent.text.contains("dm1_"));

        for other in [Chat, Responses, Messages, Gemini].into_iter().filter(|other| other != to) {
            let mut elsewhere = trip.clone().at(Trip::new(from, other).api);
            elsewhere.to = other;
            let sent = elsewhere.send(&next);
            assert!(
                !["SECRET", "dm1_", THOUGHT]
                    .iter()
                    .any(|part| sent.json().to_string().contains(part)),
                "{}",
                sent.text
            );
            assert_eq!(sent.dropped, ["reasoning"], "{from:?} by {to:?} to {other:?}");
        }
    }
}

#[test]
fn codexs_own_items_and_fields_pass_between_like_apis_and_are_left_out_of_a_translation() {
    let request = r#"{"model":"real","store":false,"client_metadata":{"z":1.50,"a":"b"},"input":[{"type":"ghost_snapshot","id":"g","commit":"abc"},{"type":"message","id":"m","role":"user","content":[{"type":"input_text","text":"Hi"}],"end_turn":true}]}"#;
    assert_eq!(Trip::new(Responses, Responses).send(request).text, request);
    let sent = Trip::new(Responses, Chat).send(request);
    assert_eq!(
        sent.json(),
        json!({"model": "real", "messages": [{"role": "user", "content": "Hi"}]})
    );
    assert_eq!(sent.dropped, ["ghost_snapshot", "client_metadata"]);
}

#[test]
fn a_free_text_tool_in_a_namespace_is_a_function_outside_and_itself_again_inside() {
    let tools = json!([{"type": "namespace", "name": "repo", "tools": [{"type": "custom", "name": "apply.patch"}]}]);
    let request = json!({"model": "a", "input": [
        {"type": "additional_tools", "role": "developer", "tools": tools},
        {"type": "custom_tool_call", "call_id": "c", "namespace": "repo", "name": "apply.patch", "input": "a\n\"b\""},
        {"type": "custom_tool_call_output", "call_id": "c", "output": "Done"},
    ]});
    let sent = Trip::new(Responses, Messages).send(request);
    let (name, earlier) =
        (sent.json()["tools"][0]["name"].take(), sent.json()["messages"][0]["content"][0].take());
    assert!(name.as_str().unwrap().starts_with("repo__apply_patch_"));
    assert_eq!((&earlier["name"], &earlier["input"]), (&name, &json!({"input": "a\n\"b\""})));

    let answer = json!({"content": [{"type": "tool_use", "id": "d", "name": name, "input": {"input": "x\n\"y\""}}], "stop_reason": "tool_use"});
    let given: Value = serde_json::from_slice(
        &sent.expected.whole(answer.to_string().as_bytes()).1.unwrap().unwrap(),
    )
    .unwrap();
    let call = &given["output"][0];
    assert_eq!(
        json!([call["type"], call["namespace"], call["name"], call["input"]]),
        json!(["custom_tool_call", "repo", "apply.patch", "x\n\"y\""])
    );
}

#[test]
fn later_system_text_stays_in_its_place_and_never_between_a_call_and_its_result() {
    let request = json!({"model": "a", "messages": [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": " \n", "tool_calls": [{"id": "functions.now:0", "function": {"name": "now", "arguments": "{\"cut"}}]},
        {"role": "system", "content": "Hurry."},
        {"role": "tool", "tool_call_id": "functions.now:0", "content": ""},
    ]});
    let messages = Trip::new(Chat, Messages).send(request).json()["messages"].take();
    let id = &messages[1]["content"][0]["id"];
    assert!(id.as_str().unwrap().bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'));
    assert_eq!(
        messages[1]["content"],
        json!([{"type": "tool_use", "id": id, "name": "now", "input": {"invalid_arguments": "{\"cut"}}])
    );
    assert_eq!(
        messages[2]["content"],
        json!([{"type": "tool_result", "tool_use_id": id}, {"type": "text", "text": "<system>\nHurry.\n</system>"}])
    );

    let claude_codes = json!({"model": "a", "messages": [{"role": "user", "content": "Hi"}, {"role": "system", "content": "Hurry."}]});
    let roles = |trip: Trip| trip.send(&claude_codes).json()["messages"].as_array().unwrap().len();
    assert_eq!(
        [roles(Trip::new(Messages, Chat)), roles(Trip::new(Messages, Chat).at(Api::Vllm))],
        [2, 1]
    );
}

#[test]
fn an_image_that_a_tool_gave_follows_the_results_in_chat() {
    let image =
        json!({"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}});
    let result = json!({"type": "tool_result", "tool_use_id": "c", "is_error": true, "content": [{"type": "text", "text": "See"}, image]});
    let sent = Trip::new(Messages, Chat)
        .send(json!({"model": "a", "messages": [{"role": "user", "content": [result]}]}));
    assert_eq!(
        sent.json()["messages"],
        json!([
            {"role": "tool", "tool_call_id": "c", "content": "Error:\n\nSee"},
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}]},
        ])
    );
}

#[test]
fn embeddings_go_to_gemini_and_come_back_in_the_encoding_that_was_asked_for() {
    let trip = Trip::new(Embeddings, GeminiEmbeddings);
    for (encoding, vector) in [("float", json!([1, -0.5])), ("base64", json!("AACAPwAAAL8="))] {
        let sent = trip.send(
            json!({"model": "a", "input": "Hi", "dimensions": 2, "encoding_format": encoding}),
        );
        assert_eq!(
            sent.json(),
            json!({"requests": [{"model": "models/real", "content": {"parts": [{"text": "Hi"}]}, "outputDimensionality": 2}]})
        );
        let (_, given) = sent.expected.whole(br#"{"embeddings": [{"values": [1, -0.5]}]}"#);
        let given: Value = serde_json::from_slice(&given.unwrap().unwrap()).unwrap();
        assert_eq!(
            given["data"],
            json!([{"object": "embedding", "index": 0, "embedding": vector}])
        );
    }
    assert!(trip.unfit(json!({"model": "a", "input": [[1, 2]]})).contains("token ids"));
    let two = trip.send(json!({"model": "a", "input": ["a", "b"]}));
    assert!(two.expected.whole(br#"{"embeddings": [{"values": [1]}]}"#).1.is_err());
}

/// Callers keep seals, so what a release has sealed must go on opening.
#[test]
fn a_seal_of_the_first_format_opens() {
    struct Clear;

    impl Seals for Clear {
        fn seal(&self, _: &ModuleId, clear: &[u8]) -> Vec<u8> {
            clear.into()
        }

        fn open(&self, _: &ModuleId, sealed: &[u8]) -> Option<Vec<u8>> {
            Some(sealed.into())
        }

        fn tag(&self, _: &ModuleId, _: &[u8]) -> [u8; 16] {
            [0; 16]
        }
    }

    let trip = Trip { seals: Arc::new(Clear), ..Trip::new(Responses, Responses) };
    let request = json!({"model": "a", "previous_response_id": "resp_dm1_q4apLX8neCgCAyJyIgICAQMDAwMDAwMDAwMDAwMDAwM"}).to_string();
    let brought = Request::read(Responses, request.as_bytes())
        .unwrap()
        .brought(&Clear, &"a".parse().unwrap(), &[])
        .unwrap();
    assert_eq!(
        brought.conversation(),
        Some(Conversation { expires_at: 1, most_tokens: 2, table: Some([3; 16]) })
    );
    assert_eq!(trip.send(request).json()["previous_response_id"], "r");
    let block = json!({"type": "reasoning", "encrypted_content": "dm1_q4apLX8neCgAAQMiciI"});
    assert_eq!(
        trip.send(json!({"model": "a", "input": [block, {"file_id": "dm1_q4apLX8neCgBAyJmIg"}] }))
            .json()["input"][1],
        json!({"file_id": "f"})
    );
    assert_eq!(trip.send(json!({"model": "a", "input": [block]})).json()["input"], json!(["r"]));
    let chat = Trip { from: Chat, ..trip };
    let call = json!({"role": "assistant", "tool_calls": [{"id": "call_dm1_q4apLX8neCgDAWMBAyJyIg", "function": {"name": "f"}}]});
    let input = chat.send(json!({"model": "a", "messages": [call]})).json()["input"].take();
    assert_eq!(json!([input[0], input[1]["call_id"]]), json!(["r", "c"]));
}
