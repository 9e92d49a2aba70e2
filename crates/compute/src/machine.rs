//! The handle by which calls and operators reach a supervised machine.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use doorman_core::ledger::{Ledger, MachineEvent, MachineHistory};
use doorman_core::{
    Clock, Code, ComputeTier, Driver, Link, Machine, MachineStatus, ModuleId, Name, Order, Phase,
    Refusal, Terms, UptimeBudget, Visit,
};
use tokio::time::{Instant, timeout};

use crate::board::{Board, Parting, Shared, Stopwatch};
use crate::supervisor::Supervisor;

/// One machine, and the ports that looking after it needs.
pub struct Profile {
    /// The upstream that it serves.
    pub upstream: Name,
    /// Only a burst machine costs money.
    pub compute: ComputeTier,
    /// One for each replica. It is healthy if any of them is.
    pub links: Vec<Arc<dyn Link>>,
    /// Where its starts and stops go.
    pub ledger: Arc<dyn Ledger>,
    /// What time it is.
    pub clock: Arc<dyn Clock>,
    /// What pays for it.
    pub budget: Arc<dyn UptimeBudget>,
}

/// A machine that is looked after.
#[derive(Clone)]
pub struct Supervised(Arc<Shared>);

impl Supervised {
    /// Gives the machine, and the work of looking after it, which ends once it has been retired. That
    /// carries on from `history`, or from where `predecessor` leaves off.
    pub fn new(
        profile: Profile,
        driver: Box<dyn Driver>,
        terms: Terms,
        history: MachineHistory,
        predecessor: Option<Self>,
    ) -> (Self, impl Future<Output = ()> + Send) {
        let shared = Arc::new(Shared::new(profile, terms, history));
        shared.board().predecessor.clone_from(&predecessor);
        predecessor.iter().for_each(|old| old.0.board().successor = Arc::downgrade(&shared));
        let supervisor = Supervisor::new(shared.clone(), driver);
        (Self(shared.clone()), async move {
            // It must be gone first, since the new one may want its port and its GPU.
            if let Some(old) = predecessor {
                let parting = shared
                    .until(|board| board.parting.filter(|parting| *parting == Parting::Shutdown));
                tokio::select! {
                    () = old.gone() => {}
                    parting = parting => old.retire(parting),
                }
                old.gone().await;
                // This one's driver would say that it had stopped.
                if shared.board().parting == Some(Parting::Shutdown)
                    && old.status().started_at.is_some()
                {
                    return shared.change(|board| board.is_gone = true);
                }
                let (history, held_until) =
                    old.0.change(|old| (old.history.clone(), old.held_until));
                shared.change(|board| {
                    (board.history, board.held_until) = (history, board.held_until.or(held_until));
                    board.predecessor = None;
                });
            }
            supervisor.run().await;
        })
    }

    /// Puts other terms in force, and leaves it running.
    pub fn adjust(&self, terms: Terms) {
        self.0.change(|board| {
            if board.meter.is_on() && terms.hourly_usd != board.terms.hourly_usd {
                self.0.record(board, MachineEvent::Running, None, None);
            }
            board.terms = terms;
        });
    }

    /// Does as an operator says, within the budget.
    pub fn order(&self, order: Order) {
        let predecessor = self.0.board().predecessor.clone();
        predecessor.iter().filter(|_| order == Order::Stop).for_each(|old| old.order(order));
        self.0.change(|board| match order {
            Order::Start => board.wake_for_operator(),
            Order::Stop => (board.must_stop, board.asked_by, board.held_until) = (true, None, None),
            Order::Hold(until) => {
                let left = until.duration_since(self.0.profile.clock.now());
                board.held_until = Duration::try_from(left).ok().map(|left| Instant::now() + left);
                if board.held_until.is_some() {
                    board.wake_for_operator();
                }
            }
        });
    }

    /// Has it take no more calls, and stop.
    pub fn retire(&self, parting: Parting) {
        self.0.change(|board| board.parting = board.parting.max(Some(parting)));
    }

    /// Waits until it is no longer looked after.
    pub async fn gone(&self) {
        self.0.until(|board| board.is_gone.then_some(())).await;
    }

