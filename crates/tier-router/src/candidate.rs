use std::sync::{Arc, atomic::Ordering::Relaxed};

use doorman_core::ledger::Target;
use doorman_core::{
    Api, Code, ComputeTier, Effort, Feature, Format, ModuleId, Name, Pattern, Quirks, Refusal,
    ServiceTier, Usage, Usd,
};

use crate::{Class, Deployment, Price, PriceList, WhenFull, dialect};

/// The output reserved for when nothing caps it: the most that providers' models write at once.
const UNCAPPED_OUTPUT_TOKENS: u64 = 128_000;

/// The reason for passing over a candidate whose `max_output_tokens` is below the caller's.
pub const OUTPUT_TOO_LONG: &str = "output_too_long";

/// One class of one deployment, as one tier of an alias uses it.
#[derive(Debug)]
pub struct Candidate {
    /// The deployment.
    pub deployment: Arc<Deployment>,
    /// What the ledger says of an attempt there.
    pub target: Arc<Target>,
    /// Each field that chooses among the deployment's classes, and its JSON for this one.
    pub switches: Vec<(String, Option<String>)>,
    /// What its model and its host refuse.
    pub quirks: Quirks,
    class: usize,
    /// One for each class, and then one for a provider's own spillover.
    offers: Vec<Offer>,
    is_priced: bool,
}

/// What being served by one class means.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Offer {
    /// The class.
    pub class: Name,
    /// The service tier that it amounts to.
    pub tier: ServiceTier,
    /// Its name on the provider's invoice.
    pub billing_line: Option<Name>,
    /// Its rates.
    pub price: Price,
}

/// What an answer says of how it was served.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Report {
    /// Its `service_tier`.
    pub service_tier: Option<String>,
    /// Whether the provider moved it from provisioned to standard capacity.
    pub has_spilled: bool,
}

/// How an attempt was served.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Served<'a> {
    /// By which class.
    pub offer: &'a Offer,
    /// False if the answer did not say, so that the class asked for is assumed.
    pub is_confirmed: bool,
}

/// What decides whether a deployment can take a call.
pub struct Shape<'a> {
    /// Whose call it is.
    pub module: &'a ModuleId,
    /// Where that module's data may go, if not everywhere.
    pub regions: Option<&'a [Name]>,
    /// The API that was called.
    pub format: Format,
    /// Whether it is a job, for which nobody waits.
    pub is_a_job: bool,
    /// About how long the prompt is.
    pub input_tokens: &'a dyn Fn() -> u64,
    /// The caller's cap on output, if another candidate may suit that better.
    pub output_tokens: Option<u64>,
    /// How hard the model is to think.
    pub effort: &'a dyn Fn() -> Option<Effort>,
    /// Whether the request needs a feature.
    pub needs: &'a dyn Fn(Feature) -> bool,
}

impl Candidate {
    /// The class at `class` in the deployment's list, serving `tier`. `alias` stands in for a
    /// deployment that names no model.
    pub fn new(
        deployment: &Arc<Deployment>,
        class: usize,
        tier: ServiceTier,
        alias: &str,
        prices: &PriceList,
    ) -> Self {
        let named = deployment.classes[class].model.as_ref().or(deployment.model.as_ref());
        let model = named.cloned().unwrap_or_else(|| alias.into());
        let standard = standard_price(deployment, alias, prices);
        let mut offers = offers(deployment, standard.unwrap_or_default());
        if let Some(provisioned) = &deployment.provisioned {
            let other = provisioned.spill_to.as_ref().unwrap_or(deployment);
            let spilled = standard_price(other, alias, prices).unwrap_or_default();
            let spilled = self::offers(other, spilled).swap_remove(0);
            offers.push(Offer {
                class: "standard".into(),
                tier: ServiceTier::InteractiveStandard,
                ..spilled
            });
        }
        offers[class].tier = tier;
        let mut fields: Vec<_> =
            deployment.classes.iter().flat_map(|class| class.request.keys()).collect();
        fields.sort();
        fields.dedup();
        let value = |field| deployment.classes[class].request.get(field).cloned();
        Self {
            quirks: dialect::quirks(deployment, model.as_str()),
            target: Arc::new(Target {
                deployment: deployment.name.clone(),
                model,
                compute_tier: deployment.upstream.compute,
                selected_provider: deployment.upstream.name.clone(),
                region: deployment.region.clone(),
            }),
            switches: fields.into_iter().map(|field| (field.clone(), value(field))).collect(),
            deployment: deployment.clone(),
            class,
            offers,
            is_priced: standard.is_some(),
        }
    }

