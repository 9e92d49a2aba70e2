//! The formats other than chat.

use bytes::BytesMut;
use doorman_core::Format::{self, Embeddings, Gemini, GeminiEmbeddings, Messages, Responses};
use doorman_core::{Carried, Draft, Leeway, Refusal, Sanitizer, Scrub, Unscannable};
use serde_json::{Value, json};

use super::{airlock, model::expected};

const EMAIL: &str = "maria@example.com";

fn scrub(
    format: Format,
    request: &Value,
    carried: &Carried,
    leeway: &Leeway,
) -> Result<Scrub, Refusal> {
    let json = request.to_string();
    airlock(1).scrub(
        Draft { json: json.as_bytes(), format, carried },
        &"support".parse().unwrap(),
        leeway,
    )
}

fn sent(format: Format, request: &Value, carried: &Carried) -> String {
    let body = scrub(format, request, carried, Leeway::NONE).unwrap().body;
    body.map_or(request.to_string(), |body| String::from_utf8(body).unwrap())
}

/// Requests in which `x` stands wherever a caller's text can.
fn everywhere(x: &str) -> [(Format, Value); 5] {
    let schema = json!({"type": "object", "properties": {"to": {"type": "string", "description": x, "default": x}}});
    let text =
        json!({"type": "text", "text": x, "cache_control": {"type": "ephemeral", "ttl": "1h"}});
    [
        (
            Responses,
            json!({
                "instructions": x, "prompt_cache_key": x, "client_metadata": {"by": x}, "max_output_tokens": 123456789,
                "text": {"format": {"type": "json_schema", "name": "answer", "schema": schema}}, "include": ["reasoning.encrypted_content"],
                "input": [
                    {"role": "user", "content": x},
                    {"type": "message", "id": "msg_01a2d652-5ab9-73c1-a11a-2b2f54320fe7", "role": "assistant", "content": [{"type": "output_text", "text": x}]},
                    {"type": "additional_tools", "tools": [{"type": "namespace", "name": "maria", "tools": [{"type": "custom", "description": x}]}]},
                    {"type": "function_call", "call_id": "call_4155552671", "name": "send", "arguments": json!({"to": x}).to_string()},
                    {"type": "custom_tool_call", "call_id": "c", "name": "run", "input": x},
                    {"type": "function_call_output", "call_id": "c", "output": [{"type": "input_text", "text": x}]},
                    {"type": "invented_later", "name": x, "note": {"deep": [x]}},
                ],
            }),
        ),
        (
            Messages,
            json!({
                "system": [text], "metadata": {"user_id": x}, "stop_sequences": [x], "thinking": {"type": "enabled", "budget_tokens": 123456789},
                "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
                "tools": [{"name": "send", "description": x, "input_schema": schema, "input_examples": [{"to": x}]}, {"type": "text_editor_20250728"}],
                "messages": [{"role": "user", "content": x}, {"role": "user", "content": [
                    {"type": "tool_use", "id": "toolu_4155552671", "name": "send", "input": {"to": x, x: 1, "type": x, "name": x, "id": x}},
                    {"type": "tool_result", "tool_use_id": "toolu_4155552671", "content": [text, {"type": "tool_reference", "tool_name": "send"}]},
                    {"type": "document", "title": x, "source": {"type": "text", "media_type": "text/plain", "data": x}},
                    {"type": "search_result", "source": x, "title": x, "content": [text]},
                    {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"type": "web_search_result", "title": x}]},
                ]}],
            }),
        ),
        (
            Gemini,
            json!({
                "systemInstruction": {"parts": [{"text": x}]}, "generationConfig": {"maxOutputTokens": 123456789, "responseJsonSchema": schema},
                "tools": [{"functionDeclarations": [{"name": "send", "description": x, "parametersJsonSchema": schema}]}],
                "contents": [{"role": "model", "parts": [
                    {"text": x},
                    {"functionCall": {"name": "send", "args": {"to": x}}, "thoughtSignature": "skip_thought_signature_validator"},
                    {"functionResponse": {"name": "send", "response": {"output": x}}},
                ]}],
            }),
        ),
        (Embeddings, json!({"input": [x, x], "user": x, "dimensions": 123456789})),
        (
            GeminiEmbeddings,
            json!({"requests": [{"model": "models/gemini-embedding-001", "content": {"parts": [{"text": x}]}}]}),
        ),
    ]
}

#[test]
fn every_text_of_every_format_is_scrubbed_and_nothing_else_changes() {
    let bare = sent(Embeddings, &json!({ "input": EMAIL }), &Carried::default());
    let placeholder = serde_json::from_str::<Value>(&bare).unwrap()["input"].take();
    for ((format, request), (_, expected)) in
        everywhere(EMAIL).iter().zip(everywhere(placeholder.as_str().unwrap()))
    {
        assert_eq!(
            serde_json::from_str::<Value>(&sent(*format, request, &Carried::default())).unwrap(),
            expected
        );
    }
}

