//! Every upstream's answer, for every caller.

use bytes::BytesMut;
use doorman_core::Format::{self, Chat, Gemini, Messages, Responses};
use doorman_core::Usage;
use doorman_wire::{AnswerFault, Cause, Reading};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::said::{
    ARGUMENTS, CUT_ARGUMENTS, Heard, TEXT, THOUGHT, USAGE, answer, framed, unframed,
};
use crate::trip::Trip;

const CALLERS: [Format; 3] = [Chat, Responses, Messages];
const UPSTREAMS: [(Format, &str); 4] =
    [(Chat, "tool_calls"), (Responses, "completed"), (Messages, "tool_use"), (Gemini, "STOP")];

fn trips() -> impl Iterator<Item = (Trip, &'static str)> {
    CALLERS.into_iter().flat_map(|from| UPSTREAMS.map(|(to, stop)| (Trip::new(from, to), stop)))
}

/// What the caller gets, how the stream ended, and what it used.
pub(crate) fn relayed<'a>(
    trip: &Trip,
    reads: impl IntoIterator<Item = &'a [u8]>,
) -> (BytesMut, Result<(), AnswerFault>, Reading) {
    let (mut stream, mut out) = (trip.asking(r#","stream":true"#).stream(), BytesMut::new());
    let relayed = reads.into_iter().try_for_each(|read| stream.relay(read, &mut out));
    let ending = relayed.and_then(|()| stream.end(&mut out));
    (out, ending, stream.reading())
}

fn whole(trip: &Trip, body: &Value) -> (Result<Value, AnswerFault>, Reading) {
    let (reading, changed) = trip.asking("").whole(body.to_string().as_bytes());
    (
        changed.map(|changed| {
            changed.map_or(body.clone(), |json| serde_json::from_slice(&json).unwrap())
        }),
        reading,
    )
}

#[test]
fn thoughts_text_calls_and_usage_reach_every_caller_and_signatures_reach_none() {
    for (trip, stop) in trips() {
        let (body, events) = answer(trip.to, stop, ARGUMENTS);
        let (stream, ending, streamed) = relayed(&trip, [framed(&events).as_bytes()]);
        let (body, unstreamed) = whole(&trip, &body);
        assert_eq!((ending, streamed.usage, unstreamed.usage), (Ok(()), Some(USAGE), Some(USAGE)));
        for events in [unframed(&stream), vec![body.unwrap()]] {
            let (heard, pair) = (Heard::of(trip.from, &events), (trip.from, trip.to));
            assert!(!json!(events).to_string().contains("SECRET"), "{pair:?}");
            assert_eq!((&*heard.thought, &*heard.text), (THOUGHT, TEXT), "{pair:?}");
            let stop =
                UPSTREAMS.iter().find(|(format, _)| *format == trip.from).map(|(_, stop)| *stop);
            assert_eq!(heard.stop.as_deref(), stop, "{pair:?}");
            assert_eq!(heard.calls[1..], [("weather".into(), ARGUMENTS.into())], "{pair:?}");
            assert!(
                trip.from == trip.to || heard.calls[0] == ("now".into(), "{}".into()),
                "{pair:?} {heard:?}"
            );
        }
    }
}

#[test]
fn a_stream_that_is_cut_in_two_at_any_byte_gives_the_same() {
    for (trip, stop) in trips() {
        let stream = framed(&answer(trip.to, stop, ARGUMENTS).1);
        let uncut = relayed(&trip, [stream.as_bytes()]);
        for at in 0..stream.len() {
            let (head, tail) = stream.as_bytes().split_at(at);
            assert_eq!(relayed(&trip, [head, tail]), uncut, "{:?} {:?} {at}", trip.from, trip.to);
        }
    }
}

#[test]
fn a_stream_that_ends_at_any_byte_is_whole_or_is_a_fault() {
    for (trip, stop) in trips() {
        let stream = framed(&answer(trip.to, stop, ARGUMENTS).1);
        let all = Heard::of(trip.from, &unframed(&relayed(&trip, [stream.as_bytes()]).0));
        for at in 0..stream.len() {
            let (out, ending, _) = relayed(&trip, [&stream.as_bytes()[..at]]);
            let heard = Heard::of(trip.from, &unframed(&out));
            match ending {
                Ok(()) => assert_eq!(heard, all),
                Err(fault) => assert_eq!((fault, heard.stop), (AnswerFault::Unfinished, None)),
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn reads_of_any_size_and_either_line_end_give_the_same(pair in 0..12usize, size in 1..60usize, crlf: bool) {
        let (trip, stop) = trips().nth(pair).unwrap();
        let stream = framed(&answer(trip.to, stop, ARGUMENTS).1);
        let (uncut, ..) = relayed(&trip, [stream.as_bytes()]);
        let spelled = stream.replace('\n', if crlf { "\r\n" } else { "\n" });
        let (out, ending, reading) = relayed(&trip, spelled.as_bytes().chunks(size));
        prop_assert_eq!((unframed(&out), ending, reading.usage), (unframed(&uncut), Ok(()), Some(USAGE)));
    }
}

#[test]
fn each_stop_reason_in_the_middle_of_arguments_becomes_its_equivalent() {
    // In the order of `CALLERS`.
    let length = Some(["length", "max_output_tokens", "max_tokens"]);
    // Whatever the upstream says, arguments that stop short were cut.
    let filtered = Some(["content_filter", "content_filter", "refusal"]);
    let reasons: [(Format, &[&str], _); 14] = [
        (Chat, &["stop", "tool_calls"], length),
        (Chat, &["length"], length),
        (Chat, &["content_filter"], filtered),
        (Chat, &["abort", "error"], None),
        (Responses, &["completed"], length),
        (Responses, &["max_output_tokens", "max_messages", "reasoning_deadline_exceeded"], length),
        (Responses, &["content_filter"], filtered),
        (Responses, &["cancelled"], None),
        (Messages, &["max_tokens", "model_context_window_exceeded", "pause_turn"], length),
        (Messages, &["refusal"], filtered),
        (Messages, &["schema_enforcement_failed", "invented_later"], None),
        (Gemini, &["MAX_TOKENS", "CONTINUATION"], length),
        (
            Gemini,
            &["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY"],
            filtered,
        ),
        (Gemini, &["MALFORMED_FUNCTION_CALL", "MISSING_THOUGHT_SIGNATURE", "OTHER"], None),
    ];
    for (to, reason, equivalents) in
        reasons.iter().flat_map(|(to, all, same)| all.iter().map(move |one| (*to, *one, same)))
    {
        for (index, from) in CALLERS.into_iter().enumerate().filter(|(_, from)| *from != to) {
            let (trip, (body, events)) = (Trip::new(from, to), answer(to, reason, CUT_ARGUMENTS));
            let (stream, ending, streamed) = relayed(&trip, [framed(&events).as_bytes()]);
            let (body, unstreamed) = whole(&trip, &body);
            let expected = equivalents
                .map(|all| Some(all[index].to_owned()))
                .ok_or(AnswerFault::Failed(reason.into()));
            assert_eq!(
                ending.map(|()| Heard::of(from, &unframed(&stream)).stop),
                expected,
                "{to:?} {reason} {from:?}"
            );
            assert_eq!(
                body.map(|body| Heard::of(from, &[body]).stop),
                expected,
                "{to:?} {reason} {from:?}"
            );
            assert_eq!([streamed.usage, unstreamed.usage], [Some(USAGE); 2]);
        }
    }
}

#[test]
fn a_call_that_was_cut_is_marked_so_in_a_response() {
    let (body, _) = whole(&Trip::new(Responses, Chat), &answer(Chat, "length", CUT_ARGUMENTS).0);
    let statuses: Vec<_> = body.unwrap()["output"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["status"].clone())
        .collect();
    assert_eq!(json!(statuses), json!([null, "completed", "completed", "incomplete"]));
}

#[test]
fn calls_that_are_interleaved_come_out_one_after_the_other() {
    let delta = |call| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
    let open = |index, name| {
        delta(
            json!({"index": index, "id": name, "function": {"name": name, "arguments": "{\"n\":"}}),
        )
    };
    let more =
        |index| delta(json!({"index": index, "function": {"arguments": format!("{index}}}")}}));
    let end = json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]});
    let (out, ..) = relayed(
        &Trip::new(Messages, Chat),
        [framed(&[open(0, "a"), open(1, "b"), more(1), more(0), end]).as_bytes()],
    );
    let calls = Heard::of(Messages, &unframed(&out)).calls;
    assert_eq!(calls, [("a".into(), r#"{"n":0}"#.into()), ("b".into(), r#"{"n":1}"#.into())]);
}

#[test]
fn an_error_inside_a_stream_is_found_in_each_of_its_forms() {
    for (to, error) in [
        (
            Responses,
            "event: error\ndata: {\"type\":\"error\",\"code\":\"x\",\"message\":\"busy\"}\n\n",
        ),
        (
            Responses,
            "event: error\ndata: {\"type\":\"error\",\"error\":{\"message\":\"busy\"}}\n\n",
        ),
        (
            Responses,
            "data: {\"type\":\"response.failed\",\"response\":{\"status\":\"failed\",\"error\":{\"message\":\"busy\"}}}\n\n",
        ),
        (
            Messages,
            "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\",\"message\":\"busy\"}}\n\n",
        ),
        (Gemini, "{\n  \"error\": {\"code\": 503, \"message\": \"busy\"}\n}\n"),
        (Chat, "data: {\"error\":\"busy\"}\n\n"),
    ] {
        for from in CALLERS {
            let (_, ending, _) = relayed(&Trip::new(from, to), [error.as_bytes()]);
            assert!(
                matches!(&ending, Err(AnswerFault::Reported(said)) if said.message.as_deref() == Some("busy")),
                "{error}: {ending:?}"
            );
        }
    }
    let too_long = json!({"status": "failed", "output": [], "error": {"code": "context_length_exceeded", "message": "No."}});
    let (fault, _) = whole(&Trip::new(Chat, Responses), &too_long);
    assert!(
        matches!(fault, Err(AnswerFault::Reported(said)) if said.cause == Some(Cause::TooLong))
    );
}

#[test]
fn anthropics_three_inputs_and_its_compactions_are_added_up() {
    let usage = json!({
        "input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300, "output_tokens": 4, "speed": "fast",
        "service_tier": "standard", "cache_creation": {"ephemeral_1h_input_tokens": 100},
        "iterations": [{"type": "compaction", "input_tokens": 5000, "output_tokens": 60}, {"type": "message", "input_tokens": 1}],
    });
    let (_, reading) = whole(
        &Trip::new(Messages, Messages),
        &json!({"content": [], "stop_reason": "end_turn", "usage": usage}),
    );
    let usage = Usage {
        input: 5321,
        cache_read: 20,
        cache_write: 300,
        cache_write_long: 100,
        output: 64,
        reasoning: 0,
    };
    assert_eq!((reading.usage, reading.service_tier.as_deref()), (Some(usage), Some("fast")));
}

#[test]
fn a_prompt_that_gemini_blocks_is_a_filtered_answer() {
    let blocked = json!({"promptFeedback": {"blockReason": "OTHER"}, "usageMetadata": {"promptTokenCount": 7}});
    let (body, reading) = whole(&Trip::new(Chat, Gemini), &blocked);
    assert_eq!(
        (Heard::of(Chat, &[body.unwrap()]).stop.as_deref(), reading.usage),
        (Some("content_filter"), Some(Usage::new(7, 0)))
    );
}

#[test]
fn gemini_makes_one_call_at_a_time_if_that_was_asked_for() {
    let expected = Trip::new(Chat, Gemini).asking(r#","parallel_tool_calls":false"#);
    let (_, body) = expected.whole(answer(Gemini, "STOP", ARGUMENTS).0.to_string().as_bytes());
    let heard = Heard::of(Chat, &[serde_json::from_slice(&body.unwrap().unwrap()).unwrap()]);
    assert_eq!(heard.calls, [("now".into(), "{}".into())]);
}
