//! Links to the configured upstreams, and the model servers behind them.

use std::{collections::HashMap, sync::Arc};

use doorman_core::{Compute, Egress, Lifecycle, Link, Machine, Name, Upstream};
use doorman_gateway::Endpoint;
use http::Uri;

use crate::{Config, Error};

pub(crate) fn link(egress: &dyn Egress, upstream: &Arc<Upstream>) -> Result<Arc<dyn Link>, Error> {
    let faulty = |fault| Error::Refused(format!("the upstream `{}`: {fault}", upstream.name));
    egress.link(upstream.clone()).map_err(faulty)
}

pub(super) struct Endpoints {
    egress: Arc<dyn Egress>,
    compute: Arc<dyn Compute>,
    machines: HashMap<Name, Running>,
}

struct Running {
    url: Uri,
    how: Lifecycle,
    machine: Arc<dyn Machine>,
}

impl Endpoints {
    pub(super) fn new(egress: Arc<dyn Egress>, compute: Arc<dyn Compute>) -> Self {
        Self { egress, compute, machines: HashMap::new() }
    }

    /// Links every upstream of `config`, or changes nothing. A model server keeps running unless
    /// its `url` or `lifecycle` has changed.
    pub(super) async fn follow(
        &mut self,
        config: &Config,
    ) -> Result<HashMap<Name, Endpoint>, Error> {
        let links = config.upstreams.iter().map(|(upstream, _)| link(&*self.egress, upstream));
        let links = links.collect::<Result<Vec<_>, _>>()?;

        // The old server must be gone first, since the new one may want its port and its GPU.
        let outdated = self.machines.extract_if(|name, running| {
            !config.upstreams.iter().any(|(upstream, how)| {
                upstream.name == *name
                    && upstream.url == running.url
                    && how.as_ref() == Some(&running.how)
            })
        });
        for (_, running) in outdated.collect::<Vec<_>>() {
            running.machine.stop().await;
        }

        let endpoints = config.upstreams.iter().zip(links).map(|((upstream, how), link)| {
            let machine = how.as_ref().map(|how| self.machine(upstream, how, &link));
            (upstream.name.clone(), Endpoint { link, machine })
        });
        Ok(endpoints.collect())
    }

    fn machine(
        &mut self,
        upstream: &Upstream,
        how: &Lifecycle,
        link: &Arc<dyn Link>,
    ) -> Arc<dyn Machine> {
        let start = || Running {
            machine: self.compute.supervise(upstream.name.clone(), how.clone(), link.clone()),
            url: upstream.url.clone(),
            how: how.clone(),
        };
        self.machines.entry(upstream.name.clone()).or_insert_with(start).machine.clone()
    }

    pub(super) async fn stop(self) {
        for running in self.machines.into_values() {
            running.machine.stop().await;
        }
    }
}
