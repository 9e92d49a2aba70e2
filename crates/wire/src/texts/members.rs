//! The keys to which the APIs give a meaning.

use doorman_core::{Format, Unscannable};

use super::place::Place::{self, *};

/// Keywords whose schemas describe the value of the schema around them.
const SAME_VALUE: [&str; 4] = ["items", "anyOf", "oneOf", "allOf"];

/// The other keys that JSON Schema and the API's settings define.
#[rustfmt::skip]
const SCHEMA_KEYS: [&str; 47] = [
    "$comment", "$id", "$ref", "$schema", "additionalProperties", "contains", "custom",
    "dependentRequired", "deprecated", "description", "else", "exclusiveMaximum",
    "exclusiveMinimum", "function", "if", "include_usage", "json_schema", "maxItems", "maxLength",
    "maxProperties", "maximum", "minItems", "minLength", "minProperties", "minimum", "multipleOf",
    "not", "nullable", "parameters", "pattern", "prefixItems", "propertyNames", "readOnly",
    "required", "schema", "strict", "then", "title", "tools", "unevaluatedProperties",
    "uniqueItems", "writeOnly", "input_schema", "functionDeclarations", "parametersJsonSchema",
    "responseJsonSchema", "definition",
];

impl Place {
    /// Where the member `key` of an object here stands, if the API gives that key a meaning.
    pub(super) fn of_member(self, key: &str) -> Option<Self> {
        Some(match (self, key) {
            (Request(format), _) => return of_request(format, key),
            (
                Message | Content | Schema | ToolCall | ToolResult | Document | Picture,
                "cache_control",
            ) => Schema,
            (Message, "content") | (Content, "text" | "refusal") => Content,
            (Message, "role" | "tool_call_id" | "id")
            | (Schema, "name" | "allowedFunctionNames") => Protocol,
            (Message, "type" | "status" | "phase") => Keyword,
            (Message, "name") => Participant,
            (Message, "tool_calls" | "function_call") | (ToolCall, "function" | "custom") => {
                ToolCall
            }
            (Content, "type") => PartType,
            (Content, "image_url" | "image") | (Message, "images") | (Picture, "source") => {
                Media(Unscannable::Image)
            }
            (Content, "input_audio" | "audio_url") => Media(Unscannable::Audio),
            (Content, "file" | "file_url" | "video_url") => Media(Unscannable::File),
            (Content, "file_id") => Protocol,
            (
                Media(_),
                "url" | "data" | "file_data" | "file_id" | "media_type" | "mimeType" | "fileUri",
            ) => self,

            (
                ToolCall | ToolResult | OtherItem | Declaration,
                "id" | "call_id" | "tool_use_id" | "type",
            ) => Protocol,
            (ToolCall | ToolResult, "name" | "namespace") => CalledFunction,
            (ToolCall, "arguments") => Arguments,
            (ToolCall, "input" | "args") => Data,
            (ToolResult, "response") => ToolResult,
            (ToolResult, "output" | "error") => Content,
            (ToolResult | Document | AnthropicMessage, "content") => Block,
            (AnthropicMessage, "role") | (Declaration, "role" | "tool_name") => Protocol,
            (AnthropicMessage, "output_config" | "clear_at") | (Declaration, "tools" | "tool") => {
                Schema
            }
            (Document | Picture, "type") => Keyword,
            (Document, "source") => Source,
            (Document, "data") => Content,

            (Turn, "role" | "thoughtSignature") => Protocol,
            (Turn, "parts" | "content") => Turn,
            (Turn, "model") => Model,
            (Turn, "text") => Content,
            (Turn, "functionCall") => ToolCall,
            (Turn, "functionResponse") => ToolResult,
            (Turn, "inlineData" | "fileData") => Blob,
            (Turn, "outputDimensionality") => Schema,

            (Keyword, _) => return Schema.of_member(key),
            (Schema, "type" | "format") => Keyword,
            (Schema, "properties" | "patternProperties" | "$defs" | "definitions") => Properties,
            (Schema, "default" | "const" | "enum" | "example" | "examples" | "input_examples") => {
                Sample
            }
            (Schema, _) if SAME_VALUE.contains(&key) || SCHEMA_KEYS.contains(&key) => Schema,
            _ => return None,
        })
    }

    /// Whether the member `key` of an object here takes the object's own label.
    pub(super) fn passes_label_to(self, key: &str) -> bool {
        self == Schema && (SAME_VALUE.contains(&key) || self.of_member(key) == Some(Sample))
    }
}

fn of_request(format: Format, key: &str) -> Option<Place> {
    use Format::*;
    Some(match (format, key) {
        (_, "model") => Model,
        (Chat, "messages" | "prediction") => Message,
        (Messages | CountTokens, "messages") => AnthropicMessage,
        (Messages | CountTokens, "system") => Block,
        (Responses, "input") => Item,
        (Responses, "prompt") => OtherItem,
        (Responses, "instructions") => Content,
        (Responses, "previous_response_id") => Protocol,
        (Responses, "text" | "reasoning" | "include" | "max_output_tokens") => Schema,
        (Gemini, "contents" | "systemInstruction") | (GeminiEmbeddings, "requests") => Turn,
        (Gemini, "generationConfig" | "toolConfig") | (Embeddings, "dimensions") => Schema,
        (
            _,
            "thinking" | "output_config" | "output_format" | "context_management" | "cache_control",
        ) => Schema,
        (_, "tools" | "functions" | "response_format" | "stream" | "stream_options") => Schema,
        (_, "seed" | "logit_bias" | "max_tokens" | "max_completion_tokens") => Schema,
        (_, "temperature" | "top_p" | "frequency_penalty" | "presence_penalty") => Schema,
        (_, "tool_choice" | "function_call" | "modalities" | "encoding_format") => Keyword,
        (_, "reasoning_effort" | "service_tier" | "serviceTier" | "speed" | "verbosity") => Keyword,
        (_, "user" | "safety_identifier" | "metadata" | "stop" | "store" | "top_k") => Data,
        (_, "logprobs" | "top_logprobs" | "parallel_tool_calls") => Data,
        (_, "prompt_cache_key" | "cache_salt") => CacheTag,
        (_, "prompt" | "input" | "prompt_token_ids" | "input_ids") => Prompt,
        _ => return None,
    })
}
