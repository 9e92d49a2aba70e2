use std::{collections::BTreeMap, sync::Arc};

use doorman_core::{Code, Name, Pattern, Refusal, ServiceTier};

use crate::{Candidate, PriceList};

/// What stands behind an alias.
#[derive(Debug, Default)]
pub struct Model {
    listed: [Vec<Arc<Candidate>>; ServiceTier::ALL.len()],
    on_standard: [StandIns; ServiceTier::ALL.len()],
}

#[derive(Debug, Default)]
struct StandIns {
    candidates: Vec<Arc<Candidate>>,
    /// How many of them, at the front, belong to the tier's own deployments.
    own: usize,
}

impl Model {
    /// Takes each tier's candidates, in order of preference.
    pub fn new(candidates: Vec<Candidate>, prices: &PriceList) -> Self {
        let mut model = Self::default();
        for candidate in candidates {
            model.listed[candidate.asked().tier as usize].push(Arc::new(candidate));
        }
        model.on_standard = ServiceTier::ALL.map(|tier| model.standard_for(tier, prices));
        model
    }

    fn standard_for(&self, tier: ServiceTier, prices: &PriceList) -> StandIns {
        let same_models = self.serving(tier).iter().filter_map(|candidate| {
            match &candidate.deployment.provisioned {
                Some(provisioned) => provisioned.spill_to.as_ref(),
                None => Some(&candidate.deployment),
            }
        });
        let standard = |deployment| {
            Candidate::new(deployment, 0, ServiceTier::InteractiveStandard, "", prices)
        };
        let mut stand_ins = StandIns::default();
        same_models.for_each(|deployment| stand_ins.add(&Arc::new(standard(deployment))));
        stand_ins.own = stand_ins.candidates.len();
        self.serving(ServiceTier::InteractiveStandard)
            .iter()
            .for_each(|listed| stand_ins.add(listed));
        stand_ins
    }

    /// The candidates for `tier`, in order.
    pub fn serving(&self, tier: ServiceTier) -> &[Arc<Candidate>] {
        &self.listed[tier as usize]
    }

    /// What can stand in for `tier`: first the standard capacity of its own deployments, so that the
    /// model does not change, and then the standard list.
    pub fn standing_in_for(&self, tier: ServiceTier) -> &[Arc<Candidate>] {
        &self.on_standard[tier as usize].candidates
    }

    /// Where `tier` spills: to its own deployments' standard capacity, or with none, the standard list.
    pub fn spilling_from(&self, tier: ServiceTier) -> &[Arc<Candidate>] {
        let StandIns { candidates, own } = &self.on_standard[tier as usize];
        if *own > 0 { &candidates[..*own] } else { candidates }
    }

    /// The candidates of every tier.
    pub fn candidates(&self) -> impl Iterator<Item = &Arc<Candidate>> {
        self.listed.iter().flatten()
    }
}

impl StandIns {
    fn add(&mut self, candidate: &Arc<Candidate>) {
        if !self.candidates.iter().any(|kept| kept.is_same_capacity(candidate)) {
            self.candidates.push(candidate.clone());
        }
    }
}

impl Candidate {
    /// Whether both are the same class of the same deployment.
    pub fn is_same_capacity(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.deployment, &other.deployment) && self.class().name == other.class().name
    }
}

/// The aliases of one configuration.
#[derive(Debug, Default)]
pub struct Routes {
    /// Those that are one name.
    pub aliases: BTreeMap<Name, Model>,
    /// Those that are patterns, such as `gpt-*`.
    pub patterns: Vec<(Pattern, Model)>,
    /// For deployments that give no price.
    pub prices: PriceList,
}

impl Routes {
    /// What stands behind `alias`.
    pub fn model(&self, alias: &str) -> Result<(Name, &Model), Refusal> {
        let exact = self.aliases.get_key_value(alias).map(|(name, model)| (name.clone(), model));
        // A name that matches a pattern is the caller's own text, and is sent on and recorded.
        let is_a_name = || {
            alias.len() <= 128
                && alias
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/".contains(&byte))
        };
        let matching =
            || Some((alias.into(), Pattern::best(&self.patterns, alias).filter(|_| is_a_name())?));
        exact.or_else(matching).ok_or_else(|| Self::unknown(alias))
    }

    /// Every alias, and each model with a price that a pattern matches.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let is_matched = |name: &&str| {
            !self.aliases.contains_key(*name) && Pattern::best(&self.patterns, name).is_some()
        };
        self.aliases.keys().map(Name::as_str).chain(self.prices.models().filter(is_matched))
    }

    /// The refusal for an alias that is not there.
    pub fn unknown(alias: &str) -> Refusal {
        Refusal::new(Code::ModelNotFound, "There is no such model; GET /v1/models lists them.")
            .quoting(alias)
    }
}
