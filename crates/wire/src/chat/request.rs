use std::borrow::Cow;

use doorman_core::{Code, Feature, Refusal, ServiceTier};
use serde::Deserialize;

use super::{InputTokens, tools, upstream::SWITCHES};
use crate::json::{Edit, JsonError, Object, Spelling};

const GOVERNED: [&str; 21] = [
    "model",
    "messages",
    "stream",
    "stream_options",
    "metadata",
    "max_tokens",
    "max_completion_tokens",
    "n",
    "n_predict",
    "best_of",
    "response_format",
    "reasoning_effort",
    "tools",
    "functions",
    "web_search_options",
    "search_parameters",
    "mcp_servers",
    SWITCHES[0],
    SWITCHES[1],
    SWITCHES[2],
    SWITCHES[3],
];

const INTENT: [&str; 5] =
    ["tenant_id", "workflow", "requested_gateway_tier", "record_ids", "end_user_id"];

/// Room for the most ids that are allowed, each fully escaped. More is refused before it is copied.
const MAX_INTENT_BYTES: usize = 64 << 10;

/// A caller's chat request, read in place.
pub struct Request<'a> {
    /// The alias asked for.
    pub model: Cow<'a, str>,
    /// Whether the answer is to be streamed.
    pub stream: bool,
    /// Whether a streaming caller asked to see usage.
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
    /// How long its input is.
    pub input_tokens: InputTokens,
    pub(super) body: Object<'a>,
    pub(super) stream_options: Option<Object<'a>>,
    /// What is left of `metadata` without the intent, if it held any.
    pub(super) other_metadata: Option<Vec<u8>>,
}

/// The keys of `metadata` that are addressed to Doorman.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    /// The module.
    pub tenant_id: Option<String>,
    /// The workflow.
    pub workflow: Option<String>,
    /// The service tier.
    pub requested_gateway_tier: Option<String>,
    /// Record ids, separated by commas.
    pub record_ids: Option<String>,
    /// The end user.
    pub end_user_id: Option<String>,
}

impl<'a> Request<'a> {
    /// Checks `body` and reads the fields that Doorman governs. A body that an upstream could read
    /// differently is refused.
    pub fn read(body: &'a [u8]) -> Result<Self, Refusal> {
        let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        simdutf8::basic::from_utf8(json).map_err(|_| invalid("The body must be UTF-8.".into()))?;
        let body = scan(json, "The body", &GOVERNED, Spelling::Unmistakable)?;
        let model: Text = field(&body, "model", "a string")?
            .ok_or_else(|| invalid("`model` is required; GET /v1/models lists them.".into()))?;
        if !body.get("messages").is_some_and(|messages| messages.starts_with(b"[")) {
            return Err(invalid("`messages` is required and must be an array.".into()));
        }
        let stream_options = (body.get("stream_options"))
            .map(|json| scan(json, "`stream_options`", &["include_usage"], Spelling::Unmistakable))
            .transpose()?;
        let include_usage = match &stream_options {
            Some(options) => field(options, "include_usage", "true or false")?,
            None => None,
        };
        let (metadata, other_metadata) = match body.get("metadata") {
            Some(json) => split_metadata(json)?,
            None => Default::default(),
        };
        let n_predict = count(&body, "n_predict")?.unwrap_or(0);
        Ok(Self {
            model: model.0,
            stream: field(&body, "stream", "true or false")?.unwrap_or(false),
            include_usage: include_usage.unwrap_or(false),
            // Servers differ on which of these wins, so the largest is the bound.
            max_output_tokens: count(&body, "max_tokens")?
                .max(count(&body, "max_completion_tokens")?)
                .map(|cap| cap.max(n_predict)),
            choices: count(&body, "n")?.unwrap_or(1),
            written_choices: count(&body, "n")?.max(count(&body, "best_of")?).unwrap_or(1),
            switched_tier: switched_tier(&body)?,
            metadata,
            hosted_tools: tools::hosted(&body).map_err(|error| {
                invalid(format!("`tools` must be an array of tools, but {error}."))
            })?,
            input_tokens: if body.has_data_url {
                InputTokens::of(json)
            } else {
                InputTokens::of_text(json.len())
            },
            body,
            stream_options,
            other_metadata,
        })
    }

    /// Whether the request needs `feature` of its model.
    pub fn needs(&self, feature: Feature) -> bool {
        tools::needs(&self.body, feature)
    }
}

/// A string that is borrowed unless it holds escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn invalid(message: String) -> Refusal {
    Refusal::new(Code::InvalidRequest, message)
}

fn scan<'a>(
    json: &'a [u8],
    subject: &str,
    names: &[&'static str],
    spelling: Spelling,
) -> Result<Object<'a>, Refusal> {
    Object::scan(json, names, spelling)
        .map_err(|error: JsonError| invalid(format!("{subject} cannot be used, because {error}.")))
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
pub(super) fn count(object: &Object<'_>, name: &str) -> Result<Option<u64>, Refusal> {
    let number: Option<f64> = field(object, name, "a number")?;
    Ok(number.filter(|number| *number > 0.0).map(|number| number.ceil() as u64))
}

fn switched_tier(body: &Object<'_>) -> Result<Option<ServiceTier>, Refusal> {
    let switch = |name| {
        let Some(Text(value)) = field(body, name, "a string")? else { return Ok(None) };
        match &*value {
            "auto" => Ok(None),
            "default" | "standard" => Ok(Some(ServiceTier::InteractiveStandard)),
            "priority" | "fast" | "ultrafast" => Ok(Some(ServiceTier::InteractiveFast)),
            "flex" => Ok(Some(ServiceTier::BackgroundDiscount)),
            "scale" | "reserved" => Ok(Some(ServiceTier::ReservedCapacity)),
            other => Err(invalid(format!("`{name}` names no known tier.")).quoting(other)),
        }
    };
    match (switch("service_tier")?, switch("speed")?) {
        (Some(one), Some(other)) if one != other => {
            Err(invalid("`service_tier` and `speed` ask for different tiers.".into()))
        }
        (one, other) => Ok(one.or(other)),
    }
}

fn split_metadata(json: &[u8]) -> Result<(Metadata, Option<Vec<u8>>), Refusal> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Ids {
        Joined(String),
        Listed(Vec<String>),
    }

    let object = scan(json, "`metadata`", &INTENT, Spelling::Exact)?;
    if INTENT
        .iter()
        .any(|name| object.get(name).is_some_and(|value| value.len() > MAX_INTENT_BYTES))
    {
        return Err(invalid(
            "An id in `metadata` can be at most 128 bytes long, and a call can name 64.".into(),
        ));
    }
    let text = |name| field::<String>(&object, name, "a string");
    let record_ids = field(&object, "record_ids", "a string or an array of strings")?;
    let metadata = Metadata {
        tenant_id: text("tenant_id")?,
        workflow: text("workflow")?,
        requested_gateway_tier: text("requested_gateway_tier")?,
        end_user_id: text("end_user_id")?,
        record_ids: record_ids.map(|ids| match ids {
            Ids::Joined(ids) => ids,
            Ids::Listed(ids) => ids.join(","),
        }),
    };
    let rest = object.edited(&INTENT.map(|name| (name, Edit::Remove)));
    Ok((metadata, Some(rest).filter(|rest| rest.len() < json.len())))
}
