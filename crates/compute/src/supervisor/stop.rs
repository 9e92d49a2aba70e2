//! Stops a machine, however many tries that takes.

use std::time::Duration;

use doorman_core::ledger::MachineEvent;
use doorman_core::{DriverError, Phase};
use tokio::time::{Instant, sleep, timeout};

use super::{Supervisor, ending::Ending};
use crate::board::{Board, Parting};

/// For the driver's stop, and then again for the machine to be gone.
const STOP_TIMEOUT: Duration = Duration::from_mins(3);
const PAUSES: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_mins(1);

pub(super) enum Outcome {
    Stopped,
    /// It may still run, for a successor or the next start of Doorman to find.
    Left,
    /// It would not stop, and a call has come for it.
    Needed,
}

impl Supervisor {
    pub(super) async fn stop(&mut self, ending: &Ending) -> Outcome {
        let shared = self.shared.clone();
        let name = &shared.profile.upstream;
        if *ending == Ending::Parting(Parting::Shutdown) && shared.board().terms.outlives_shutdown {
            return Outcome::Left;
        }
        self.drain(ending).await;
        let mut pause = *PAUSES.start();
        while let Err(fault) = self.try_to_stop().await {
            tracing::error!("`{name}` {fault}, and may still be running");
            let is_last_try = shared.change(|board| {
                let said = Some(shared.sentence(&fault));
                if (board.fault != said || pause == *PAUSES.start())
                    && shared.profile.ledger.is_writable()
                {
                    shared.record(
                        board,
                        MachineEvent::StopFailed,
                        Some(ending.reason()),
                        Some(&fault),
                    );
                }
                if *ending != Ending::Idle {
                    board.refusal.get_or_insert_with(|| shared.not_ready(&fault));
                }
                (board.phase, board.fault) = (Phase::StopFailed, said);
                board.parting > Some(Parting::Removed)
            });
            if is_last_try {
                return Outcome::Left;
            }
            let is_needed = |board: &Board| {
                *ending == Ending::Idle && board.parting.is_none() && board.need().is_some()
            };
            let is_urgent = |board: &mut Board| {
                board.parting > Some(Parting::Removed) || std::mem::take(&mut board.must_stop)
            };
            _ = timeout(
                pause,
                shared.until(|board| (is_needed(board) || is_urgent(board)).then_some(())),
            )
            .await;
            if is_needed(&shared.board()) && shared.is_healthy().await {
                return Outcome::Needed;
            }
            // Or a call that waits for it would have the stop tried without a pause.
            sleep(*PAUSES.start()).await;
            pause = (pause * 2).min(*PAUSES.end());
        }
        tracing::info!("`{name}` has stopped ({})", ending.reason());
        shared.change(|board| {
            board.meter.switch_off();
            shared.record(board, MachineEvent::Stop, Some(ending.reason()), ending.fault());
            board.fault = ending.fault().map(|fault| shared.sentence(fault));
        });
        Outcome::Stopped
    }

    async fn drain(&mut self, ending: &Ending) {
        let (shared, began) = (&*self.shared, Instant::now());
        ending
            .fault()
            .into_iter()
            .for_each(|fault| tracing::warn!("`{}` {fault}", shared.profile.upstream));
        shared.change(|board| {
            (board.phase, board.must_stop) = (Phase::Draining, false);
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

    async fn try_to_stop(&mut self) -> Result<(), DriverError> {
        let too_slow = |_| DriverError("did not stop within 3 minutes".into());
        if let Err(fault) =
            timeout(STOP_TIMEOUT, self.driver.stop()).await.map_err(too_slow).flatten()
        {
            // A cloud may refuse to stop what never started.
            return if self.ask_driver().await == Some(false) { Ok(()) } else { Err(fault) };
        }
        let gone = async {
            loop {
                match self.ask_driver().await {
                    Some(false) => return,
                    None if !self.shared.is_healthy().await => return,
                    _ => sleep(Duration::from_secs(1)).await,
                }
            }
        };
        timeout(STOP_TIMEOUT, gone).await.map_err(too_slow)
    }
}