    async fn wait(&self, module: &ModuleId) -> Result<Box<dyn Visit>, Refusal> {
        let shared = &*self.0;
        let patience = shared.change(|board| {
            board.waiting += 1;
            // A caller who cannot wait for a start still brings one about, for those who follow.
            if matches!(board.phase, Phase::Unknown | Phase::Stopped)
                && shared.can_pay(board).is_ok()
            {
                board.asked_by = Some("call");
            }
            board.terms.start_timeout
        });
        let _waiting = Waiting(shared);
        let entry = shared.until(|board| {
            let refusal = |board: &Board| match board.parting {
                Some(_) => Some(shared.not_ready("is being stopped")),
                None if board
                    .predecessor
                    .as_ref()
                    .is_some_and(|old| old.status().state == Phase::StopFailed) =>
                {
                    Some(shared.not_ready("has an earlier machine that will not stop"))
                }
                None => shared.can_pay(board).err().or_else(|| board.refusal.clone()),
            };
            self.admit(board, module).map(Ok).or_else(|| refusal(board).map(Err))
        });
        timeout(patience, entry)
            .await
            .unwrap_or_else(|_| Err(shared.not_ready(crate::supervisor::TOO_SLOW)))
    }

    fn admit(&self, board: &mut Board, module: &ModuleId) -> Option<Box<dyn Visit>> {
        (board.phase == Phase::Ready && board.parting.is_none()).then(|| {
            board.visits += 1;
            Box::new(Stay { shared: self.0.clone(), module: module.clone(), has_begun: false }) as _
        })
    }
}

#[async_trait]
impl Machine for Supervised {
    fn enter(&self, module: &ModuleId) -> Option<Box<dyn Visit>> {
        self.admit(&mut self.0.board(), module)
    }

    async fn wake(&self, module: &ModuleId) -> Result<Box<dyn Visit>, Refusal> {
        let outcome = self.wait(module).await;
        // Calls from before a reload go on to the same machine under its new settings.
        let successor = Some(self.0.board())
            .filter(|board| board.parting == Some(Parting::Replaced))
            .and_then(|board| board.successor.upgrade());
        match (outcome, successor) {
            (Err(_), Some(successor)) => Self(successor).wake(module).await,
            (outcome, _) => outcome,
        }
    }

    fn status(&self) -> MachineStatus {
        let predecessor = self.0.board().predecessor.clone();
        if let Some(old) = predecessor {
            return old.status();
        }
        let (mut board, now) = (self.0.board(), self.0.profile.clock.now());
        self.0.charge(&mut board);
        let mut today = board.history.today(now);
        today.add(&board.meter.uptime());
        let after = |left: Duration| now.checked_add(left).ok();
        MachineStatus {
            state: board.phase,
            calls: board.visits,
            waiting: board.waiting,
            started_at: board.history.run.map(|run| run.started_at),
            stops_at: board.idle_left().filter(|_| board.phase == Phase::Ready).and_then(after),
            held_until: board.hold_left().and_then(after),
            has_order: board.must_stop
                || (board.asked_by.is_some()
                    && matches!(
                        board.phase,
                        Phase::Stopped | Phase::BackingOff | Phase::StopFailed
                    )),
            fault: board
                .fault
                .clone()
                .or_else(|| Some(self.0.can_start(&board).err()?.message.into())),
            today: (self.0.profile.compute == ComputeTier::Burst).then_some(today),
        }
    }
}

impl Shared {
    pub(crate) fn not_ready(&self, why: impl std::fmt::Display) -> Refusal {
        Refusal::new(Code::TierCapacityUnavailable, self.sentence(why)).because("not_ready")
    }
}

struct Waiting<'a>(&'a Shared);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.board().waiting -= 1;
    }
}

struct Stay {
    shared: Arc<Shared>,
    module: ModuleId,
    has_begun: bool,
}

impl Visit for Stay {
    fn begin(&mut self) {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.shared.board().meter.begin_call(&self.module);
        }
    }

    fn doubt(&self) {
        self.shared.change(|board| {
            if board.phase == Phase::Ready {
                board.phase = Phase::Doubtful;
            }
        });
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        let mut board = self.shared.board();
        board.visits -= 1;
        // Calls that are refused must not keep it running.
        if self.has_begun {
            board.meter.end_call(&self.module);
            board.unused = Stopwatch::new();
        }
    }
}
