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

pub(super) enum Found<'a> {
    /// A block or an item, and the key under which its seal stands. An answer can do without it.
    Reasoning(Value<'a>, &'static str),
    /// A string without which the request would mean something else.
    Reference(Value<'a>),
}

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

/// Where the seal of `object` stands, if it is reasoning.
pub(crate) fn seal_key(object: Value<'_>) -> Option<&'static str> {
    match &*object.kind() {
        "thinking" => Some("signature"),
        "redacted_thinking" => Some("data"),
        "reasoning" => Some("encrypted_content"),
        _ => None,
    }
}

pub(super) fn find<'a>(value: Value<'a>, found: &mut impl FnMut(Found<'a>)) {
    let mut reasoning_end = 0;
    each_object(value, &mut |object| {
        if object.range().start < reasoning_end {
            return;
        }
        // The setting `thinking` has other types, and `reasoning` has none.
        if let Some(key) = seal_key(object) {
            reasoning_end = object.range().end;
            return found(Found::Reasoning(object, key));
        }
        for member in object.children() {
            let ids = match &*member.key() {
                "container" => member.get("id").or(member),
                key if REFERENCES.contains(&key) => member,
                _ => continue,
            };
            ids.each()
                .filter(|id| id.filled().is_some())
                .for_each(|id| found(Found::Reference(id)));
        }
    });
}
