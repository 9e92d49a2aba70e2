use crate::answer::{AnswerFault, Progress, Read, Seen, Sink};
use crate::chat;
use crate::complaint::Complaint;
use crate::json::Value;
use crate::neutral::{Event, Stop};

#[derive(Default)]
pub(crate) struct Reader {
    /// Whether any of the open item came in pieces. Some servers send an item only when it is done.
    has_pieces: bool,
    has_opened_call: bool,
    has_refused: bool,
}

impl Read for Reader {
    fn is_plain(&self, event: &[u8]) -> bool {
        let name = &event[..memchr::memchr(b'\n', event).unwrap_or(0)];
        name.starts_with(b"event: response.") && name.trim_ascii_end().ends_with(b".delta")
    }

    fn event(
        &mut self,
        event: Value<'_>,
        progress: &mut Progress,
        sink: Sink<'_>,
    ) -> Result<Seen, AnswerFault> {
        let (kind, item) = (event.kind(), event.get("item"));
        let kind = kind.strip_prefix("response.").unwrap_or(&kind);
        if let Some(of) = kind.strip_suffix(".delta") {
            let piece = event.get("delta").spelling().unwrap_or_default();
            self.has_pieces = true;
            self.has_refused |= of == "refusal";
            match of {
                "output_text" | "refusal" => sink(Event::Text(piece)),
                "reasoning_summary_text" | "reasoning_text" => sink(Event::Thought(piece)),
                "function_call_arguments" => sink(Event::Arguments(piece)),
                _ => {}
            }
            return Ok(Seen::Piece);
        }
        match kind {
            "error" => return Err(AnswerFault::Reported(Complaint::of(event))),
            "output_item.added" if item.kind() == "function_call" => {
                (self.has_pieces, self.has_opened_call) = (false, true);
                sink(call(item));
            }
            "output_item.done" => self.item(item, sink),
            "reasoning_summary_part.added" if event.count_of("summary_index") > 0 => {
                sink(Event::Thought(r"\n\n"))
            }
            "completed" | "incomplete" | "failed" => self.end(event.get("response"), progress)?,
            _ => return Ok(Seen::Nothing),
        }
        Ok(Seen::Content)
    }

    fn whole(
        &mut self,
        response: Value<'_>,
        progress: &mut Progress,
        sink: Sink<'_>,
    ) -> Result<(), AnswerFault> {
        response.get("output").children().for_each(|item| self.item(item, sink));
        if response.get("output").is_array() {
            self.end(response, progress)
        } else {
            Err(AnswerFault::Garbled)
        }
    }
}

impl Reader {
    /// Takes an item that is done.
    fn item(&mut self, item: Value<'_>, sink: Sink<'_>) {
        let (has_pieces, is_open) =
            (std::mem::take(&mut self.has_pieces), std::mem::take(&mut self.has_opened_call));
        let parts = item.get("summary").children().chain(item.get("content").children());
        let texts =
            parts.clone().filter_map(|part| part.get("text").or(part.get("refusal")).spelling());
        let unsent = texts.filter(|_| !has_pieces);
        match &*item.kind() {
            "message" => {
                self.has_refused |= parts.clone().any(|part| part.kind() == "refusal");
                unsent.for_each(|text| sink(Event::Text(text)));
            }
            "reasoning" => {
                sink(Event::Thought(&unsent.collect::<Vec<_>>().join(r"\n\n")));
                item.get("encrypted_content")
                    .filled()
                    .iter()
                    .for_each(|_| sink(Event::Reasoning(item.raw())));
            }
            "function_call" => {
                (!is_open).then(|| sink(call(item)));
                let arguments = item.get("arguments").spelling().filter(|_| !has_pieces);
                sink(Event::Arguments(arguments.unwrap_or_default()));
            }
            _ => {}
        }
    }

    fn end(&self, response: Value<'_>, progress: &mut Progress) -> Result<(), AnswerFault> {
        // Earlier events only echo the tier that was asked for.
        progress.note_tier(response.get("service_tier"));
        progress.usage = chat::usage(response.get("usage"));
        let status = response.get("status").text();
        progress.finish(
            match (&*status, &*response.get("incomplete_details").get("reason").text()) {
                ("incomplete", "content_filter") => Stop::Filtered,
                ("incomplete", _) => Stop::Length,
                ("completed" | "", _) if self.has_refused => Stop::Filtered,
                ("completed" | "", _) => Stop::End,
                (other, _) => Stop::Failed(other.into()),
            },
        );
        if status == "failed" {
            return Err(AnswerFault::Reported(Complaint::of(response.get("error"))));
        }
        progress.is_done = true;
        Ok(())
    }
}

fn call(item: Value<'_>) -> Event<'_> {
    Event::Call {
        id: item.get("call_id").filled(),
        name: item.get("name").spelling().unwrap_or_default(),
    }
}
