use std::borrow::Cow;

use doorman_core::{Api, Code, Refusal, ServiceTier};
use serde::Deserialize;

use crate::json::{self, Edit, JsonError, Object, Spelling};

const GOVERNED: [&str; 11] = [
    "model",
    "messages",
    "stream",
    "stream_options",
    "metadata",
    "service_tier",
    "speed",
    "max_tokens",
    "max_completion_tokens",
    "n",
    "response_format",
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
    /// The tier that a provider's own switch in the body asks for.
    pub switched_tier: Option<ServiceTier>,
    /// The intent stated in `metadata`.
    pub metadata: Metadata,
    body: Object<'a>,
    stream_options: Option<Object<'a>>,
    /// What is left of `metadata` without the intent, if it held any.
    other_metadata: Option<Vec<u8>>,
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
        Ok(Self {
            model: model.0,
            stream: field(&body, "stream", "true or false")?.unwrap_or(false),
            include_usage: include_usage.unwrap_or(false),
            // Servers differ on which of the two wins, so the larger one is the bound.
            max_output_tokens: count(&body, "max_tokens")?
                .max(count(&body, "max_completion_tokens")?),
            choices: count(&body, "n")?.unwrap_or(1),
            switched_tier: switched_tier(&body)?,
            metadata,
            body,
            stream_options,
            other_metadata,
        })
    }

    /// Whether the answer's content must be JSON.
    pub(super) fn wants_json(&self) -> bool {
        let format = self
            .body
            .get("response_format")
            .and_then(|json| Object::scan(json, &["type"], Spelling::Exact).ok());
        format.and_then(|format| format.get("type")).is_some_and(|kind| kind.starts_with(b"\"json"))
    }

    /// The body to send to `model` at a server that speaks `api`. `output_cap` is added if the
    /// caller set none.
    pub fn for_upstream(&self, api: Api, model: &str, output_cap: Option<u64>) -> Vec<u8> {
        let model = ["\"", &json::escape(model), "\""].concat();
        let asking_usage = match &self.stream_options {
            Some(options) => Cow::Owned(options.edited(&[("include_usage", Edit::Set(b"true"))])),
            None => Cow::Borrowed(&br#"{"include_usage":true}"#[..]),
        };
        let metadata = match self.other_metadata.as_deref() {
            None => Edit::Keep,
            // OpenAI refuses even an empty `metadata` unless the call is to be stored.
            Some(rest) if !rest.contains(&b'"') => Edit::Remove,
            Some(rest) => Edit::Set(rest),
        };
        let mut digits = itoa::Buffer::new();
        let added_cap = output_cap.filter(|_| self.max_output_tokens.is_none());
        let added_cap = added_cap.map(|cap| digits.format(cap).as_bytes());
        let is_capped = self.max_output_tokens.or(output_cap).is_some();
        let usual_cap_name =
            if api == Api::Openai { "max_completion_tokens" } else { "max_tokens" };
        let cap = |name| match added_cap {
            Some(cap) if name == usual_cap_name => (name, Edit::Set(cap)),
            // Beside a cap, a field that says "no limit" might be the one obeyed.
            _ if is_capped
                && self.body.get(name).is_some()
                && count(&self.body, name) == Ok(None) =>
            {
                (name, Edit::Remove)
            }
            _ => (name, Edit::Keep),
        };
        // The tier is Doorman's to choose, and `auto` can mean a premium one.
        let has_tier = self.body.get("service_tier").is_some();
        self.body.edited(&[
            ("model", Edit::Set(model.as_bytes())),
            ("stream_options", if self.stream { Edit::Set(&asking_usage) } else { Edit::Keep }),
            ("metadata", metadata),
            ("service_tier", if has_tier { Edit::Set(br#""default""#) } else { Edit::Keep }),
            ("speed", Edit::Remove),
            cap("max_tokens"),
            cap("max_completion_tokens"),
        ])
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
fn count(object: &Object<'_>, name: &str) -> Result<Option<u64>, Refusal> {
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
