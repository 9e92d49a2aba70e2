//! The machines that this node runs, from one configuration to the next.

use std::{collections::BTreeMap, sync::Arc};

use doorman_compute::{Parting, Profile, Supervised};
use doorman_core::ledger::{Entry, Ledger, MachineEntry, MachineEvent, MachineHistory};
use doorman_core::{
    Clock, Compute, ComputeTier, Driver, Machine, Means, Name, Order, Phase, Terms,
};
use doorman_gateway::Endpoint;
use doorman_moduleid_policy::BurstBudget;
use foldhash::HashMap;
use http::Uri;
use parking_lot::Mutex;

use super::endpoints::faulty;
use crate::{Config, Error, config::Site};

pub(super) struct Fleet {
    pub(super) compute: Arc<dyn Compute>,
    pub(super) ledger: Arc<dyn Ledger>,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) budget: Arc<BurstBudget>,
    /// What the ledger says of the machines that have not been supervised since the start.
    pub(super) histories: Mutex<BTreeMap<Name, MachineHistory>>,
    /// The holds from before the start, likewise.
    pub(super) holds: Mutex<BTreeMap<Name, Order>>,
    /// The newest of each name, which waits for those before it. It may have been retired.
    pub(super) machines: Mutex<BTreeMap<Name, Member>>,
}

pub(super) struct Member {
    machine: Supervised,
    /// Nothing once it is retired.
    identity: Option<Identity>,
}

/// While these stay, so does its supervisor.
type Identity = (Means, ComputeTier, Vec<Uri>);

fn identity(site: &Site) -> Option<Identity> {
    Some((site.lifecycle.as_ref()?.means.clone(), site.upstream.compute, site.urls.clone()))
}

/// An address stands for one machine, but a service can stand before any workload.
fn is_same_machine((was, _, urls): &Identity, (now, _, new_urls): &Identity) -> bool {
    urls == new_urls
        && match (was, now) {
            (Means::Kubernetes(was), Means::Kubernetes(now)) => was.url == now.url,
            _ => std::mem::discriminant(was) == std::mem::discriminant(now),
        }
}

impl Fleet {
    /// Gives `endpoints` their machines and retires all others, or changes nothing.
    pub(super) fn follow(
        &self,
        config: &Config,
        endpoints: &mut HashMap<Name, Endpoint>,
    ) -> Result<(), Error> {
        let mut drivers = Vec::new();
        for site in &config.sites {
            let (name, link) =
                (&site.upstream.name, endpoints[&site.upstream.name].links[0].clone());
            let driver =
                site.lifecycle.as_ref().map(|how| self.compute.driver(name, &how.means, link));
            drivers.push(driver.transpose().map_err(|fault| faulty(name, fault))?);
        }
        self.budget.cap(config.policy.burst_caps);
        let mut machines = self.machines.lock();
        for (name, member) in machines.iter_mut() {
            let wanted =
                config.sites.iter().find(|site| site.upstream.name == *name).and_then(identity);
            if wanted != member.identity {
                member.machine.retire(match (&member.identity, &wanted) {
                    (_, None) => Parting::Removed,
                    (Some(was), Some(now)) if is_same_machine(was, now) => Parting::Replaced,
                    (_, Some(_)) => Parting::Moved,
                });
                member.identity = None;
            }
        }
        for (site, driver) in config.sites.iter().zip(drivers) {
            let name = &site.upstream.name;
            let (Some(how), Some(driver), Some(endpoint)) =
                (&site.lifecycle, driver, endpoints.get_mut(name))
            else {
                continue;
            };
            let machine = match machines.remove(name) {
                Some(Member { machine, identity: Some(_) }) => machine,
                old => self.supervise(endpoint, driver, how.terms, old.map(|old| old.machine)),
            };
            machine.adjust(how.terms);
            endpoint.machine = Some(Arc::new(machine.clone()));
            machines.insert(name.clone(), Member { machine, identity: identity(site) });
        }
        self.give_up_the_unconfigured();
        Ok(())
    }

    fn supervise(
        &self,
        endpoint: &Endpoint,
        driver: Box<dyn Driver>,
        terms: Terms,
        predecessor: Option<Supervised>,
    ) -> Supervised {
        let profile = Profile {
            upstream: endpoint.upstream.name.clone(),
            compute: endpoint.upstream.compute,
            links: endpoint.links.clone(),
            ledger: self.ledger.clone(),
            clock: self.clock.clone(),
            budget: self.budget.clone(),
        };
        let history = self.histories.lock().remove(&profile.upstream).unwrap_or_default();
        let (machine, work) = Supervised::new(profile, driver, terms, history, predecessor);
        self.holds
            .lock()
            .remove(&endpoint.upstream.name)
            .into_iter()
            .for_each(|hold| machine.order(hold));
        tokio::spawn(work);
        machine
    }

    /// Nothing says any more how these are stopped.
    fn give_up_the_unconfigured(&self) {
        for (name, history) in self.histories.lock().iter_mut() {
            let Some(run) = history.run.take() else { continue };
            let message = format!(
                "The upstream `{name}` no longer has a `lifecycle`, and its machine may still be running."
            );
            tracing::error!("{message}");
            self.ledger.append(Entry::Machine(Box::new(MachineEntry {
                upstream: name.clone(),
                compute_tier: run.compute_tier,
                event: MachineEvent::Stop,
                reason: Some("unconfigured".into()),
                error_message: Some(message),
                uptime: None,
            })));
        }
    }

    pub(super) fn order(&self, name: &Name, order: Order) {
        self.machines.lock().get(name).into_iter().for_each(|member| member.machine.order(order));
    }

    pub(super) async fn stop(&self) -> Result<(), Error> {
        let members = std::mem::take(&mut *self.machines.lock());
        members.values().for_each(|member| member.machine.retire(Parting::Shutdown));
        let mut running = Vec::new();
        for (name, Member { machine, .. }) in &members {
            machine.gone().await;
            running
                .extend((machine.status().state == Phase::StopFailed).then(|| format!("`{name}`")));
        }
        let message = || {
            format!(
                "{} could not be stopped, and may still be running; stop it with `doorman-admin burst stop` or by hand",
                running.join(" and ")
            )
        };
        running.is_empty().then_some(()).ok_or_else(|| Error::Refused(message()))
    }
}

/// For a node that is dropped, or that fails to start.
impl Drop for Fleet {
    fn drop(&mut self) {
        self.machines
            .get_mut()
            .values()
            .for_each(|member| member.machine.retire(Parting::Shutdown));
    }
}
