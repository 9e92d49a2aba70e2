//! One machine's life: look, start, serve, stop, and again. Only this task uses the driver, so
//! there is never a second start, and never a start beside a stop.

mod adopt;
mod ending;
mod health;
mod stop;

use std::{pin::pin, sync::Arc, time::Duration};

use doorman_core::ledger::{Durability, MachineEvent};
use doorman_core::{Driver, DriverError, Phase};
use tokio::time::{Instant, timeout};

use crate::board::{Board, Shared, Stopwatch};
use ending::Ending;
use health::ends;

pub(crate) const TOO_SLOW: &str = "was not healthy within its `start_timeout`";

/// How often a stopped machine is looked at, since someone else may have started it.
const LOOK_EVERY: Duration = Duration::from_mins(5);

/// For a start that is no longer wanted to reach the cloud. A stop that overtook it would stop nothing.
const LAST_MOMENTS: Duration = Duration::from_secs(5);

pub(crate) struct Supervisor {
    shared: Arc<Shared>,
    driver: Box<dyn Driver>,
    /// How many lives in a row have ended badly and soon.
    failures: u32,
}

impl Supervisor {
    pub(crate) fn new(shared: Arc<Shared>, driver: Box<dyn Driver>) -> Self {
        Self { shared, driver, failures: 0 }
    }

    pub(crate) async fn run(mut self) {
        let shared = self.shared.clone();
        tokio::select! {
            () = async { while self.live_once().await {} } => {}
            _ = shared.keep_books() => {}
        }
        shared.change(|board| {
            shared.record(board, MachineEvent::Running, None, None);
            board.meter.switch_off();
            board.is_gone = true;
        });
    }

    /// Says whether there is more to do.
    async fn live_once(&mut self) -> bool {
        let shared = self.shared.clone();
        let reason_to_start = |board: &mut Board| {
            let reason = board.need().filter(|_| shared.can_start(board).is_ok());
            // A wish that cannot be met now must not start it next month.
            (board.asked_by, board.must_stop) = (reason.and(board.asked_by), false);
            reason
        };
        let mut ending = if let Some(ending) = self.adopt_and_serve().await {
            ending
        } else if shared.board().parting.is_some() {
            return false;
        } else if let Some(reason) = shared.change(reason_to_start) {
            self.start_and_serve(reason).await
        } else {
            shared.change(|board| board.phase = Phase::Stopped);
            let news = shared.until(|board| {
                (board.must_stop || board.parting.is_some() || reason_to_start(board).is_some())
                    .then_some(())
            });
            _ = timeout(LOOK_EVERY, news).await;
            return true;
        };
        loop {
            let outcome = if self.is_spared(&ending).await {
                stop::Outcome::Needed
            } else {
                self.stop(&ending).await
            };
            match outcome {
                stop::Outcome::Stopped => break,
                stop::Outcome::Left => return false,
                stop::Outcome::Needed => ending = self.serve(Instant::now(), false).await,
            }
        }
        self.back_off(&ending).await;
        shared.board().parting.is_none()
    }

    /// A held machine may be doing other work, with its server down.
    async fn is_spared(&mut self, ending: &Ending) -> bool {
        let fault = match ending {
            Ending::Lost { fault, has_ended: false } => fault,
            Ending::Failed(fault) if fault.0 == TOO_SLOW => fault,
            _ => return false,
        };
        if self.shared.board().hold_left().is_none()
            || health::ask(&mut *self.driver).await == Some(false)
        {
            return false;
        }
        let fault = self.shared.sentence(format_args!("{fault}, and runs on while it is held"));
        let refusal = self.shared.not_ready(health::ILL);
        self.shared.change(|board| {
            board.refusal = Some(refusal);
            (board.phase, board.fault, board.asked_by) = (Phase::Doubtful, Some(fault), None)
        });
        true
    }

