use doorman_core::Refusal;
use serde_json::{Value, json};

/// A refusal in the shape of OpenAI's errors.
pub fn error_body(refusal: &Refusal) -> Vec<u8> {
    let kind = match refusal.code.status() {
        401 => "authentication_error",
        402 => "insufficient_quota",
        403 => "permission_error",
        429 => "rate_limit_error",
        500.. => "server_error",
        _ => "invalid_request_error",
    };
    let message = refusal.to_string();
    let code = refusal.own_code.as_ref().map_or(refusal.code.as_str(), |code| code.as_str());
    let error = json!({"message": message, "type": kind, "param": null, "code": code});
    json!({ "error": error }).to_string().into_bytes()
}

/// The message of an upstream's error, if `body` has OpenAI's shape.
pub fn error_message(body: &[u8]) -> Option<String> {
    Some(error_object(body)?.get("message")?.as_str()?.to_owned())
}

/// Whether a 429 means that the account is empty, so that waiting will not help.
pub fn is_out_of_money(body: &[u8]) -> bool {
    const SIGNS: [&str; 5] = [
        "insufficient_quota",
        "credit_balance",
        "spend_limit",
        "usage_limit",
        "billing_not_active",
    ];
    error_object(body).is_some_and(|error| {
        let mut labels = ["code", "type"].into_iter().filter_map(|field| error[field].as_str());
        labels.any(|label| SIGNS.iter().any(|sign| label.contains(sign)))
    })
}

/// Whether a 400 is about the class that Doorman asked for, and not about the caller's request.
pub fn blames_service_tier(body: &[u8]) -> bool {
    error_object(body).is_some_and(|error| error["param"] == "service_tier")
}

fn error_object(body: &[u8]) -> Option<Value> {
    Some(serde_json::from_slice::<Value>(body).ok()?.get_mut("error")?.take())
}
