//! An upstream's answer as its caller gets it: metered, sealed, translated and restored.

mod like;
mod reading;
mod restoring;
mod stream;
mod whole;

use std::sync::Arc;

use doorman_core::{Feature, Format, Originals, RequestId, Usage};

pub(crate) use reading::{Progress, Read, Seen, Sink, Write};
pub use stream::Stream;

use crate::gemini::embeddings::Embeddings;
use crate::json::Value;
use crate::neutral::Answer;
use crate::{Complaint, Outgoing, Request, Sealer, chat, gemini, messages, responses};
use restoring::Restoring;

/// Why an answer cannot be used, or cannot go on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AnswerFault {
    /// The upstream sent an error in place of it.
    Reported(Complaint),
    /// The model stopped for a reason that the caller's API has no word for.
    Failed(String),
    /// It does not have the API's shape.
    Garbled,
    /// An event passed [`crate::sse::MAX_EVENT_BYTES`], or a stream never ended.
    TooLarge,
    /// It ended with no finish reason.
    Unfinished,
}

/// What an answer has used so far.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// The upstream's final token counts, if it gave any.
    pub usage: Option<Usage>,
    /// Those that it gave before it had finished, of which the input's are final.
    pub so_far: Option<Usage>,
    /// A guess at the output tokens, for when it gave none.
    pub estimated_output: u64,
    /// The class of capacity that it says served it, since this was last asked.
    pub service_tier: Option<String>,
}

/// What is needed to turn the answer to one [`Outgoing`] into its caller's.
pub struct Expected {
    caller: Format,
    request_id: RequestId,
    shows_usage: bool,
    choices: u64,
    likely_input: u64,
    /// The caller's own `previous_response_id`, which the answer repeats.
    previous: Option<String>,
    sealer: Sealer,
    translation: Option<Box<Translation>>,
    restoring: Option<Box<Restoring>>,
}

pub(crate) enum Translation {
    Turn(Box<Answer>),
    Embeddings(Embeddings),
}

impl Expected {
    /// For the answer to `outgoing`, whose placeholders stand for `originals`. `now` is asked for
    /// the seconds since 1970 if the answer is to be translated.
    pub fn new(
        (request, request_id): (&Request<'_>, RequestId),
        outgoing: &mut Outgoing,
        sealer: Sealer,
        originals: Option<Arc<dyn Originals>>,
        now: impl FnOnce() -> u64,
    ) -> Box<Self> {
        let mut translation = outgoing.translation.take();
        if let Some(Translation::Turn(answer)) = translation.as_deref_mut() {
            answer.created = now();
        }
        let restoring = |originals| {
            Restoring::new(request.format, request.needs(Feature::StructuredOutput), originals)
        };
        Box::new(Self {
            caller: request.format,
            request_id,
            shows_usage: request.include_usage,
            choices: request.choices,
            likely_input: request.input_tokens.likely,
            previous: request
                .word("previous_response_id", &[])
                .map(|id| crate::json::escape(&id).into()),
            sealer,
            translation,
            restoring: originals
                .filter(|_| request.format.generates())
                .map(restoring)
                .map(Box::new),
        })
    }

    /// Whether the upstream's errors have the shape that the caller knows.
    pub fn shares_errors(&self) -> bool {
        let upstream = self.sealer.format;
        !matches!(upstream, Format::Gemini | Format::GeminiEmbeddings)
            && upstream.is_anthropic() == self.caller.is_anthropic()
    }

    fn reader(&self) -> Box<dyn Read> {
        match self.sealer.format {
            Format::Responses => Box::<responses::Reader>::default(),
            Format::Messages => Box::<messages::Reader>::default(),
            Format::Gemini => Box::new(gemini::Reader),
            _ => Box::<chat::Reader>::default(),
        }
    }

    fn writer(&self) -> Box<dyn Write> {
        match self.caller {
            Format::Responses => Box::<responses::Writer>::default(),
            Format::Messages => Box::new(messages::Writer),
            _ => Box::new(chat::Writer { shows_usage: self.shows_usage }),
        }
    }
}

/// Refuses an answer or an event that is an error, or no object.
fn check(data: Value<'_>) -> Result<(), AnswerFault> {
    match data.get("error") {
        error if error.exists() => Err(AnswerFault::Reported(Complaint::of(error))),
        _ if data.is_object() => Ok(()),
        _ => Err(AnswerFault::Garbled),
    }
}
