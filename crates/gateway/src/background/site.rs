//! How background work stands at one upstream.

use std::{sync::Arc, time::Duration};

use doorman_core::{Code, ModuleId, Refusal};
use doorman_jobs::LONGEST_BACKOFF;
use parking_lot::Mutex;
use tokio::sync::{Mutex as Lock, OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::turns::Turns;

/// A fifth of what OpenAI takes. A wave is packed in memory.
const MOST_ITEMS: usize = 10_000;

/// Each item that is tried takes two entries, which an outage must not fill the ledger with.
pub(super) const ITEMS_IN_A_PROBE: usize = 16;

/// Jobs look this often whether a batch API is still left alone.
const LOOK_EVERY: Duration = Duration::from_secs(2);

pub(super) const BATCH_REFUSED: &str = "batch_refused";

#[derive(Default)]
pub(super) struct Site {
    /// A module has one place in the line for a seat, however many lanes it has.
    line: Turns<ModuleId>,
    seats: Mutex<Option<(usize, Arc<Semaphore>)>>,
    /// One wave is packed, and one taken in, at a time, which bounds their memory.
    pub(super) packing: Arc<Lock<()>>,
    pub(super) ingesting: Lock<()>,
    batch_api: Mutex<BatchApi>,
}

#[derive(Default)]
struct BatchApi {
    /// Set if the last wave was not taken: why, and until when it is left alone.
    refusal: Option<(Refusal, Instant)>,
    refusals: u32,
    /// How often the size of its waves has been halved.
    halvings: u32,
}

impl Site {
    /// Waits for one of `count` seats.
    pub(super) async fn seat(
        &self,
        module: &ModuleId,
        count: usize,
    ) -> Option<OwnedSemaphorePermit> {
        let _place = self.line.take(module.clone()).await;
        self.seats(count).acquire_owned().await.ok()
    }

    fn seats(&self, count: usize) -> Arc<Semaphore> {
        let mut seats = self.seats.lock();
        seats.take_if(|(were, _)| *were != count);
        seats.get_or_insert_with(|| (count, Arc::new(Semaphore::new(count)))).1.clone()
    }

    /// Refuses while its batch API is being left alone.
    pub(super) fn admit(&self) -> Result<(), Refusal> {
        let left_alone =
            self.batch_api.lock().refusal.clone().filter(|(_, until)| *until > Instant::now());
        let wait = |until: Instant| (until - Instant::now()).min(LOOK_EVERY);
        left_alone.map_or(Ok(()), |(why, until)| Err(why.retry_after(wait(until))))
    }

    pub(super) fn most_items(&self) -> usize {
        let api = self.batch_api.lock();
        let probe = api.refusals.checked_sub(2).map(|more| ITEMS_IN_A_PROBE >> more.min(4));
        (MOST_ITEMS >> api.halvings).clamp(1, probe.unwrap_or(MOST_ITEMS))
    }

    /// After a refusal, the next wave goes alone.
    pub(super) fn is_sent_a_wave(&self) {
        if let Some((_, until)) = &mut self.batch_api.lock().refusal {
            *until = Instant::now() + LONGEST_BACKOFF;
        }
    }

    /// A provider may take a batch, and refuse it only once it has checked it.
    pub(super) fn runs_a_wave(&self) {
        let mut api = self.batch_api.lock();
        (api.refusal, api.refusals) = (None, 0);
    }

    /// With a `size` that may be to blame, later waves are smaller.
    pub(super) fn refused_a_wave(&self, why: &Refusal, size: Option<usize>) {
        let mut api = self.batch_api.lock();
        // If a probe is refused, that says nothing of sizes.
        if let Some(items) = size.filter(|items| *items > ITEMS_IN_A_PROBE || api.refusals < 2) {
            api.halvings = api.halvings.max((MOST_ITEMS / items.max(1)).max(1).ilog2() + 1);
        }
        let wait = why.retry_after.unwrap_or(Duration::from_secs(1 << api.refusals.min(5)));
        let why = Refusal { code: Code::TierCapacityUnavailable, quote: None, ..why.clone() };
        api.refusal =
            Some((why.because(BATCH_REFUSED), Instant::now() + wait.min(LONGEST_BACKOFF)));
        api.refusals += 1;
    }

    pub(super) fn finished_a_wave(&self) {
        let mut api = self.batch_api.lock();
        api.halvings = api.halvings.saturating_sub(1);
    }
}
