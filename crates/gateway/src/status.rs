//! How each upstream stands.

use std::time::{Duration, Instant};

use doorman_core::{ComputeTier, MachineStatus, Name, Owner, Phase, Usd, utc_day};
use doorman_moduleid_policy::Budgets;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::{task::JoinSet, time::timeout};

use crate::{Endpoint, QueueStatus};

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// How one upstream stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UpstreamStatus {
    /// Its name.
    pub upstream: Name,
    /// Where it runs.
    pub compute: ComputeTier,
    /// Its machine, if Doorman runs it.
    #[serde(flatten)]
    pub machine: Option<MachineStatus>,
    /// What its server says. Nothing for a provider, which is not probed, or a machine that is off.
    pub health: Option<Health>,
    /// `closed`, `open` or `half_open`.
    pub breaker: Name,
    /// Its queue, if it has one.
    #[serde(flatten)]
    pub queue: Option<QueueStatus>,
    /// For calls and uptime on this UTC day. Nothing for those who may not see spending.
    pub spent_today_usd: Option<Usd>,
}

/// What an upstream's replicas say of their health.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// All are well.
    Healthy,
    /// Some are.
    Degraded,
    /// None is.
    Unhealthy,
}

impl UpstreamStatus {
    /// Probes `endpoints`, and gives their standing by name.
    pub async fn of_all(endpoints: Vec<Endpoint>, budgets: &Budgets, now: Timestamp) -> Vec<Self> {
        let looks = endpoints.into_iter().map(|endpoint| {
            let (spent, _) =
                budgets.standing(Owner::Upstream(endpoint.upstream.name.clone()), utc_day(now));
            Self::of(endpoint, *spent.daily.get(None))
        });
        let mut all = JoinSet::from_iter(looks).join_all().await;
        all.sort_by(|one, other| one.upstream.cmp(&other.upstream));
        all
    }

    async fn of(endpoint: Endpoint, spent: Usd) -> Self {
        let machine = endpoint.machine.as_ref().map(|machine| machine.status());
        let is_off = machine
            .as_ref()
            .is_some_and(|machine| matches!(machine.state, Phase::Stopped | Phase::BackingOff));
        let compute = endpoint.upstream.compute;
        let health = if is_off || compute == ComputeTier::External {
            None
        } else {
            Some(probe(&endpoint).await)
        };
        Self {
            upstream: endpoint.upstream.name.clone(),
            compute,
            machine,
            health,
            breaker: endpoint.breaker.state(Instant::now()).into(),
            queue: endpoint.queue.as_ref().map(|queue| queue.status()),
            spent_today_usd: Some(spent),
        }
    }

    /// Without what would tell one module of another's use.
    pub(crate) fn for_a_client(self) -> Self {
        let machine = self.machine.map(|machine| MachineStatus { today: None, ..machine });
        Self { machine, spent_today_usd: None, ..self }
    }
}

async fn probe(endpoint: &Endpoint) -> Health {
    let probes = endpoint
        .links
        .iter()
        .cloned()
        .map(|link| async move { timeout(PROBE_TIMEOUT, link.is_healthy()).await == Ok(true) });
    let answers = JoinSet::from_iter(probes).join_all().await;
    match (answers.contains(&true), answers.contains(&false)) {
        (true, false) => Health::Healthy,
        (true, true) => Health::Degraded,
        (false, _) => Health::Unhealthy,
    }
}
