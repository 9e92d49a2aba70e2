//! The capability matrix: what each deployment offers, to whom, and how it is asked for.

use std::{collections::BTreeMap, num::NonZeroU32, sync::Arc, sync::atomic::AtomicBool};

use doorman_core::{ComputeTier, Effort, Feature, Format, Name, Pattern, Quirks, Upstream, Usd};
use serde::Deserialize;

use crate::{Factor, Price};

/// One model at one upstream.
#[derive(Debug, Clone)]
pub struct Deployment {
    /// Its name in the configuration.
    pub name: Name,
    /// Where it runs.
    pub upstream: Arc<Upstream>,
    /// The upstream's name for the model. Nothing passes the caller's name on.
    pub model: Option<Name>,
    /// Where its data is processed.
    pub region: Option<Name>,
    /// The modules that may use it, if not all.
    pub modules: Option<Vec<Pattern>>,
    /// What it can do beyond text, if not everything.
    pub features: Option<Vec<Feature>>,
    /// Which of OpenAI's two APIs it takes, if not the caller's.
    pub endpoint: Option<Format>,
    /// What it refuses, if the shipped list is not to say.
    pub refuses: Option<Quirks>,
    /// Whether modules are let share its prompt cache.
    pub shares_cache: bool,
    /// A longer prompt goes to the next candidate.
    pub max_input_tokens: Option<u64>,
    /// The cap on output for callers who set none. One who sets more tries the others first.
    pub max_output_tokens: Option<u64>,
    /// A call that asks for more thought goes to the next candidate.
    pub max_effort: Option<Effort>,
    /// Its standard rates. Nothing leaves them to the price list.
    pub price: Option<Price>,
    /// On every class, such as a surcharge for a pinned region.
    pub price_factor: Factor,
    /// Its classes of capacity. The first is the one that it serves unless asked for another.
    pub classes: Vec<Class>,
    /// Set if it is paid by the hour.
    pub provisioned: Option<Provisioned>,
}

impl Deployment {
    /// Whether it is in one of `regions`, if data must stay in some. The company's own host always is.
    pub fn is_within(&self, regions: Option<&[Name]>) -> bool {
        regions.is_none_or(|allowed| match &self.region {
            Some(region) => allowed.contains(region),
            None => self.upstream.compute == ComputeTier::Local,
        })
    }
}

/// One class of a deployment's capacity, such as `fast` or `flex`.
#[derive(Debug, Clone)]
pub struct Class {
    /// Its name in the configuration and the ledger.
    pub name: Name,
    /// The fields that ask for it, each with its JSON.
    pub request: BTreeMap<String, String>,
    /// The values of an answer's tier or speed that mean it was served.
    pub reported_as: Vec<String>,
    /// Rates of its own, in place of the deployment's.
    pub price: Option<Price>,
    /// On its rates.
    pub price_factor: Factor,
    /// Its name on the provider's invoice.
    pub billing_line: Option<Name>,
    /// What the provider does when it has none left.
    pub when_full: WhenFull,
    /// The modules that may use it, if not all.
    pub modules: Option<Vec<Pattern>>,
    /// Whether it is a batch API, which only jobs can use.
    pub is_batch: bool,
    /// The upstream's name for the model in this class, as for Azure's batch deployments.
    pub model: Option<Name>,
}

impl Class {
    /// A class at the standard price, asked for by nothing and reported by its own name.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            request: BTreeMap::new(),
            reported_as: vec![name.into()],
            price: None,
            price_factor: Factor::ONE,
            billing_line: None,
            when_full: WhenFull::Refuses,
            modules: None,
            is_batch: false,
            model: None,
        }
    }
}

/// A provider's known behaviour when a class has no capacity left.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenFull {
    /// It answers with an error.
    #[default]
    Refuses,
    /// It serves and bills standard capacity, so that price is reserved if it is higher.
    ServesStandard,
}

/// Capacity that is paid by the hour.
#[derive(Debug, Clone)]
pub struct Provisioned {
    /// What it costs, used or not.
    pub hourly_usd: Option<Usd>,
    /// How much it can take.
    pub tokens_per_minute: Option<NonZeroU32>,
    /// The standard deployment that takes what does not fit.
    pub spill_to: Option<Arc<Deployment>>,
    /// Set once the provider has been seen to spill by itself, whatever `when_full` says.
    pub has_spilled: Arc<AtomicBool>,
}
