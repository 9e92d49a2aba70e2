//! An answer that is relayed event by event.

use bytes::BytesMut;
use doorman_core::{Format, Refusal, Usage};

use super::like::is_an_idle_report;
use super::{AnswerFault, Expected, Progress, Read, Reading, Seen, Translation, Write, check};
use crate::error::error;
use crate::json::{self, Raw, Tree};
use crate::neutral::{Event, short_id};
use crate::sse::{self, EventTooLarge, Splitter};
use crate::{Complaint, responses};

/// Parts of what is parsed are kept until the end. The longest answers take an eighth of this.
const MOST_PARSED_BYTES: usize = 256 << 20;

/// Relays a streamed answer, and meters it on the way.
pub struct Stream {
    splitter: Splitter,
    relay: Relay,
}

struct Relay {
    expected: Box<Expected>,
    reader: Box<dyn Read>,
    writer: Box<dyn Write>,
    progress: Progress,
    tally: Tally,
    /// How many events the caller has had, which only the Responses API numbers.
    sequence: u64,
}

#[derive(Default)]
struct Tally {
    has_content: bool,
    pieces: usize,
    piece_bytes: usize,
    smallest_piece: Option<usize>,
    parsed_bytes: usize,
}

impl From<EventTooLarge> for AnswerFault {
    fn from(_: EventTooLarge) -> Self {
        Self::TooLarge
    }
}

impl Expected {
    /// Expects it as a stream.
    pub fn stream(self: Box<Self>) -> Stream {
        let (reader, writer, progress, tally) =
            (self.reader(), self.writer(), Progress::default(), Tally::default());
        Stream {
            splitter: Splitter::default(),
            relay: Relay { expected: self, reader, writer, progress, tally, sequence: 0 },
        }
    }
}

impl Stream {
    /// Takes one read from the upstream and adds to `out` the whole events that the caller may see.
    pub fn relay(&mut self, read: &[u8], out: &mut BytesMut) -> Result<(), AnswerFault> {
        self.splitter.split(read, |event| self.relay.event(event, out))
    }

    /// Whether anything but opening events has come.
    pub fn has_content(&self) -> bool {
        self.relay.tally.has_content
    }

    /// Whether the upstream has said that nothing more will come.
    pub fn is_done(&self) -> bool {
        self.relay.progress.is_done
    }

    /// Takes the end of the upstream's bytes. If every choice has finished, only usage or the
    /// closing event was lost, and the stream is closed properly.
    pub fn end(&mut self, out: &mut BytesMut) -> Result<(), AnswerFault> {
        // The last event may lack only its blank line. One that was cut is no event.
        let rest = [self.splitter.take_rest().trim_ascii_end(), b"\n\n"].concat();
        if json::check(&sse::data(&rest)).or_else(|_| json::check(&rest)).is_ok() {
            self.relay.event(&rest, out)?;
        }
        match self.relay.progress {
            Progress { is_done: true, .. } => Ok(()),
            Progress { finished_choices, .. } if finished_choices < self.relay.expected.choices => {
                Err(AnswerFault::Unfinished)
            }
            _ => self.relay.restored(out, Relay::close),
        }
    }

    /// Ends the stream with `refusal`, in the shape of the caller's API.
    pub fn fail(&self, refusal: &Refusal, out: &mut BytesMut) {
        let Expected { caller, request_id, .. } = *self.relay.expected;
        match caller {
            Format::Responses => {
                responses::write_failure(refusal, &short_id(request_id), self.relay.sequence, out);
            }
            Format::Messages => {
                sse::write_typed("error", members!["error": error(caller, refusal)], out)
            }
            _ => sse::write(object! { "error": error(caller, refusal) }, out),
        }
    }

    /// What has been used so far.
    pub fn reading(&mut self) -> Reading {
        let Relay { progress, tally, .. } = &mut self.relay;
        Reading {
            usage: progress.usage.filter(|_| progress.has_finished()),
            so_far: progress.usage,
            estimated_output: tally
                .estimated_output()
                .max(progress.usage.map_or(0, |so_far| so_far.output)),
            service_tier: progress.service_tier.take(),
        }
    }
}

impl Relay {
    fn event(&mut self, event: &[u8], out: &mut BytesMut) -> Result<(), AnswerFault> {
        let keeps_its_bytes =
            self.expected.translation.is_none() && self.expected.restoring.is_none();
        if self.progress.is_done || event.trim_ascii().is_empty() {
            return Ok(());
        }
        if keeps_its_bytes
            && self.tally.has_content
            && self.reader.is_plain(event)
            && !self.expected.may_be_a_filters(event)
        {
            self.tally.add(Seen::Piece, event);
            self.sequence += 1;
            out.extend_from_slice(event);
            return Ok(());
        }
        self.restored(out, |relay, out| relay.read(event, out))
    }

