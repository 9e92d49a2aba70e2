//! What a body says to Doorman itself.

use doorman_core::{Refusal, ServiceTier};
use serde::Deserialize;

use super::{Text, field, invalid, scan};
use crate::json::{Edit, Object, Spelling};

const INTENT: [&str; 5] =
    ["tenant_id", "workflow", "requested_gateway_tier", "record_ids", "end_user_id"];

/// Room for the most ids that are allowed, each fully escaped. More is refused before it is copied.
const MAX_INTENT_BYTES: usize = 64 << 10;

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

pub(super) fn switched_tier(body: &Object<'_>) -> Result<Option<ServiceTier>, Refusal> {
    let switch = |name| {
        let Some(Text(value)) = field(body, name, "a string")? else { return Ok(None) };
        match &*value {
            "auto" => Ok(None),
            // Anthropic's word is about a commitment, and goes with either speed.
            "standard_only" if body.get("speed").is_some() => Ok(None),
            "default" | "standard" | "standard_only" => Ok(Some(ServiceTier::InteractiveStandard)),
            "priority" | "fast" | "ultrafast" => Ok(Some(ServiceTier::InteractiveFast)),
            "flex" => Ok(Some(ServiceTier::BackgroundDiscount)),
            "scale" | "reserved" => Ok(Some(ServiceTier::ReservedCapacity)),
            other => Err(invalid(format!("`{name}` names no known tier.")).quoting(other)),
        }
    };
    match (switch("service_tier")?, switch("speed")?) {
        (Some(one), Some(other)) if one != other => {
            Err(invalid("`service_tier` and `speed` ask for different tiers."))
        }
        (one, other) => Ok(one.or(other)),
    }
}

pub(super) fn split_metadata(json: &[u8]) -> Result<(Metadata, Option<Vec<u8>>), Refusal> {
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
            "An id in `metadata` can be at most 128 bytes long, and a call can name 64.",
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
