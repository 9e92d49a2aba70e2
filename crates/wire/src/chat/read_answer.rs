use std::sync::LazyLock;

use doorman_core::Usage;
use memchr::memmem::Finder;

use crate::answer::{AnswerFault, Progress, Read, Seen, Sink};
use crate::json::{self, Value};
use crate::neutral::{Event, Stop};

#[derive(Default)]
pub(crate) struct Reader {
    thought: String,
    /// The one that is being passed on, and then those that wait for it to be whole.
    calls: Vec<Call>,
    /// Text that came while a call was open.
    waiting_text: String,
    has_refused: bool,
}

struct Call {
    index: Option<u64>,
    id: Option<String>,
    name: String,
    arguments: String,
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
            self.pass_on_all(sink);
            seen = Seen::Piece;
            progress.finish(match reason {
                "length" => Stop::Length,
                "content_filter" => Stop::Filtered,
                _ if self.has_refused => Stop::Filtered,
                "stop" | "eos" | "eos_token" | "stop_sequence" => Stop::End,
                "tool_calls" | "function_call" => Stop::Calls,
                other => Stop::Failed(other.into()),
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
        self.has_refused |= said.get("refusal").filled().is_some();
        let parts = said.get("content").each().chain([said.get("refusal")]);
        for text in parts.filter_map(|part| part.get("text").or(part).filled()) {
            self.end_thought(sink);
            if self.is_inside_a_call() {
                self.waiting_text.push_str(text);
            } else {
                self.pass_on_all(sink);
                sink(Event::Text(text));
            }
        }
        said.get("tool_calls").children().for_each(|call| self.call(call, sink));
    }

    /// Servers may interleave their calls, and the other formats have one open at a time.
    fn call(&mut self, delta: Value<'_>, sink: Sink<'_>) {
        self.end_thought(sink);
        let (index, id, function) =
            (delta.get("index").count(), delta.get("id").filled(), delta.get("function"));
        let arguments = function.get("arguments");
        let piece = arguments.spelling().map_or_else(|| json::escape(arguments.raw()), Into::into);
        let is_same =
            |call: &Call| call.index == index && id.is_none_or(|id| call.id.as_deref() == Some(id));
        // With no index, only a name tells that a call is another one.
        let is_new = index.is_none() && id.is_none() && function.get("name").filled().is_some();
        if let Some(position) = self.calls.iter().rposition(is_same).filter(|_| !is_new) {
            self.calls[position].arguments.push_str(&piece);
            if position == 0 {
                sink(Event::Arguments(&piece));
            }
        } else if let Some(name) = function.get("name").filled() {
            if !self.is_inside_a_call() {
                self.pass_on_all(sink);
            }
            self.calls.push(Call {
                index,
                id: id.map(Into::into),
                name: name.into(),
                arguments: piece.into(),
            });
            if let [only] = &self.calls[..] {
                only.pass_on(sink);
            }
        }
    }

    fn is_inside_a_call(&self) -> bool {
        match &self.calls[..] {
            [] => false,
            [only] if self.waiting_text.is_empty() => !json::spells_json(&only.arguments),
            _ => true,
        }
    }

    fn pass_on_all(&mut self, sink: Sink<'_>) {
        self.calls.drain(..).skip(1).for_each(|call| call.pass_on(sink));
        sink(Event::Text(&std::mem::take(&mut self.waiting_text)));
    }

    fn end_thought(&mut self, sink: Sink<'_>) {
        if !self.thought.is_empty() && self.calls.is_empty() {
            sink(Event::Reasoning(&format!("\"{}\"", std::mem::take(&mut self.thought))));
        }
    }
}

impl Call {
    fn pass_on(&self, sink: Sink<'_>) {
        sink(Event::Call { id: self.id.as_deref(), name: &self.name });
        sink(Event::Arguments(&self.arguments));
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
