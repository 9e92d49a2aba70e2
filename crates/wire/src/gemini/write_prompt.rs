use std::collections::HashMap;

use bytes::BytesMut;
use doorman_core::{Quirk, Refusal};

use crate::Address;
use crate::json::{Json, Member, Raw, array, list, paragraphs, with};
use crate::neutral::{
    Choice, Effort, Media, Part, Prompt, Role, Source, as_object, portable_id, texts, unfit,
};

/// What Gemini takes in place of a signature, for a call that another model made.
const UNSIGNED: &str = "\"skip_thought_signature_validator\"";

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

    let prompt = &*prompt;
    let (system, turns) = prompt.turns();
    let (mut calls, mut written) = (HashMap::new(), Ok(()));
    let contents =
        array(|out| written = { turns }.try_for_each(|turn| write_turn(turn, &mut calls, out)));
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
    let takes_a_budget = address.quirks.has(Quirk::AdaptiveThinking);
    let level =
        |effort: Effort| effort.clamp(Effort::Minimal, Effort::Xhigh).name().to_ascii_uppercase();
    let thinking = object! {
        "thinkingLevel": prompt.effort.filter(|_| !takes_a_budget).map(level),
        "thinkingBudget": prompt.effort.filter(|_| takes_a_budget).map(Effort::budget),
        "includeThoughts": prompt.shows_thoughts.then_some(true),
    };
    let generation = object! {
        "maxOutputTokens": output_cap,
        "stopSequences": (!prompt.stops.is_empty()).then(|| list(prompt.stops.iter().copied())),
        "responseMimeType": prompt.shape.map(|_| "application/json"),
        "responseJsonSchema": prompt.shape.map(|shape| shape.schema),
        "thinkingConfig": (prompt.effort.is_some() || prompt.shows_thoughts).then_some(thinking),
        ..with(|out| prompt.settings.iter().for_each(|(name, value)| Member(name, *value).write(out))),
    };
    let instruction = system
        .clone()
        .next()
        .map(|_| object! { "parts": list(system.map(|text| object! { "text": text })) });
    members![
        "systemInstruction": instruction,
        "contents": contents,
        "tools": (!prompt.tools.is_empty()).then(|| list([object! {
            "functionDeclarations": list(functions),
        }])),
        "toolConfig": calling.map(|calling| object! { "functionCallingConfig": calling }),
        "generationConfig": generation,
    ]
    .write(out);
    written
}

/// `calls` has the place and the name of each call of the model's last turn, by its id.
fn write_turn<'p>(
    turn: &'p [(Role, Part<'_>)],
    calls: &mut HashMap<&'p str, (usize, &'p str)>,
    out: &mut BytesMut,
) -> Result<(), Refusal> {
    let parts = turn.iter().map(|(_, part)| part).filter(|part| !part.is_blank());
    let mut outcomes = Vec::new();
    for part in parts.clone() {
        if let Part::Outcome(outcome) = part {
            outcomes.push((
                *calls
                    .get(outcome.id)
                    .ok_or_else(|| unfit("a tool's result that follows no call"))?,
                outcome,
            ));
        }
    }
    outcomes.sort_by_key(|((place, _), _)| *place);
    if parts.clone().all(|part| matches!(part, Part::Reasoning(_))) {
        return Ok(());
    }
    calls.clear();
    let content = array(|out| {
        for ((_, name), outcome) in &outcomes {
            let said = Member(
                if outcome.is_error { "error" } else { "output" },
                paragraphs(texts(&outcome.parts)),
            );
            let response =
                object! { "id": own_id(outcome.id), "name": *name, "response": object! { ..said } };
            object! { "functionResponse": response }.add_to(out);
        }
        let shown = outcomes
            .iter()
            .flat_map(|(_, outcome)| &outcome.parts)
            .filter(|part| part.media().is_some());
        let mut signature = None;
        for (place, part) in shown.chain(parts).enumerate() {
            match part {
                Part::Text(text) => object! { "text": &**text }.add_to(out),
                Part::Media(media) => write_media(*media, out),
                Part::Reasoning(issued) => signature = Some(*issued),
                Part::Call(call) => {
                    let signature =
                        signature.take().or(calls.is_empty().then_some(UNSIGNED)).map(Raw);
                    let function = object! {
                        "id": own_id(call.id),
                        "name": &*call.name,
                        "args": Raw(as_object(&call.arguments)),
                    };
                    object! { "functionCall": function, "thoughtSignature": signature }.add_to(out);
                    calls.insert(call.id, (place, &call.name));
                }
                Part::Outcome(_) => {}
            }
        }
    });
    object! {
        "role": if turn[0].0 == Role::Assistant { "model" } else { "user" },
        "parts": content,
    }
    .add_to(out);
    Ok(())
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
