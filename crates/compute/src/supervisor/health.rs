//! Asks a machine's server how it is.

use std::time::Duration;

use doorman_core::{Driver, DriverError, Phase};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::board::Shared;

pub(super) const ILL: &str = "is no longer healthy";

const WHILE_STARTING: Duration = Duration::from_millis(100);
const WHILE_READY: Duration = Duration::from_secs(15);
const WHILE_DOUBTFUL: Duration = Duration::from_secs(1);
const ASK_TIMEOUT: Duration = Duration::from_secs(30);
const ASK_DRIVER_EVERY: Duration = Duration::from_secs(5);
/// For so long after a start, a cloud may still say that the machine is off.
const STALE_READS: Duration = Duration::from_mins(1);
const FAILED_PROBES: u32 = 5;

impl Shared {
    pub(super) async fn is_healthy(&self) -> bool {
        for link in &self.profile.links {
            if link.is_healthy().await {
                return true;
            }
        }
        false
    }

    pub(super) async fn becomes_healthy_by(&self, deadline: Instant) -> bool {
        let healthy = async {
            while !self.is_healthy().await {
                sleep(WHILE_STARTING).await;
            }
        };
        timeout_at(deadline, healthy).await.is_ok()
    }

    /// Returns once several probes in a row have failed.
    pub(super) async fn falls_ill(&self) -> DriverError {
        let mut failed = 0;
        while failed < FAILED_PROBES {
            if failed == 0 {
                _ = timeout(
                    WHILE_READY,
                    self.until(|board| (board.phase == Phase::Doubtful).then_some(())),
                )
                .await;
            } else {
                sleep(WHILE_DOUBTFUL).await;
            }
            failed = if self.is_healthy().await { 0 } else { failed + 1 };
            self.change(|board| {
                board.phase = if failed == 0 { Phase::Ready } else { Phase::Doubtful }
            });
        }
        DriverError(ILL.into())
    }
}

/// Returns when the driver sees the machine end, or says that one whose server is awaited is off.
pub(super) async fn ends(driver: &mut dyn Driver, shared: &Shared, is_new: bool) -> DriverError {
    let mut pause = if is_new { STALE_READS } else { ASK_DRIVER_EVERY };
    loop {
        if let Ok(fault) = timeout(pause, driver.ended()).await {
            return fault;
        }
        let is_awaited = shared.board().phase != Phase::Ready;
        if is_awaited && ask(driver).await == Some(false) {
            return DriverError("was found to be off".into());
        }
        pause = ASK_DRIVER_EVERY;
    }
}

/// Whether the machine runs, if the driver can tell in time.
pub(super) async fn ask(driver: &mut dyn Driver) -> Option<bool> {
    timeout(ASK_TIMEOUT, driver.is_running()).await.ok().flatten()
}
