//! The aliases that a key is shown.

use doorman_core::{ClientKey, ComputeTier, Name, Pattern, Role};
use doorman_tier_router::Candidate;

use crate::Setup;

/// `alias`, if policy lets some call with `key` reach one of its candidates.
pub(crate) fn alias(setup: &Setup, key: &ClientKey, alias: &str) -> Option<Name> {
    let (name, model) = setup.routes.model(alias).ok()?;
    let is_usable = |candidate: &Candidate| {
        let is_inside = candidate.target.compute_tier != ComputeTier::External;
        (is_inside || setup.policy.can_reach_external(key))
            && key.rights.limits.tiers.contains(&candidate.asked().tier)
            && key.rights.modules.iter().any(|module| serves(setup, candidate, module))
    };
    let is_client = key.rights.limits.roles.contains(&Role::Client);
    (is_client && model.candidates().any(|candidate| is_usable(candidate))).then_some(name)
}

fn serves(setup: &Setup, candidate: &Candidate, module: &Pattern) -> bool {
    let overlaps =
        |listed: &Pattern| listed.matches(module.as_str()) || module.matches(listed.as_str());
    let mut lists = candidate.deployment.modules.iter().chain(&candidate.class().modules);
    lists.all(|listed| listed.iter().any(overlaps))
        && setup.policy.rules_of(module.as_str()).is_none_or(|rules| {
            rules.tiers.contains(&candidate.asked().tier)
                && candidate.deployment.is_within(rules.regions.as_deref())
        })
}
