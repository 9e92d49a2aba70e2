//! A caller's request, read in place.

mod governed;
mod hosted;
mod intent;
mod needs;
mod size;

use std::{borrow::Cow, sync::Arc, sync::OnceLock};

use doorman_core::{Code, Edition, Format, Refusal, ServiceTier};
use serde::Deserialize;

pub(crate) use governed::{SWITCHES, prompt_name, scan as scan_governed};
pub(crate) use hosted::{is_offline_search, undated};
pub use intent::Metadata;
pub use size::InputTokens;

use crate::json::{JsonError, Object, Outline, Spelling, Tree, Value};

/// A caller's request.
pub struct Request<'a> {
    /// The API that was called.
    pub format: Format,
    /// What its headers said of that, for whoever read them to fill in.
    pub edition: Option<Arc<Edition>>,
    /// The alias asked for.
    pub model: Cow<'a, str>,
    /// Whether the answer is to be streamed.
    pub stream: bool,
    /// Whether a streaming caller of chat asked to see usage.
    pub include_usage: bool,
    /// The caller's cap on each choice's output.
    pub max_output_tokens: Option<u64>,
    /// How many choices are asked for.
    pub choices: u64,
    /// How many are written, and billed, to pick those from.
    pub written_choices: u64,
    /// The tier that a provider's own switch in the body asks for.
    pub switched_tier: Option<ServiceTier>,
    /// The intent stated in `metadata`.
    pub metadata: Metadata,
    /// The types of the tools that the provider would run itself.
    pub hosted_tools: Vec<String>,
    /// Whether it offers a search of the provider's own cache, as Codex does unasked.
    pub has_offline_search: bool,
    /// How long its input is.
    pub input_tokens: InputTokens,
    pub(crate) json: &'a str,
    pub(crate) body: Object<'a>,
    pub(crate) stream_options: Option<Object<'a>>,
    /// What is left of `metadata` without the intent, if it held any.
    pub(crate) other_metadata: Option<Vec<u8>>,
    outline: OnceLock<Result<Outline, JsonError>>,
}

impl<'a> Request<'a> {
    /// Checks `body` and reads the fields that Doorman governs. A body that an upstream could read
    /// differently is refused.
    pub fn read(format: Format, body: &'a [u8]) -> Result<Self, Refusal> {
        let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        let json =
            simdutf8::basic::from_utf8(json).map_err(|_| invalid("The body must be UTF-8."))?;
        let body = governed::scan(format, json.as_bytes())?;
        let model: Text = field(&body, "model", "a string")?
            .ok_or_else(|| invalid("`model` is required; GET /v1/models lists them."))?;
        governed::check(format, &body)?;
        let stream_options = (body.get("stream_options"))
            .map(|json| scan(json, "`stream_options`", &["include_usage"], Spelling::Unmistakable))
            .transpose()?;
        let include_usage = match &stream_options {
            Some(options) => field(options, "include_usage", "true or false")?,
            None => None,
        };
        let (metadata, other_metadata) = match body.get("metadata") {
            Some(json) => intent::split_metadata(json)?,
            None => Default::default(),
        };
        let n_predict = count(&body, "n_predict")?.unwrap_or(0);
        let mut request = Self {
            format,
            edition: None,
            model: model.0,
            stream: field(&body, "stream", "true or false")?.unwrap_or(false) && format.generates(),
            include_usage: include_usage.unwrap_or(false),
            // Servers differ on which of these wins, so the largest is the bound.
            max_output_tokens: count(&body, "max_tokens")?
                .max(count(&body, "max_completion_tokens")?)
                .max(count(&body, "max_output_tokens")?)
                .map(|cap| cap.max(n_predict)),
            choices: count(&body, "n")?.unwrap_or(1),
            written_choices: count(&body, "n")?.max(count(&body, "best_of")?).unwrap_or(1),
            switched_tier: intent::switched_tier(&body)?,
            metadata,
            hosted_tools: Vec::new(),
            has_offline_search: false,
            input_tokens: InputTokens::of_text(json.len()),
            json,
            body,
            stream_options,
            other_metadata,
            outline: OnceLock::new(),
        };
        (request.hosted_tools, request.has_offline_search) = hosted::find(&request)?;
        if request.body.is_notable {
            request.input_tokens = InputTokens::of(request.root()?);
        }
        Ok(request)
    }

    /// All of it. Most calls between like APIs never need this.
    pub(crate) fn root(&self) -> Result<Value<'_>, Refusal> {
        let outline = self.outline.get_or_init(|| Outline::of(self.json)).as_ref();
        outline.map(|outline| outline.root(self.json)).map_err(|error| unusable("The body", error))
    }

    /// The same, if it may hold more than text and plain tools.
    pub(crate) fn notable(&self) -> Value<'_> {
        self.body.is_notable.then(|| self.root().ok()).flatten().unwrap_or_default()
    }

    /// The string that `path` leads to from a governed member.
    pub(crate) fn word(&self, name: &str, path: &[&str]) -> Option<String> {
        let tree = Tree::of_bytes(self.body.get(name)?).ok()?;
        let value = path.iter().fold(tree.root(), |value, key| value.get(key));
        value.spelling().map(|_| value.text().into_owned())
    }
}

/// A string that is borrowed unless it holds escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

pub(crate) fn invalid(message: impl Into<Cow<'static, str>>) -> Refusal {
    Refusal::new(Code::InvalidRequest, message)
}

pub(crate) fn unusable(subject: &str, error: &JsonError) -> Refusal {
    invalid(format!("{subject} cannot be used, because {error}."))
}

fn scan<'a>(
    json: &'a [u8],
    subject: &str,
    names: &[&'static str],
    spelling: Spelling,
) -> Result<Object<'a>, Refusal> {
    Object::scan(json, names, spelling).map_err(|error| unusable(subject, &error))
}

fn field<'a, T: Deserialize<'a>>(
    object: &Object<'a>,
    name: &str,
    expected: &str,
) -> Result<Option<T>, Refusal> {
    let value = object.get(name).map(serde_json::from_slice).transpose();
    value.map_err(|_| invalid(format!("`{name}` must be {expected}.")))
}

/// Some servers take zero or less to mean no limit.
pub(crate) fn count(object: &Object<'_>, name: &str) -> Result<Option<u64>, Refusal> {
    let number: Option<f64> = field(object, name, "a number")?;
    Ok(number.filter(|number| *number > 0.0).map(|number| number.ceil() as u64))
}
