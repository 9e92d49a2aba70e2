//! One upstream's slots: who gets the next that is free, and on which replica.

mod lane;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use doorman_core::{ModuleId, ServiceTier};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{sync::oneshot, time::Instant};

use lane::{Lane, Ticket};

/// How one upstream's calls share it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct QueueSettings {
    /// How many servers it has.
    pub replicas: usize,
    /// How many calls each takes at once, if that is limited.
    pub concurrency: Option<u32>,
    /// How many calls of each service tier may wait.
    pub length: usize,
    /// How long one waits before it tries its other candidates.
    pub wait: Duration,
    /// How long a replica that failed is left alone, if another is well.
    pub cool_down: Duration,
}

/// How a queue stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueStatus {
    /// The calls on each replica.
    pub in_flight: Vec<u32>,
    /// How many each may have.
    pub concurrency: Option<u32>,
    /// The calls that wait for a slot.
    pub queued: usize,
}

/// The more urgent tier goes first. Within a tier, modules take turns.
pub struct Queue {
    state: Mutex<State>,
}

struct State {
    settings: QueueSettings,
    replicas: Vec<Replica>,
    /// By [`ServiceTier::rank`].
    lanes: [Lane; 4],
    tickets: u64,
}

#[derive(Default, Clone)]
struct Replica {
    in_flight: u32,
    /// Of its last call, so that idle replicas take turns.
    ticket: u64,
    shunned_until: Option<Instant>,
}

/// Room for one call on one replica, until it is dropped.
pub(crate) struct Slot {
    queue: Arc<Queue>,
    pub(crate) replica: usize,
}

impl Queue {
    /// An empty queue.
    pub fn new(settings: QueueSettings) -> Self {
        let replicas = vec![Replica::default(); settings.replicas];
        Self {
            state: Mutex::new(State { settings, replicas, lanes: Default::default(), tickets: 0 }),
        }
    }

    /// Puts other settings in force for the same replicas. Calls keep their slots and their places.
    pub fn adjust(&self, settings: QueueSettings) {
        let mut state = self.state.lock();
        state.settings = settings;
        state.hand_out();
    }

    pub(crate) fn usual_wait(&self) -> Duration {
        self.state.lock().settings.wait
    }

    /// How it stands.
    pub fn status(&self) -> QueueStatus {
        let state = self.state.lock();
        QueueStatus {
            in_flight: state.replicas.iter().map(|replica| replica.in_flight).collect(),
            concurrency: state.settings.concurrency,
            queued: state.lanes.iter().map(Lane::len).sum(),
        }
    }

    /// A slot, if one is free and nobody waits for it.
    pub(crate) fn enter(self: &Arc<Self>) -> Option<Slot> {
        let mut state = self.state.lock();
        state.hand_out();
        state.occupy().map(|replica| Slot { queue: self.clone(), replica })
    }

    /// Waits for a slot. Nothing if the queue is full. A call that comes back keeps the place that
    /// its arrival gave it.
    pub(crate) async fn wait(
        self: &Arc<Self>,
        module: &ModuleId,
        tier: ServiceTier,
        arrived: Instant,
    ) -> Option<Slot> {
        let (lane, (tell, told)) = (usize::from(tier.rank()), oneshot::channel());
        let mut place = {
            let mut state = self.state.lock();
            state.tickets += 1;
            let ticket = (arrived, state.tickets);
            state.lanes[lane].join(module, ticket, tell);
            state.hand_out();
            let length = state.settings.length;
            state.lanes[lane].shorten_to(length);
            Place { queue: self, lane, module, ticket, told }
        };
        let replica = (&mut place.told).await.ok()?;
        Some(Slot { queue: self.clone(), replica })
    }
}

impl State {
    /// Takes a slot on the replica with the fewest calls.
    fn occupy(&mut self) -> Option<usize> {
        let is_well =
            |replica: &Replica| replica.shunned_until.is_none_or(|until| until <= Instant::now());
        let is_any_well = self.replicas.iter().any(is_well);
        let usable = self
            .replicas
            .iter_mut()
            .enumerate()
            .filter(|(_, replica)| !is_any_well || is_well(replica));
        let (index, replica) = usable
            .min_by_key(|(_, replica)| (replica.in_flight, replica.ticket))
            .filter(|(_, replica)| {
                self.settings.concurrency.is_none_or(|most| replica.in_flight < most)
            })?;
        self.tickets += 1;
        (replica.in_flight, replica.ticket) = (replica.in_flight + 1, self.tickets);
        Some(index)
    }

    fn hand_out(&mut self) {
        while let Some(lane) = self.lanes.iter().rposition(|lane| lane.len() > 0)
            && let Some(replica) = self.occupy()
        {
            // Each that waits still listens: it leaves its lane before it stops.
            self.lanes[lane].next().into_iter().for_each(|tell| _ = tell.send(replica));
        }
    }

    fn release(&mut self, replica: usize) {
        self.replicas[replica].in_flight -= 1;
        self.hand_out();
    }
}

impl Slot {
    /// Leaves its replica alone for a while, and says whether there is another to try.
    pub(crate) fn shun(&self) -> bool {
        let (mut state, now) = (self.queue.state.lock(), Instant::now());
        state.replicas[self.replica].shunned_until = Some(now + state.settings.cool_down);
        state.replicas.iter().any(|replica| replica.shunned_until.is_none_or(|until| until <= now))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.queue.state.lock().release(self.replica);
    }
}

/// Leaves the queue when dropped, and passes on a slot that came too late.
struct Place<'a> {
    queue: &'a Queue,
    lane: usize,
    module: &'a ModuleId,
    ticket: Ticket,
    told: oneshot::Receiver<usize>,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        state.lanes[self.lane].leave(self.module, self.ticket);
        if let Ok(replica) = self.told.try_recv() {
            state.release(replica);
        }
    }
}
