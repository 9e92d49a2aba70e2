use bytes::BytesMut;
use doorman_core::Usage;

use crate::answer::Write;
use crate::json::{EMPTY_ARRAY, Json, Member, NULL, Raw, joined, list, or_null};
use crate::neutral::{Answer, Block, Kind, Step, Stop};
use crate::sse;

pub(crate) struct Writer {
    pub(crate) shows_usage: bool,
}

impl Write for Writer {
    fn step(&mut self, step: Step<'_>, answer: &Answer, out: &mut BytesMut) {
        let index = answer.calls.saturating_sub(1);
        match (step, answer.last().map(|(block, _)| &block.kind)) {
            (Step::Begin, _) => {
                delta(answer, members!["role": "assistant", "content": ""], None, out)
            }
            (Step::Open, Some(Kind::Call { id, tool })) => {
                let call = object! { "index": index, ..call(id, &tool.name, "") };
                delta(answer, members!["tool_calls": list([call])], None, out);
            }
            (Step::Piece(piece), Some(Kind::Text)) => delta(
                answer,
                Member(if answer.is_refusal { "refusal" } else { "content" }, piece),
                None,
                out,
            ),
            (Step::Piece(piece), Some(Kind::Thought(_))) => {
                delta(answer, members!["reasoning_content": piece], None, out)
            }
            (Step::Piece(piece), _) => {
                let call = object! { "index": index, "function": object! { "arguments": piece } };
                delta(answer, members!["tool_calls": list([call])], None, out);
            }
            (Step::End, _) => {
                delta(answer, (), Some(finish_reason(answer.stop)), out);
                if self.shows_usage {
                    chunk(
                        answer,
                        members!["choices": EMPTY_ARRAY, "usage": usage(answer.usage)],
                        out,
                    );
                }
                sse::write(Raw("[DONE]"), out);
            }
            (Step::Open | Step::Close, _) => {}
        }
    }

    fn whole(&self, answer: &Answer, out: &mut BytesMut) {
        let all = |is_wanted: fn(&Kind) -> bool| {
            let blocks = answer.blocks.iter().filter(|block| is_wanted(&block.kind));
            Some(blocks.map(|block| &*block.text).collect::<String>())
                .filter(|text| !text.is_empty())
        };
        let calls = answer.blocks.iter().filter_map(|Block { kind, text, .. }| match kind {
            Kind::Call { id, tool } => Some(object! { ..call(id, &tool.name, text) }),
            _ => None,
        });
        let mut text = all(|kind| matches!(kind, Kind::Text));
        let refusal = text.take_if(|_| answer.is_refusal);
        let message = object! {
            "role": "assistant",
            "content": or_null(text.or((answer.calls == 0 && refusal.is_none()).then(String::new))),
            "refusal": or_null(refusal),
            "reasoning_content": all(|kind| matches!(kind, Kind::Thought(_))),
            "tool_calls": (answer.calls > 0).then(|| list(calls)),
        };
        let choice = object! {
            "index": 0,
            "message": message,
            "logprobs": NULL,
            "finish_reason": finish_reason(answer.stop),
        };
        let rest = members!["choices": list([choice]), "usage": usage(answer.usage)];
        headed(answer, "chat.completion", rest).write(out);
    }
}

fn call(id: &str, name: &str, arguments: &str) -> impl Json {
    members![
        "id": id,
        "type": "function",
        "function": object! { "name": name, "arguments": arguments },
    ]
}

fn delta(answer: &Answer, delta: impl Json, finish_reason: Option<&str>, out: &mut BytesMut) {
    let choice = object! {
        "index": 0,
        "delta": object! { ..delta },
        "finish_reason": or_null(finish_reason),
    };
    chunk(answer, members!["choices": list([choice])], out);
}

fn chunk(answer: &Answer, rest: impl Json, out: &mut BytesMut) {
    sse::write(headed(answer, "chat.completion.chunk", rest), out);
}

fn headed(answer: &Answer, object: &str, rest: impl Json) -> impl Json {
    let id = joined(["chatcmpl-", &answer.id]);
    object! {
        "id": id,
        "object": object,
        "created": answer.created,
        "model": &*answer.model,
        ..rest,
    }
}

fn finish_reason(stop: Stop) -> &'static str {
    match stop {
        Stop::End => "stop",
        Stop::Calls => "tool_calls",
        Stop::Length => "length",
        Stop::Filtered => "content_filter",
    }
}

fn usage(usage: Usage) -> impl Json {
    object! {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input.saturating_add(usage.output),
        "prompt_tokens_details": object! {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write,
        },
        "completion_tokens_details": object! { "reasoning_tokens": usage.reasoning },
    }
}
