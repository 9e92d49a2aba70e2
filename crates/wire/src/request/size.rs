//! How many tokens a request holds, judged without a tokenizer.

use doorman_core::{Format, Usage};

use super::Request;
use crate::json::Value;
use crate::neutral::{Media, Source};
use crate::state::{each_object, seal_key};

/// The most that any provider counts for one image, rounded up.
const MOST_TOKENS_IN_AN_IMAGE: u64 = 50_000;
/// Ollama scales an image down, to fewer than this.
const MOST_TOKENS_IN_A_SCALED_IMAGE: u64 = 2_048;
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
        Self::with_images_at(MOST_TOKENS_IN_AN_IMAGE, request)
    }

    fn with_images_at(most_in_an_image: u64, request: Value<'_>) -> Self {
        let (mut text, mut sealed) = (request.raw().len(), 0);
        let (mut attached, mut likely) = (0, 0);
        each_object(request, &mut |part| {
            sealed += seal_key(&part.kind()).map_or(0, |key| part.get(key).raw().len());
            let Some(Media { is_image, source, .. }) = Media::of(part) else { return };
            likely += USUAL_TOKENS_IN_AN_ATTACHMENT;
            if let Source::Inline { data, .. } = source {
                text = text.saturating_sub(data.len());
            }
            // A few bytes can be a large image.
            attached += match source {
                _ if is_image => most_in_an_image,
                Source::Inline { data, .. } => data.len() as u64,
                Source::Url(_) | Source::Stored => Self::LARGEST_CONTEXT,
            };
        });
        Self {
            most: text as u64 + attached.min(Self::LARGEST_CONTEXT),
            likely: Usage::estimate_tokens(text.saturating_sub(sealed)) + likely,
        }
    }
}

impl Request<'_> {
    /// Of the most that a self-hosted model must hold at once, which for embeddings is one input.
    pub fn longest_prompt(&self) -> InputTokens {
        let inputs = (self.format == Format::Embeddings).then(|| self.root().ok()).flatten();
        let inputs = inputs.into_iter().flat_map(|root| root.get("input").each());
        match inputs.filter(|one| one.count().is_none()).map(|one| one.raw().len()).max() {
            Some(bytes) => InputTokens::of_text(bytes),
            None if self.body.is_notable => {
                InputTokens::with_images_at(MOST_TOKENS_IN_A_SCALED_IMAGE, self.notable())
            }
            None => self.input_tokens,
        }
    }

    /// How many texts it has to be embedded.
    pub fn embedded_inputs(&self) -> usize {
        let root = (self.format == Format::Embeddings).then(|| self.root().ok()).flatten();
        root.unwrap_or_default().get("input").each().filter(|one| one.count().is_none()).count()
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
