use std::sync::LazyLock;

use doorman_core::Usage;
use memchr::memmem::Finder;

use crate::answer::{AnswerFault, Progress, Read, Seen, Sink};
use crate::json::{Edit, Object, Spelling, Value, escape};
use crate::neutral::{Event, Stop};

#[derive(Default)]
pub(crate) struct Reader {
    thinking: Option<Thinking>,
    /// The counts so far, in which `input` leaves out what was cached.
    counts: Usage,
}

struct Thinking {
    opening: String,
    text: String,
    signature: String,
}

impl Read for Reader {
    fn is_plain(&self, event: &[u8]) -> bool {
        static DELTAS: LazyLock<[Finder<'static>; 2]> = LazyLock::new(|| {
            [r#"{"type":"text_delta""#, r#"{"type":"input_json_delta""#].map(Finder::new)
        });
        event.starts_with(b"event: content_block_delta")
            && DELTAS.iter().any(|delta| delta.find(event).is_some())
    }

    fn event(
        &mut self,
        event: Value<'_>,
        progress: &mut Progress,
        sink: Sink<'_>,
    ) -> Result<Seen, AnswerFault> {
        let delta = event.get("delta");
        match &*event.kind() {
            "content_block_delta" => {
                let piece = |key| delta.get(key).spelling().unwrap_or_default();
                sink(Event::Text(piece("text")));
                sink(Event::Arguments(piece("partial_json")));
                sink(Event::Thought(piece("thinking")));
                if let Some(thinking) = &mut self.thinking {
                    thinking.text.push_str(piece("thinking"));
                    thinking.signature.push_str(piece("signature"));
                }
                return Ok(Seen::Piece);
            }
            "content_block_start" => {
                let block = event.get("content_block");
                self.open(block, sink);
                if matches!(&*block.kind(), "text" | "thinking") {
                    return Ok(Seen::Nothing);
                }
            }
            "content_block_stop" => self.close(sink),
            "message_start" => {
                self.count(event.get("message").get("usage"), progress);
                return Ok(Seen::Nothing);
            }
            "message_delta" => self.end(delta, event.get("usage"), progress),
            "message_stop" if !progress.has_finished() => return Err(AnswerFault::Unfinished),
            "message_stop" => progress.is_done = true,
            _ => return Ok(Seen::Nothing),
        }
        Ok(Seen::Content)
    }

    fn whole(
        &mut self,
        message: Value<'_>,
        progress: &mut Progress,
        sink: Sink<'_>,
    ) -> Result<(), AnswerFault> {
        for block in message.get("content").children() {
            self.open(block, sink);
            self.close(sink);
        }
        self.end(message, message.get("usage"), progress);
        message.get("content").is_array().then_some(()).ok_or(AnswerFault::Garbled)
    }
}

impl Reader {
    fn open(&mut self, block: Value<'_>, sink: Sink<'_>) {
        let spelling = |key| block.get(key).spelling().unwrap_or_default();
        match &*block.kind() {
            "text" => sink(Event::Text(spelling("text"))),
            "thinking" => {
                sink(Event::Thought(spelling("thinking")));
                let (text, signature) = (spelling("thinking").into(), spelling("signature").into());
                self.thinking = Some(Thinking { opening: block.raw().into(), text, signature });
            }
            "redacted_thinking" => sink(Event::Reasoning(block.raw())),
            "tool_use" => {
                sink(Event::Call { id: block.get("id").filled(), name: spelling("name") });
                // In a stream it opens empty, and its pieces follow.
                let input =
                    Some(block.get("input")).filter(|input| input.children().next().is_some());
                input.iter().for_each(|input| sink(Event::Arguments(&escape(input.raw()))));
            }
            _ => {}
        }
    }

    fn close(&mut self, sink: Sink<'_>) {
        let Some(Thinking { opening, text, signature }) = self.thinking.take() else { return };
        let opening = Object::scan(opening.as_bytes(), &["thinking", "signature"], Spelling::Exact);
        // One that was cut short has no signature, and cannot go back.
        if let Some(opening) = opening.ok().filter(|_| !signature.is_empty()) {
            let quoted = |spelling| Edit::Set(format!("\"{spelling}\"").into_bytes().into());
            let block =
                opening.edited(&[("thinking", quoted(text)), ("signature", quoted(signature))]);
            sink(Event::Reasoning(&String::from_utf8_lossy(&block)));
        }
    }

    fn end(&mut self, ending: Value<'_>, usage: Value<'_>, progress: &mut Progress) {
        self.count(usage, progress);
        let Some(reason) = ending.get("stop_reason").filled() else { return };
        progress.finish(match reason {
            "end_turn" | "stop_sequence" => Ok(Stop::End),
            "tool_use" => Ok(Stop::Calls),
            "max_tokens" | "model_context_window_exceeded" | "pause_turn" | "server_timeout" => {
                Ok(Stop::Length)
            }
            "refusal" => Ok(Stop::Filtered),
            other => Err(other),
        });
    }

    /// Each count is a total so far, and one that is absent has not changed.
    fn count(&mut self, usage: Value<'_>, progress: &mut Progress) {
        if !usage.get("output_tokens").exists() {
            return;
        }
        let speed = Some(usage.get("speed")).filter(|speed| speed.text() == "fast");
        progress.note_tier(speed.unwrap_or(usage.get("service_tier").or(usage.get("speed"))));
        let Usage { input, cache_read, cache_write, cache_write_long, output, reasoning } =
            &mut self.counts;
        // Compacting the history is billed, and is left out of the totals.
        let compactions =
            usage.get("iterations").children().filter(|one| one.kind() == "compaction");
        for (count, key) in [
            (input, "input_tokens"),
            (cache_read, "cache_read_input_tokens"),
            (cache_write, "cache_creation_input_tokens"),
            (output, "output_tokens"),
        ] {
            let with_compactions = |own| {
                compactions.clone().fold(own, |sum: u64, one| sum.saturating_add(one.count_of(key)))
            };
            *count = usage.get(key).count().map_or(*count, with_compactions);
        }
        *cache_write_long = usage
            .get("cache_creation")
            .get("ephemeral_1h_input_tokens")
            .count()
            .unwrap_or(*cache_write_long);
        *reasoning =
            usage.get("output_tokens_details").get("thinking_tokens").count().unwrap_or(*reasoning);
        let Usage { input, cache_read, cache_write, .. } = self.counts;
        let input = input.saturating_add(cache_read).saturating_add(cache_write);
        progress.usage = Some(Usage { input, ..self.counts }.made_consistent());
    }
}
