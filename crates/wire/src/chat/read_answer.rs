use std::sync::LazyLock;

use doorman_core::Usage;
use memchr::memmem::Finder;

use super::calls::Calls;
use crate::answer::{AnswerFault, Progress, Read, Seen, Sink};
use crate::json::Value;
use crate::neutral::{Event, Stop};

#[derive(Default)]
pub(crate) struct Reader {
    thought: String,
    calls: Calls,
    /// Text that came inside a call.
    waiting_text: String,
}

impl Read for Reader {
    /// Most events hold no usage, ending or error, and are not parsed.
    fn is_plain(&self, event: &[u8]) -> bool {
        static KEYS: LazyLock<[Finder<'static>; 3]> =
            LazyLock::new(|| ["\"finish_reason\"", "\"usage\"", "\"error\""].map(Finder::new));
        let may_matter = |key: &Finder<'_>| {
            key.find_iter(event).any(|at| {
                let value = event[at + key.needle().len()..].strip_prefix(b":");
                !value.is_some_and(|value| value.trim_ascii_start().starts_with(b"null"))
            })
        };
        event.starts_with(b"data: {") && !KEYS.iter().any(may_matter)
    }

    fn event(
        &mut self,
        chunk: Value<'_>,
        progress: &mut Progress,
        sink: Sink<'_>,
    ) -> Result<Seen, AnswerFault> {
        let mut seen = Seen::Nothing;
        progress.usage = usage(chunk.get("usage")).or(progress.usage);
        progress.note_tier(chunk.get("service_tier"));
        for choice in chunk.get("choices").each() {
            let said = choice.get("delta").or(choice.get("message"));
            self.said(said, sink);
            let says_something = |field: Value<'_>| {
                field.key() != "role" && !matches!(field.raw(), "null" | "\"\"" | "[]")
            };
            seen = seen.max(if said.children().any(says_something) {
                Seen::Piece
            } else {
                Seen::Empty
            });
            let Some(reason) = choice.get("finish_reason").filled() else { continue };
            self.end_thought(sink);
            self.end_calls(sink);
            seen = Seen::Piece;
            progress.finish(match reason {
                _ if self.calls.has_strays => Err("a tool call with no name"),
                "stop" | "eos" | "eos_token" | "stop_sequence" => Ok(Stop::End),
                "tool_calls" | "function_call" => Ok(Stop::Calls),
                "length" => Ok(Stop::Length),
                "content_filter" => Ok(Stop::Filtered),
                other => Err(other),
            });
        }
        Ok(seen)
    }
}

impl Reader {
    fn said(&mut self, said: Value<'_>, sink: Sink<'_>) {
        if let Some(thought) =
            said.get("reasoning_content").filled().or(said.get("reasoning").filled())
        {
            self.thought.push_str(thought);
            if self.calls.is_empty() {
                sink(Event::Thought(thought));
            }
        }
        for text in said.get("content").each().filter_map(|part| part.get("text").or(part).filled())
        {
            self.end_thought(sink);
            self.waiting_text += text;
            if !self.calls.is_inside_one() {
                self.end_calls(sink);
            }
        }
        sink(Event::Refusal(said.get("refusal").spelling().unwrap_or_default()));
        for piece in said.get("tool_calls").children() {
            self.end_thought(sink);
            self.calls.take(piece, sink);
            // Each entry of a whole message is a call of its own, whatever its id.
            if said.key() == "message" {
                self.calls.pass_on_all(sink);
            }
        }
    }

    fn end_calls(&mut self, sink: Sink<'_>) {
        self.calls.pass_on_all(sink);
        sink(Event::Text(&self.waiting_text));
        self.waiting_text.clear();
    }

    fn end_thought(&mut self, sink: Sink<'_>) {
        if !self.thought.is_empty() && self.calls.is_empty() {
            sink(Event::Reasoning(&format!("\"{}\"", std::mem::take(&mut self.thought))));
        }
    }
}

/// Reads the `usage` of any of OpenAI's APIs. One that makes no sense is as good as none.
pub(crate) fn usage(usage: Value<'_>) -> Option<Usage> {
    let (mut input, mut output, mut caching, mut thinking) =
        <(Value<'_>, Value<'_>, Value<'_>, Value<'_>)>::default();
    for member in usage.children() {
        match &*member.key() {
            "prompt_tokens" | "input_tokens" => input = member,
            "completion_tokens" | "output_tokens" => output = member,
            "prompt_tokens_details" | "input_tokens_details" => caching = member,
            "completion_tokens_details" | "output_tokens_details" => thinking = member,
            _ => {}
        }
    }
    let input = input.count()?;
    // Embeddings have only a total, which is their input.
    let output = output
        .count()
        .or_else(|| (usage.get("total_tokens").count() == Some(input)).then_some(0))?;
    let usage = Usage {
        input,
        cache_read: caching.count_of("cached_tokens"),
        cache_write: caching.count_of("cache_write_tokens"),
        cache_write_long: caching.get("cache_write_tokens_details").count_of("ttl_12h_tokens"),
        output,
        reasoning: thinking.count_of("reasoning_tokens"),
    };
    Some(usage.made_consistent())
}
