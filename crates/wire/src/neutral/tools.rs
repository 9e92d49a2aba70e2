//! The caller's tools, each as a plain function with a name that every provider takes.

use std::borrow::Cow;

use doorman_core::Refusal;

use super::{digest, is_portable, is_portable_letter};
use crate::json::{self, Json, Value, escape};
use crate::request::invalid;

const MOST_NAME_BYTES: usize = 64;

const NO_INPUT: &str = r#"{"type":"object","properties":{},"additionalProperties":false}"#;

/// What a tool that takes free text takes instead.
const TEXT_INPUT: &str = r#"{"type":"object","properties":{"input":{"type":"string"}},"required":["input"],"additionalProperties":false}"#;

#[derive(Default)]
pub(crate) struct Tool<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) description: Option<Cow<'a, str>>,
    pub(crate) schema: Value<'a>,
    pub(crate) is_strict: bool,
    /// Whether it only says that an earlier one of its name is no longer offered.
    pub(crate) is_withdrawn: bool,
    /// How the caller knows it, if not as a function of that name.
    pub(crate) declared: Option<Declared>,
}

#[derive(Clone)]
pub(crate) struct Declared {
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
    pub(crate) takes_text: bool,
}

impl<'a> Tool<'a> {
    /// Reads a function, or one of OpenAI's custom tools, in any caller's format.
    pub(crate) fn of(
        tool: Value<'a>,
        namespace: Option<&str>,
        takes_text: bool,
    ) -> Result<Self, Refusal> {
        let own_name =
            tool.get("name").filled().ok_or_else(|| invalid("Each tool needs a `name`."))?;
        let (name, mut description) =
            (flat_name(namespace, own_name), tool.get("description").filled().map(Cow::from));
        if let Some(grammar) = tool.get("format").get("definition").filled() {
            let told = description.unwrap_or_default();
            description =
                Some(format!(r"{told}\n\n`input` must follow this grammar:\n{grammar}").into());
        }
        let is_plain = name == own_name && namespace.is_none() && !takes_text;
        Ok(Self {
            declared: (!is_plain).then(|| Declared {
                namespace: namespace.map(Into::into),
                name: own_name.into(),
                takes_text,
            }),
            name,
            description,
            is_withdrawn: false,
            schema: tool.get("parameters").or(tool.get("input_schema")),
            is_strict: tool.get("strict").flag() == Some(true),
        })
    }

    /// Anthropic and Gemini want a schema, and one that says it is of an object.
    pub(crate) fn object_schema(&self) -> Cow<'a, str> {
        match self.schema {
            _ if self.declared.as_ref().is_some_and(|declared| declared.takes_text) => {
                TEXT_INPUT.into()
            }
            schema if schema.children().next().is_none() && self.is_strict => NO_INPUT.into(),
            schema if schema.children().next().is_none() => {
                r#"{"type":"object","properties":{}}"#.into()
            }
            schema if schema.get("type").exists() || !schema.is_object() => schema.raw().into(),
            schema => format!(r#"{{"type":"object",{}"#, &schema.raw()[1..]).into(),
        }
    }
}

pub(crate) fn flat_name<'a>(namespace: Option<&str>, name: &'a str) -> Cow<'a, str> {
    let flat = match namespace {
        // The namespace that a function is in anyway.
        None | Some("functions") => Cow::Borrowed(name),
        Some(namespace) => format!("{}__{name}", namespace.trim_end_matches('_')).into(),
    };
    let begins_well = flat.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    if begins_well && is_portable(&flat, MOST_NAME_BYTES) {
        return flat;
    }
    // The airlock leaves an identifier alone, so no other text may be made to look like one.
    let is_identifier =
        flat.chars().all(|letter| is_portable_letter(letter) || ".:".contains(letter));
    let readable = if is_identifier {
        flat[..flat.len().min(40)].replace(['.', ':'], "_")
    } else {
        "tool".into()
    };
    format!("{}{readable}_{}", if begins_well { "" } else { "_" }, digest(&flat)).into()
}

/// Arguments for a format that takes only an object. The tool will refuse the stand-in for any
/// others, which tells the model what it did.
pub(crate) fn as_object(arguments: &str) -> Cow<'_, str> {
    match arguments.trim_start().starts_with('{') && json::check(arguments.as_bytes()).is_ok() {
        true => arguments.into(),
        false => object! { "invalid_arguments": escape(arguments) }.into_string().into(),
    }
}
