//! An attempt's place at a self-hosted upstream: its machine is up, and it has a slot.

use std::{sync::Arc, time::Duration};

use doorman_core::{Code, Machine, Name, Refusal, ServiceTier, Visit};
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

/// What a call keeps of its waits, from one candidate to the next.
#[derive(Default)]
pub(crate) struct Waits {
    /// Whether it has waited for a slot, and got one.
    pub(crate) has_queued: bool,
    /// The upstreams whose start it has waited for in vain.
    slow_to_start: Vec<Name>,
    /// The queues that it has waited in for a slot in vain.
    timed_out: Vec<Arc<Queue>>,
    /// The queue that it gave up on. It waits there again while a machine starts.
    left: Option<(Arc<Queue>, ServiceTier)>,
    /// A slot of that queue, which came free before the machine was ready.
    pub(crate) regained: Option<Slot>,
}

impl Waits {
    /// For a call that goes through its candidates anew.
    pub(crate) fn forget_queue(&mut self) {
        (self.left, self.regained) = (None, None);
        self.timed_out.clear();
    }
}

impl Berth {
    pub(crate) async fn take(
        errand: &Errand<'_>,
        endpoint: &Endpoint,
        step: Step<'_>,
        tab: &mut Tab,
    ) -> Result<Box<Self>, Refusal> {
        let slot = tab.waits.regained.take();
        if step.is_last_resort {
            tab.waits.left = None;
        }
        let mut berth = Box::new(Self { visit: None, slot });
        loop {
            if let Some(machine) = &endpoint.machine {
                berth.visit = Some(match machine.enter(&errand.permit.module_id) {
                    Some(visit) => visit,
                    None => wake(errand, &**machine, step, tab).await?,
                });
            }
            berth.slot = berth.slot.take().or_else(|| endpoint.queue.as_ref()?.enter());
            let (Some(queue), None) = (&endpoint.queue, &berth.slot) else { return Ok(berth) };
            // By its turn the machine may have died, or run out of budget.
            berth.visit = None;
            berth.slot = Some(wait(errand, queue, step, tab).await?);
        }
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
    let patience = match tab.waits.slow_to_start.contains(upstream) {
        true => Duration::ZERO,
        false => errand.first_token_timeout().unwrap_or(Duration::MAX),
    };
    let starting =
        || blame(upstream, Code::TierCapacityUnavailable, "is still starting").because("not_ready");
    let (module, waits) = (&errand.permit.module_id, &mut tab.waits);
    let earlier_queue = async {
        let (queue, tier) = waits.left.as_ref()?;
        queue.wait(module, *tier, tab.arrived.into()).await
    };
    let woken = tokio::select! {
        biased;
        woken = timeout(patience, machine.wake(module)) => woken.map_err(|_| starting()).flatten(),
        Some(slot) = earlier_queue => {
            (waits.regained, waits.has_queued) = (Some(slot), true);
            return Err(starting());
        }
    };
    waits.slow_to_start.extend((woken.is_err() && !patience.is_zero()).then(|| upstream.clone()));
    woken
}

async fn wait(
    errand: &Errand<'_>,
    queue: &Arc<Queue>,
    step: Step<'_>,
    tab: &mut Tab,
) -> Result<Slot, Refusal> {
    is_worth_waiting(errand, step, tab).await?;
    let most = errand.first_token_timeout().unwrap_or(errand.permit.workflow.callers_patience());
    let patience = match step.is_last_resort {
        true if tab.waits.timed_out.iter().any(|earlier| Arc::ptr_eq(earlier, queue)) => {
            most.saturating_sub(queue.usual_wait())
        }
        true => most,
        false => most.min(queue.usual_wait()),
    };
    let busy = |what, reason| {
        let refusal =
            blame(&step.candidate.target.selected_provider, Code::TierCapacityUnavailable, what);
        refusal.because(reason).retry_after(Duration::from_secs(1))
    };
    // A job for background goes last, whichever list its candidate is from.
    let is_background =
        errand.job.is_some() && errand.permit.tier == ServiceTier::BackgroundDiscount;
    let tier = if is_background { errand.permit.tier } else { step.candidate.asked().tier };
    tab.waits.left = None;
    let Ok(slot) =
        timeout(patience, queue.wait(&errand.permit.module_id, tier, tab.arrived.into())).await
    else {
        tab.waits.timed_out.push(queue.clone());
        tab.waits.left = (!step.is_last_resort).then(|| (queue.clone(), tier));
        return Err(busy("had no slot free in time", QUEUE_WAIT));
    };
    let slot = slot.ok_or_else(|| busy("has a full queue", "queue_full"))?;
    tab.waits.has_queued = true;
    Ok(slot)
}
