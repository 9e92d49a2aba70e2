//! How many tokens a request holds, judged without a tokenizer.

use std::sync::LazyLock;

use doorman_core::Usage;
use memchr::memmem::{self, Finder};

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
    pub(super) fn of_text(bytes: usize) -> Self {
        Self { most: bytes as u64, likely: Usage::estimate_tokens(bytes) }
    }

    /// Of the JSON of a request. Attachments are not read as text, so their size says little.
    pub fn of(json: &[u8]) -> Self {
        static DATA_URL: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("\"data:"));
        let (mut text, mut most, mut likely) = (json.len(), 0, 0);
        for start in DATA_URL.find_iter(json) {
            let url = &json[start + 1..];
            let url = &url[..memchr::memchr(b'"', url).unwrap_or(url.len())];
            // Text that merely begins like one has spaces, or no encoding.
            let is_attachment = json[..start].trim_ascii_end().ends_with(b":")
                && memmem::find(&url[..url.len().min(128)], b";base64,").is_some()
                && memchr::memchr(b' ', url).is_none();
            if is_attachment {
                let cap =
                    if url.starts_with(b"data:image") { MOST_TOKENS_IN_AN_IMAGE } else { u64::MAX };
                text -= url.len();
                most += cap.min(url.len() as u64);
                likely += USUAL_TOKENS_IN_AN_ATTACHMENT;
            }
        }
        let text = Self::of_text(text);
        Self { most: most + text.most, likely: likely + text.likely }
    }
}
