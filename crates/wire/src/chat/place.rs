//! What each part of a chat request is. Whatever is not known here is data, and is scanned.

use doorman_core::Unscannable;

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
            (
                Request,
                "tools" | "functions" | "tool_choice" | "function_call" | "response_format",
            ) => Schema,
            (
                Request,
                "seed" | "logit_bias" | "stream" | "max_tokens" | "max_completion_tokens",
            ) => Schema,
            (Request, "temperature" | "top_p" | "frequency_penalty" | "presence_penalty") => Schema,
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
            (Schema, "default" | "const" | "enum" | "examples") => Data,
            _ => return None,
        })
    }

    /// Where any other member stands.
    pub(super) fn of_other_members(self) -> Self {
        // A property of a schema may be called `name`.
        if matches!(self, Self::Schema | Self::Protocol) { Self::Schema } else { Self::Data }
    }
}

/// Whether `text` has the form of a role, an id or a function's name.
pub(super) fn is_token(text: &str) -> bool {
    text.len() <= 128
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte))
}

/// The kind of content that a part's type or a MIME type names.
pub(super) fn media_named(name: &str) -> Unscannable {
    match name {
        _ if name.contains("image") => Unscannable::Image,
        _ if name.contains("audio") => Unscannable::Audio,
        _ => Unscannable::File,
    }
}

/// The attachments in `text`: a `data:` URL that is all of it, or a large one inside it. A small
/// one inside, such as an icon in a style sheet, is left to be read as text.
pub(super) fn attachments(text: &str) -> impl Iterator<Item = (Unscannable, bool)> {
    const ENCODING: &str = ";base64,";
    const LARGE_BYTES: usize = 2048;
    memchr::memmem::find_iter(text.as_bytes(), ENCODING).filter_map(|at| {
        let near = text.ceil_char_boundary(at.saturating_sub(128));
        let start = near + text[near..at].rfind("data:")?;
        let payload = &text.as_bytes()[at + ENCODING.len()..];
        let length = payload
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=-_".contains(byte))
            .count();
        let is_all = start == 0 && length == payload.len();
        (is_all || length >= LARGE_BYTES).then(|| (media_named(&text[start..at]), is_all))
    })
}
