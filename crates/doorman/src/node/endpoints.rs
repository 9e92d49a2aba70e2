//! Links to the configured upstreams, their breakers and tokens, and the model servers behind them.

use std::sync::Arc;

use doorman_core::{Compute, Egress, Link, Name, Upstream};
use doorman_gateway::Endpoint;
use doorman_key_vault::RenewedToken;
use doorman_tier_router::Breaker;
use foldhash::HashMap;

use crate::{Config, Error, config::Site};

pub(crate) fn link(egress: &dyn Egress, upstream: &Arc<Upstream>) -> Result<Arc<dyn Link>, Error> {
    let faulty = |fault| Error::Refused(format!("the upstream `{}`: {fault}", upstream.name));
    egress.link(upstream.clone()).map_err(faulty)
}

/// A new endpoint for each upstream, with no model server or token command started.
pub(crate) fn endpoints(
    egress: &dyn Egress,
    config: &Config,
) -> Result<HashMap<Name, Endpoint>, Error> {
    let endpoint = |site: &Site| {
        let breaker = Arc::new(Breaker::new(site.breaker));
        Ok((
            site.upstream.name.clone(),
            Endpoint {
                link: link(egress, &site.upstream)?,
                breaker,
                rate: site.rate,
                token: None,
                machine: None,
            },
        ))
    };
    config.sites.iter().map(endpoint).collect()
}

pub(super) struct Endpoints {
    egress: Arc<dyn Egress>,
    compute: Arc<dyn Compute>,
    in_force: Vec<(Site, Endpoint)>,
}

impl Endpoints {
    pub(super) fn new(egress: Arc<dyn Egress>, compute: Arc<dyn Compute>) -> Self {
        Self { egress, compute, in_force: Vec::new() }
    }

    /// Links every upstream of `config`, or changes nothing. While an upstream's `url` stays, so do
    /// its breaker, its token and its model server, unless their own settings change.
    pub(super) async fn follow(
        &mut self,
        config: &Config,
    ) -> Result<HashMap<Name, Endpoint>, Error> {
        let mut endpoints = endpoints(&*self.egress, config)?;
        for (was, old) in std::mem::take(&mut self.in_force) {
            let is_same = |site: &&Site| {
                site.upstream.name == was.upstream.name && site.upstream.url == was.upstream.url
            };
            let mut machine = old.machine;
            if let Some((site, new)) =
                config.sites.iter().find(is_same).zip(endpoints.get_mut(&was.upstream.name))
            {
                new.machine = machine.take_if(|_| site.lifecycle == was.lifecycle);
                new.token = old.token.filter(|_| site.token == was.token);
                if site.breaker == was.breaker {
                    new.breaker = old.breaker;
                }
            }
            // It must be gone first, since a new one may want its port and its GPU.
            if let Some(outdated) = machine {
                outdated.stop().await;
            }
        }
        for site in &config.sites {
            let Some(endpoint) = endpoints.get_mut(&site.upstream.name) else { continue };
            if let (Some((program, period)), None) = (&site.token, &endpoint.token) {
                endpoint.token = Some(RenewedToken::start(program.clone(), *period).await);
            }
            if let (Some(how), None) = (&site.lifecycle, &endpoint.machine) {
                endpoint.machine = Some(self.compute.supervise(
                    site.upstream.name.clone(),
                    how.clone(),
                    endpoint.link.clone(),
                ));
            }
            self.in_force.push((site.clone(), endpoint.clone()));
        }
        Ok(endpoints)
    }

    pub(super) async fn stop(self) {
        for machine in self.in_force.into_iter().filter_map(|(_, endpoint)| endpoint.machine) {
            machine.stop().await;
        }
    }
}
