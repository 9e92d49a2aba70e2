use bytes::BytesMut;
use doorman_core::{Quirk, Refusal};

use crate::Address;
use crate::json::{Json, Raw, array, list, with};
use crate::neutral::{
    Choice, Dropped, Effort, Part, Prompt, Role, Source, Tool, Traits, as_object, portable_id,
    unfit,
};

const MOST_ID_BYTES: usize = 64;

pub(crate) fn write_prompt(
    prompt: &mut Prompt<'_>,
    address: &Address<'_>,
    output_cap: u64,
    out: &mut BytesMut,
) -> Result<(), Refusal> {
    prompt.mark_later_system_text();
    // The current version of the API takes none of them.
    prompt.rename_settings(|_| None);
    let schema = match prompt.shape.map(|shape| shape.schema) {
        None => None,
        Some(schema) if !schema.exists() => return Err(unfit("a request for JSON with no schema")),
        Some(schema) => {
            let unenforced =
                || unfit("an answer's schema that has bounds, recursion or open objects");
            Some(Traits::closed_for_anthropic(schema).ok_or_else(unenforced)?)
        }
    };
    let tools: Vec<_> =
        prompt.tools.iter().map(|tool| tool_json(tool, &mut prompt.dropped)).collect();
    let thinking = thinking(prompt, address, output_cap);
    let effort = prompt
        .effort
        .filter(|effort| *effort != Effort::None && !address.quirks.has(Quirk::Effort));

    let has_tools = !tools.is_empty();
    let (choice, name) = match &prompt.choice {
        Choice::Auto => ("auto", None),
        Choice::None => ("none", None),
        Choice::Any => ("any", None),
        Choice::Named(name) => ("tool", Some(&**name)),
    };
    let is_serial = has_tools && prompt.is_one_call_at_a_time && choice != "none";
    let choice = (choice != "auto" || is_serial).then(|| {
        object! {
            "type": choice,
            "name": name,
            "disable_parallel_tool_use": is_serial.then_some(true),
        }
    });
    let config = (effort.is_some() || schema.is_some()).then(|| {
        object! {
            "effort": effort.map(|effort| effort.max(Effort::Low).name()),
            "format": schema.map(|schema| object! { "type": "json_schema", "schema": Raw(schema) }),
        }
    });
    let (system, turns) = prompt.turns();
    members![
        "system": system.clone().next().map(|_| list(system.map(|text| object! {
            "type": "text",
            "text": text,
        }))),
        "messages": array(|out| turns.for_each(|turn| write_turn(turn, out))),
        "tools": has_tools.then(|| list(tools.into_iter().map(Raw))),
        "tool_choice": choice,
        "thinking": thinking,
        "output_config": config,
        "stop_sequences": prompt.stop_list(),
        "cache_control": prompt.wants_cache.then_some(object! { "type": "ephemeral" }),
    ]
    .write(out);
    Ok(())
}

fn tool_json(tool: &Tool<'_>, dropped: &mut Dropped) -> String {
    let is_strict = tool.is_strict && tool.schema.kind() == "object";
    let enforced = is_strict.then(|| Traits::closed_for_anthropic(tool.schema)).flatten();
    if tool.is_strict && enforced.is_none() {
        dropped.note("strict");
    }
    object! {
        "name": &*tool.name,
        "description": tool.description.as_deref(),
        "strict": enforced.is_some().then_some(true),
        "input_schema": Raw(enforced.map_or_else(|| tool.object_schema(), Into::into)),
    }
    .into_string()
}

fn thinking(
    prompt: &mut Prompt<'_>,
    address: &Address<'_>,
    output_cap: u64,
) -> Option<impl Json + use<>> {
    let effort = prompt.effort?;
    let budget = effort.budget().min(output_cap / 2);
    let takes_a_budget = address.quirks.has(Quirk::AdaptiveThinking);
    let is_forced = prompt.choice.is_forced() || prompt.ends_with_the_assistant();
    let (kind, budget) = match effort {
        Effort::None => ("disabled", None),
        _ if is_forced || (takes_a_budget && budget < Effort::Minimal.budget()) => {
            prompt.dropped.note("thinking");
            return None;
        }
        _ if takes_a_budget => ("enabled", Some(budget)),
        _ => ("adaptive", None),
    };
    let display = (prompt.shows_thoughts && kind == "adaptive").then_some("summarized");
    Some(object! { "type": kind, "budget_tokens": budget, "display": display })
}

fn write_turn(turn: &[(Role, Part<'_>)], out: &mut BytesMut) {
    let parts = turn.iter().map(|(_, part)| part);
    // Results must come first.
    let ordered = parts
        .clone()
        .filter(|part| part.outcome().is_some())
        .chain(parts.filter(|part| part.outcome().is_none()));
    let role = if turn[0].0 == Role::Assistant { "assistant" } else { "user" };
    object! {
        "role": role,
        "content": array(|out| ordered.for_each(|part| write_block(part, out))),
    }
    .add_to(out);
}

fn write_block(part: &Part<'_>, out: &mut BytesMut) {
    match part {
        Part::Text(text) => object! { "type": "text", "text": &**text }.add_to(out),
        Part::Reasoning(issued) => Raw(issued).add_to(out),
        Part::Media(media) => {
            let source = with(|out| match media.source {
                Source::Inline { mime_type, data } => {
                    members!["type": "base64", "media_type": mime_type, "data": data].write(out)
                }
                _ => members!["type": "url", "url": media.url()].write(out),
            });
            object! {
                "type": if media.is_image { "image" } else { "document" },
                "source": object! { ..source },
            }
            .add_to(out);
        }
        Part::Call(call) => object! {
            "type": "tool_use",
            "id": portable_id(&call.id, MOST_ID_BYTES),
            "name": &*call.name,
            "input": Raw(as_object(&call.arguments)),
        }
        .add_to(out),
        Part::Outcome(outcome) => {
            let parts = outcome.parts.iter();
            let content = parts
                .clone()
                .next()
                .map(|_| array(|out| parts.for_each(|part| write_block(part, out))));
            object! {
                "type": "tool_result",
                "tool_use_id": portable_id(&outcome.id, MOST_ID_BYTES),
                "is_error": outcome.is_error.then_some(true),
                "content": content,
            }
            .add_to(out);
        }
    }
}