    /// Puts what `write` writes through the restoring, if there is any.
    fn restored(
        &mut self,
        out: &mut BytesMut,
        write: impl FnOnce(&mut Self, &mut BytesMut) -> Result<(), AnswerFault>,
    ) -> Result<(), AnswerFault> {
        let start = out.len();
        write(self, out)?;
        if let Some(restoring) = &mut self.expected.restoring {
            let written = out[start..].to_vec();
            out.truncate(start);
            Splitter::default().split(&written, |event| restoring.event(event, out))?;
        }
        if self.expected.caller == Format::Responses {
            self.sequence +=
                sse::lines(&out[start..]).filter(|line| line.starts_with(b"data:")).count() as u64;
        }
        Ok(())
    }

    fn read(&mut self, event: &[u8], out: &mut BytesMut) -> Result<(), AnswerFault> {
        let data = sse::data(event);
        match &*data {
            // Gemini's errors can come with no framing.
            b"" if matches!(event.trim_ascii_start().first(), Some(b'{' | b'[')) => {
                return Err(AnswerFault::Reported(Complaint::read(event)));
            }
            b"" if self.expected.translation.is_none() => out.extend_from_slice(event),
            b"" => {}
            b"[DONE]" if !self.progress.has_finished() => return Err(AnswerFault::Unfinished),
            b"[DONE]" if self.expected.translation.is_some() => return self.close(out),
            b"[DONE]" => {
                self.progress.is_done = true;
                out.extend_from_slice(event);
            }
            data => return self.parse(event, data, out),
        }
        Ok(())
    }

    fn parse(&mut self, event: &[u8], data: &[u8], out: &mut BytesMut) -> Result<(), AnswerFault> {
        let Self { expected, reader, writer, progress, tally, .. } = self;
        tally.parsed_bytes += data.len();
        if tally.parsed_bytes > MOST_PARSED_BYTES {
            return Err(AnswerFault::TooLarge);
        }
        let tree = Tree::of_bytes(data).map_err(|_| AnswerFault::Garbled)?;
        check(tree.root())?;
        let Some(Translation::Turn(answer)) = expected.translation.as_deref_mut() else {
            let mut reasoning = None;
            let mut keep = |said: Event<'_>| {
                if let Event::Reasoning(issued) = said {
                    reasoning = Some(issued.to_owned());
                }
            };
            tally.add(reader.event(tree.root(), progress, &mut keep)?, event);
            if !(progress.has_finished()
                && progress.usage.is_some()
                && is_an_idle_report(tree.root()))
            {
                expected.pass_on(event, tree.root(), reasoning.as_deref(), out);
            }
            return Ok(());
        };
        let mut translate = |said: Event<'_>| {
            answer.take(said, &expected.sealer, &mut |step, answer| writer.step(step, answer, out));
        };
        tally.add(reader.event(tree.root(), progress, &mut translate)?, event);
        if progress.is_done { self.close(out) } else { Ok(()) }
    }

    /// Writes the ending that the caller's format has and has not had.
    fn close(&mut self, out: &mut BytesMut) -> Result<(), AnswerFault> {
        let Self { expected, writer, progress, tally, .. } = self;
        match (expected.translation.as_deref_mut(), expected.caller) {
            (Some(Translation::Turn(answer)), _) => {
                let usage = progress
                    .usage
                    .unwrap_or(Usage::new(expected.likely_input, tally.estimated_output()));
                let stop = progress.stop()?;
                answer.finish(stop, usage, &expected.sealer, &mut |step, answer| {
                    writer.step(step, answer, out)
                });
            }
            (_, Format::Messages) => sse::write_typed("message_stop", (), out),
            _ => sse::write(Raw("[DONE]"), out),
        }
        progress.is_done = true;
        Ok(())
    }
}

impl Tally {
    fn add(&mut self, seen: Seen, event: &[u8]) {
        self.has_content |= seen >= Seen::Content;
        if matches!(seen, Seen::Empty | Seen::Piece) {
            self.smallest_piece = Some(self.smallest_piece.unwrap_or(usize::MAX).min(event.len()));
        }
        if seen == Seen::Piece {
            self.pieces += 1;
            self.piece_bytes += event.len();
        }
    }

    /// A piece holds at least one token, and what it has over the smallest one is taken to be text.
    fn estimated_output(&self) -> u64 {
        let text = self.piece_bytes - self.pieces * self.smallest_piece.unwrap_or(0);
        Usage::estimate_tokens(text).max(self.pieces as u64)
    }
}
