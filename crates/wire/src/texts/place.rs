//! What each part of a request is. Whatever is not known here is data, and is scanned.

use doorman_core::{Format, Unscannable};

use super::attachment;
use crate::{request::undated, state::seal_key};

/// The kind of value that stands somewhere. The items of an array stand where the array does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Request(Format),
    /// One of OpenAI's.
    Message,
    AnthropicMessage,
    /// An item of the Responses API, until its type is known.
    Item,
    /// An item of a type that is not known here.
    OtherItem,
    /// Anything inside that: data, unless it is media.
    Foreign,
    /// An item or a block that declares tools.
    Declaration,
    /// What a tool gave.
    ToolResult,
    /// Anthropic's content, until a block's type is known.
    Block,
    /// A block of text that has a source or a title.
    Document,
    /// Where a document's content is, until that is known.
    Source,
    /// A block that is an image.
    Picture,
    /// Gemini's turns, and their parts.
    Turn,
    /// Gemini's media, until its type is known.
    Blob,
    /// Reasoning, which only its issuer can read.
    Issued,
    /// The name that Doorman gave the module's part of the prompt cache.
    CacheTag,
    /// A message's content: text, or a part.
    Content,
    PartType,
    ToolCall,
    /// JSON inside a string.
    Arguments,
    /// Tool definitions and other settings. Their strings are text, and their numbers are not.
    Schema,
    /// A schema's `properties` and the like, whose keys are the caller's own.
    Properties,
    /// A schema's `default` and the like: data that its property labels.
    Sample,
    /// A setting that is one of a few words, such as a schema's `type`.
    Keyword,
    /// A role, an id or a name that must arrive as it is.
    Protocol,
    CalledFunction,
    /// A message's `name`, in which providers take no spaces or brackets.
    Participant,
    /// Other APIs' prompts, which may be token ids.
    Prompt,
    Media(Unscannable),
    /// The deployment's own name for its model.
    Model,
    Data,
}

impl Place {
    /// The key whose value tells what an object here is.
    pub(super) fn telling_key(self) -> Option<&'static str> {
        match self {
            Self::Item | Self::Block | Self::Source | Self::Foreign => Some("type"),
            Self::Blob => Some("mimeType"),
            _ => None,
        }
    }

    /// What an object here is, given that value.
    pub(super) fn told(self, kind: &str) -> Self {
        use Place::*;
        match (self, kind) {
            (Item, "" | "message") => Message,
            (Item | Block, _) if seal_key(kind).is_some() => Issued,
            (Foreign, "image" | "document") => Block.told(kind),
            (Foreign, "input_image" | "input_file" | "input_audio" | "computer_screenshot") => {
                Content
            }
            (Foreign, _) => Foreign,
            (Item, "function_call" | "custom_tool_call") => ToolCall,
            (Item, "function_call_output" | "custom_tool_call_output") => ToolResult,
            (Item, "additional_tools" | "tool_search_output") => Declaration,
            (Item, _) => OtherItem,
            (Block, "tool_use" | "server_tool_use" | "mcp_tool_use") => ToolCall,
            (Block, "tool_result" | "mcp_tool_result") => ToolResult,
            (Block, "tool_addition" | "tool_removal" | "tool_reference") => Declaration,
            (Block, "document" | "search_result") | (Source, "text" | "content") => Document,
            (Block, "image") => Picture,
            (Block, "compaction") => OtherItem,
            (Block, _) if kind.ends_with("_tool_result") => OtherItem,
            (Block, _) => Content,
            (Blob, _) => Media(attachment::named(kind)),
            _ => Media(Unscannable::File),
        }
    }

    /// Where any other member stands.
    pub(super) fn of_other_members(self) -> Self {
        use Place::*;
        match self {
            Schema | Properties | Keyword => Schema,
            OtherItem | Foreign => Foreign,
            _ => Data,
        }
    }
}

/// Whether `text` has the form of a role, an id or a function's name.
pub(super) fn is_token(text: &str) -> bool {
    text.len() <= 128
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte))
}

/// Whether `text` has the form of a [`Place::CacheTag`].
pub(super) fn is_cache_tag(text: &str) -> bool {
    text.strip_prefix("dm_")
        .is_some_and(|tag| tag.len() == 32 && tag.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether `text` has the form of a value that the API or JSON Schema defines.
pub(super) fn is_keyword(text: &str) -> bool {
    let text = undated(text);
    let word = text.trim_end_matches(|letter: char| letter.is_ascii_digit());
    text.len() <= 32.min(word.len() + 2)
        && word.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(&byte))
}

/// When a member of the request is read. A value is followed from its first finding onward, so
/// what stays the same from turn to turn comes first, in whatever order the keys were sent.
pub(super) fn turn_of(key: &str) -> usize {
    const FIRST: [&str; 11] = [
        "tools",
        "functions",
        "response_format",
        "user",
        "safety_identifier",
        "system",
        "instructions",
        "systemInstruction",
        "messages",
        "input",
        "contents",
    ];
    FIRST.iter().position(|first| *first == key).unwrap_or(FIRST.len())
}
