//! What each format's reader and writer of answers must do.

use bytes::BytesMut;
use doorman_core::Usage;

use super::AnswerFault;
use crate::json::Value;
use crate::neutral::{Answer, Event, Step, Stop};

pub(crate) type Sink<'s> = &'s mut dyn FnMut(Event<'_>);

/// Reads one format's answers into the neutral form, and meters them.
pub(crate) trait Read: Send {
    /// Whether `event` is surely no more than a piece of text, judged without parsing it.
    fn is_plain(&self, _event: &[u8]) -> bool {
        false
    }

    fn event(
        &mut self,
        data: Value<'_>,
        progress: &mut Progress,
        sink: Sink<'_>,
    ) -> Result<Seen, AnswerFault>;

    fn whole(
        &mut self,
        body: Value<'_>,
        progress: &mut Progress,
        sink: Sink<'_>,
    ) -> Result<(), AnswerFault> {
        self.event(body, progress, sink).map(drop)
    }
}

/// Writes the neutral form as one format's answer.
pub(crate) trait Write: Send {
    fn step(&mut self, step: Step<'_>, answer: &Answer, out: &mut BytesMut);

    fn whole(&self, answer: &Answer, out: &mut BytesMut);
}

/// How much of the answer an event holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Seen {
    Nothing,
    /// A piece of the usual form, with no text in it.
    Empty,
    /// Something that the caller cannot be given twice.
    Content,
    /// The same, and at least a token.
    Piece,
}

#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) usage: Option<Usage>,
    /// Whether the upstream has said that nothing more will come.
    pub(crate) is_done: bool,
    pub(super) service_tier: Option<String>,
    pub(super) finished_choices: u64,
    stop: Option<Result<Stop, String>>,
}

impl Progress {
    pub(crate) fn note_tier(&mut self, tier: Value<'_>) {
        self.service_tier = tier.filled().map(Into::into).or(self.service_tier.take());
    }

    /// An error is a reason that no other API has a word for.
    pub(crate) fn finish(&mut self, stop: Result<Stop, &str>) {
        (self.stop, self.finished_choices) =
            (Some(stop.map_err(Into::into)), self.finished_choices + 1);
    }

    pub(crate) fn has_finished(&self) -> bool {
        self.finished_choices > 0
    }

    /// Why the model stopped, if the caller's API can say it.
    pub(super) fn stop(&self) -> Result<Stop, AnswerFault> {
        self.stop.clone().ok_or(AnswerFault::Unfinished)?.map_err(AnswerFault::Failed)
    }
}
