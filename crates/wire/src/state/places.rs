//! Where state stands in a request or an answer.

use crate::json::Value;

/// Under these keys stand the caller's own data and schemas, whose keys mean nothing to a provider.
const OWN: [&str; 13] = [
    "arguments",
    "attributes",
    "chat_template_kwargs",
    "client_metadata",
    "env",
    "headers",
    "input_examples",
    "input_schema",
    "metadata",
    "output_schema",
    "parameters",
    "properties",
    "schema",
];

/// In an answer, only the provider writes under these. A model can be asked to write any id elsewhere.
const PROVIDERS: [&str; 10] = [
    "annotation",
    "annotations",
    "citation",
    "citations",
    "content",
    "delta",
    "environment",
    "outputs",
    "part",
    "results",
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
        match &*child.key() {
            // The caller names a stored prompt's variables, and each may be a file.
            "variables" => child.children().for_each(|variable| each_object(variable, visit)),
            // As objects these are a tool's, and as arrays the protocol's.
            "input" | "annotations" if child.is_object() => {}
            key if OWN.contains(&key) => {}
            _ => each_object(child, visit),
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

/// Visits each string at or under `value`, of a request, that points to what a provider holds.
pub(super) fn each_reference<'a>(value: Value<'a>, visit: &mut impl FnMut(Value<'a>)) {
    each_object(value, &mut |object| references_in(object, visit));
}

/// The same for those that a provider has issued in an answer.
pub(super) fn each_issued<'a>(value: Value<'a>, visit: &mut impl FnMut(Value<'a>)) {
    for object in value.each().filter(|value| value.is_object()) {
        references_in(object, visit);
        let inner = object.children().filter(|member| PROVIDERS.contains(&&*member.key()));
        inner.for_each(|member| each_issued(member, visit));
    }
}

fn references_in<'a>(object: Value<'a>, visit: &mut impl FnMut(Value<'a>)) {
    let kind = object.kind();
    let mut visit =
        |ids: Value<'a>| ids.each().filter(|id| id.filled().is_some()).for_each(&mut *visit);
    for member in object.children() {
        match (&*member.key(), &*kind) {
            // A container that is only described is a new one.
            ("container" | "audio", _) if member.is_object() => {
                member.children().filter(|inner| inner.key() == "id").for_each(&mut visit)
            }
            ("skill_id", "anthropic") => {}
            ("container" | "skill_id", _) | ("id", "item_reference" | "image_generation_call") => {
                visit(member)
            }
            ("item_id", event) if event.starts_with("response.image_generation_call") => {
                visit(member)
            }
            (key, _) if REFERENCES.contains(&key) => visit(member),
            _ => {}
        }
    }
}
