use doorman_core::Usage;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::json::{Object, Spelling};

/// What Doorman needs from a whole, unstreamed answer.
#[derive(Debug, PartialEq, Eq)]
pub struct Reply {
    /// The upstream's token counts, if it gave any.
    pub usage: Option<Usage>,
    /// A guess at the output tokens, for when it gave none.
    pub estimated_output: u64,
    /// The class of capacity that it says served it.
    pub service_tier: Option<String>,
}

/// A successful status came with something other than an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Garbled;

impl Reply {
    /// Reads the body of a 200.
    pub fn read(body: &[u8]) -> Result<Self, Garbled> {
        let reply = Object::scan(body, &["choices", "usage", "service_tier"], Spelling::Exact)
            .map_err(|_| Garbled)?;
        Ok(Self {
            estimated_output: Usage::estimate_tokens(reply.get("choices").ok_or(Garbled)?.len()),
            usage: reply.get("usage").and_then(usage),
            service_tier: service_tier(&reply),
        })
    }
}

pub(super) fn service_tier(answer: &Object<'_>) -> Option<String> {
    serde_json::from_slice(answer.get("service_tier")?).ok()
}

/// Reads a `usage` object. One that makes no sense is as good as none.
pub(super) fn usage(json: &[u8]) -> Option<Usage> {
    #[derive(Deserialize)]
    struct Counts {
        prompt_tokens: u64,
        completion_tokens: u64,
        prompt_tokens_details: Option<Caching>,
        completion_tokens_details: Option<Thinking>,
    }

    #[derive(Default, Deserialize)]
    struct Caching {
        cached_tokens: Option<u64>,
        cache_write_tokens: Option<u64>,
    }

    #[derive(Deserialize)]
    struct Thinking {
        reasoning_tokens: Option<u64>,
    }

    let counts: Counts = serde_json::from_slice(json).ok()?;
    let caching = counts.prompt_tokens_details.unwrap_or_default();
    let input = counts.prompt_tokens;
    let cache_read = caching.cached_tokens.unwrap_or(0).min(input);
    let cache_write = caching.cache_write_tokens.unwrap_or(0).min(input - cache_read);
    let output = counts.completion_tokens;
    let reasoning = counts.completion_tokens_details.and_then(|details| details.reasoning_tokens);
    Some(Usage {
        input,
        cache_read,
        cache_write,
        output,
        reasoning: reasoning.unwrap_or(0).min(output),
    })
}

/// The body of `GET /v1/models/{alias}`.
pub fn model(alias: &str) -> Value {
    json!({"id": alias, "object": "model", "created": 0, "owned_by": "doorman"})
}

/// The body of `GET /v1/models`.
pub fn model_list<'a>(aliases: impl Iterator<Item = &'a str>) -> Value {
    json!({"object": "list", "data": aliases.map(model).collect::<Vec<_>>()})
}
