//! The tools that a provider would run itself, such as `web_search` and `mcp`.

use doorman_core::{Format, Refusal};

use super::{Request, invalid};
use crate::json::{JsonError, Object, Spelling, Tree, Value};
use crate::state::each_object;

const MOST_KINDS: usize = 64;

/// Their types, and whether there is a search of the provider's own cache beside them.
pub(super) fn find(request: &Request<'_>) -> Result<(Vec<String>, bool), Refusal> {
    let own_fields = [
        ("web_search_options", "web_search"),
        ("search_parameters", "web_search"),
        ("mcp_servers", "mcp"),
    ];
    let asked = own_fields.into_iter().filter(|(field, _)| request.body.get(field).is_some());
    let mut found = Found {
        format: request.format,
        kinds: asked.map(|(_, tool)| tool.into()).collect(),
        has_offline_search: false,
    };
    let complaint = |error| invalid(format!("`tools` must be an array of tools, but {error}."));
    if let Some(tools) = request.body.get("tools") {
        let tools = Tree::of_bytes(tools).map_err(complaint)?;
        if !tools.root().is_array() {
            return Err(invalid("`tools` must be an array."));
        }
        for tool in tools.root().children() {
            let is_offline = request.format == Format::Responses && is_offline_search(tool);
            found.has_offline_search |= is_offline;
            if !is_offline {
                found.add(tool).map_err(complaint)?;
            }
        }
    }
    added_later(request).into_iter().try_for_each(|tool| found.add(tool)).map_err(complaint)?;
    Ok((found.kinds, found.has_offline_search))
}

pub(crate) fn is_offline_search(tool: Value<'_>) -> bool {
    tool.kind() == "web_search" && tool.get("external_web_access").flag() == Some(false)
}

/// Anthropic's types end in a date.
pub(crate) fn undated(kind: &str) -> &str {
    let is_a_date =
        |date: &str| date.len() == 8 && date.starts_with("20") && date.parse::<u32>().is_ok();
    kind.rsplit_once('_').filter(|(_, date)| is_a_date(date)).map_or(kind, |(name, _)| name)
}

/// The tools that are declared among the messages.
pub(super) fn added_later<'a>(request: &'a Request<'_>) -> Vec<Value<'a>> {
    let mut tools = Vec::new();
    each_object(request.notable().get(super::prompt_name(request.format)), &mut |object| {
        match &*object.kind() {
            "additional_tools" | "tool_search_output" => tools.extend(object.get("tools").each()),
            "configuration_update" => each_object(object.get("tools"), &mut |inner| {
                tools.extend(
                    Some(inner)
                        .filter(|inner| inner.key().is_empty() && inner.get("type").exists()),
                );
            }),
            "tool_definition" => tools.push(object.get("definition")),
            _ => {}
        }
    });
    tools
}

struct Found {
    format: Format,
    kinds: Vec<String>,
    has_offline_search: bool,
}

impl Found {
    fn add(&mut self, tool: Value<'_>) -> Result<(), JsonError> {
        Object::scan(tool.raw().as_bytes(), &["type", "function"], Spelling::Unmistakable)?;
        let kind = tool.kind();
        let kind = undated(&kind);
        let is_callers = match (self.format, kind) {
            (_, "function" | "custom") => true,
            // Gemini's own tools have no type.
            (Format::Chat, "") => tool.get("function").exists(),
            (Format::Responses, "namespace") => {
                return tool.get("tools").each().try_for_each(|inner| self.add(inner));
            }
            (Format::Responses, "shell") => {
                matches!(&*tool.get("environment").kind(), "" | "local")
            }
            (Format::Responses, _) => matches!(
                kind,
                "local_shell"
                    | "apply_patch"
                    | "computer"
                    | "computer_use_preview"
                    | "tool_search"
                    | "clock"
            ),
            (Format::Chat, _) => false,
            _ => {
                matches!(kind, "" | "bash" | "text_editor" | "memory" | "computer" | "wait")
                    || matches!(kind, "computer_toolset" | "browser_toolset")
                    || kind.starts_with("tool_search_tool")
            }
        };
        let kind = match kind {
            "" => "untyped",
            "mcp_toolset" => "mcp",
            kind => kind,
        };
        if !is_callers && self.kinds.len() < MOST_KINDS && !self.kinds.iter().any(|one| one == kind)
        {
            self.kinds.push(kind.into());
        }
        Ok(())
    }
}
