//! What a job does differently in an attempt: it waits for a seat, and looks again before it goes.

use std::{sync::Arc, time::Duration};

use doorman_core::jobs::Job;
use doorman_core::{Code, Phase as MachinePhase, Refusal};
use doorman_moduleid_policy::Caller;
use tokio::sync::{Notify, OwnedSemaphorePermit};
use tokio::time::{sleep, timeout};

use super::{Background, Phase};
use crate::errand::{Errand, Step};
use crate::fault::{QUEUE_WAIT, blame};
use crate::{Endpoint, Setup};

/// A job that waits for a seat comes out this often, to see whether its time is up.
const LONGEST_WAIT: Duration = Duration::from_mins(10);

/// What makes an errand a job's.
#[derive(Clone, Copy)]
pub(crate) struct JobTerms<'a> {
    /// Whether its deadline has passed, so that standard capacity may stand in.
    pub(crate) is_overdue: bool,
    /// Nothing while it is only rehearsed.
    pub(crate) turn: Option<&'a Turn<'a>>,
}

/// A run's place in its lane.
pub(super) struct Place {
    /// Told once it has a seat, so that the lane begins its next job.
    pub(super) placed: Arc<Notify>,
    /// Whether its lane is packing a wave.
    pub(super) joins_a_wave: bool,
}

/// One run of a job.
pub(crate) struct Turn<'a> {
    pub(super) background: &'a Background,
    pub(super) job: &'a Job,
    pub(super) caller: &'a Arc<Caller>,
    pub(super) setup: &'a Arc<Setup>,
    pub(super) place: Place,
    /// How long before its deadline it was accepted, or retried.
    pub(super) patience: Duration,
}

/// Ends a run without trying its other candidates. Its lane begins again after `wait`.
pub(super) fn not_yet(why: &'static str, wait: Duration) -> Refusal {
    Refusal::new(Code::Overloaded, why).retry_after(wait)
}

impl Background {
    /// Whether what was permitted to `caller` under `setup` must be judged again.
    pub(super) fn has_changed(&self, caller: &Arc<Caller>, setup: &Arc<Setup>) -> bool {
        let now = self.desk.keys.load().by_id(&caller.key.id, &*self.desk.clock);
        !now.is_ok_and(|now| Arc::ptr_eq(&now, caller))
            || !Arc::ptr_eq(&self.desk.setup.load(), setup)
    }
}

impl Turn<'_> {
    /// Waits until the upstream has fewer jobs than it takes at once. For the first half of its
    /// time a job waits for its first candidate, which is usually the cheapest.
    pub(crate) async fn seat(
        &self,
        errand: &Errand<'_>,
        endpoint: &Endpoint,
        step: Step<'_>,
    ) -> Result<OwnedSemaphorePermit, Refusal> {
        let (background, upstream) = (self.background, &endpoint.upstream.name);
        let patience = match (step.is_last_resort, self.left_of(1)) {
            (false, _) => self.left_of(2),
            (true, Duration::ZERO) => LONGEST_WAIT,
            (true, left) => left,
        };
        let seated = async {
            if endpoint
                .machine
                .as_ref()
                .is_some_and(|machine| machine.status().state == MachinePhase::Stopped)
            {
                sleep(self.left_to_gather()).await;
            }
            let site = background.site(upstream);
            let seat = site.seat(&self.job.module, endpoint.job_concurrency);
            timeout(patience.min(LONGEST_WAIT), seat).await.ok()?
        };
        let seat = tokio::select! {
            seat = seated => seat,
            () = background.reaches(Phase::Stopping) => return Err(look_again()),
        };
        let seat = seat.ok_or_else(|| match patience >= LONGEST_WAIT || step.is_last_resort {
            true => look_again(),
            false => blame(upstream, Code::TierCapacityUnavailable, "is busy with other jobs")
                .because(QUEUE_WAIT),
        })?;
        // A lone job was counted when it was accepted.
        if self.job.batch_id.is_some() {
            let admitted =
                errand.desk.quotas.admit_item(&errand.permit, errand.request.tokens_taken());
            admitted.map_err(|too_fast| Refusal { code: Code::Overloaded, ..too_fast })?;
        }
        self.place.placed.notify_one();
        Ok(seat)
    }

    /// A job may have waited long for its seat or its machine.
    pub(crate) fn check_again(&self) -> Result<(), Refusal> {
        if self.background.has_changed(self.caller, self.setup) {
            Err(look_again())
        } else {
            Ok(())
        }
    }

    /// How much longer it waits for other jobs to go with. A batch's items have come together.
    pub(super) fn left_to_gather(&self) -> Duration {
        let gather = self.background.settings().gather.saturating_sub(self.age());
        if self.job.batch_id.is_some() { Duration::ZERO } else { gather.min(self.left_of(2)) }
    }

    /// What is left of the first of so many equal parts of its time.
    pub(super) fn left_of(&self, parts: u32) -> Duration {
        let left = self.job.deadline.duration_since(self.background.desk.clock.now());
        let later_parts = self.patience - self.patience / parts;
        Duration::try_from(left).unwrap_or_default().saturating_sub(later_parts)
    }

    fn age(&self) -> Duration {
        let now = self.background.desk.clock.now();
        now.duration_since(self.job.created_at).try_into().unwrap_or_default()
    }
}

fn look_again() -> Refusal {
    not_yet("It waits for its turn.", Duration::ZERO)
}
