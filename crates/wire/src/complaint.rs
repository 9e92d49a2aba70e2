//! What an upstream's error says, whichever provider's it is.

use std::time::Duration;

use crate::json::{Tree, Value};

/// An upstream's error.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Complaint {
    /// Its words.
    pub message: Option<String>,
    /// What is behind it, where the status does not tell.
    pub cause: Option<Cause>,
    /// The wait that Gemini asks for in the body.
    pub retry_after: Option<Duration>,
    /// Whether `error` is an object with a message, as the SDKs expect.
    pub is_well_formed: bool,
}

/// Why an upstream refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// It does not know Doorman's credential.
    Credential,
    /// The account is empty, so waiting will not help.
    OutOfMoney,
    /// A quota is spent until tomorrow.
    DailyQuota,
    /// It does not offer the class that Doorman asked for.
    Class,
    /// The prompt does not fit the model.
    TooLong,
    /// Reasoning that it issued no longer fits the turns before it.
    StaleReasoning,
    /// Its filter blocked the prompt, which is billed all the same.
    Filtered,
    /// It has no room just now.
    Busy,
    /// The request is at fault in some other way.
    Invalid,
}

const OUT_OF_MONEY: [&str; 5] =
    ["insufficient_quota", "credit_balance", "spend_limit", "usage_limit", "billing_not_active"];

const TOO_LONG: [&str; 5] = [
    "prompt is too long",
    "maximum context length",
    "exceeds the maximum number of tokens",
    "exceeds the available context size",
    "exceeds the context",
];

impl Complaint {
    /// Reads the body of an error. One that is not JSON says nothing.
    pub fn read(body: &[u8]) -> Self {
        let Ok(tree) = Tree::of_bytes(body) else { return Self::default() };
        // Google wraps some in an array.
        let first = tree.root().each().next();
        first.map(|body| Self::of(body.get("error").or(body))).unwrap_or_default()
    }

    pub(crate) fn of(error: Value<'_>) -> Self {
        let message = error.get("message").or(error);
        let details = error.get("details").each();
        let mut delays = details.filter_map(|detail| {
            let seconds = detail.get("retryDelay").spelling()?.strip_suffix('s')?.parse().ok()?;
            Duration::try_from_secs_f64(seconds).ok()
        });
        Self {
            cause: cause(error, &message.text()),
            retry_after: delays.next(),
            is_well_formed: error.key() == "error" && error.get("message").exists(),
            message: message.filled().map(|_| message.text().into_owned()),
        }
    }
}

fn cause(error: Value<'_>, message: &str) -> Option<Cause> {
    let details = error.get("details");
    let labels = [error.get("code"), error.get("type"), details.get("error_code")].map(Value::raw);
    let is_labelled = |sign: &str| labels.iter().any(|label| label.contains(sign));
    let says = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
    Some(match () {
        () if details.raw().contains("API_KEY_INVALID")
            || says(&["API key not valid", "API key expired"]) =>
        {
            Cause::Credential
        }
        () if OUT_OF_MONEY.into_iter().any(is_labelled) => Cause::OutOfMoney,
        () if says(&["credit balance is too low", "API usage limits"]) => Cause::OutOfMoney,
        () if details.raw().contains("PerDay") => Cause::DailyQuota,
        () if error.get("param").text() == "service_tier" => Cause::Class,
        () if ["service_tier:", "speed:"].iter().any(|field| message.starts_with(field)) => {
            Cause::Class
        }
        () if is_labelled("context_length_exceeded")
            || is_labelled("exceed_context_size")
            || says(&TOO_LONG) =>
        {
            Cause::TooLong
        }
        () if is_labelled("invalid_encrypted_content") => Cause::StaleReasoning,
        () if says(&["signature"]) && says(&["thinking", "thought"]) => Cause::StaleReasoning,
        () if is_labelled("content_filter") => Cause::Filtered,
        () if is_labelled("overloaded") || is_labelled("rate_limit") => Cause::Busy,
        () if is_labelled("invalid_") || is_labelled("_policy") => Cause::Invalid,
        () => return None,
    })
}
