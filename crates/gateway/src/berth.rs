//! An attempt's place at a self-hosted upstream: its machine is up, and it has a slot.

use std::{sync::Arc, time::Duration};

use doorman_core::{Code, Machine, Refusal, Visit};
use tokio::time::timeout;

use crate::errand::{Errand, Step};
use crate::fault::{QUEUE_WAIT, blame, ledger_down};
use crate::queue::{Queue, Slot};
use crate::{Endpoint, rehearsal, tab::Tab};

/// Given up when it is dropped.
pub(crate) struct Berth {
    pub(crate) visit: Option<Box<dyn Visit>>,
    pub(crate) slot: Option<Slot>,
}

impl Berth {
    pub(crate) async fn take(
        errand: &Errand<'_>,
        endpoint: &Endpoint,
        step: Step<'_>,
        tab: &mut Tab,
    ) -> Result<Box<Self>, Refusal> {
        let mut berth = Box::new(Self { visit: None, slot: None });
        if let Some(machine) = &endpoint.machine {
            berth.visit = Some(match machine.enter(&errand.permit.module_id) {
                Some(visit) => visit,
                None => wake(errand, &**machine, step, tab).await?,
            });
        }
        if let Some(queue) = &endpoint.queue {
            berth.slot = Some(match queue.enter() {
                Some(slot) => slot,
                None => wait(errand, queue, step, tab).await?,
            });
        }
        Ok(berth)
    }

    /// Notes that its server failed, and says whether another replica may serve.
    pub(crate) fn fail(&self) -> bool {
        self.visit.iter().for_each(|visit| visit.doubt());
        self.slot.as_ref().is_some_and(Slot::shun)
    }
}

/// A call that would be refused afterwards wakes no machine, and takes no place in a queue.
async fn is_worth_waiting(errand: &Errand<'_>, step: Step<'_>, tab: &Tab) -> Result<(), Refusal> {
    if !errand.desk.ledger.is_writable() {
        return Err(ledger_down());
    }
    let dropped = rehearsal::consider(errand, step, tab.origin()).await.dropped;
    dropped.filter(|refusal| refusal.code != Code::BudgetHeld).map_or(Ok(()), Err)
}

async fn wake(
    errand: &Errand<'_>,
    machine: &dyn Machine,
    step: Step<'_>,
    tab: &mut Tab,
) -> Result<Box<dyn Visit>, Refusal> {
    is_worth_waiting(errand, step, tab).await?;
    let upstream = &step.candidate.target.selected_provider;
    let patience = match tab.slow_to_start.contains(upstream) {
        true => Duration::ZERO,
        false => errand.permit.workflow.first_token_timeout.unwrap_or(Duration::MAX),
    };
    let starting = |_| {
        blame(upstream, Code::TierCapacityUnavailable, "is still starting").because("not_ready")
    };
    let woken =
        timeout(patience, machine.wake(&errand.permit.module_id)).await.map_err(starting).flatten();
    tab.slow_to_start.extend((woken.is_err() && !patience.is_zero()).then(|| upstream.clone()));
    woken
}

async fn wait(
    errand: &Errand<'_>,
    queue: &Arc<Queue>,
    step: Step<'_>,
    tab: &mut Tab,
) -> Result<Slot, Refusal> {
    is_worth_waiting(errand, step, tab).await?;
    let workflow = errand.permit.workflow;
    let most = workflow.first_token_timeout.unwrap_or(workflow.max_queue_delay);
    let patience = match step.is_last_resort {
        true => most.saturating_sub(tab.arrived.elapsed()),
        false => most.min(queue.settings.wait),
    };
    let busy = |what, reason| {
        let refusal =
            blame(&step.candidate.target.selected_provider, Code::TierCapacityUnavailable, what);
        refusal.because(reason).retry_after(Duration::from_secs(1))
    };
    let turn =
        queue.wait(&errand.permit.module_id, step.candidate.asked().tier, tab.arrived.into());
    let slot =
        timeout(patience, turn).await.map_err(|_| busy("had no slot free in time", QUEUE_WAIT))?;
    let slot = slot.ok_or_else(|| busy("has a full queue", "queue_full"))?;
    tab.has_queued = true;
    Ok(slot)
}
