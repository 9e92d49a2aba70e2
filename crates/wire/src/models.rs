//! The list of models, with the fields of OpenAI's and of Anthropic's, so that either SDK reads it.

use serde_json::{Value, json};

/// The body of `GET /v1/models/{alias}`.
pub fn model(alias: &str) -> Value {
    json!({
        "id": alias,
        "object": "model", "created": 0, "owned_by": "doorman",
        "type": "model", "created_at": "1970-01-01T00:00:00Z", "display_name": alias, "lifecycle": "active",
    })
}

/// The body of `GET /v1/models`.
pub fn list<'a>(aliases: impl Iterator<Item = &'a str>) -> Value {
    let data: Vec<_> = aliases.map(model).collect();
    let [first, last] = [data.first(), data.last()].map(|model| model.map(|model| &model["id"]));
    json!({"object": "list", "data": data, "has_more": false, "first_id": first, "last_id": last})
}
