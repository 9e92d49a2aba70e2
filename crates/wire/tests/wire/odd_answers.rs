//! Answers that servers shape in their own ways.

use bytes::BytesMut;
use doorman_core::Format::{self, Chat, Messages, Responses};
use doorman_wire::AnswerFault;
use serde_json::{Value, json};

use crate::answers::relayed;
use crate::said::{ARGUMENTS, Heard, answer, framed, unframed};
use crate::trip::Trip;

fn calls_heard(to: Format, events: &[Value]) -> Result<Vec<(String, String)>, AnswerFault> {
    let (out, ending, _) = relayed(&Trip::new(Messages, to), [framed(events).as_bytes()]);
    ending.map(|()| Heard::of(Messages, &unframed(&out)).calls)
}

#[test]
fn a_calls_pieces_are_put_together_wherever_a_server_puts_its_id_and_name() {
    let piece = |id: Option<&str>, name: Option<&str>, arguments: &str| json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": arguments}}]}}]});
    let end = json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]});
    for [first, second] in [
        [piece(None, Some("get_it"), ""), piece(Some("a"), None, "{}")],
        [piece(Some("a"), Some("get_it"), "{"), piece(Some("b"), None, "}")],
        [piece(Some("a"), Some("get_"), ""), piece(None, Some("it"), "{}")],
        [piece(Some("a"), Some("get_it"), "{"), piece(None, Some("get_it"), "}")],
        [piece(Some("a"), None, "{"), piece(None, Some("get_it"), "}")],
    ] {
        assert_eq!(
            calls_heard(Chat, &[first, second, end.clone()]),
            Ok(vec![("get_it".into(), "{}".into())])
        );
    }
    assert!(matches!(
        calls_heard(Chat, &[piece(Some("a"), None, "{}"), end]),
        Err(AnswerFault::Failed(_))
    ));
}

#[test]
fn interleaved_items_of_a_response_keep_their_own_arguments() {
    let item = |what, n: u64, arguments: &str| {
        let call =
            json!({"type": "function_call", "name": format!("f{n}"), "arguments": arguments});
        json!({"type": format!("response.output_item.{what}"), "output_index": n, "item": call})
    };
    let delta = |n: u64| json!({"type": "response.function_call_arguments.delta", "output_index": n, "delta": format!("[{n}]")});
    let end = json!({"type": "response.completed", "response": {"status": "completed"}});
    for (one, other) in [(0, 1), (1, 0)] {
        let [done, later] = [one, other].map(|n| item("done", n, &format!("[{n}]")));
        let events = [
            item("added", 0, ""),
            item("added", 1, ""),
            delta(one),
            delta(other),
            done,
            later,
            end.clone(),
        ];
        assert_eq!(
            calls_heard(Responses, &events),
            Ok(vec![("f0".into(), "[0]".into()), ("f1".into(), "[1]".into())])
        );
    }
}

fn given(trip: &Trip, more: &str, body: Value) -> Value {
    serde_json::from_slice(
        &trip.asking(more).whole(body.to_string().as_bytes()).1.unwrap().unwrap(),
    )
    .unwrap()
}

