//! Deployments, and the aliases that list them.

use std::{collections::BTreeMap, sync::Arc};

use doorman_core::{ComputeTier, Lifecycle, ServiceTier, Upstream};
use doorman_tier_router::{Candidate, Deployment, Model, Price, Routes};

use super::file::{self, File, Text};
use super::names::not_among;
use super::source::{ConfigError, Source};

pub(super) fn resolve(
    source: &Source<'_>,
    file: &File,
    upstreams: &[(Arc<Upstream>, Option<Lifecycle>)],
) -> Result<Routes, ConfigError> {
    let upstreams =
        upstreams.iter().map(|(upstream, _)| (upstream.name.as_str(), upstream.clone())).collect();
    let mut deployments = BTreeMap::new();
    for (name, written) in &file.deployments {
        let upstream = find(source, "upstream", &written.upstream, &upstreams)?;
        deployments.insert(
            name.get_ref().as_str(),
            Arc::new(deployment(source, name, written, upstream)?),
        );
    }

    let mut routes = Routes::default();
    for (alias, written) in &file.models {
        let mut model = Model::default();
        for (tier, names) in [
            (ServiceTier::InteractiveStandard, &written.interactive_standard),
            (ServiceTier::BackgroundDiscount, &written.background_discount),
        ] {
            for name in names {
                model
                    .candidates
                    .push(Candidate::new(find(source, "deployment", name, &deployments)?, tier));
            }
        }
        if model.candidates.is_empty() {
            return Err(source.fault(
                alias,
                "a model needs deployments, as in `interactive_standard = [\"name\"]`",
            ));
        }
        routes.0.insert(source.name(alias)?, model);
    }
    Ok(routes)
}

fn find<T: Clone>(
    source: &Source<'_>,
    kind: &str,
    name: &Text,
    known: &BTreeMap<&str, T>,
) -> Result<T, ConfigError> {
    let dangling = || source.fault(name, not_among(kind, name.get_ref(), known.keys().copied()));
    known.get(name.get_ref().as_str()).cloned().ok_or_else(dangling)
}

fn deployment(
    source: &Source<'_>,
    name: &Text,
    written: &file::Deployment,
    upstream: Arc<Upstream>,
) -> Result<Deployment, ConfigError> {
    let price = match written.price {
        Some(file::Price { input, output, cache_read, cache_write }) => Price {
            input,
            output,
            cache_read: cache_read.unwrap_or(input),
            cache_write: cache_write.unwrap_or(input),
        },
        None if upstream.compute == ComputeTier::External => {
            let message = "an external deployment needs a price, as in `price = { input = \"2\", output = \"10\" }`";
            return Err(source.fault(name, message));
        }
        None => Price::default(),
    };
    if written.model.get_ref().trim().is_empty() {
        return Err(source.fault(&written.model, "`model` is the upstream's name for the model"));
    }
    Ok(Deployment {
        name: source.name(name)?,
        model: written.model.get_ref().as_str().into(),
        region: written.region.as_deref().map(Into::into),
        max_output_tokens: written.max_output_tokens.map(|tokens| tokens.get().into()),
        upstream,
        price,
    })
}
