use std::collections::HashMap;

use bytes::BytesMut;
use doorman_core::{Quirk, Refusal};

use crate::Address;
use crate::json::{Json, Member, Raw, array, list, paragraphs};
use crate::neutral::{
    Choice, Effort, Media, Part, Prompt, Role, Source, as_object, portable_id, texts, unfit,
};

/// What Gemini takes in place of a signature, for a call that another model made.
const UNSIGNED: &str = "\"skip_thought_signature_validator\"";

/// The place and the name of each call, by its id.
type Calls<'p> = HashMap<&'p str, (usize, &'p str)>;

pub(crate) fn write_prompt(
    prompt: &mut Prompt<'_>,
    address: &Address<'_>,
    output_cap: Option<u64>,
    out: &mut BytesMut,
) -> Result<(), Refusal> {
    if prompt.stops.len() > 5 {
        return Err(unfit("more than five stop strings"));
    }
    prompt.mark_later_system_text();
    prompt.rename_settings(|name| {
        Some(match name {
            "top_p" => "topP",
            "top_k" => "topK",
            "frequency_penalty" => "frequencyPenalty",
            "presence_penalty" => "presencePenalty",
            same => same,
        })
    });
    if prompt.tools.iter().any(|tool| tool.is_strict) {
        prompt.dropped.note("strict");
    }

    let calls = calls(prompt)?;
    let (system, turns) = prompt.turns();
    let functions = prompt.tools.iter().map(|tool| {
        object! {
            "name": &*tool.name,
            "description": tool.description.as_deref(),
            "parametersJsonSchema": Raw(tool.object_schema()),
        }
    });
    let calling = match &prompt.choice {
        Choice::Auto => None,
        Choice::None => Some(("NONE", None)),
        Choice::Any => Some(("ANY", None)),
        Choice::Named(name) => Some(("ANY", Some(list([&**name])))),
    };
    let calling =
        calling.map(|(mode, names)| object! { "mode": mode, "allowedFunctionNames": names });
    let instruction =
        system.clone().next().map(|_| list(system.map(|text| object! { "text": text })));
    members![
        "systemInstruction": instruction.map(|parts| object! { "parts": parts }),
        "contents": list(turns.map(|turn| content(turn, &calls))),
        "tools": (!prompt.tools.is_empty()).then(|| list([object! {
            "functionDeclarations": list(functions),
        }])),
        "toolConfig": calling.map(|calling| object! { "functionCallingConfig": calling }),
        "generationConfig": generation(prompt, address, output_cap),
    ]
    .write(out);
    Ok(())
}

fn generation(prompt: &Prompt<'_>, address: &Address<'_>, output_cap: Option<u64>) -> impl Json {
    let takes_a_budget = address.quirks.has(Quirk::AdaptiveThinking);
    let level =
        |effort: Effort| effort.clamp(Effort::Minimal, Effort::Xhigh).name().to_ascii_uppercase();
    let thinking = object! {
        "thinkingLevel": prompt.effort.filter(|_| !takes_a_budget).map(level),
        "thinkingBudget": prompt.effort.filter(|_| takes_a_budget).map(Effort::budget),
        "includeThoughts": prompt.shows_thoughts.then_some(true),
    };
    object! {
        "maxOutputTokens": output_cap,
        "stopSequences": prompt.stop_list(),
        "responseMimeType": prompt.shape.map(|_| "application/json"),
        "responseJsonSchema": prompt.shape.map(|shape| shape.schema),
        "thinkingConfig": (prompt.effort.is_some() || prompt.shows_thoughts).then_some(thinking),
        ..prompt.setting_members(),
    }
}

/// A result must name its function, and stand in the order of the calls.
fn calls<'p>(prompt: &'p Prompt<'_>) -> Result<Calls<'p>, Refusal> {
    let mut calls = Calls::new();
    for (place, (_, part)) in prompt.parts.iter().enumerate() {
        match part {
            Part::Call(call) => _ = calls.insert(&call.id, (place, &call.name)),
            Part::Outcome(outcome) if !calls.contains_key(&*outcome.id) => {
                return Err(unfit("a tool's result that follows no call"));
            }
            _ => {}
        }
    }
    Ok(calls)
}

fn content(turn: &[(Role, Part<'_>)], calls: &Calls<'_>) -> impl Json {
    let parts = turn.iter().map(|(_, part)| part);
    let mut outcomes: Vec<_> = parts
        .clone()
        .filter_map(Part::outcome)
        .map(|outcome| (calls[&*outcome.id], outcome))
        .collect();
    outcomes.sort_by_key(|((place, _), _)| *place);
    let parts = array(move |out| {
        for ((_, name), outcome) in &outcomes {
            let said = Member(
                if outcome.is_error { "error" } else { "output" },
                paragraphs(texts(&outcome.parts)),
            );
            let response = object! {
                "id": own_id(&outcome.id),
                "name": *name,
                "response": object! { ..said },
            };
            object! { "functionResponse": response }.add_to(out);
        }
        let shown = outcomes
            .iter()
            .flat_map(|(_, outcome)| &outcome.parts)
            .filter(|part| part.media().is_some());
        // The first call must have one.
        let mut signature = Some(UNSIGNED);
        for part in shown.chain(parts) {
            match part {
                Part::Text(text) => object! { "text": &**text }.add_to(out),
                Part::Media(media) => write_media(*media, out),
                Part::Reasoning(issued) => signature = Some(issued),
                Part::Call(call) => {
                    let function = object! {
                        "id": own_id(&call.id),
                        "name": &*call.name,
                        "args": Raw(as_object(&call.arguments)),
                    };
                    object! {
                        "functionCall": function,
                        "thoughtSignature": signature.take().map(Raw),
                    }
                    .add_to(out);
                }
                Part::Outcome(_) => {}
            }
        }
    });
    object! { "role": if turn[0].0 == Role::Assistant { "model" } else { "user" }, "parts": parts }
}

/// Nothing for an id that Doorman made up because Gemini gave none.
fn own_id(id: &str) -> Option<impl Json> {
    (!id.starts_with("call_dm_")).then(|| portable_id(id, 64))
}

fn write_media(media: Media<'_>, out: &mut BytesMut) {
    match media.source {
        Source::Inline { mime_type, data } => {
            object! { "inlineData": object! { "mimeType": mime_type, "data": data } }.add_to(out)
        }
        Source::Url(url) => {
            let path = url.split(['?', '#']).next().unwrap_or(url).to_ascii_lowercase();
            let mime_type = match path.rsplit('.').next() {
                _ if !media.is_image => "application/pdf",
                Some("png") => "image/png",
                Some("webp") => "image/webp",
                Some("gif") => "image/gif",
                _ => "image/jpeg",
            };
            object! { "fileData": object! { "mimeType": mime_type, "fileUri": url } }.add_to(out);
        }
        Source::Stored => {}
    }
}
