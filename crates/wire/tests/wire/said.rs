//! One answer in each upstream's format, and what a caller of each format makes of an answer.
//!
//! The model thinks, says something, and makes a call with no arguments and then one with some.

use doorman_core::{Format, Usage};
use serde_json::{Value, json};

pub(crate) const THOUGHT: &str = "Hm.";
pub(crate) const TEXT: &str = "門🚪 \"here\"\n";
pub(crate) const ARGUMENTS: &str = r#"{"city":"Año"}"#;
pub(crate) const CUT_ARGUMENTS: &str = r#"{"city":"A"#;
pub(crate) const USAGE: Usage = Usage {
    input: 100,
    cache_read: 40,
    cache_write: 0,
    cache_write_long: 0,
    output: 9,
    reasoning: 4,
};

/// The whole answer, and the data of its stream's events.
pub(crate) fn answer(format: Format, stop: &str, arguments: &str) -> (Value, Vec<Value>) {
    let (head, tail) = arguments.split_at(5);
    match format {
        Format::Chat => {
            let usage = json!({"prompt_tokens": 100, "completion_tokens": 9,
                "prompt_tokens_details": {"cached_tokens": 40}, "completion_tokens_details": {"reasoning_tokens": 4}});
            let call = |index, name, arguments| json!({"index": index, "id": format!("c{index}"), "function": {"name": name, "arguments": arguments}});
            let delta =
                |delta| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
            let message = json!({"content": TEXT, "reasoning_content": THOUGHT, "tool_calls": [call(0, "now", ""), call(1, "weather", arguments)]});
            let events = vec![
                delta(json!({"role": "assistant", "content": ""})),
                delta(json!({"reasoning_content": THOUGHT})),
                delta(json!({"content": TEXT})),
                delta(json!({"tool_calls": [call(0, "now", "")]})),
                delta(json!({"tool_calls": [call(1, "weather", head)]})),
                delta(json!({"tool_calls": [{"index": 1, "function": {"arguments": tail}}]})),
                json!({"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}),
                json!({"choices": [], "usage": usage}),
                json!("[DONE]"),
            ];
            (
                json!({"choices": [{"message": message, "finish_reason": stop}], "usage": usage}),
                events,
            )
        }
        Format::Responses => {
            let call = |id, name, arguments| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
            let items = [
                json!({"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": THOUGHT}], "encrypted_content": "SECRET"}),
                json!({"type": "message", "content": [{"type": "output_text", "text": TEXT}]}),
                call("c0", "now", ""),
                call("c1", "weather", arguments),
            ];
            let status =
                if matches!(stop, "completed" | "cancelled") { stop } else { "incomplete" };
            let whole = json!({"id": "resp", "status": status, "incomplete_details": {"reason": stop}, "output": items, "error": null,
                "usage": {"input_tokens": 100, "output_tokens": 9,
                    "input_tokens_details": {"cached_tokens": 40}, "output_tokens_details": {"reasoning_tokens": 4}}});
            let item = |what, item: &Value| json!({"type": format!("response.output_item.{what}"), "item": item});
            let delta = |of, delta| json!({"type": format!("response.{of}.delta"), "delta": delta});
            let events = vec![
                json!({"type": "response.created", "response": {"id": "resp", "output": []}}),
                delta("reasoning_summary_text", THOUGHT),
                item("done", &items[0]),
                delta("output_text", TEXT),
                item("done", &items[1]),
                item("done", &items[2]),
                item("added", &call("c1", "weather", "")),
                delta("function_call_arguments", head),
                delta("function_call_arguments", tail),
                item("done", &items[3]),
                json!({"type": if status == "completed" { "response.completed" } else { "response.incomplete" }, "response": whole}),
            ];
            (whole, events)
        }
        Format::Messages => {
            let usage = json!({"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 9, "output_tokens_details": {"thinking_tokens": 4}});
            let call = |id, name, input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
            let thinking = |text, signature| json!({"type": "thinking", "thinking": text, "signature": signature});
            let input = serde_json::from_str(arguments).unwrap_or(json!({}));
            let content = json!([thinking(THOUGHT, "SECRET"), {"type": "text", "text": TEXT}, call("c0", "now", json!({})), call("c1", "weather", input)]);
            let piece = |kind, key: &str, text| json!({"type": kind, key: text});
            let blocks = [
                (
                    thinking("", ""),
                    vec![
                        piece("thinking_delta", "thinking", THOUGHT),
                        piece("signature_delta", "signature", "SECRET"),
                    ],
                ),
                (json!({"type": "text", "text": ""}), vec![piece("text_delta", "text", TEXT)]),
                (call("c0", "now", json!({})), vec![piece("input_json_delta", "partial_json", "")]),
                (
                    call("c1", "weather", json!({})),
                    [head, tail].map(|text| piece("input_json_delta", "partial_json", text)).into(),
                ),
            ];
            let opening = json!({"content": [], "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1}});
            let mut events =
                vec![json!({"type": "message_start", "message": opening}), json!({"type": "ping"})];
            for (index, (block, deltas)) in blocks.into_iter().enumerate() {
                events.push(
                    json!({"type": "content_block_start", "index": index, "content_block": block}),
                );
                events.extend(deltas.iter().map(
                    |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
                ));
                events.push(json!({"type": "content_block_stop", "index": index}));
            }
            let last_counts =
                json!({"output_tokens": 9, "output_tokens_details": {"thinking_tokens": 4}});
            events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": last_counts}));
            events.push(json!({"type": "message_stop"}));
            (json!({"content": content, "stop_reason": stop, "usage": usage}), events)
        }
        _ => {
            let usage = json!({"promptTokenCount": 100, "cachedContentTokenCount": 40, "candidatesTokenCount": 5, "thoughtsTokenCount": 4});
            let parts = [
                json!({"text": THOUGHT, "thought": true}),
                json!({"text": TEXT}),
                json!({"functionCall": {"name": "now"}, "thoughtSignature": "SECRET"}),
                json!({"functionCall": {"name": "weather", "args": serde_json::from_str(arguments).unwrap_or(json!({}))}}),
            ];
            let response = |parts: &[Value], stop: Option<&str>| json!({"candidates": [{"content": {"parts": parts}, "finishReason": stop}], "usageMetadata": usage});
            let events =
                parts.chunks(1).map(|part| response(part, None)).chain([response(&[], Some(stop))]);
            (response(&parts, Some(stop)), events.collect())
        }
    }
}

pub(crate) fn framed(events: &[Value]) -> String {
    let frame = |data: &Value| match (data.as_str(), data["type"].as_str()) {
        (Some(word), _) => format!("data: {word}\n\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {data}\n\n"),
        _ => format!("data: {data}\n\n"),
    };
    events.iter().map(frame).collect()
}

pub(crate) fn unframed(stream: &[u8]) -> Vec<Value> {
    let data =
        str::from_utf8(stream).unwrap().lines().filter_map(|line| line.strip_prefix("data: "));
    data.filter(|data| *data != "[DONE]").map(|data| serde_json::from_str(data).unwrap()).collect()
}

/// What a caller has once it has put an answer together.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Heard {
    pub(crate) thought: String,
    pub(crate) text: String,
    /// Each call's name and arguments.
    pub(crate) calls: Vec<(String, String)>,
    pub(crate) stop: Option<String>,
}

impl Heard {
    /// From the events of a stream, or from a whole answer alone.
    pub(crate) fn of(format: Format, events: &[Value]) -> Self {
        let mut heard = Self::default();
        for event in events {
            match format {
                Format::Chat => heard.chat(&event["choices"][0]),
                Format::Responses => heard.response(event.get("response").unwrap_or(event)),
                _ => heard.message(event),
            }
        }
        heard
    }

    fn chat(&mut self, choice: &Value) {
        let said = choice.get("delta").unwrap_or(&choice["message"]);
        self.thought += text(&said["reasoning_content"]);
        self.text += text(&said["content"]);
        items(&said["tool_calls"]).for_each(|call| {
            self.call(&call["function"]["name"], text(&call["function"]["arguments"]))
        });
        self.stop = choice["finish_reason"].as_str().map(Into::into).or(self.stop.take());
    }

    fn response(&mut self, response: &Value) {
        for item in items(&response["output"]) {
            self.thought.extend(items(&item["summary"]).map(|part| text(&part["text"])));
            self.text.extend(items(&item["content"]).map(|part| text(&part["text"])));
            self.call(&item["name"], text(&item["arguments"]));
        }
        let stop =
            response["incomplete_details"]["reason"].as_str().or(response["status"].as_str());
        self.stop = stop.filter(|stop| *stop != "in_progress").map(Into::into).or(self.stop.take());
    }

    fn message(&mut self, event: &Value) {
        for part in
            items(&event["content"]).chain([&event["content_block"], &event["delta"], event])
        {
            self.thought += text(&part["thinking"]);
            self.text += text(&part["text"]);
            let input = event["content"]
                .is_array()
                .then(|| part.get("input").map(Value::to_string))
                .flatten();
            self.call(&part["name"], input.as_deref().unwrap_or(text(&part["partial_json"])));
            self.stop = part["stop_reason"].as_str().map(Into::into).or(self.stop.take());
        }
    }

    fn call(&mut self, name: &Value, arguments: &str) {
        self.calls.extend(name.as_str().map(|name| (name.into(), String::new())));
        self.calls.last_mut().into_iter().for_each(|(_, so_far)| *so_far += arguments);
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
