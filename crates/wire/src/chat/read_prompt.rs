use doorman_core::Refusal;

use crate::json::Value;
use crate::neutral::{Call, Effort, Origin, Outcome, Part, Prompt, Role, Tool, flat_name, unfit};

const READ: [&str; 11] = [
    "messages",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "reasoning_effort",
    "stop",
    "n",
    "max_tokens",
    "max_completion_tokens",
    "modalities",
];

const MEANINGFUL: [&str; 16] = [
    "functions",
    "function_call",
    "logit_bias",
    "logprobs",
    "audio",
    "web_search_options",
    "search_parameters",
    "mcp_servers",
    "moderation",
    "grammar",
    "json_schema",
    "guided_json",
    "guided_choice",
    "guided_regex",
    "guided_grammar",
    "structured_outputs",
];

pub(crate) fn read_prompt(origin: Origin<'_>) -> Result<Prompt<'_>, Refusal> {
    let (body, mut prompt) = (origin.body, Prompt::default());
    for message in body.get("messages").children() {
        let content = message.get("content");
        prompt.wants_cache |= content.children().any(|part| part.get("cache_control").exists());
        if message.get("name").exists() && message.get("role").text() != "tool" {
            prompt.dropped.note("name");
        }
        match &*message.get("role").text() {
            "system" | "developer" => prompt.add(Role::System, content)?,
            "user" => prompt.add(Role::User, content)?,
            "assistant" => read_assistant(message, origin, &mut prompt)?,
            "tool" => {
                let id = origin.brought.call_id(message.get("tool_call_id"));
                let outcome =
                    Outcome { id: id.into(), parts: Part::all_of(content)?, is_error: false };
                prompt.parts.push((Role::User, Part::Outcome(outcome)));
            }
            other => return Err(unfit("a message of this role").quoting(other)),
        }
    }
    for tool in body.get("tools").children() {
        if !tool.get("function").exists() {
            return Err(unfit("a tool of this type in this API's form").quoting(&tool.kind()));
        }
        prompt.tools.push(Tool::of(tool.get("function"), None, false)?);
    }
    if body.get("modalities").children().any(|modality| modality.text() != "text") {
        return Err(unfit("`modalities` other than text in this API's form"));
    }
    prompt.take_openai_terms(body, body.get("response_format"))?;
    prompt.effort = Effort::named(&body.get("reasoning_effort").text());
    prompt.stops.extend(body.get("stop").each().filter_map(Value::filled));
    prompt.take_the_rest(body, &READ, &MEANINGFUL)?;
    Ok(prompt)
}

fn read_assistant<'a>(
    message: Value<'a>,
    origin: Origin<'a>,
    prompt: &mut Prompt<'a>,
) -> Result<(), Refusal> {
    if message.get("function_call").or(message.get("audio")).exists() {
        return Err(unfit("a message's `function_call` or `audio` in this API's form"));
    }
    let mut said = Part::all_of(message.get("content").or(message.get("refusal")))?;
    for call in message.get("tool_calls").children() {
        let (id, function) = (call.get("id"), call.get("function"));
        let name = function
            .get("name")
            .filled()
            .ok_or_else(|| unfit("a tool call that names no function"))?;
        let reasoning = origin.brought.reasoning(id, origin.issuer, &mut prompt.dropped);
        let call = Call::spelled(
            origin.brought.call_id(id),
            flat_name(None, name),
            function.get("arguments"),
        );
        // The first call's reasoning came before the text too.
        let parts = reasoning.iter().map(|issued| Part::Reasoning(issued)).chain(said.drain(..));
        prompt.parts.extend(parts.chain([Part::Call(call)]).map(|part| (Role::Assistant, part)));
    }
    prompt.parts.extend(said.into_iter().map(|part| (Role::Assistant, part)));
    Ok(())
}
