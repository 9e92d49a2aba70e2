//! How the upstreams stand, and orders for their machines.

use std::{sync::Arc, time::Duration};

use doorman_compute::Drivers;
use doorman_core::{Clock, Compute, MachineStatus, Mutation, Order, Phase, SystemClock};
use doorman_egress::HttpEgress;
use doorman_gateway::UpstreamStatus;
use doorman_moduleid_policy::Budgets;
use tokio::time::{sleep, timeout};

use crate::config::{Site, not_among};
use crate::node::{endpoints, faulty, links};
use crate::{Admin, Config, Error, Reached};

const WAIT_FOR_STATUS: Duration = Duration::from_secs(10);

impl Admin {
    /// Whether a gateway is running on the store.
    pub async fn has_gateway(&self) -> Result<bool, Error> {
        Ok(self.store.has_gateway().await?)
    }

    /// How each upstream stands, as the running gateway says. With none, by the ledger and by probes.
    pub async fn status(&self) -> Result<Vec<UpstreamStatus>, Error> {
        if !self.has_gateway().await? {
            return self.status_without_gateway().await;
        }
        let question = self.store.ask_status().await?;
        let answer = async {
            loop {
                match self.store.status_answer(question).await? {
                    Some(json) => return Ok::<_, Error>(serde_json::from_str(&json).ok()),
                    None => sleep(Duration::from_millis(10)).await,
                }
            }
        };
        let silent = || Error::Refused("the running server gave no status; see its log".into());
        timeout(WAIT_FOR_STATUS, answer).await.map_err(|_| silent())??.ok_or_else(silent)
    }

    async fn status_without_gateway(&self) -> Result<Vec<UpstreamStatus>, Error> {
        let (config, now, folder) =
            (Config::load(&self.home)?, SystemClock.now(), self.home.ledger_dir()?);
        let history = folder
            .exists()
            .then(|| doorman_audit_ledger::read_history(&folder))
            .transpose()?
            .unwrap_or_default();
        let endpoints = endpoints(&HttpEgress, &config)?.into_values().collect();
        let mut all = UpstreamStatus::of_all(endpoints, &Budgets::new(history.spending), now).await;
        for one in &mut all {
            let is_supervised =
                |site: &Site| site.upstream.name == one.upstream && site.lifecycle.is_some();
            let past = history.machines.get(&one.upstream).cloned().unwrap_or_default();
            one.machine = config.sites.iter().any(is_supervised).then(|| MachineStatus {
                state: if past.run.is_some() { Phase::Unknown } else { Phase::Stopped },
                started_at: past.run.map(|run| run.started_at),
                today: Some(past.today(now)),
                ..MachineStatus::default()
            });
        }
        Ok(all)
    }

    /// Gives an order for the machine of the upstream `name`. With no gateway, a stop is made here and now.
    pub async fn order(&self, name: &str, order: Order) -> Result<Reached, Error> {
        let config = Config::load(&self.home)?;
        let on_demand = config
            .sites
            .iter()
            .filter(|site| site.lifecycle.as_ref().is_some_and(|how| how.terms.idle.is_some()));
        let names = on_demand.clone().map(|site| site.upstream.name.as_str());
        let site = on_demand.clone().find(|site| site.upstream.name.as_str() == name);
        let is_shown = |one: &UpstreamStatus| {
            one.upstream.as_str() == name
                && one.machine.as_ref().is_some_and(|machine| machine.state == Phase::StopFailed)
        };
        // The server may still be trying to stop one that the file no longer has.
        if site.is_none() && order == Order::Stop && self.status().await?.iter().any(is_shown) {
            return self.apply(Mutation::Order(name.into(), order), "burst_stop", name, None).await;
        }
        let site =
            site.ok_or_else(|| Error::Refused(not_among("on-demand upstream", name, names)))?;
        let (action, detail) = match order {
            Order::Start => ("burst_start", None),
            Order::Stop => ("burst_stop", None),
            Order::Hold(until) if until > SystemClock.now() => {
                ("burst_hold", Some(format!("until={until:.0}")))
            }
            Order::Hold(_) => return Err(Error::Refused("a hold must end in the future".into())),
        };
        if !self.has_gateway().await? {
            match order {
                Order::Start => {
                    return Err(Error::Refused(
                        "no server is running, so nothing would stop the machine again".into(),
                    ));
                }
                Order::Stop => stop(site).await?,
                Order::Hold(_) => {}
            }
        }
        self.apply(Mutation::Order(site.upstream.name.clone(), order), action, name, detail).await
    }
}

async fn stop(site: &Site) -> Result<(), Error> {
    let (name, link) = (&site.upstream.name, links(&HttpEgress, site)?.swap_remove(0));
    let Some(how) = &site.lifecycle else { return Ok(()) };
    let mut driver = Drivers(Arc::new(HttpEgress))
        .driver(name, &how.means, link)
        .map_err(|fault| faulty(name, fault))?;
    driver.stop().await.map_err(|fault| Error::Refused(format!("the upstream `{name}` {fault}")))
}
