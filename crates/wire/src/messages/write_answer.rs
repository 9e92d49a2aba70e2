use bytes::BytesMut;
use doorman_core::Usage;

use crate::answer::Write;
use crate::json::{self, Json, Member, NULL, Raw, joined, list, or_null, unescape, with};
use crate::neutral::{Answer, Block, Kind, Step, Stop, as_object};
use crate::sse;

pub(crate) struct Writer;

impl Write for Writer {
    fn step(&mut self, step: Step<'_>, answer: &Answer, out: &mut BytesMut) {
        match (step, answer.last()) {
            (Step::Begin, _) => {
                sse::write_typed("message_start", members!["message": message(answer, None)], out)
            }
            (Step::Open, Some((opened, index))) => {
                sse::write_typed(
                    "content_block_start",
                    members!["index": index, "content_block": block(opened)],
                    out,
                );
            }
            (Step::Piece(piece), Some((block, index))) => match block.kind {
                Kind::Text => write_delta(index, "text_delta", Member("text", piece), out),
                Kind::Thought(_) => {
                    write_delta(index, "thinking_delta", Member("thinking", piece), out)
                }
                Kind::Call { .. } => {
                    write_delta(index, "input_json_delta", Member("partial_json", piece), out)
                }
            },
            (Step::Close, Some((block, index))) => {
                if let Kind::Thought(seal) = &block.kind {
                    write_signature(index, seal, out);
                }
                sse::write_typed("content_block_stop", members!["index": index], out);
            }
            (Step::End, _) => {
                let delta =
                    object! { "stop_reason": stop_reason(answer.stop), "stop_sequence": NULL };
                sse::write_typed(
                    "message_delta",
                    members!["delta": delta, "usage": usage(answer.usage)],
                    out,
                );
                sse::write_typed("message_stop", (), out);
            }
            (_, None) => {}
        }
    }

    fn whole(&self, answer: &Answer, out: &mut BytesMut) {
        message(answer, Some(stop_reason(answer.stop))).write(out);
    }
}

pub(crate) fn write_signature(index: u64, seal: &str, out: &mut BytesMut) {
    write_delta(index, "signature_delta", Member("signature", seal), out);
}

fn write_delta(index: u64, kind: &str, piece: impl Json, out: &mut BytesMut) {
    sse::write_typed(
        "content_block_delta",
        members!["index": index, "delta": object! { "type": kind, ..piece }],
        out,
    );
}

fn message(answer: &Answer, stop_reason: Option<&str>) -> impl Json {
    object! {
        "id": joined(["msg_", &answer.id]),
        "type": "message",
        "role": "assistant",
        "model": &*answer.model,
        "content": list(answer.blocks.iter().map(block)),
        "stop_reason": or_null(stop_reason),
        "stop_sequence": NULL,
        "usage": usage(answer.usage),
    }
}

fn block(Block { kind, text, is_cut }: &Block) -> impl Json {
    with(move |out| match kind {
        Kind::Text => object! { "type": "text", "text": &**text }.write(out),
        Kind::Thought(seal) => {
            object! { "type": "thinking", "thinking": &**text, "signature": &**seal }.write(out)
        }
        Kind::Call { id, tool } => {
            let has_none = text.is_empty() || (*is_cut && !json::spells_json(text));
            let arguments = unescape(text).filter(|_| !has_none).unwrap_or_else(|| "{}".into());
            object! {
                "type": "tool_use",
                "id": &**id,
                "name": &*tool.name,
                "input": Raw(as_object(&arguments)),
            }
            .write(out);
        }
    })
}

fn stop_reason(stop: Stop) -> &'static str {
    match stop {
        Stop::End => "end_turn",
        Stop::Calls => "tool_use",
        Stop::Length => "max_tokens",
        Stop::Filtered => "refusal",
    }
}

fn usage(usage: Usage) -> impl Json {
    object! {
        "input_tokens": usage.input - usage.cache_read - usage.cache_write,
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "output_tokens": usage.output,
        "output_tokens_details": (usage.reasoning > 0).then_some(object! {
            "thinking_tokens": usage.reasoning,
        }),
    }
}
