//! What a request asks of a model beyond text.

use doorman_core::Feature;
use jiter::Jiter;

use crate::json::{self, JsonError, Object, Spelling};

/// The types of the tools that the provider would run itself, such as `web_search` and `mcp`.
pub(super) fn hosted(body: &Object<'_>) -> Result<Vec<String>, JsonError> {
    let own_fields = [
        ("web_search_options", "web_search"),
        ("search_parameters", "web_search"),
        ("mcp_servers", "mcp"),
    ];
    let asked = own_fields.into_iter().filter(|(field, _)| body.get(field).is_some());
    let mut hosted: Vec<String> = asked.map(|(_, tool)| tool.into()).collect();
    let Some(tools) = body.get("tools") else { return Ok(hosted) };
    let mut reader = Jiter::new(tools);
    let mut next = reader.next_array()?;
    while let Some(peek) = next {
        let start = reader.current_index();
        reader.known_skip(peek)?;
        let tool = Object::scan(
            reader.slice_to_current(start),
            &["type", "function"],
            Spelling::Unmistakable,
        )?;
        let kind = match tool.get("type") {
            Some(kind) => Jiter::new(kind).next_str()?.to_owned(),
            // Gemini's own tools have no type.
            None => tool.get("function").map_or("untyped", |_| "function").into(),
        };
        if !matches!(kind.as_str(), "function" | "custom")
            && hosted.last() != Some(&kind)
            && hosted.len() < 64
        {
            hosted.push(kind);
        }
        next = reader.array_step()?;
    }
    Ok(hosted)
}

pub(super) fn needs(body: &Object<'_>, feature: Feature) -> bool {
    let is_given = |name| body.get(name).is_some_and(|value| !matches!(value, b"[]" | b"\"none\""));
    match feature {
        Feature::Tools => is_given("tools") || is_given("functions"),
        Feature::Reasoning => is_given("reasoning_effort"),
        Feature::StructuredOutput => {
            let format = body
                .get("response_format")
                .and_then(|json| Object::scan(json, &["type"], Spelling::Exact).ok());
            format
                .and_then(|format| format.get("type"))
                .is_some_and(|kind| kind.starts_with(b"\"json"))
        }
        // Inside a string its quotes would be escaped.
        Feature::Images => {
            body.get("messages").is_some_and(|messages| json::has_key(messages, "image_url"))
        }
    }
}
