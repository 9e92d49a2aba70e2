use bytes::BytesMut;
use doorman_core::{Format, Usage};
use doorman_wire::sse::MAX_EVENT_BYTES;
use doorman_wire::{AnswerFault, Complaint, Stream};
use proptest::prelude::*;

use crate::trip::Trip;

const OPENING: &str =
    "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\n\n";
const TEXT: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"門🚪 \\\"usage\\\"\"},\"finish_reason\":null}],\"usage\":null}\n\n";
const FINISH: &str = "data: {\"choices\":[{\"delta\":{},\"finish_reason\": \"stop\"}]}\n\n";
const USAGE: &str =
    "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":7,\"completion_tokens\":3}}\n\n";
const DONE: &str = "data: [DONE]\n\n";

fn stream(fields: &str) -> Stream {
    Trip::new(Format::Chat, Format::Chat).asking(&format!(r#","stream":true{fields}"#)).stream()
}

fn relay(stream: &mut Stream, events: &[&str]) -> Result<String, AnswerFault> {
    let mut out = BytesMut::new();
    stream.relay(events.concat().as_bytes(), &mut out)?;
    Ok(String::from_utf8_lossy(&out).into_owned())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_cutting_gives_the_same_events_and_usage(size in 1..40usize, crlf: bool, asked: bool) {
        let spell = |events: &[&str]| events.concat().replace('\n', if crlf { "\r\n" } else { "\n" });
        let mut stream = stream(if asked { r#","stream_options":{"include_usage":true}"# } else { "" });
        let mut out = BytesMut::new();
        for read in spell(&[OPENING, ": ping\n\n", TEXT, TEXT, FINISH, USAGE, DONE]).as_bytes().chunks(size) {
            stream.relay(read, &mut out).unwrap();
            prop_assert!(out.is_empty() || out.ends_with(spell(&["\n\n"]).as_bytes()));
        }
        let usage = if asked { USAGE } else { "" };
        prop_assert_eq!(out, spell(&[OPENING, ": ping\n\n", TEXT, TEXT, FINISH, usage, DONE]));
        prop_assert_eq!(stream.reading().usage, Some(Usage::new(7, 3)));
        prop_assert!(stream.is_done());
    }
}

#[test]
fn opening_events_are_not_content() {
    let mut stream = stream("");
    relay(&mut stream, &["data: {\"choices\":[],\"prompt_filter_results\":[]}\n\n", OPENING])
        .unwrap();
    assert!(!stream.has_content());
    relay(&mut stream, &[TEXT]).unwrap();
    assert!(stream.has_content());
}

#[test]
fn usage_beside_a_choice_is_hidden_without_losing_the_choice() {
    let both = "data: {\"choices\":[{\"finish_reason\":\"stop\"}],\ndata: \"usage\":{\"prompt_tokens\":1,\"completion_tokens\":2}}\n\n";
    let mut stream = stream("");
    let out = relay(&mut stream, &[both]).unwrap();
    assert_eq!(out, "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n");
    assert_eq!(stream.reading().usage, Some(Usage::new(1, 2)));
}

#[test]
fn an_answer_is_whole_only_when_every_choice_has_finished() {
    let mut stream = stream(r#","n":2"#);
    relay(&mut stream, &[TEXT, FINISH]).unwrap();
    let mut out = BytesMut::new();
    assert_eq!(stream.end(&mut out), Err(AnswerFault::Unfinished));
    relay(&mut stream, &[FINISH]).unwrap();
    assert_eq!((stream.end(&mut out), &*out), (Ok(()), DONE.as_bytes()));
}

#[test]
fn faults_are_named() {
    let error = "data: {\"error\":{\"message\":\"busy\"}}\n\n";
    assert_eq!(
        relay(&mut stream(""), &[TEXT, error]),
        Err(AnswerFault::Reported(Complaint {
            message: Some("busy".into()),
            is_well_formed: true,
            ..Complaint::default()
        }))
    );
    assert_eq!(relay(&mut stream(""), &[TEXT, DONE]), Err(AnswerFault::Unfinished));
    assert_eq!(relay(&mut stream(""), &["data: <html>\n\n"]), Err(AnswerFault::Garbled));
    let endless = "x".repeat(MAX_EVENT_BYTES);
    assert_eq!(relay(&mut stream(""), &["data: ", &endless]), Err(AnswerFault::TooLarge));
}

#[test]
fn output_is_estimated_from_events_and_their_size() {
    let mut stream = stream("");
    relay(&mut stream, &[TEXT, TEXT, TEXT]).unwrap();
    assert_eq!(stream.reading().estimated_output, 3);
    relay(&mut stream, &[&TEXT.replace('門', &"word".repeat(100))]).unwrap();
    assert_eq!(stream.reading().estimated_output, 100);
}
