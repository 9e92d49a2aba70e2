//! What each part of a chat request is. Whatever is not known here is data, and is scanned.

use doorman_core::Unscannable;

/// Keywords whose schemas describe the value of the schema around them.
const SAME_VALUE: [&str; 4] = ["items", "anyOf", "oneOf", "allOf"];

/// The other keys that JSON Schema and the API's settings define.
#[rustfmt::skip]
const SCHEMA_KEYS: [&str; 42] = [
    "$comment", "$id", "$ref", "$schema", "additionalProperties", "contains", "custom",
    "dependentRequired", "deprecated", "description", "else", "exclusiveMaximum",
    "exclusiveMinimum", "function", "if", "include_usage", "json_schema", "maxItems", "maxLength",
    "maxProperties", "maximum", "minItems", "minLength", "minProperties", "minimum", "multipleOf",
    "not", "nullable", "parameters", "pattern", "prefixItems", "propertyNames", "readOnly",
    "required", "schema", "strict", "then", "title", "tools", "unevaluatedProperties",
    "uniqueItems", "writeOnly",
];

/// The kind of value that stands somewhere. The items of an array stand where the array does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Request,
    Message,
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
    /// Where the member `key` of an object here stands, if the API gives that key a meaning.
    pub(super) fn of_member(self, key: &str) -> Option<Self> {
        use Place::*;
        Some(match (self, key) {
            (Request, "model") => Model,
            (Request, "messages" | "prediction") => Message,
            (Request, "tools" | "functions" | "response_format" | "stream" | "stream_options") => {
                Schema
            }
            (Request, "seed" | "logit_bias" | "max_tokens" | "max_completion_tokens") => Schema,
            (Request, "temperature" | "top_p" | "frequency_penalty" | "presence_penalty") => Schema,
            (Request, "tool_choice" | "function_call" | "modalities") => Keyword,
            (Request, "reasoning_effort" | "service_tier" | "verbosity") => Keyword,
            (Request, "user" | "safety_identifier" | "metadata" | "stop" | "store" | "top_k") => {
                Data
            }
            (Request, "logprobs" | "top_logprobs" | "parallel_tool_calls") => Data,
            (Message | Content | Schema, "cache_control") => Schema,
            (Request, "prompt" | "input" | "prompt_token_ids" | "input_ids") => Prompt,
            (Message, "content") | (Content, "text" | "refusal") => Content,
            (Message, "role" | "tool_call_id") | (ToolCall, "id" | "type") | (Schema, "name") => {
                Protocol
            }
            (Message, "name") => Participant,
            (Message, "tool_calls" | "function_call") | (ToolCall, "function" | "custom") => {
                ToolCall
            }
            (ToolCall, "name") => CalledFunction,
            (ToolCall, "arguments") => Arguments,
            (Content, "type") => PartType,
            (Content, "image_url" | "image") | (Message, "images") => Media(Unscannable::Image),
            (Content, "input_audio" | "audio_url") => Media(Unscannable::Audio),
            (Content, "file" | "video_url") => Media(Unscannable::File),
            (Media(_), "url" | "data" | "file_data" | "file_id") => self,
            (Keyword, _) => return Schema.of_member(key),
            (Schema, "type" | "format") => Keyword,
            (Schema, "properties" | "patternProperties" | "$defs" | "definitions") => Properties,
            (Schema, "default" | "const" | "enum" | "example" | "examples") => Sample,
            (Schema, _) if SAME_VALUE.contains(&key) || SCHEMA_KEYS.contains(&key) => Schema,
            _ => return None,
        })
    }

    /// Where any other member stands.
    pub(super) fn of_other_members(self) -> Self {
        use Place::*;
        if matches!(self, Schema | Properties | Keyword) { Schema } else { Data }
    }

    /// Whether the member `key` of an object here takes the object's own label.
    pub(super) fn passes_label_to(self, key: &str) -> bool {
        self == Self::Schema
            && (SAME_VALUE.contains(&key) || self.of_member(key) == Some(Self::Sample))
    }
}

/// Whether `text` has the form of a role, an id or a function's name.
pub(super) fn is_token(text: &str) -> bool {
    text.len() <= 128
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte))
}

/// Whether `text` has the form of a value that the API or JSON Schema defines.
pub(super) fn is_keyword(text: &str) -> bool {
    let word = text.trim_end_matches(|letter: char| letter.is_ascii_digit());
    text.len() <= 24.min(word.len() + 2)
        && word.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(&byte))
}

/// When a member of the request is read. A value is followed from its first finding onward, so
/// what stays the same from turn to turn comes first, in whatever order the keys were sent.
pub(super) fn turn_of(key: &str) -> usize {
    const FIRST: [&str; 6] =
        ["tools", "functions", "response_format", "user", "safety_identifier", "messages"];
    FIRST.iter().position(|first| *first == key).unwrap_or(FIRST.len())
}
