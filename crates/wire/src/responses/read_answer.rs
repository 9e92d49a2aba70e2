use crate::answer::{AnswerFault, Progress, Read, Seen, Sink};
use crate::chat;
use crate::complaint::Complaint;
use crate::json::{Tree, Value};
use crate::neutral::{Event, Stop};

#[derive(Default)]
pub(crate) struct Reader {
    open: Option<Open>,
    /// Whether any of the open item came in pieces. Some servers send an item only when it is done.
    has_pieces: bool,
    /// The indexes of items that began while another was open, and are passed on whole.
    deferred: Vec<Option<u64>>,
    /// The JSON of those that are done.
    waiting: Vec<String>,
}

#[derive(Clone, Copy)]
struct Open {
    index: Option<u64>,
    is_aside: bool,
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
        let (kind, index) = (event.kind(), event.get("output_index").count());
        let kind = kind.strip_prefix("response.").unwrap_or(&kind);
        let is_deferred = self.deferred.contains(&index);
        if let Some(of) = kind.strip_suffix(".delta") {
            if !is_deferred {
                self.piece(of, event.get("delta").spelling().unwrap_or_default(), sink);
            }
            return Ok(Seen::Piece);
        }
        let item = event.get("item");
        match kind {
            "error" => return Err(AnswerFault::Reported(Complaint::of(event))),
            "output_item.added" => {
                if self.open.is_some_and(|open| open.index != index) {
                    self.deferred.push(index);
                } else if item.kind() == "function_call" {
                    self.open = Some(Open { index, is_aside: false });
                    sink(call(item));
                    return Ok(Seen::Content);
                } else {
                    self.open = Some(Open { index, is_aside: is_aside(item) });
                }
                return Ok(Seen::Nothing);
            }
            "output_item.done" if is_deferred && self.open.is_some() => {
                self.waiting.push(item.raw().into())
            }
            "output_item.done" => {
                self.item(item, sink);
                self.pass_on_the_waiting(sink);
            }
            "reasoning_summary_part.added"
                if event.count_of("summary_index") > 0 && !is_deferred =>
            {
                sink(Event::Thought(r"\n\n"));
            }
            "completed" | "incomplete" | "failed" => {
                self.pass_on_the_waiting(sink);
                end(event.get("response"), progress)?;
            }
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
            end(response, progress)
        } else {
            Err(AnswerFault::Garbled)
        }
    }
}

impl Reader {
    fn piece(&mut self, of: &str, piece: &str, sink: Sink<'_>) {
        self.has_pieces = true;
        sink(match of {
            "output_text" if self.open.is_some_and(|open| open.is_aside) => Event::Aside(piece),
            "output_text" => Event::Text(piece),
            "refusal" => Event::Refusal(piece),
            "reasoning_summary_text" | "reasoning_text" => Event::Thought(piece),
            "function_call_arguments" => Event::Arguments(piece),
            _ => return,
        });
    }

    fn pass_on_the_waiting(&mut self, sink: Sink<'_>) {
        for item in std::mem::take(&mut self.waiting) {
            (self.open, self.has_pieces) = (None, false);
            Tree::of(&item).iter().for_each(|item| self.item(item.root(), sink));
        }
    }

    /// Takes an item that is done.
    fn item(&mut self, item: Value<'_>, sink: Sink<'_>) {
        let (has_pieces, was_open) =
            (std::mem::take(&mut self.has_pieces), self.open.take().is_some());
        let parts = item
            .get("summary")
            .children()
            .chain(item.get("content").children())
            .filter(|_| !has_pieces);
        match &*item.kind() {
            "message" => {
                for part in parts {
                    let text = part.get("text").spelling().unwrap_or_default();
                    sink(if is_aside(item) { Event::Aside(text) } else { Event::Text(text) });
                    sink(Event::Refusal(part.get("refusal").spelling().unwrap_or_default()));
                }
                sink(Event::Break);
            }
            "reasoning" => {
                let texts: Vec<_> = parts.filter_map(|part| part.get("text").spelling()).collect();
                sink(Event::Thought(&texts.join(r"\n\n")));
                if item.get("encrypted_content").filled().is_some() {
                    sink(Event::Reasoning(item.raw()));
                }
            }
            "function_call" => {
                if !was_open {
                    sink(call(item));
                }
                let arguments = item.get("arguments").spelling().filter(|_| !has_pieces);
                sink(Event::Arguments(arguments.unwrap_or_default()));
            }
            _ => {}
        }
    }
}

fn end(response: Value<'_>, progress: &mut Progress) -> Result<(), AnswerFault> {
    // Earlier events only echo the tier that was asked for.
    progress.note_tier(response.get("service_tier"));
    progress.usage = chat::usage(response.get("usage"));
    let status = response.get("status").text();
    progress.finish(match (&*status, &*response.get("incomplete_details").get("reason").text()) {
        ("incomplete", "content_filter") => Ok(Stop::Filtered),
        ("incomplete", _) => Ok(Stop::Length),
        ("completed" | "", _) => Ok(Stop::End),
        (other, _) => Err(other),
    });
    if status == "failed" {
        return Err(AnswerFault::Reported(Complaint::of(response.get("error"))));
    }
    progress.is_done = true;
    Ok(())
}

fn is_aside(message: Value<'_>) -> bool {
    message.get("phase").text() == "commentary"
}

fn call(item: Value<'_>) -> Event<'_> {
    Event::Call {
        id: item.get("call_id").filled(),
        name: item.get("name").spelling().unwrap_or_default(),
    }
}
