//! How background work stands at one upstream.

use std::{collections::HashMap, sync::Arc, time::Duration};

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

const LONGEST_SHRUNK: Duration = Duration::from_hours(24);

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
    /// The lanes whose waves have been too large: how large they may be, and since when.
    shrunk: HashMap<String, (usize, Instant)>,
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

    pub(super) fn most_items(&self, lane: &str) -> usize {
        let api = self.batch_api.lock();
        let probe = api.refusals.checked_sub(2).map(|more| ITEMS_IN_A_PROBE >> more.min(4));
        let shrunk = api.shrunk.get(lane).filter(|(_, since)| since.elapsed() < LONGEST_SHRUNK);
        probe.or(shrunk.map(|(most, _)| *most)).unwrap_or(MOST_ITEMS)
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

    pub(super) fn refused_a_wave(&self, why: &Refusal) {
        let mut api = self.batch_api.lock();
        let wait = why.retry_after.unwrap_or(Duration::from_secs(1 << api.refusals.min(5)));
        let why = Refusal { code: Code::TierCapacityUnavailable, quote: None, ..why.clone() };
        api.refusal =
            Some((why.because(BATCH_REFUSED), Instant::now() + wait.min(LONGEST_BACKOFF)));
        api.refusals += 1;
    }

    /// Halves the waves of `lane`, after one of `items` that may have been too large. Smaller ones
    /// than a probe come of further refusals.
    pub(super) fn shrink(&self, lane: &str, items: usize) {
        let shrunk = &mut self.batch_api.lock().shrunk;
        shrunk.retain(|_, (_, since)| since.elapsed() < LONGEST_SHRUNK);
        if items > ITEMS_IN_A_PROBE {
            shrunk.insert(lane.into(), ((items / 2).max(ITEMS_IN_A_PROBE), Instant::now()));
        }
    }

    pub(super) fn finished_a_wave(&self, lane: &str) {
        if let Some((most, _)) = self.batch_api.lock().shrunk.get_mut(lane) {
            *most = (*most * 2).min(MOST_ITEMS);
        }
    }
}
