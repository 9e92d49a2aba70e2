use bytes::BytesMut;
use doorman_core::Refusal;

use crate::json::{Json, Raw, array, escape, list, paragraphs, with};
use crate::neutral::{Effort, Part, Prompt, Role, portable_id, texts, unfit};

const MOST_ID_BYTES: usize = 64;

pub(crate) fn write_prompt(prompt: &mut Prompt<'_>, out: &mut BytesMut) -> Result<(), Refusal> {
    if !prompt.stops.is_empty() {
        return Err(unfit("stop strings"));
    }
    prompt.loosen_for_openai();
    prompt.say_which_failed();
    prompt
        .rename_settings(|name| Some(name).filter(|name| matches!(*name, "temperature" | "top_p")));

    let prompt = &*prompt;
    let has_tools = !prompt.tools.is_empty();
    let tools = prompt.tools.iter().map(|tool| {
        object! {
            "type": "function",
            "name": &*tool.name,
            "description": tool.description.as_deref(),
            "parameters": Raw(tool.object_schema()),
            // Here the default is the other way round.
            "strict": tool.is_strict,
        }
    });
    let format =
        prompt.shape.map(|shape| object! { "type": shape.openai_type(), ..shape.openai_terms() });
    let reasoning = object! {
        "effort": prompt.effort.map(Effort::name),
        "summary": prompt.shows_thoughts.then_some("auto"),
    };
    members![
        "input": array(|out| write_items(&prompt.parts, out)),
        "tools": has_tools.then(|| list(tools)),
        "tool_choice": prompt.openai_choice(|name| members!["name": name]),
        "parallel_tool_calls": (has_tools && prompt.is_one_call_at_a_time).then_some(false),
        "text": format.map(|format| object! { "format": format }),
        "reasoning": (prompt.effort.is_some() || prompt.shows_thoughts).then_some(reasoning),
        ..prompt.setting_members(),
    ]
    .write(out);
    Ok(())
}

fn write_items(parts: &[(Role, Part<'_>)], out: &mut BytesMut) {
    let is_said = |part: &Part<'_>| matches!(part, Part::Text(_) | Part::Media(_));
    for run in parts.chunk_by(|one, next| one.0 == next.0 && is_said(&one.1) && is_said(&next.1)) {
        let said = run.iter().map(|(_, part)| part);
        match &run[0] {
            (_, Part::Reasoning(issued)) => Raw(issued).add_to(out),
            (_, Part::Call(call)) => object! {
                "type": "function_call",
                "call_id": portable_id(&call.id, MOST_ID_BYTES),
                "name": &*call.name,
                "arguments": escape(&call.arguments),
            }
            .add_to(out),
            (_, Part::Outcome(outcome)) => {
                let output =
                    with(|out| match outcome.parts.iter().any(|part| part.media().is_some()) {
                        true => list(outcome.parts.iter().map(input_part)).write(out),
                        false => paragraphs(texts(&outcome.parts)).write(out),
                    });
                let id = portable_id(&outcome.id, MOST_ID_BYTES);
                object! { "type": "function_call_output", "call_id": id, "output": output }
                    .add_to(out);
            }
            (Role::Assistant, _) => {
                object! {
                    "type": "message",
                    "role": "assistant",
                    "content": paragraphs(texts(said)),
                }
                .add_to(out);
            }
            (role, _) => {
                let role = if *role == Role::System { "system" } else { "user" };
                object! { "type": "message", "role": role, "content": list(said.map(input_part)) }
                    .add_to(out);
            }
        }
    }
}

fn input_part(part: &Part<'_>) -> impl Json {
    with(move |out| match part {
        Part::Media(media) if media.is_image => {
            object! {
                "type": "input_image",
                "image_url": media.url(),
                "detail": media.note.unwrap_or("auto"),
            }
            .write(out);
        }
        Part::Media(media) if media.is_inline() => {
            object! {
                "type": "input_file",
                "filename": media.file_name(),
                "file_data": media.url(),
            }
            .write(out);
        }
        Part::Media(media) => object! { "type": "input_file", "file_url": media.url() }.write(out),
        text => object! { "type": "input_text", "text": paragraphs(texts([text])) }.write(out),
    })
}
