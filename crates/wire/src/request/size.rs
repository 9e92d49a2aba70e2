//! How many tokens a request holds, judged without a tokenizer.

use doorman_core::{Format, Usage};

use super::Request;
use crate::json::Value;
use crate::neutral::{Media, Source};
use crate::state::{each_object, seal_key};

/// The most that any provider counts for one image, rounded up.
const MOST_TOKENS_IN_AN_IMAGE: u64 = 50_000;
const USUAL_TOKENS_IN_AN_ATTACHMENT: u64 = 1_500;

/// Bounds on a request's input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct InputTokens {
    /// No tokenizer makes more tokens of a text than it has bytes.
    pub most: u64,
    /// A guess, for when the upstream reports no count.
    pub likely: u64,
}

impl InputTokens {
    /// The largest context of any provider's model, which bounds what a request only points to.
    pub const LARGEST_CONTEXT: u64 = 1_050_000;

    pub(super) fn of_text(bytes: usize) -> Self {
        Self { most: bytes as u64, likely: Usage::estimate_tokens(bytes) }
    }

    /// Attachments are not read as text, so their size says little.
    pub(super) fn of(request: Value<'_>) -> Self {
        let (mut text, mut sealed) = (request.raw().len(), 0);
        let (mut inline, mut elsewhere, mut likely) = (0, 0, 0);
        each_object(request, &mut |part| {
            sealed += seal_key(part).map_or(0, |key| part.get(key).raw().len());
            let Some(Media { is_image, source, .. }) = Media::of(part) else { return };
            let most = if is_image { MOST_TOKENS_IN_AN_IMAGE } else { u64::MAX };
            likely += USUAL_TOKENS_IN_AN_ATTACHMENT;
            match source {
                Source::Inline { data, .. } => {
                    text = text.saturating_sub(data.len());
                    inline += most.min(data.len() as u64);
                }
                Source::Url(_) | Source::Stored => elsewhere += most.min(Self::LARGEST_CONTEXT),
            }
        });
        Self {
            most: text as u64 + inline + elsewhere.min(Self::LARGEST_CONTEXT),
            likely: Usage::estimate_tokens(text.saturating_sub(sealed)) + likely,
        }
    }
}

impl Request<'_> {
    /// Of the most that the model must hold at once, which for embeddings is one input.
    pub fn longest_prompt(&self) -> InputTokens {
        let input = (self.format == Format::Embeddings).then(|| self.root().ok()).flatten();
        let lengths = input.into_iter().flat_map(|root| root.get("input").each());
        let longest = lengths.filter(|one| one.count().is_none()).map(|one| one.raw().len()).max();
        longest.map_or(self.input_tokens, InputTokens::of_text)
    }

    /// What it counts for in a rate limit before it is answered.
    pub fn tokens_taken(&self) -> u64 {
        if self.format == Format::CountTokens { 0 } else { self.input_tokens.likely }
    }

    /// The answer to a count of tokens that no upstream can make.
    pub fn estimated_count(&self) -> Vec<u8> {
        format!(r#"{{"input_tokens":{}}}"#, self.input_tokens.likely).into_bytes()
    }
}
