use bytes::BytesMut;
use doorman_core::{Api, Refusal};

use crate::Address;
use crate::json::{Json, Member, Raw, array, escape, list, or_null, paragraphs, with};
use crate::neutral::{Effort, Part, Prompt, Role, portable_id, texts, unfit};

/// The most that OpenAI takes. Other servers issue longer ones themselves.
const MOST_ID_BYTES: usize = 40;

pub(crate) fn write_prompt(
    prompt: &mut Prompt<'_>,
    address: &Address<'_>,
    out: &mut BytesMut,
) -> Result<(), Refusal> {
    let api = address.upstream.api;
    if api.is_self_hosted() {
        // Many models' templates take system text only at the start.
        prompt.mark_later_system_text();
        prompt.effort = prompt.effort.map(|effort| match effort {
            Effort::Minimal => Effort::Low,
            effort => effort.min(Effort::High),
        });
    } else if prompt.stops.len() > 4 {
        return Err(unfit("more than four stop strings"));
    } else {
        prompt.effort = prompt.effort.map(|effort| effort.min(Effort::Xhigh));
        prompt.loosen_for_openai();
    }
    prompt.say_which_failed();
    prompt.rename_settings(|name| {
        Some(name).filter(|name| *name != "top_k" || matches!(api, Api::LlamaCpp | Api::Vllm))
    });
    if prompt
        .parts
        .iter()
        .filter_map(|(_, part)| part.media())
        .any(|media| !media.is_image && !media.is_inline())
    {
        return Err(unfit("a document by its URL"));
    }

    let prompt = &*prompt;
    let has_tools = !prompt.tools.is_empty();
    let tools = prompt.tools.iter().map(|tool| {
        object! { "type": "function", "function": object! {
            "name": &*tool.name,
            "description": tool.description.as_deref(),
            "parameters": Raw(tool.object_schema()),
            "strict": tool.is_strict.then_some(true),
        } }
    });
    let format = prompt.shape.map(|shape| {
        object! {
            "type": shape.openai_type(),
            "json_schema": shape.openai_terms().map(|terms| object! { ..terms }),
        }
    });
    members![
        "messages": array(|out| write_messages(prompt, api, out)),
        "tools": has_tools.then(|| list(tools)),
        "tool_choice": prompt.openai_choice(|name| members!["function": object! { "name": name }]),
        "parallel_tool_calls": (has_tools && prompt.is_one_call_at_a_time).then_some(false),
        "response_format": format,
        "reasoning_effort": prompt.effort.map(Effort::name),
        "stop": prompt.stop_list(),
        ..prompt.setting_members(),
    ]
    .write(out);
    Ok(())
}

fn write_messages(prompt: &Prompt<'_>, api: Api, out: &mut BytesMut) {
    let (system, turns) = prompt.turns();
    if system.clone().next().is_some() {
        object! { "role": "system", "content": paragraphs(system) }.add_to(out);
    }
    let most_id_bytes = if api.is_self_hosted() { 64 } else { MOST_ID_BYTES };
    for turn in turns {
        let parts = turn.iter().map(|(_, part)| part);
        if turn[0].0 == Role::Assistant {
            write_assistant(parts, api, most_id_bytes, out);
            continue;
        }
        // Results must follow their calls at once, and can hold only text.
        let outcomes = parts.filter_map(Part::outcome);
        for outcome in outcomes.clone() {
            let id = portable_id(&outcome.id, most_id_bytes);
            object! {
                "role": "tool",
                "tool_call_id": id,
                "content": paragraphs(texts(&outcome.parts)),
            }
            .add_to(out);
        }
        write_said(
            "user",
            outcomes.flat_map(|outcome| &outcome.parts).filter(|part| part.media().is_some()),
            out,
        );
        for said in turn.chunk_by(|(one, _), (next, _)| one == next) {
            let parts =
                said.iter().map(|(_, part)| part).filter(|part| !matches!(part, Part::Outcome(_)));
            let is_system = said[0].0 == Role::System && !api.is_self_hosted();
            write_said(if is_system { "system" } else { "user" }, parts, out);
        }
    }
}

fn write_said<'p, 'a: 'p>(
    role: &str,
    parts: impl Iterator<Item = &'p Part<'a>> + Clone,
    out: &mut BytesMut,
) {
    let part = |part: &'p Part<'a>| {
        with(move |out| match part {
            Part::Media(media) if media.is_image => {
                object! {
                    "type": "image_url",
                    "image_url": object! { "url": media.url(), "detail": media.note },
                }
                .write(out);
            }
            Part::Media(media) => {
                object! {
                    "type": "file",
                    "file": object! { "filename": media.file_name(), "file_data": media.url() },
                }
                .write(out);
            }
            text => object! { "type": "text", "text": paragraphs(texts([text])) }.write(out),
        })
    };
    if parts.clone().any(|part| part.media().is_some()) {
        object! { "role": role, "content": list(parts.map(part)) }.add_to(out);
    } else if parts.clone().next().is_some() {
        object! { "role": role, "content": paragraphs(texts(parts)) }.add_to(out);
    }
}

fn write_assistant<'p, 'a: 'p>(
    parts: impl Iterator<Item = &'p Part<'a>> + Clone,
    api: Api,
    most_id_bytes: usize,
    out: &mut BytesMut,
) {
    let said = texts(parts.clone());
    let calls = parts
        .clone()
        .filter_map(|part| if let Part::Call(call) = part { Some(call) } else { None });
    let (has_text, has_calls) = (said.clone().next().is_some(), calls.clone().next().is_some());
    let calls = calls.map(|call| {
        object! {
            "id": portable_id(&call.id, most_id_bytes),
            "type": "function",
            "function": object! { "name": &*call.name, "arguments": escape(&call.arguments) },
        }
    });
    let mut thoughts =
        parts.filter_map(
            |part| if let Part::Reasoning(issued) = part { Some(Raw(issued)) } else { None },
        );
    let thought_key =
        if matches!(api, Api::Vllm | Api::Ollama) { "reasoning" } else { "reasoning_content" };
    let message = object! {
        "role": "assistant",
        "content": or_null(has_text.then(|| paragraphs(said))),
        "tool_calls": has_calls.then(|| list(calls)),
        ..Member(thought_key, thoughts.next()),
    };
    message.add_to(out);
}