    /// This candidate for a call that names `alias`. Only a deployment that passes names on differs.
    pub fn for_alias(self: &Arc<Self>, alias: &str, prices: &PriceList) -> Arc<Self> {
        match self.deployment.model {
            Some(_) => self.clone(),
            None => {
                Arc::new(Self::new(&self.deployment, self.class, self.asked().tier, alias, prices))
            }
        }
    }

    /// The class that is asked for.
    pub fn class(&self) -> &Class {
        &self.deployment.classes[self.class]
    }

    /// Whether that is the one that the deployment serves to anyone.
    pub fn is_standard(&self) -> bool {
        self.class == 0 && self.deployment.provisioned.is_none()
    }

    /// Whether the class costs more than the deployment's first.
    pub fn is_dearer(&self) -> bool {
        let class = self.class();
        is_dearer(&self.asked().price, &self.offers[0].price)
            || class.price_factor > self.deployment.classes[0].price_factor
    }

    /// What being served as asked means.
    pub fn asked(&self) -> &Offer {
        &self.offers[self.class]
    }

    /// Whether no way of serving it costs anything.
    pub fn is_free(&self) -> bool {
        self.offers.iter().all(|offer| offer.price == Price::default())
    }

    /// Why it cannot take a call of this shape.
    pub fn admits(&self, shape: &Shape<'_>) -> Result<(), Refusal> {
        let Deployment {
            name,
            features,
            max_input_tokens,
            max_output_tokens,
            max_effort,
            upstream,
            ..
        } = &*self.deployment;
        let refuse = |code, reason, why: &str| {
            Err(Refusal::new(code, format!("The deployment `{name}` {why}."))
                .because(reason)
                .finally())
        };
        let lists =
            |modules: &Vec<Pattern>| modules.iter().any(|one| one.matches(shape.module.as_str()));
        let lacks = |offered: &Vec<Feature>| {
            Feature::ALL.into_iter().any(|one| !offered.contains(&one) && (shape.needs)(one))
        };
        let embeds = match upstream.api {
            Api::Anthropic => false,
            Api::Openai | Api::Azure if self.class().is_batch => true,
            _ => self.class == 0 && !self.class().is_batch,
        };
        if !self.deployment.modules.iter().chain(&self.class().modules).all(lists) {
            refuse(Code::ModuleNotAllowed, "module_not_allowed", "is not for this module")
        } else if !self.deployment.is_within(shape.regions) {
            refuse(
                Code::ModuleNotAllowed,
                "region_not_allowed",
                "is not in one of this module's regions",
            )
        } else if !self.is_priced {
            refuse(
                Code::ModelNotFound,
                "no_price",
                "has no price for this model; the operator can add one to `[prices]`",
            )
        } else if self.class().is_batch && !shape.is_a_job {
            refuse(
                Code::TierCapacityUnavailable,
                "batch_only",
                "offers this tier only as a batch; send the call as a job, with the header `Prefer: respond-async`",
            )
        } else if shape.format == Format::Embeddings && !embeds {
            refuse(Code::InvalidRequest, "missing_feature", "has no embeddings in this class")
        } else if max_input_tokens.is_some_and(|most| (shape.input_tokens)() > most) {
            refuse(Code::InvalidRequest, "prompt_too_long", "takes no prompt this long")
        } else if features.as_ref().is_some_and(lacks) {
            refuse(
                Code::InvalidRequest,
                "missing_feature",
                "lacks a feature that this request needs",
            )
        } else if max_effort.is_some() && (shape.effort)() > *max_effort {
            refuse(
                Code::InvalidRequest,
                "effort_too_high",
                "does not think as hard as this request asks",
            )
        } else if max_output_tokens.is_some() && shape.output_tokens > *max_output_tokens {
            refuse(Code::InvalidRequest, OUTPUT_TOO_LONG, "writes no answer this long")
        } else {
            Ok(())
        }
    }

