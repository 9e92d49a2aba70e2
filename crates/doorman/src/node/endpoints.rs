//! Links to the configured upstreams, with their breakers, queues, tokens and machines.

use std::sync::Arc;

use doorman_core::{Egress, Link, LinkError, Name};
use doorman_gateway::{Endpoint, Queue, Webhook};
use doorman_key_vault::RenewedToken;
use doorman_tier_router::Breaker;
use foldhash::HashMap;

use super::fleet::Fleet;
use crate::{Config, Error, config::Site};

pub(crate) fn faulty(upstream: &Name, fault: LinkError) -> Error {
    Error::Refused(format!("the upstream `{upstream}`: {fault}"))
}

/// One for each replica.
pub(crate) fn links(egress: &dyn Egress, site: &Site) -> Result<Vec<Arc<dyn Link>>, Error> {
    let link = |url| {
        egress.link(site.upstream.clone(), url).map_err(|fault| faulty(&site.upstream.name, fault))
    };
    site.urls.iter().map(link).collect()
}

/// A new endpoint for each upstream, with no model server or token command started.
pub(crate) fn endpoints(
    egress: &dyn Egress,
    config: &Config,
) -> Result<HashMap<Name, Endpoint>, Error> {
    let endpoint = |site: &Site| {
        let endpoint = Endpoint {
            upstream: site.upstream.clone(),
            links: links(egress, site)?,
            queue: site.queue.map(|settings| Arc::new(Queue::new(settings))),
            job_concurrency: site.job_concurrency,
            breaker: Arc::new(Breaker::new(site.breaker)),
            rate: site.rate,
            token: None,
            machine: None,
        };
        Ok((site.upstream.name.clone(), endpoint))
    };
    config.sites.iter().map(endpoint).collect()
}

pub(crate) fn webhooks(
    egress: &dyn Egress,
    config: &Config,
) -> Result<HashMap<Name, Webhook>, Error> {
    let linked = config.webhooks.iter().map(|hook| {
        let herald = egress.herald(&hook.url, hook.ca_file.as_deref());
        let herald = herald
            .map_err(|fault| Error::Refused(format!("the webhook `{}`: {fault}", hook.name)))?;
        Ok((hook.name.clone(), Webhook::new(herald, hook.credential.clone())))
    });
    linked.collect()
}

pub(super) struct Endpoints {
    pub(super) egress: Arc<dyn Egress>,
    fleet: Arc<Fleet>,
    in_force: Vec<(Site, Endpoint)>,
}

impl Endpoints {
    pub(super) fn new(egress: Arc<dyn Egress>, fleet: Arc<Fleet>) -> Self {
        Self { egress, fleet, in_force: Vec::new() }
    }

    /// Links every upstream of `config`, or changes nothing. While an upstream's addresses stay, so
    /// does its queue, and so do its breaker, token and machine unless their own settings change.
    pub(super) async fn follow(
        &mut self,
        config: &Config,
    ) -> Result<HashMap<Name, Endpoint>, Error> {
        let mut endpoints = endpoints(&*self.egress, config)?;
        self.fleet.follow(config, &mut endpoints)?;
        let before = std::mem::take(&mut self.in_force);
        for site in &config.sites {
            let Some(new) = endpoints.get_mut(&site.upstream.name) else { continue };
            let is_same = |(was, _): &&(Site, _)| {
                was.upstream.name == site.upstream.name && was.urls == site.urls
            };
            if let Some((was, old)) = before.iter().find(is_same) {
                new.token = old.token.clone().filter(|_| site.token == was.token);
                if site.breaker == was.breaker {
                    new.breaker = old.breaker.clone();
                }
                if let (Some(settings), Some(queue)) = (site.queue, &old.queue) {
                    queue.adjust(settings);
                    new.queue = Some(queue.clone());
                }
            }
            if let (Some((program, period)), None) = (&site.token, &new.token) {
                new.token = Some(RenewedToken::start(program.clone(), *period).await);
            }
            self.in_force.push((site.clone(), new.clone()));
        }
        // No route leads to these, but the status must show one that will not stop.
        for (was, old) in before {
            let is_running =
                old.machine.as_ref().is_some_and(|machine| machine.status().started_at.is_some());
            if is_running && !endpoints.contains_key(&was.upstream.name) {
                endpoints.insert(was.upstream.name.clone(), old.clone());
                self.in_force.push((was, old));
            }
        }
        Ok(endpoints)
    }
}
