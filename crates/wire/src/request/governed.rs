//! The members of each format that Doorman reads or edits.

use doorman_core::{Format, Refusal};

use super::{invalid, unusable};
use crate::json::{Lookout, Object, Spelling};
use crate::state::SEALED_CALL;

/// Fields by which providers and servers let a request choose its own capacity or place in a queue.
pub(crate) const SWITCHES: [&str; 4] = ["service_tier", "serviceTier", "speed", "priority"];

macro_rules! names {
    ($($name:literal)*) => {
        &["model", $($name,)* "stream", "metadata", SWITCHES[0], SWITCHES[1], SWITCHES[2], SWITCHES[3]]
    };
}

const CHAT: &[&str] = names!(
    "messages" "max_tokens" "max_completion_tokens" "stream_options" "tools" "tool_choice" "temperature"
    "top_p" "top_k" "n" "n_predict" "best_of" "response_format" "reasoning_effort" "functions" "stop"
    "frequency_penalty" "presence_penalty" "logit_bias" "store" "prompt_cache_key" "cache_salt"
    "cache_prompt" "web_search_options" "search_parameters" "mcp_servers"
);
const RESPONSES: &[&str] = names!(
    "input" "max_output_tokens" "tools" "tool_choice" "temperature" "top_p" "text" "reasoning" "store"
    "prompt_cache_key" "previous_response_id" "conversation" "prompt" "background" "prompt_cache_options"
);
const MESSAGES: &[&str] = names!(
    "messages" "max_tokens" "tools" "tool_choice" "temperature" "top_p" "top_k" "thinking" "output_config"
    "output_format" "mcp_servers" "container" "inference_geo" "thread" "fallbacks" "resumption"
    "billing_policy" "fallback_credit_token" "context_management" "diagnostics"
);
const EMBEDDINGS: &[&str] = names!("input");

/// The member that holds most of a request.
pub(crate) fn prompt_name(format: Format) -> &'static str {
    if matches!(format, Format::Responses | Format::Embeddings) { "input" } else { "messages" }
}

pub(crate) fn scan(format: Format, json: &[u8]) -> Result<Object<'_>, Refusal> {
    let (names, key): (_, fn(&[u8]) -> bool) = match format {
        Format::Chat => (CHAT, is_notable),
        // An item may be nothing but the id of one that the provider holds.
        Format::Responses => (RESPONSES, |key| key == b"id" || is_notable(key)),
        Format::Messages | Format::CountTokens => (MESSAGES, is_notable),
        Format::Embeddings => (EMBEDDINGS, |_| false),
        Format::Gemini | Format::GeminiEmbeddings => {
            return Err(invalid("Gemini's format is no route."));
        }
    };
    let lookout = Lookout { key, text: SEALED_CALL.as_bytes() };
    Object::scan_with(json, names, Spelling::Unmistakable, Some(lookout))
        .map_err(|error| unusable("The body", &error))
}

/// Whether a key may mark an attachment, a provider's state, or tools among the messages.
fn is_notable(key: &[u8]) -> bool {
    matches!(
        key,
        b"source" | b"data" | b"signature" | b"thinking" | b"summary" | b"tools" | b"definition"
    ) || matches!(
        key,
        b"container" | b"container_id" | b"vector_store_ids" | b"skill_id" | b"audio" | b"ttl"
    ) || key.starts_with(b"file")
        || key.starts_with(b"encrypted_")
        || key.ends_with(b"_url")
        || key.contains(&b'\\')
}

/// Refuses a request that lacks its prompt, or whose answer Doorman could not account for.
pub(super) fn check(format: Format, body: &Object<'_>) -> Result<(), Refusal> {
    let begins = |name, marks: &[u8]| body.get(name).is_some_and(|json| marks.contains(&json[0]));
    let follows = || body.get("previous_response_id").or(body.get("prompt")).is_some();
    match format {
        Format::Responses if body.get("background") == Some(b"true") => {
            Err(invalid("`background` is not offered; stream a long answer instead."))
        }
        Format::Responses if body.get("input").is_none() && follows() => Ok(()),
        Format::Responses | Format::Embeddings if !begins("input", b"\"[") => {
            Err(invalid("`input` is required and must be a string or an array."))
        }
        Format::Responses | Format::Embeddings => Ok(()),
        _ if body.get("thread").is_some() => {
            Err(invalid("`thread` is not offered; send the whole conversation."))
        }
        _ if !begins("messages", b"[") => {
            Err(invalid("`messages` is required and must be an array."))
        }
        _ => Ok(()),
    }
}
