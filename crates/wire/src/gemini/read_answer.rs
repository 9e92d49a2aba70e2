use doorman_core::Usage;

use crate::answer::{AnswerFault, Progress, Read, Seen, Sink};
use crate::json::{Value, escape};
use crate::neutral::{Event, Stop};

/// A whole answer and each event of a stream have the same shape.
pub(crate) struct Reader;

impl Read for Reader {
    fn event(
        &mut self,
        response: Value<'_>,
        progress: &mut Progress,
        sink: Sink<'_>,
    ) -> Result<Seen, AnswerFault> {
        let counts = response.get("usageMetadata");
        progress.usage = usage(counts).or(progress.usage);
        progress.note_tier(counts.get("serviceTier"));
        let candidate = response.get("candidates").children().next().unwrap_or_default();
        let mut seen = Seen::Nothing;
        for part in candidate.get("content").get("parts").children() {
            let (text, call) =
                (part.get("text").spelling().unwrap_or_default(), part.get("functionCall"));
            sink(if part.get("thought").flag() == Some(true) {
                Event::Thought(text)
            } else {
                Event::Text(text)
            });
            if part.get("inlineData").exists() {
                return Err(AnswerFault::Failed("an image or a sound".into()));
            }
            if call.exists() {
                // Only those on calls must come back.
                part.get("thoughtSignature")
                    .each()
                    .for_each(|signature| sink(Event::Reasoning(signature.raw())));
                sink(Event::Call {
                    id: call.get("id").filled(),
                    name: call.get("name").spelling().unwrap_or_default(),
                });
                sink(Event::Arguments(&escape(call.get("args").raw())));
            }
            seen =
                seen.max(if call.exists() || !text.is_empty() { Seen::Piece } else { Seen::Empty });
        }
        let stop = match candidate.get("finishReason").filled() {
            None if response.get("promptFeedback").get("blockReason").exists() => {
                Ok(Stop::Filtered)
            }
            None | Some("FINISH_REASON_UNSPECIFIED") => return Ok(seen),
            Some("STOP") => Ok(Stop::End),
            Some("MAX_TOKENS" | "CONTINUATION") => Ok(Stop::Length),
            Some(
                "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
                | "ESCALATION",
            ) => Ok(Stop::Filtered),
            Some(other) if other.starts_with("IMAGE_") => Ok(Stop::Filtered),
            Some(other) => Err(other),
        };
        progress.finish(stop);
        Ok(Seen::Piece)
    }
}

pub(super) fn usage(counts: Value<'_>) -> Option<Usage> {
    let reasoning = counts.count_of("thoughtsTokenCount");
    let usage = Usage {
        input: counts
            .get("promptTokenCount")
            .count()?
            .saturating_add(counts.count_of("toolUsePromptTokenCount")),
        cache_read: counts.count_of("cachedContentTokenCount"),
        output: counts.count_of("candidatesTokenCount").saturating_add(reasoning),
        reasoning,
        ..Usage::default()
    };
    Some(usage.made_consistent())
}
