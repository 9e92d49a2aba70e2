use std::{collections::BTreeMap, sync::Arc};

use doorman_core::{Code, Name, Refusal, ServiceTier, Upstream, Usage, ledger::Target};

use crate::Price;

/// The output reserved for when neither the caller nor the deployment caps it: the most that
/// providers' models write in one answer.
const UNCAPPED_OUTPUT_TOKENS: u64 = 128_000;

/// One model at one upstream.
#[derive(Debug, Clone)]
pub struct Deployment {
    /// Its name in the configuration.
    pub name: Name,
    /// Where it runs.
    pub upstream: Arc<Upstream>,
    /// The upstream's name for the model.
    pub model: Name,
    /// Where its data is processed, for the ledger.
    pub region: Option<Name>,
    /// The cap on output for callers who set none.
    pub max_output_tokens: Option<u64>,
    /// What it costs.
    pub price: Price,
}

impl Deployment {
    /// The most that a request with these bounds can use here.
    pub fn worst_case(&self, input: u64, output_cap: Option<u64>, choices: u64) -> Usage {
        let output = output_cap.or(self.max_output_tokens).unwrap_or(UNCAPPED_OUTPUT_TOKENS);
        Usage::new(input, output.saturating_mul(choices))
    }
}

/// A deployment, as one tier of one alias uses it.
#[derive(Debug, Clone)]
pub struct Candidate {
    /// The deployment.
    pub deployment: Arc<Deployment>,
    /// What the ledger says of an attempt there.
    pub target: Arc<Target>,
}

impl Candidate {
    /// The standard capacity of `deployment`, serving `tier`.
    pub fn new(deployment: Arc<Deployment>, tier: ServiceTier) -> Self {
        let target = Arc::new(Target {
            deployment: deployment.name.clone(),
            model: deployment.model.clone(),
            compute_tier: deployment.upstream.compute,
            selected_provider: deployment.upstream.name.clone(),
            region: deployment.region.clone(),
            selected_gateway_tier: tier,
            selected_provider_tier: "standard".into(),
        });
        Self { deployment, target }
    }
}

/// What stands behind an alias.
#[derive(Debug, Default, Clone)]
pub struct Model {
    /// Every tier's candidates, in order of preference.
    pub candidates: Vec<Candidate>,
}

impl Model {
    /// The candidates for `tier`, in order.
    pub fn serving(&self, tier: ServiceTier) -> impl Iterator<Item = &Candidate> {
        self.candidates
            .iter()
            .filter(move |candidate| candidate.target.selected_gateway_tier == tier)
    }
}

/// The aliases of one configuration.
#[derive(Debug, Default)]
pub struct Routes(pub BTreeMap<Name, Model>);

impl Routes {
    /// What stands behind `alias`.
    pub fn model(&self, alias: &str) -> Result<(&Name, &Model), Refusal> {
        self.0.get_key_value(alias).ok_or_else(|| Self::unknown(alias))
    }

    /// The refusal for an alias that is not there.
    pub fn unknown(alias: &str) -> Refusal {
        Refusal::new(Code::ModelNotFound, "There is no such model; GET /v1/models lists them.")
            .quoting(alias)
    }
}
