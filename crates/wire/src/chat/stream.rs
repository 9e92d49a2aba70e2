use std::sync::LazyLock;

use bytes::BytesMut;
use doorman_core::Usage;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Request, Restoring, error_message, reply};
use crate::json::{Edit, Object, Spelling};
use crate::sse::{self, EventTooLarge, Splitter};

/// Relays a streamed answer event by event, and meters it on the way.
pub struct Stream {
    splitter: Splitter,
    progress: Progress,
}

/// Why a stream cannot go on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StreamFault {
    /// The upstream sent an error event, with this message.
    Reported(String),
    /// An event is not a chat chunk.
    Garbled,
    /// An event passed [`sse::MAX_EVENT_BYTES`].
    EventTooLarge,
    /// It ended with no finish reason.
    Unfinished,
}

impl From<EventTooLarge> for StreamFault {
    fn from(_: EventTooLarge) -> Self {
        Self::EventTooLarge
    }
}

impl Stream {
    /// Expects the answer to `request`.
    pub fn answering(request: &Request<'_>, restoring: Option<Restoring>) -> Self {
        let progress = Progress {
            restoring,
            show_usage: request.include_usage,
            choices: request.choices,
            smallest_event: usize::MAX,
            ..Progress::default()
        };
        Self { splitter: Splitter::default(), progress }
    }

    /// Takes one read from the upstream and adds to `out` the whole events that the caller may see.
    pub fn relay(&mut self, read: &[u8], out: &mut BytesMut) -> Result<(), StreamFault> {
        self.splitter.split(read, |event| self.progress.relay(event, out))
    }

    /// Whether anything but opening events has come.
    pub fn has_content(&self) -> bool {
        self.progress.content_events > 0
    }

    /// Whether the upstream has said that nothing more will come.
    pub fn is_done(&self) -> bool {
        self.progress.done
    }

    /// Takes the end of the upstream's bytes. If every choice has finished, only usage or the
    /// closing event was lost, and the stream is closed properly.
    pub fn end(&mut self, out: &mut BytesMut) -> Result<(), StreamFault> {
        if self.progress.finished < self.progress.choices {
            return Err(StreamFault::Unfinished);
        }
        self.progress.relay(&sse::event(b"[DONE]"), out)
    }

    /// The upstream's final token counts.
    pub fn usage(&self) -> Option<Usage> {
        self.progress.usage.filter(|_| self.progress.finished > 0)
    }

    /// The class of capacity that it has said is serving it, since this was last asked.
    pub fn take_service_tier(&mut self) -> Option<String> {
        self.progress.service_tier.take()
    }

    /// A guess at the output so far. An event holds at least one token, and what it has over the
    /// smallest one is taken to be text.
    pub fn estimated_output(&self) -> u64 {
        let Progress { content_events, content_bytes, smallest_event, .. } = self.progress;
        let text = content_bytes.saturating_sub(content_events.saturating_mul(smallest_event));
        Usage::estimate_tokens(text).max(content_events as u64)
    }
}

#[derive(Default)]
struct Progress {
    restoring: Option<Restoring>,
    show_usage: bool,
    choices: u64,
    finished: u64,
    done: bool,
    usage: Option<Usage>,
    service_tier: Option<String>,
    content_events: usize,
    content_bytes: usize,
    smallest_event: usize,
}

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    index: u64,
    delta: Option<Map<String, Value>>,
    finish_reason: Option<String>,
}

impl Progress {
    fn relay(&mut self, event: &[u8], out: &mut BytesMut) -> Result<(), StreamFault> {
        if self.done {
            return Ok(());
        }
        let is_ordinary = self.content_events > 0 && self.restoring.is_none();
        if is_ordinary && event.starts_with(b"data: {") && !may_matter(event) {
            self.count(event, true);
            out.extend_from_slice(event);
            return Ok(());
        }
        match &*sse::data(event) {
            b"" => {}
            b"[DONE]" if self.finished == 0 => return Err(StreamFault::Unfinished),
            b"[DONE]" => self.done = true,
            data => return self.inspect(event, data, out),
        }
        out.extend_from_slice(event);
        Ok(())
    }

    fn inspect(
        &mut self,
        event: &[u8],
        data: &[u8],
        out: &mut BytesMut,
    ) -> Result<(), StreamFault> {
        let chunk =
            Object::scan(data, &["choices", "usage", "error", "service_tier"], Spelling::Exact)
                .map_err(|_| StreamFault::Garbled)?;
        if let Some(error) = chunk.get("error") {
            let message =
                error_message(data).unwrap_or_else(|| String::from_utf8_lossy(error).into());
            return Err(StreamFault::Reported(message));
        }
        let choices: Vec<Choice> = serde_json::from_slice(chunk.get("choices").unwrap_or(b"[]"))
            .map_err(|_| StreamFault::Garbled)?;
        let finished: Vec<_> = choices
            .iter()
            .filter(|choice| choice.is_finished())
            .map(|choice| choice.index)
            .collect();
        self.finished += finished.len() as u64;
        if !choices.is_empty() {
            self.count(event, choices.iter().any(Choice::has_content));
        }
        self.service_tier = reply::service_tier(&chunk).or(self.service_tier.take());
        let usage = chunk.get("usage");
        self.usage = usage.and_then(reply::usage).or(self.usage);
        let hides_usage = usage.is_some() && !self.show_usage;
        let without_usage = ("usage", Edit::Remove);
        let mut changed = hides_usage.then(|| chunk.edited(&[without_usage]));
        if let Some(restoring) = &mut self.restoring {
            let restored = restoring.chunk(changed.as_deref().unwrap_or(data), &finished);
            changed = restored.map_err(|_| StreamFault::Garbled)?.or(changed);
            for leftover in restoring.leftovers(&finished) {
                let choices = ("choices", Edit::Set(&leftover));
                out.extend_from_slice(&sse::event(&chunk.edited(&[choices, without_usage])));
            }
        }
        match changed {
            None => out.extend_from_slice(event),
            Some(_) if choices.is_empty() && hides_usage => {}
            Some(data) => out.extend_from_slice(&sse::event(&data)),
        }
        Ok(())
    }

    fn count(&mut self, event: &[u8], has_content: bool) {
        self.smallest_event = self.smallest_event.min(event.len());
        if has_content {
            self.content_events += 1;
            self.content_bytes += event.len();
        }
    }
}

impl Choice {
    fn is_finished(&self) -> bool {
        self.finish_reason.as_ref().is_some_and(|reason| !reason.is_empty())
    }

    fn has_content(&self) -> bool {
        let says_something = |(field, value): (&String, &Value)| {
            field != "role" && !value.is_null() && value != "" && *value != Value::Array(Vec::new())
        };
        self.is_finished() || self.delta.iter().flatten().any(says_something)
    }
}

/// Whether an event may hold usage, an ending or an error. Most hold none, and are not parsed.
fn may_matter(event: &[u8]) -> bool {
    static KEYS: LazyLock<[Finder<'static>; 3]> =
        LazyLock::new(|| ["\"finish_reason\"", "\"usage\"", "\"error\""].map(Finder::new));
    KEYS.iter().any(|key| {
        key.find_iter(event).any(|at| {
            let value = event[at + key.needle().len()..].strip_prefix(b":");
            !value.is_some_and(|value| value.trim_ascii_start().starts_with(b"null"))
        })
    })
}
