use doorman_core::Refusal;

use crate::json::Value;
use crate::neutral::{
    Call, Choice, Effort, Media, Origin, Outcome, Part, Prompt, Role, Shape, Tool, flat_name,
    texts, unfit,
};

const READ: [&str; 10] = [
    "messages",
    "system",
    "tools",
    "tool_choice",
    "thinking",
    "output_config",
    "output_format",
    "stop_sequences",
    "max_tokens",
    "cache_control",
];

const MEANINGFUL: [&str; 3] = ["mcp_servers", "container", "compaction"];

pub(crate) fn read_prompt(origin: Origin<'_>) -> Result<Prompt<'_>, Refusal> {
    let (body, mut prompt) = (origin.body, Prompt { continues: true, ..Prompt::default() });
    let (thinking, config, choice) =
        (body.get("thinking"), body.get("output_config"), body.get("tool_choice"));
    let mut effort = Effort::named(&config.get("effort").text());
    prompt.add(Role::System, body.get("system"))?;
    body.get("tools").children().try_for_each(|tool| read_tool(tool, &mut prompt))?;
    for message in body.get("messages").children() {
        let role = match &*message.get("role").text() {
            "system" => Role::System,
            "user" => Role::User,
            "assistant" => Role::Assistant,
            other => return Err(unfit("a message of this role").quoting(other)),
        };
        effort = Effort::named(&message.get("output_config").get("effort").text()).or(effort);
        message
            .get("content")
            .each()
            .try_for_each(|block| read_block(role, block, origin, &mut prompt))?;
    }
    prompt.choice = match (&*choice.kind(), choice.get("name").filled()) {
        ("none", _) => Choice::None,
        ("any", _) => Choice::Any,
        ("tool", Some(name)) => Choice::Named(flat_name(None, name)),
        _ => Choice::Auto,
    };
    prompt.is_one_call_at_a_time = choice.get("disable_parallel_tool_use").flag() == Some(true);
    let schema = config.get("format").or(body.get("output_format")).get("schema");
    prompt.shape = schema.exists().then(|| Shape { schema, is_strict: true, ..Shape::default() });
    prompt.effort = match &*thinking.kind() {
        "disabled" => Some(Effort::None),
        _ => effort.or(thinking.get("budget_tokens").count().map(Effort::of_budget)),
    };
    prompt.shows_thoughts = match &*thinking.get("display").text() {
        "" => thinking.kind() == "enabled",
        display => display != "omitted",
    };
    prompt.stops.extend(body.get("stop_sequences").each().filter_map(Value::filled));
    prompt.take_the_rest(body, &READ, &MEANINGFUL)?;
    Ok(prompt)
}

fn read_block<'a>(
    role: Role,
    block: Value<'a>,
    origin: Origin<'a>,
    prompt: &mut Prompt<'a>,
) -> Result<(), Refusal> {
    let spelling = |key| block.get(key).spelling().unwrap_or_default();
    match &*block.kind() {
        "thinking" | "redacted_thinking" => {
            let issued = origin.brought.reasoning(block, origin.issuer, &mut prompt.dropped);
            prompt.parts.extend(issued.iter().map(|issued| (role, Part::Reasoning(issued))));
        }
        "tool_use" => {
            let call = Call::spelled(
                spelling("id"),
                flat_name(None, spelling("name")),
                block.get("input"),
            );
            prompt.parts.push((role, Part::Call(call)));
        }
        "tool_result" => {
            let parts = block.get("content").each().map(read_content).collect::<Result<_, _>>()?;
            let is_error = block.get("is_error").flag() == Some(true);
            prompt.parts.push((
                role,
                Part::Outcome(Outcome { id: spelling("tool_use_id").into(), parts, is_error }),
            ));
        }
        // Every tool is sent, deferred or not, so only a new one adds anything.
        "tool_addition" => block
            .get("tool")
            .get("definition")
            .each()
            .try_for_each(|tool| read_tool(tool, prompt))?,
        "tool_removal" => {
            let name =
                flat_name(None, block.get("tool").get("name").spelling().unwrap_or_default());
            prompt.tools.push(Tool { name, is_withdrawn: true, ..Tool::default() });
        }
        _ => {
            if block.get("citations").get("enabled").flag() == Some(true) {
                prompt.dropped.note("citations");
            }
            prompt.parts.push((role, read_content(block)?));
        }
    }
    Ok(())
}

fn read_content(block: Value<'_>) -> Result<Part<'_>, Refusal> {
    let spelling = |key| block.get(key).spelling().unwrap_or_default();
    let text = match &*block.kind() {
        "tool_reference" => {
            format!("The tool {} can now be called.", flat_name(None, spelling("tool_name")))
        }
        "document" if Media::of(block).is_some() => return Part::of(block),
        "search_result" | "document" => {
            let source = block.get("source");
            let parts = Part::all_of(
                block.get("content").or(source.get("content")).or(source.get("data")),
            )?;
            let heading = ["title", "source", "context"]
                .into_iter()
                .filter_map(|key| block.get(key).filled());
            heading.chain(texts(&parts)).collect::<Vec<_>>().join(r"\n")
        }
        _ => return Part::of(block),
    };
    Ok(Part::Text(text.into()))
}

fn read_tool<'a>(tool: Value<'a>, prompt: &mut Prompt<'a>) -> Result<(), Refusal> {
    match &*tool.kind() {
        "" | "custom" => prompt.tools.push(Tool::of(tool, None, false)?),
        kind if kind.starts_with("tool_search_tool") => prompt.dropped.note("tool_search"),
        other => return Err(unfit("a tool of this type").quoting(other)),
    }
    Ok(())
}