#[test]
fn each_formats_media_is_refused_under_its_own_name() {
    let block = |block| {
        (
            Messages,
            json!({"messages": [{"content": [{"type": "tool_result", "content": [block]}]}]}),
        )
    };
    let part = |part| (Responses, json!({"input": [{"role": "user", "content": [part]}]}));
    for ((format, request), kind) in [
        (
            block(
                json!({"source": {"type": "url", "url": "https://example.com"}, "type": "image"}),
            ),
            Unscannable::Image,
        ),
        (
            block(json!({"type": "document", "source": {"type": "base64", "data": "AAAA"}})),
            Unscannable::File,
        ),
        (block(json!({"type": "invented_later"})), Unscannable::File),
        (
            part(json!({"type": "input_image", "image_url": "https://example.com"})),
            Unscannable::Image,
        ),
        (part(json!({"type": "input_file", "file_url": "https://example.com"})), Unscannable::File),
        (
            (
                Gemini,
                json!({"contents": [{"parts": [{"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]}]}),
            ),
            Unscannable::Image,
        ),
        (
            (
                Responses,
                json!({"input": [{"type": "computer_call_output", "output": {"type": "computer_screenshot", "image_url": "https://example.com"}}]}),
            ),
            Unscannable::Image,
        ),
        (
            (
                Responses,
                json!({"prompt": {"variables": {"d": {"type": "input_file", "file_url": "https://example.com"}}}}),
            ),
            Unscannable::File,
        ),
        (
            block(
                json!({"type": "web_fetch_tool_result", "content": {"content": {"type": "document", "source": {"type": "base64"}}}}),
            ),
            Unscannable::File,
        ),
        ((Embeddings, json!({"input": [[1, 2]]})), Unscannable::Tokens),
    ] {
        assert!(scrub(format, &request, &Carried::default(), Leeway::NONE).is_err(), "{request}");
        let leeway = Leeway { allow_unscanned: vec![kind], ..Leeway::default() };
        assert_eq!(
            scrub(format, &request, &Carried::default(), &leeway).unwrap().tally.unscanned,
            [kind].into(),
            "{request}"
        );
    }
}

#[test]
fn only_the_very_block_that_was_issued_goes_back_unscanned() {
    let block = |text| json!({"type": "thinking", "thinking": text, "signature": "s"});
    let request = |text| json!({"messages": [{"role": "assistant", "content": [block(text)]}]});
    let issued = "Write to [EMAIL_azyw6mprkw86], or to help@example.com.";
    let carried =
        Carried { issued: [block(issued).to_string().into_bytes()].into(), earlier: None };
    assert_eq!(sent(Messages, &request(issued), &carried), request(issued).to_string());
    assert!(scrub(Messages, &request(EMAIL), &carried, Leeway::NONE).is_err());
}

#[test]
fn a_kept_table_restores_and_hides_what_earlier_turns_had() {
    let secret = format!("hunter{}", "2x9Qv7");
    let first = scrub(
        Responses,
        &json!({"input": format!("password: {secret}")}),
        &Carried::default(),
        Leeway::NONE,
    )
    .unwrap();
    let carried =
        Carried { earlier: Some(first.originals.unwrap().export()), ..Carried::default() };
    let next =
        scrub(Responses, &json!({"input": format!("Try {secret} again")}), &carried, Leeway::NONE)
            .unwrap();
    let sent = String::from_utf8(next.body.unwrap()).unwrap();
    assert!(!sent.contains(&secret));
    assert!(next.originals.unwrap().restorer(false).push(&sent, true).contains(&secret));
}

#[test]
fn a_placeholder_that_is_cut_at_any_place_is_restored_in_either_formats_stream() {
    let request = json!({"model": "a", "messages": [], "input": EMAIL});
    let scrubbed = scrub(Responses, &request, &Carried::default(), Leeway::NONE).unwrap();
    let placeholder =
        serde_json::from_slice::<Value>(&scrubbed.body.unwrap()).unwrap()["input"].take();
    // It ends as another placeholder might begin, so that something is held to the last.
    let said = format!("To {} [EMAIL_", placeholder.as_str().unwrap());
    for (format, at) in [Messages, Responses]
        .into_iter()
        .flat_map(|format| (0..said.len()).map(move |at| (format, at)))
    {
        let delta = |text, number| match format {
            Messages => {
                json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}})
            }
            _ => {
                json!({"type": "response.output_text.delta", "output_index": 0, "delta": text, "sequence_number": number})
            }
        };
        let end = match format {
            Messages => json!({"type": "content_block_stop", "index": 0}),
            _ => {
                json!({"type": "response.output_text.done", "output_index": 0, "text": said, "sequence_number": 2})
            }
        };
        let (mut stream, mut out) = (
            expected(format, &request.to_string(), scrubbed.originals.clone()).stream(),
            BytesMut::new(),
        );
        for event in [delta(&said[..at], 0), delta(&said[at..], 1), end] {
            stream
                .relay(
                    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
                        .as_bytes(),
                    &mut out,
                )
                .unwrap();
        }
        let data =
            str::from_utf8(&out).unwrap().lines().filter_map(|line| line.strip_prefix("data: "));
        let events: Vec<Value> = data.map(|data| serde_json::from_str(data).unwrap()).collect();
        let text: String = events
            .iter()
            .filter_map(|event| event["delta"].as_str().or(event["delta"]["text"].as_str()))
            .collect();
        assert_eq!(text, format!("To {EMAIL} [EMAIL_"));
        if format == Responses {
            assert_eq!(
                events.iter().map(|event| event["sequence_number"].clone()).collect::<Vec<_>>(),
                [0, 1, 2, 3]
            );
            assert_eq!(events[3]["text"], text);
        }
    }
}

#[test]
fn a_table_of_the_first_format_opens() {
    let carried = Carried {
        earlier: Some(b"\0\x01\x12EMAIL_azyw6mprkw86\x03a@b\0".into()),
        ..Carried::default()
    };
    let originals = scrub(Responses, &json!({}), &carried, Leeway::NONE).unwrap().originals;
    assert_eq!(originals.unwrap().restorer(false).push("[EMAIL_azyw6mprkw86]", true), "a@b");
}
