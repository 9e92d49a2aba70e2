//! Aliases, and the candidates that they list.

use doorman_core::{Pattern, ServiceTier};
use doorman_moduleid_policy::Policy;
use doorman_tier_router::{Candidate, Model, PriceList, Routes};

use super::deployments::{Deployments, Matrix};
use super::file::{File, Text};
use super::names::not_among;
use super::source::{ConfigError, Source};
use super::upstreams::Site;

pub(super) fn resolve(
    source: &Source<'_>,
    file: &File,
    sites: &[Site],
    policy: &Policy,
) -> Result<Routes, ConfigError> {
    let mut routes = Routes { prices: PriceList::with(file.prices.clone()), ..Routes::default() };
    let deployments = Matrix { source, policy, prices: &routes.prices }.resolve(file, sites)?;
    for (alias, written) in &file.models {
        let lists = [
            (ServiceTier::InteractiveFast, &written.interactive_fast),
            (ServiceTier::InteractiveStandard, &written.interactive_standard),
            (ServiceTier::ReservedCapacity, &written.reserved_capacity),
            (ServiceTier::BackgroundDiscount, &written.background_discount),
        ];
        let listed =
            lists.into_iter().flat_map(|(tier, list)| list.iter().map(move |text| (tier, text)));
        let candidates =
            listed.map(|(tier, text)| candidate(source, &deployments, text, tier, &routes.prices));
        let candidates = candidates.collect::<Result<Vec<_>, _>>()?;
        if candidates.is_empty() {
            return Err(source.fault(
                alias,
                "a model needs deployments, as in `interactive_standard = [\"name\"]`",
            ));
        }
        let (name, model) = (source.name(alias)?, Model::new(candidates, &routes.prices));
        match Pattern::new(name.as_str())
            .ok_or_else(|| source.fault(alias, "a pattern has one *"))?
        {
            pattern if pattern.is_exact() => _ = routes.aliases.insert(name, model),
            pattern => routes.patterns.push((pattern, model)),
        }
    }
    Ok(routes)
}

/// Reads `deployment` or `deployment/capacity`.
fn candidate(
    source: &Source<'_>,
    deployments: &Deployments<'_>,
    text: &Text,
    tier: ServiceTier,
    prices: &PriceList,
) -> Result<Candidate, ConfigError> {
    let written = text.get_ref().as_str();
    let (name, class) =
        match written.rsplit_once('/').filter(|_| !deployments.contains_key(written)) {
            Some((name, class)) => (name, Some(class)),
            None => (written, None),
        };
    let deployment =
        source.find("deployment", &Text::new(text.span(), name.into()), deployments)?;
    let classes = || deployment.classes.iter().map(|class| class.name.as_str());
    let class = class.map_or(Ok(0), |class| {
        let dangling = || {
            source.fault(text, not_among(&format!("capacity of `{name}` called"), class, classes()))
        };
        classes().position(|known| known == class).ok_or_else(dangling)
    })?;

    let candidate = Candidate::new(&deployment, class, tier, "", prices);
    // Or a caller with no leave for that capacity would reach it by asking for another tier.
    if deployment.provisioned.is_some() && tier != ServiceTier::ReservedCapacity {
        Err(source.fault(text, "a provisioned deployment belongs under `reserved_capacity`"))
    } else if candidate.is_dearer() && tier != ServiceTier::InteractiveFast {
        Err(source
            .fault(text, "capacity that costs more than standard belongs under `interactive_fast`"))
    } else {
        Ok(candidate)
    }
}
