use bytes::BytesMut;
use doorman_core::{Format, Refusal, Usage};

use crate::answer::Write;
use crate::error::{account, error};
use crate::json::{EMPTY_ARRAY, Json, Member, NULL, Raw, Value, joined, list, or_null, with};
use crate::neutral::{Answer, Block, Kind, Step, Stop};
use crate::sse;

#[derive(Default)]
pub(crate) struct Writer {
    sequence: u64,
}

impl Write for Writer {
    fn step(&mut self, step: Step<'_>, answer: &Answer, out: &mut BytesMut) {
        match (step, answer.last()) {
            (Step::Begin, _) => {
                for kind in ["response.created", "response.in_progress"] {
                    let rest = members!["error": NULL, "output": EMPTY_ARRAY, ..Raw(&answer.echo)];
                    let response =
                        response(&answer.id, &answer.model, answer.created, "in_progress", rest);
                    self.event(kind, members!["response": response], out);
                }
            }
            (Step::End, _) => {
                let kind = if why_incomplete(answer.stop).is_some() {
                    "response.incomplete"
                } else {
                    "response.completed"
                };
                self.event(kind, members!["response": finished(answer)], out);
            }
            (_, Some((block, index))) => self.block_step(step, &Item { answer, block, index }, out),
            (_, None) => {}
        }
    }

    fn whole(&self, answer: &Answer, out: &mut BytesMut) {
        finished(answer).write(out);
    }
}

impl Writer {
    fn block_step(&mut self, step: Step<'_>, item: &Item<'_>, out: &mut BytesMut) {
        let Item { block, index, .. } = *item;
        // The names of the events about its part and its text, and the key of the whole text.
        let (part_name, text_name, text_key) = match &block.kind {
            Kind::Text => ("content_part", "output_text", "text"),
            Kind::Thought(_) => ("reasoning_summary_part", "reasoning_summary_text", "text"),
            _ if block.takes_text() => ("", "custom_tool_call_input", "input"),
            Kind::Call { .. } => ("", "function_call_arguments", "arguments"),
        };
        let is_text = matches!(block.kind, Kind::Text);
        let at = || {
            members![
                "item_id": item.id(),
                "output_index": index,
                "content_index": is_text.then_some(0),
                "summary_index": matches!(block.kind, Kind::Thought(_)).then_some(0),
            ]
        };
        let no_logprobs = || members!["logprobs": is_text.then_some(EMPTY_ARRAY)];
        let name = |of, what| ["response.", of, what].concat();
        match step {
            Step::Open => {
                self.event(
                    "response.output_item.added",
                    members!["output_index": index, "item": item.json(false)],
                    out,
                );
            }
            Step::Piece(piece) => {
                if !part_name.is_empty() && block.text.len() == piece.len() {
                    self.event(
                        &name(part_name, ".added"),
                        members!["part": part(&block.kind, ""), ..at()],
                        out,
                    );
                }
                self.event(
                    &name(text_name, ".delta"),
                    members!["delta": piece, ..(at(), no_logprobs())],
                    out,
                );
            }
            _ => {
                if part_name.is_empty() || !block.text.is_empty() {
                    self.event(
                        &name(text_name, ".done"),
                        (Member(text_key, &*block.text), (at(), no_logprobs())),
                        out,
                    );
                }
                if !part_name.is_empty() && !block.text.is_empty() {
                    self.event(
                        &name(part_name, ".done"),
                        members!["part": part(&block.kind, &block.text), ..at()],
                        out,
                    );
                }
                self.event(
                    "response.output_item.done",
                    members!["output_index": index, "item": item.json(true)],
                    out,
                );
            }
        }
    }

    fn event(&mut self, kind: &str, rest: impl Json, out: &mut BytesMut) {
        sse::write_typed(kind, members!["sequence_number": self.sequence, ..rest], out);
        self.sequence += 1;
    }
}

#[derive(Clone, Copy)]
struct Item<'a> {
    answer: &'a Answer,
    block: &'a Block,
    index: u64,
}

