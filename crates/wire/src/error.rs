//! A refusal in the shape of the API that was called.

use doorman_core::{Format, Refusal};

use crate::json::{Json, NULL, escape};

/// The body of an error, for a caller who used `format`.
pub fn error_body(format: Format, refusal: &Refusal) -> Vec<u8> {
    let body = object! {
        "type": format.is_anthropic().then_some("error"),
        "error": error(format, refusal),
    };
    body.into_string().into_bytes()
}

pub(crate) fn error(format: Format, refusal: &Refusal) -> impl Json {
    let kind = match (refusal.code.status(), format.is_anthropic()) {
        (401, _) => "authentication_error",
        (402, false) => "insufficient_quota",
        (402, true) => "billing_error",
        (403, _) => "permission_error",
        (404, true) => "not_found_error",
        (409, true) => "conflict_error",
        (413, true) => "request_too_large",
        (429, _) => "rate_limit_error",
        (503, true) => "overloaded_error",
        (504, true) => "timeout_error",
        (500.., true) => "api_error",
        (500.., false) => "server_error",
        _ => "invalid_request_error",
    };
    object! { "type": kind, ..account(format, refusal) }
}

/// The members that say what went wrong.
pub(crate) fn account(format: Format, refusal: &Refusal) -> impl Json {
    // Agents shorten their history when they see their own provider's sign of this.
    let is_too_long = refusal.reason == "context_length_exceeded";
    let is_unfit = is_too_long || refusal.reason == "prompt_too_long";
    let opening = if is_unfit && format.is_anthropic() { "prompt is too long: " } else { "" };
    let usual = if is_too_long { refusal.reason } else { refusal.code.as_str() };
    members![
        "code": escape(refusal.own_code.as_ref().map_or(usual, |code| code.as_str())),
        "message": escape(&format!("{opening}{refusal}")).into_owned(),
        "param": (!format.is_anthropic()).then_some(NULL),
    ]
}
