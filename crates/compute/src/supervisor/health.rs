//! Asks a machine's server how it is.

use std::time::Duration;

use doorman_core::{DriverError, Phase};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::board::Shared;

pub(super) const ILL: &str = "is no longer healthy";

const WHILE_STARTING: Duration = Duration::from_millis(100);
const WHILE_READY: Duration = Duration::from_secs(15);
const WHILE_DOUBTFUL: Duration = Duration::from_secs(1);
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