#[test]
fn commentary_is_a_paragraph_of_its_own_and_no_part_of_a_structured_answer() {
    let message =
        |phase, text| json!({"type": "message", "phase": phase, "content": [{ "text": text }]});
    let response =
        json!({"output": [message("commentary", "One moment."), message("final_answer", "{}")]});
    let said = |more, response| {
        given(&Trip::new(Chat, Responses), more, response)["choices"][0]["message"].take()
    };
    assert_eq!(said("", response.clone())["content"], "One moment.\n\n{}");
    assert_eq!(said(r#","response_format":{"type":"json_object"}"#, response)["content"], "{}");
    let refusal =
        said("", json!({"output": [{"type": "message", "content": [{"refusal": "No."}]}]}));
    assert_eq!((&refusal["content"], &refusal["refusal"]), (&Value::Null, &json!("No.")));
}

#[test]
fn a_messages_caller_gets_nothing_that_anthropic_would_refuse_in_a_later_turn() {
    let message = json!({"content": "\n\n", "tool_calls": [{"id": "functions.f:0", "function": {"name": "f"}}]});
    let content = given(
        &Trip::new(Messages, Chat),
        "",
        json!({"choices": [{"message": message, "finish_reason": "stop"}]}),
    )["content"]
        .take();
    assert!(
        content.as_array().unwrap().len() == 1
            && content[0]["id"].as_str().unwrap().starts_with("call_"),
        "{content}"
    );
}

#[test]
fn a_translated_response_repeats_the_callers_format_and_tools() {
    let more = ",\"text\": {\n\"format\": {\"type\": \"json_object\"}},\"tools\":[{\"type\":\"function\",\"name\":\"f\"}],\"stream\":true";
    let (mut stream, mut out) = (Trip::new(Responses, Chat).asking(more).stream(), BytesMut::new());
    stream.relay(framed(&answer(Chat, "stop", ARGUMENTS).1).as_bytes(), &mut out).unwrap();
    for response in unframed(&out).iter().filter_map(|event| event.get("response")) {
        assert_eq!(
            (&response["text"]["format"]["type"], &response["tools"][0]["name"]),
            (&json!("json_object"), &json!("f"))
        );
    }
    assert!(stream.is_done());
}

#[test]
fn a_cut_call_cuts_the_answer_whatever_follows_it() {
    let call = |index: u64, arguments| json!({"tool_calls": [{"index": index, "id": format!("c{index}"), "function": {"name": "rm", "arguments": arguments}}]});
    for after in [json!({"content": "\n"}), call(1, "{}")] {
        let events = [call(0, r#"{"path":"/tm"#), after]
            .map(|delta| json!({"choices": [{ "delta": delta }]}));
        let end = json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]});
        let stream = framed(&[&events[..], &[end]].concat());
        let (out, ..) = relayed(&Trip::new(Responses, Chat), [stream.as_bytes()]);
        let last = unframed(&out).pop().unwrap();
        assert_eq!(last["type"], "response.incomplete");
        assert_eq!(last["response"]["output"][0]["status"], "incomplete");
    }
}

#[test]
fn the_calls_of_a_whole_message_stay_apart_though_they_share_an_id() {
    let call = |name| json!({"id": "call_0", "function": {"name": name, "arguments": "{}"}});
    let message = json!({"tool_calls": [call("read"), call("write")]});
    let body = json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]});
    let (_, answer) = Trip::new(Messages, Chat).asking("").whole(body.to_string().as_bytes());
    let answer: Value = serde_json::from_slice(&answer.unwrap().unwrap()).unwrap();
    assert_eq!([0, 1].map(|at| answer["content"][at]["name"].clone()), ["read", "write"]);
}

#[test]
fn a_thought_puts_no_gap_into_a_structured_answer() {
    let parts =
        json!([{"text": r#"{"a":"b"#}, {"text": "Hm", "thought": true}, {"text": r#"c"}"#}]);
    let body = json!({"candidates": [{"content": { "parts": parts }, "finishReason": "STOP"}]});
    let expected =
        Trip::new(Chat, Format::Gemini).asking(r#","response_format":{"type":"json_object"}"#);
    let answer = expected.whole(body.to_string().as_bytes()).1.unwrap().unwrap();
    let answer: Value = serde_json::from_slice(&answer).unwrap();
    assert_eq!(answer["choices"][0]["message"]["content"], r#"{"a":"bc"}"#);
}

#[test]
fn what_a_model_writes_gets_no_seal() {
    let action = json!({"type": "exec", "env": {"container": "docker", "file_id": "theirs"}});
    let tools = json!([{"annotations": {"container": "docker"}}]);
    let output = json!([{"type": "local_shell_call", "action": action}, {"type": "mcp_list_tools", "tools": tools}]);
    let body = json!({"status": "completed", "output": output}).to_string();
    assert_eq!(Trip::new(Responses, Responses).asking("").whole(body.as_bytes()).1, Ok(None));
}
