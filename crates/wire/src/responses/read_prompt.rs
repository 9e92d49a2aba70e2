use doorman_core::Refusal;

use crate::json::{Json, Value};
use crate::neutral::{Call, Effort, Origin, Outcome, Part, Prompt, Role, Tool, flat_name, unfit};
use crate::request::is_offline_search;

const READ: [&str; 9] = [
    "input",
    "instructions",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "text",
    "reasoning",
    "max_output_tokens",
    "include",
];

const MOST_NAMESPACE_BYTES: usize = 256 + "\"\"".len();

const MEANINGFUL: [&str; 3] = ["prompt", "moderation", "access_programs"];

pub(crate) fn read_prompt(origin: Origin<'_>) -> Result<Prompt<'_>, Refusal> {
    let (body, mut prompt) = (origin.body, Prompt::default());
    let (input, text, reasoning) = (body.get("input"), body.get("text"), body.get("reasoning"));
    prompt.effort = Effort::named(&reasoning.get("effort").text());
    prompt.shows_thoughts =
        reasoning.get("summary").filled().is_some_and(|summary| summary != "none");
    prompt.add(Role::System, body.get("instructions"))?;
    read_tools(body.get("tools"), None, &mut prompt)?;
    match input.is_array() {
        true => input.children().try_for_each(|item| read_item(item, origin, &mut prompt))?,
        false => prompt.add(Role::User, input)?,
    }
    prompt.take_openai_terms(body, text.get("format"))?;
    if !matches!(&*reasoning.get("mode").text(), "" | "standard") {
        return Err(unfit("this `reasoning.mode`"));
    }
    if text.get("verbosity").exists() {
        prompt.dropped.note("verbosity");
    }
    if body.count_of("top_logprobs") > 0 || body.get("include").raw().contains("logprobs") {
        return Err(unfit("a request for log probabilities in this API's form"));
    }
    prompt.take_the_rest(body, &READ, &MEANINGFUL)?;
    Ok(prompt)
}

fn read_item<'a>(
    item: Value<'a>,
    origin: Origin<'a>,
    prompt: &mut Prompt<'a>,
) -> Result<(), Refusal> {
    let id = item.get("call_id").spelling().unwrap_or_default();
    let name = || {
        flat_name(item.get("namespace").filled(), item.get("name").spelling().unwrap_or_default())
    };
    let part = match &*item.kind() {
        "" | "message" => {
            let role = match &*item.get("role").text() {
                "system" | "developer" => Role::System,
                "user" => Role::User,
                "assistant" => Role::Assistant,
                other => return Err(unfit("a message of this role").quoting(other)),
            };
            return prompt.add(role, item.get("content"));
        }
        "reasoning" => {
            let issued = origin.brought.reasoning(item, origin.issuer, &mut prompt.dropped);
            prompt
                .parts
                .extend(issued.iter().map(|issued| (Role::Assistant, Part::Reasoning(issued))));
            return Ok(());
        }
        "function_call" => {
            (Role::Assistant, Part::Call(Call::spelled(id, name(), item.get("arguments"))))
        }
        "custom_tool_call" => {
            let arguments = object! { "input": item.get("input") }.into_string().into();
            (Role::Assistant, Part::Call(Call { id: id.into(), name: name(), arguments }))
        }
        "function_call_output" | "custom_tool_call_output" if id.is_empty() => {
            return prompt.add(Role::User, item.get("output"));
        }
        "function_call_output" | "custom_tool_call_output" => {
            let parts = Part::all_of(item.get("output"))?;
            (Role::User, Part::Outcome(Outcome { id: id.into(), parts, is_error: false }))
        }
        "additional_tools" | "tool_search_output" => {
            return read_tools(item.get("tools"), None, prompt);
        }
        "configuration_update" if !item.get("tools").or(item.get("text")).exists() => {
            prompt.effort =
                Effort::named(&item.get("reasoning").get("effort").text()).or(prompt.effort);
            return Ok(());
        }
        kind
        @ ("configuration_update" | "compaction" | "compaction_trigger" | "item_reference") => {
            return Err(unfit(&format!("an item of the type `{kind}`")));
        }
        // Such as a client's own notes, or what another provider's tools did.
        other => {
            prompt.dropped.note(other);
            return Ok(());
        }
    };
    prompt.parts.push(part);
    Ok(())
}

fn read_tools<'a>(
    tools: Value<'a>,
    namespace: Option<&str>,
    prompt: &mut Prompt<'a>,
) -> Result<(), Refusal> {
    for tool in tools.children() {
        match &*tool.kind() {
            kind @ ("function" | "custom") => {
                prompt.tools.push(Tool::of(tool, namespace, kind == "custom")?)
            }
            // Each of its tools repeats the name.
            "namespace" if tool.get("name").raw().len() > MOST_NAMESPACE_BYTES => {
                return Err(unfit("a namespace whose name is over 256 bytes"));
            }
            "namespace" => read_tools(tool.get("tools"), tool.get("name").filled(), prompt)?,
            // Every tool is sent, deferred or not, so there is nothing to search for.
            "tool_search" if tool.get("execution").text() != "client" => {
                prompt.dropped.note("tool_search")
            }
            _ if is_offline_search(tool) => prompt.dropped.note("web_search"),
            other => return Err(unfit("a tool of this type").quoting(other)),
        }
    }
    Ok(())
}
