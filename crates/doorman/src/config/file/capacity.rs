//! Deployments and aliases, as they are written.

use std::{collections::BTreeMap, num::NonZeroU32};

use doorman_core::{Effort, Feature, Quirks, Usd};
use doorman_tier_router::{Factor, Price, WhenFull};
use serde::Deserialize;
use toml::Spanned;

use super::{Named, Text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Deployment {
    pub(crate) upstream: Text,
    pub(crate) model: Text,
    pub(crate) region: Option<String>,
    pub(crate) modules: Option<Vec<Text>>,
    pub(crate) features: Option<Vec<Feature>>,
    pub(crate) endpoint: Option<Spanned<Endpoint>>,
    pub(crate) refuses: Option<Quirks>,
    #[serde(default)]
    pub(crate) shared_cache: bool,
    pub(crate) max_input_tokens: Option<NonZeroU32>,
    pub(crate) max_output_tokens: Option<NonZeroU32>,
    pub(crate) max_reasoning_effort: Option<Effort>,
    pub(crate) price: Option<Price>,
    pub(crate) price_factor: Option<Factor>,
    #[serde(default)]
    pub(crate) capacity: Named<Class>,
    pub(crate) provisioned: Option<Provisioned>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Endpoint {
    Chat,
    Responses,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Class {
    pub(crate) request: Option<BTreeMap<String, serde_json::Value>>,
    pub(crate) reported_as: Option<Vec<String>>,
    pub(crate) price: Option<Price>,
    pub(crate) price_factor: Option<Factor>,
    pub(crate) billing_line: Option<String>,
    #[serde(default)]
    pub(crate) when_full: WhenFull,
    pub(crate) modules: Option<Vec<Text>>,
    #[serde(default)]
    pub(crate) batch: bool,
    pub(crate) model: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Provisioned {
    pub(crate) hourly_usd: Option<Usd>,
    pub(crate) tokens_per_minute: Option<NonZeroU32>,
    pub(crate) spill_to: Option<Text>,
    #[serde(default)]
    pub(crate) when_full: WhenFull,
    pub(crate) billing_line: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Model {
    pub(crate) interactive_fast: Vec<Text>,
    pub(crate) interactive_standard: Vec<Text>,
    pub(crate) reserved_capacity: Vec<Text>,
    pub(crate) background_discount: Vec<Text>,
}
