//! Finds a machine that is running already: after a restart, or because someone else started it.

use std::time::Duration;

use doorman_core::ledger::MachineEvent;
use doorman_core::{DriverError, Phase};
use tokio::time::Instant;

use super::{Supervisor, ending::Ending, health};
use crate::board::Stopwatch;

impl Supervisor {
    /// Takes the machine over if it may be running, with the clocks that the ledger has for it.
    pub(super) async fn adopt_and_serve(&mut self) -> Option<Ending> {
        let shared = self.shared.clone();
        let run = shared.board().history.run;
        let is_running = match health::ask(&mut *self.driver).await {
            None if shared.is_healthy().await => Some(true),
            said => said,
        };
        // One that was started may be up with no server, and a needless stop costs less than a missed one.
        if !is_running.unwrap_or(run.is_some()) {
            if run.is_some() {
                shared.record(&mut shared.board(), MachineEvent::Stop, Some("found_stopped"), None);
            }
            return None;
        }
        let now = shared.profile.clock.now();
        let since = |then| Duration::try_from(now.duration_since(then)).unwrap_or_default();
        let [age, uncharged, unused] = run.map_or_else(Default::default, |run| {
            [run.started_at, run.charged_to, run.last_used_at].map(since)
        });
        let start_timeout = shared.board().terms.start_timeout;
        let is_lost =
            is_running.is_none() && (age >= start_timeout || run.is_some_and(|run| run.was_ready));
        shared.change(|board| {
            (board.age, board.unused, board.phase) =
                (Stopwatch::at(age), Stopwatch::at(unused), Phase::Starting);
            board.meter.switch_on(if is_lost { Duration::ZERO } else { uncharged });
            shared.record(board, MachineEvent::Found, None, None);
        });
        Some(match is_lost {
            true => Ending::Lost { fault: DriverError(health::ILL.into()), has_ended: false },
            false => self.serve(Instant::now(), false).await,
        })
    }
}
