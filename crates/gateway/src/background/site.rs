//! How background work stands at one upstream.

use std::{sync::Arc, time::Duration};

use doorman_core::Refusal;
use doorman_jobs::LONGEST_BACKOFF;
use parking_lot::Mutex;
use tokio::sync::{Mutex as Turns, Semaphore};
use tokio::time::Instant;

/// A fifth of what OpenAI takes. A wave is packed in memory.
const MOST_ITEMS: usize = 10_000;

/// Each item that is tried takes two entries, which an outage must not fill the ledger with.
const ITEMS_IN_A_PROBE: usize = 16;

#[derive(Default)]
pub(super) struct Site {
    seats: Mutex<Option<(usize, Arc<Semaphore>)>>,
    /// One wave is packed, and one taken in, at a time, which bounds their memory.
    pub(super) packing: Arc<Turns<()>>,
    pub(super) ingesting: Turns<()>,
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
    /// The seats, of which there are `count` from now on.
    pub(super) fn seats(&self, count: usize) -> Arc<Semaphore> {
        let mut seats = self.seats.lock();
        seats.take_if(|(were, _)| *were != count);
        seats.get_or_insert_with(|| (count, Arc::new(Semaphore::new(count)))).1.clone()
    }

    /// Refuses while its batch API is being left alone.
    pub(super) fn admit(&self) -> Result<(), Refusal> {
        let left_alone =
            self.batch_api.lock().refusal.clone().filter(|(_, until)| *until > Instant::now());
        left_alone.map_or(Ok(()), |(why, until)| Err(why.retry_after(until - Instant::now())))
    }

    pub(super) fn most_items(&self) -> usize {
        let api = self.batch_api.lock();
        let most = (MOST_ITEMS >> api.halvings).max(1);
        if api.refusals > 1 { most.min(ITEMS_IN_A_PROBE) } else { most }
    }

    pub(super) fn took_a_wave(&self) {
        let mut api = self.batch_api.lock();
        (api.refusal, api.refusals) = (None, 0);
    }

    pub(super) fn refused_a_wave(&self, why: Refusal) {
        let mut api = self.batch_api.lock();
        let wait = why.retry_after.unwrap_or(Duration::from_secs(1 << api.refusals.min(5)));
        api.refusal = Some((why, Instant::now() + wait.min(LONGEST_BACKOFF)));
        api.refusals += 1;
    }

    /// Makes its waves smaller than one of `items`, which was too large.
    pub(super) fn shrink_below(&self, items: usize) {
        let mut api = self.batch_api.lock();
        api.halvings = api.halvings.max((MOST_ITEMS / items.max(1)).max(1).ilog2() + 1);
    }

    pub(super) fn finished_a_wave(&self) {
        let mut api = self.batch_api.lock();
        api.halvings = api.halvings.saturating_sub(1);
    }
}