impl Item<'_> {
    fn id(self) -> impl Json {
        let prefix = match self.block.kind {
            Kind::Text => "msg",
            Kind::Thought(_) => "rs",
            Kind::Call { .. } if self.block.takes_text() => "ctc",
            Kind::Call { .. } => "fc",
        };
        with(move |out| {
            joined([prefix, "_", &self.answer.id, itoa::Buffer::new().format(self.index)])
                .write(out)
        })
    }

    fn json(self, is_done: bool) -> impl Json {
        let Block { kind, text, is_cut } = self.block;
        let status = match (is_done, is_cut) {
            (false, _) => "in_progress",
            (true, false) => "completed",
            (true, true) => "incomplete",
        };
        let parts = list((!text.is_empty()).then(|| part(kind, text)));
        let rest = with(move |out| match kind {
            Kind::Text => {
                members!["type": "message", "status": status, "role": "assistant", "content": parts]
                    .write(out)
            }
            Kind::Thought(seal) => {
                members![
                    "type": "reasoning",
                    "summary": parts,
                    "encrypted_content": is_done.then_some(&**seal),
                ]
                .write(out);
            }
            Kind::Call { id, tool } => members![
                "type": if tool.takes_text { "custom_tool_call" } else { "function_call" },
                "status": status,
                "call_id": &**id,
                "name": &*tool.name,
                "namespace": tool.namespace.as_deref(),
                ..Member(if tool.takes_text { "input" } else { "arguments" }, &**text),
            ]
            .write(out),
        });
        object! { "id": self.id(), ..rest }
    }
}

fn part(kind: &Kind, text: &str) -> impl Json {
    let none = matches!(kind, Kind::Text).then_some(EMPTY_ARRAY);
    let kind = if none.is_some() { "output_text" } else { "summary_text" };
    object! { "type": kind, "text": text, "annotations": none, "logprobs": none }
}

fn why_incomplete(stop: Stop) -> Option<&'static str> {
    match stop {
        Stop::End | Stop::Calls => None,
        Stop::Length => Some("max_output_tokens"),
        Stop::Filtered => Some("content_filter"),
    }
}

fn finished(answer: &Answer) -> impl Json {
    let Usage { input, output, cache_read, cache_write, reasoning, .. } = answer.usage;
    let why = why_incomplete(answer.stop);
    let items = answer
        .blocks
        .iter()
        .zip(0..)
        .map(|(block, index)| Item { answer, block, index }.json(true));
    let rest = members![
        "error": NULL,
        "incomplete_details": or_null(why.map(|reason| object! { "reason": reason })),
        "output": list(items),
        "usage": object! {
            "input_tokens": input,
            "input_tokens_details": object! {
                "cached_tokens": cache_read,
                "cache_write_tokens": cache_write,
            },
            "output_tokens": output,
            "output_tokens_details": object! { "reasoning_tokens": reasoning },
            "total_tokens": input.saturating_add(output),
        },
        ..Raw(&answer.echo),
    ];
    response(
        &answer.id,
        &answer.model,
        answer.created,
        if why.is_some() { "incomplete" } else { "completed" },
        rest,
    )
}

fn response(id: &str, model: &str, created: u64, status: &str, rest: impl Json) -> impl Json {
    object! {
        "id": joined(["resp_", id]),
        "object": "response",
        "created_at": created,
        "status": status,
        "model": model,
        "store": false,
        ..rest
    }
}

/// The members of `request` that a response repeats, each after a comma and all on one line.
/// LangChain looks there for the answer's format.
pub(crate) fn echo(request: Value<'_>) -> String {
    repeated(request).into_string().replace(['\n', '\r'], " ")
}

fn repeated(request: Value<'_>) -> impl Json {
    let or = |name, usual| {
        Raw(Some(request.get(name).raw()).filter(|json| !json.is_empty()).unwrap_or(usual))
    };
    members![
        "parallel_tool_calls": or("parallel_tool_calls", "true"),
        "tool_choice": or("tool_choice", "\"auto\""),
        "tools": or("tools", "[]"),
        "text": request.get("text"),
    ]
}

/// The SDKs raise on the first of these events, and Codex reads the second.
pub(crate) fn write_failure(refusal: &Refusal, id: &str, sequence: u64, out: &mut BytesMut) {
    let (format, mut writer) = (Format::Responses, Writer { sequence });
    writer.event(
        "error",
        members!["error": error(format, refusal), ..account(format, refusal)],
        out,
    );
    let code = match refusal.reason {
        reason @ "context_length_exceeded" => reason,
        _ => "server_error",
    };
    let message = crate::json::escape(&refusal.to_string()).into_owned();
    let rest = members![
        "error": object! { "code": code, "message": message },
        "output": EMPTY_ARRAY,
        ..repeated(Value::default()),
    ];
    writer.event("response.failed", members!["response": response(id, "", 0, "failed", rest)], out);
}