    async fn start_and_serve(&mut self, reason: &str) -> Ending {
        let shared = self.shared.clone();
        tracing::info!("starting `{}` ({reason})", shared.profile.upstream);
        let (began, patience) = shared.change(|board| {
            (board.phase, board.refusal, board.age) = (Phase::Starting, None, Stopwatch::new());
            shared.record(board, MachineEvent::Start, Some(reason), None);
            board.meter.switch_on(Duration::ZERO);
            (Instant::now(), board.terms.start_timeout)
        });
        // On the record first, so that a Doorman that dies now looks for it afterwards.
        if shared.profile.ledger.commit(Durability::Synced).await.is_err() {
            return Ending::Failed(DriverError(
                "was not started, since the ledger cannot write".into(),
            ));
        }
        let started = {
            let mut start = pin!(timeout(patience, self.driver.start()));
            tokio::select! {
                biased;
                started = &mut start => started,
                ending = shared.until(|board| Ending::due(&shared, board)) => {
                    _ = timeout(LAST_MOMENTS, start).await;
                    return ending;
                }
            }
        };
        match started {
            Ok(Ok(())) => self.serve(began, true).await,
            Ok(Err(fault)) => Ending::Failed(fault),
            Err(_) => Ending::Failed(DriverError(TOO_SLOW.into())),
        }
    }

    /// Waits for its server, and lets calls in until there is a reason to stop.
    async fn serve(&mut self, began: Instant, is_new: bool) -> Ending {
        let shared = &*self.shared;
        let deadline = began + shared.board().terms.start_timeout;
        let watch = async {
            if !shared.becomes_healthy_by(deadline).await {
                return DriverError(TOO_SLOW.into());
            }
            tracing::info!("the model server of `{}` is ready", shared.profile.upstream);
            shared.change(|board| {
                if is_new || board.asked_by.is_some() {
                    board.unused = Stopwatch::new();
                }
                if is_new {
                    shared.record(board, MachineEvent::Ready, None, None);
                }
                (board.phase, board.was_ready) = (Phase::Ready, true);
                (board.asked_by, board.fault, board.refusal) = (None, None, None);
            });
            shared.falls_ill().await
        };
        let (fault, has_ended) = tokio::select! {
            ending = shared.until(|board| Ending::due(shared, board)) => return ending,
            fault = ends(&mut *self.driver, shared, is_new) => (fault, true),
            fault = watch => (fault, false),
        };
        // One that was found on its way down has failed no start.
        let is_lost = shared.board().was_ready || (has_ended && !is_new);
        if is_lost { Ending::Lost { fault, has_ended } } else { Ending::Failed(fault) }
    }

    async fn back_off(&mut self, ending: &Ending) {
        let shared = &*self.shared;
        let is_soon = shared.board().age.read() < Duration::from_mins(1);
        self.failures = match ending {
            Ending::Failed(_) => self.failures + 1,
            Ending::Lost { .. } if is_soon => self.failures + 1,
            _ => 0,
        };
        if let Ending::Failed(_) = ending {
            self.driver.log_failed_start();
        }
        if self.failures > 0 {
            // A stock-out lasts minutes, and each try may be billed.
            let first = match (ending, shared.board().terms.idle) {
                (Ending::Failed(_), Some(_)) => Duration::from_secs(5),
                _ => Duration::from_millis(250),
            };
            let pause = first * 120.min(1 << (self.failures - 1).min(7));
            shared.change(|board| {
                board.phase = Phase::BackingOff;
                board.refusal = board.refusal.take().map(|refusal| refusal.retry_after(pause));
            });
            let is_cut_short = |board: &mut Board| {
                board.parting.is_some() || board.asked_by.is_some() || board.must_stop
            };
            _ = timeout(pause, shared.until(|board| is_cut_short(board).then_some(()))).await;
        }
        shared.change(|board| (board.phase, board.refusal) = (Phase::Stopped, None));
    }
}
