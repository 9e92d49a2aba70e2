//! Where state stands in a request or an answer.

use crate::json::Value;

/// Under these keys stand the caller's own data and schemas, whose keys mean nothing to a provider.
const OWN: [&str; 9] = [
    "arguments",
    "input_examples",
    "input_schema",
    "metadata",
    "client_metadata",
    "output_schema",
    "parameters",
    "properties",
    "schema",
];

/// These name something that a provider holds, or hold what only it can read.
const REFERENCES: [&str; 7] = [
    "file_id",
    "file_ids",
    "container_id",
    "vector_store_ids",
    "encrypted_content",
    "encrypted_index",
    "encrypted_stdout",
];

/// Visits each object of the protocol at or under `value`.
pub(crate) fn each_object<'a>(value: Value<'a>, visit: &mut impl FnMut(Value<'a>)) {
    if value.is_object() {
        visit(value);
    }
    for child in value.children().filter(|child| child.is_object() || child.is_array()) {
        let key = child.key();
        // A tool's input is an object, and a response's is an array.
        if !(OWN.contains(&&*key) || (key == "input" && child.is_object())) {
            each_object(child, visit);
        }
    }
}

/// Where the seal of a block or an item stands, if its `type` is one of reasoning.
pub(crate) fn seal_key(kind: &str) -> Option<&'static str> {
    match kind {
        "thinking" => Some("signature"),
        "redacted_thinking" => Some("data"),
        "reasoning" => Some("encrypted_content"),
        _ => None,
    }
}

/// Visits each string at or under `value` that points to what a provider holds.
pub(super) fn each_reference<'a>(value: Value<'a>, visit: &mut impl FnMut(Value<'a>)) {
    each_object(value, &mut |object| {
        let kind = object.kind();
        for member in object.children() {
            let ids = match (&*member.key(), &*kind) {
                // A container that is only described is a new one.
                ("container", _) => member.get("id").or(member),
                ("audio", _) => member.get("id"),
                ("skill_id", "anthropic") => continue,
                ("skill_id", _) | ("id", "item_reference" | "image_generation_call") => member,
                ("item_id", event) if event.starts_with("response.image_generation_call") => member,
                (key, _) if REFERENCES.contains(&key) => member,
                _ => continue,
            };
            ids.each().filter(|id| id.filled().is_some()).for_each(&mut *visit);
        }
    });
}