    /// The most tokens that a request with these bounds can use.
    pub fn worst_case(input: u64, output_cap: Option<u64>, choices: u64) -> Usage {
        Usage::new(input, output_cap.unwrap_or(UNCAPPED_OUTPUT_TOKENS).saturating_mul(choices))
    }

    /// Whether the configuration says that the provider does so.
    pub fn serves_standard_when_full(&self) -> bool {
        self.class().when_full == WhenFull::ServesStandard
    }

    /// Whether the provider is known to move provisioned calls to standard capacity by itself.
    pub fn can_spill(&self) -> bool {
        let provisioned = self.deployment.provisioned.as_ref();
        provisioned.is_some_and(|bought| {
            self.serves_standard_when_full() || bought.has_spilled.load(Relaxed)
        })
    }

    /// The offer that the provider is known to serve in place of the one asked for.
    fn stand_in(&self) -> Option<&Offer> {
        if self.can_spill() {
            self.offers.last()
        } else {
            self.offers.first().filter(|_| self.serves_standard_when_full())
        }
    }

    /// The most that `worst_case` can cost here.
    pub fn quote(&self, worst_case: Usage) -> Usd {
        let stand_in = self.stand_in().map(|offer| offer.price.ceiling(worst_case));
        self.asked().price.ceiling(worst_case).max(stand_in.unwrap_or_default())
    }

    /// Reads what was served from what the answer reported.
    pub fn served(&self, report: &Report) -> Served<'_> {
        if let Some(bought) = &self.deployment.provisioned {
            bought.has_spilled.fetch_or(report.has_spilled, Relaxed);
            // Its answers say `default` whoever served them.
            let offer =
                if report.has_spilled { &self.offers[self.offers.len() - 1] } else { self.asked() };
            return Served { offer, is_confirmed: true };
        }
        let classes = &self.deployment.classes;
        let is_reported = |class: &usize| {
            report
                .service_tier
                .as_ref()
                .is_some_and(|said| classes[*class].reported_as.contains(said))
        };
        match [self.class].into_iter().chain(0..classes.len()).find(is_reported) {
            Some(class) => Served { offer: &self.offers[class], is_confirmed: true },
            None => {
                let has_no_choice =
                    classes.len() == 1 && self.target.compute_tier != ComputeTier::External;
                Served { offer: self.asked(), is_confirmed: has_no_choice }
            }
        }
    }
}

/// Nothing if the deployment must have a price and has none.
fn standard_price(deployment: &Deployment, alias: &str, prices: &PriceList) -> Option<Price> {
    let is_billed_by_token =
        deployment.upstream.compute == ComputeTier::External && deployment.provisioned.is_none();
    let model = deployment.model.as_ref().map_or(alias, Name::as_str);
    deployment
        .price
        .or_else(|| if is_billed_by_token { prices.get(model) } else { Some(Price::default()) })
}

fn offers(deployment: &Deployment, standard: Price) -> Vec<Offer> {
    let price = |class: &Class| {
        class.price.unwrap_or(standard).times(class.price_factor).times(deployment.price_factor)
    };
    let first = price(&deployment.classes[0]);
    let offer = |class: &Class| {
        let price = price(class);
        let tier = match () {
            () if is_dearer(&price, &first) => ServiceTier::InteractiveFast,
            () if is_dearer(&first, &price) => ServiceTier::BackgroundDiscount,
            () => ServiceTier::InteractiveStandard,
        };
        Offer { class: class.name.clone(), tier, billing_line: class.billing_line.clone(), price }
    };
    deployment.classes.iter().map(offer).collect()
}

fn is_dearer(price: &Price, than: &Price) -> bool {
    price.input > than.input || price.output > than.output
}
