//! Stops a machine, however many tries that takes.

use std::time::Duration;

use doorman_core::ledger::MachineEvent;
use doorman_core::{DriverError, Phase};
use tokio::time::{Instant, sleep, timeout};

use super::{LAST_MOMENTS, Supervisor, ending::Ending, health};
use crate::board::{Board, Parting};

/// For the driver's stop, and then again for the machine to be gone.
const STOP_TIMEOUT: Duration = Duration::from_mins(3);
const PAUSES: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_mins(1);

/// How often a stop is tried that cannot be tried for ever.
const LAST_TRIES: u32 = 3;

pub(super) enum Outcome {
    Stopped,
    /// It may still run, for a successor or the next start of Doorman to find.
    Left,
    /// It runs on, and is wanted.
    Needed,
}

impl Supervisor {
    pub(super) async fn stop(&mut self, mut ending: &Ending) -> Outcome {
        let shared = self.shared.clone();
        let name = &shared.profile.upstream;
        if *ending == Ending::Parting(Parting::Shutdown) && shared.board().terms.outlives_shutdown {
            return Outcome::Left;
        }
        self.drain(ending).await;
        let (mut pause, mut last_tries) = (*PAUSES.start(), 0);
        loop {
            let fault = match self.try_to_stop().await {
                Ok(true) => break,
                Ok(false) => {
                    tracing::warn!("`{name}` was asked to stop, and is not yet seen to be off");
                    return Outcome::Left;
                }
                Err(fault) => fault,
            };
            self.note_failed_stop(ending, &fault, pause == *PAUSES.start());
            last_tries += u32::from(shared.board().must_let_go());
            if last_tries == LAST_TRIES {
                return Outcome::Left;
            }
            let is_needed =
                move |board: &Board| ending.can_be_undone(board) && board.need().is_some();
            let has_news =
                |board: &mut Board| board.must_stop || board.must_let_go() || is_needed(board);
            // Or a call that waits for it would have the stop tried without a pause.
            sleep(*PAUSES.start()).await;
            _ = timeout(
                pause - *PAUSES.start(),
                shared.until(|board| has_news(board).then_some(())),
            )
            .await;
            if shared.board().must_stop {
                ending = &Ending::Operator;
            }
            // After a fault, calls are refused and cannot ask for it.
            let is_welcome = shared.change(|board| {
                !board.must_stop
                    && (is_needed(board)
                        || (ending.fault().is_some() && ending.can_be_undone(board)))
            });
            if is_welcome && shared.is_healthy().await {
                return Outcome::Needed;
            }
            shared.change(|board| {
                (board.phase, board.must_stop, board.asked_by) = (Phase::Stopping, false, None)
            });
            pause = (pause * 2).min(*PAUSES.end());
        }
        tracing::info!("`{name}` has stopped ({})", ending.reason());
        shared.change(|board| {
            board.meter.switch_off();
            board.was_ready = false;
            shared.record(board, MachineEvent::Stop, Some(ending.reason()), ending.fault());
            board.fault = ending.fault().map(|fault| shared.sentence(fault));
        });
        Outcome::Stopped
    }

    fn note_failed_stop(&self, ending: &Ending, fault: &DriverError, is_first: bool) {
        let shared = &*self.shared;
        tracing::error!("`{}` {fault}, and may still be running", shared.profile.upstream);
        shared.change(|board| {
            let said = Some(shared.sentence(fault));
            if (is_first || board.fault != said) && shared.profile.ledger.is_writable() {
                shared.record(board, MachineEvent::StopFailed, Some(ending.reason()), Some(fault));
            }
            if *ending != Ending::Idle {
                board.refusal.get_or_insert_with(|| shared.not_ready(fault));
            }
            (board.phase, board.fault) = (Phase::StopFailed, said);
        });
    }

    async fn drain(&mut self, ending: &Ending) {
        let (shared, began) = (&*self.shared, Instant::now());
        ending
            .fault()
            .into_iter()
            .for_each(|fault| tracing::warn!("`{}` {fault}", shared.profile.upstream));
        shared.change(|board| {
            board.phase = Phase::Draining;
            board.must_stop &= *ending != Ending::Operator;
            match ending {
                // One that was serving will most likely serve again, so calls wait for any other.
                Ending::Failed(fault) => {
                    (board.refusal, board.asked_by) = (Some(shared.not_ready(fault)), None);
                    board.fault = Some(shared.sentence(fault));
                }
                Ending::Operator if board.waiting > 0 => {
                    board.refusal = Some(shared.not_ready("was stopped by an operator"))
                }
                Ending::Lifetime => board.held_until = None,
                _ => {}
            }
        });
        shared.until(|board| ending.has_drained(board, began.elapsed()).then_some(())).await;
        shared.change(|board| board.phase = Phase::Stopping);
    }

    /// Says whether it was seen to be off. A shutdown does not wait long for that.
    async fn try_to_stop(&mut self) -> Result<bool, DriverError> {
        let too_slow = || DriverError("did not stop within 3 minutes".into());
        if let Err(fault) =
            timeout(STOP_TIMEOUT, self.driver.stop()).await.map_err(|_| too_slow()).flatten()
        {
            // A cloud may refuse to stop what never started.
            return if health::ask(&mut *self.driver).await == Some(false) {
                Ok(true)
            } else {
                Err(fault)
            };
        }
        let asked = Instant::now();
        loop {
            match health::ask(&mut *self.driver).await {
                Some(false) => return Ok(true),
                None if !self.shared.is_healthy().await => return Ok(true),
                _ if asked.elapsed() >= STOP_TIMEOUT => return Err(too_slow()),
                _ if asked.elapsed() >= LAST_MOMENTS
                    && self.shared.board().parting == Some(Parting::Shutdown) =>
                {
                    return Ok(false);
                }
                _ => sleep(Duration::from_secs(1)).await,
            }
        }
    }
}
