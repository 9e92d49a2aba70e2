//! Jobs that go to a provider as one batch.
//!
//! Each stage is stored before what it stands for is done, so a start knows what may have happened.

mod boarding;
mod follow;
mod ingest;
mod packing;
mod passenger;
mod provider;
mod submit;
mod ticket;

use std::{collections::HashMap, sync::Arc, time::Duration};

use doorman_core::jobs::{JobQuery, WaveId};
use doorman_core::{Format, Name, ProviderId, Refusal, StoreError};
use doorman_tier_router::Price;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::{task::JoinSet, time::Instant};

pub(crate) use boarding::Boarding;
pub(super) use packing::Packing;
#[cfg(test)]
pub(super) use ticket::Ticket;

use super::{Background, persist, turn::not_yet};

/// Azure keeps 500 files.
const MOST_AT_AN_UPSTREAM: usize = 400;
const MOST_OF_A_LANE: usize = 20;
const LOOK_FOR_ROOM_EVERY: Duration = Duration::from_secs(10);
const LONGEST_GATHERING: Duration = Duration::from_mins(10);

/// All that is needed to see it to its end, whatever becomes of the configuration.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "v", rename = "1")]
pub(super) struct Wave {
    id: WaveId,
    lane: String,
    upstream: Name,
    model: Name,
    format: Format,
    price: Price,
    items: usize,
    /// The first of its jobs' deadlines.
    deadline: Timestamp,
    stage: Stage,
    submitted_at: Timestamp,
    input_file: Option<ProviderId>,
    batch: Option<ProviderId>,
    result_files: Vec<ProviderId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// There is no batch at the provider, though there may be a file.
    Packed,
    /// There may be one, whose id is not known.
    Sending,
    Submitted,
    /// Its jobs have left it, and what it left at the provider is being deleted.
    Clearing,
}

/// The waves that have jobs in them.
#[derive(Default)]
pub(super) struct Waves {
    open: Mutex<HashMap<WaveId, Open>>,
    unfollowed: Mutex<Vec<Wave>>,
    has_unfollowed: Notify,
    cancellations: Notify,
}

struct Open {
    lane: String,
    upstream: Name,
    /// When it left, unless it was full.
    left_with_room: Option<Instant>,
}

impl Waves {
    /// Has each wave see whether it is still wanted.
    pub(super) fn look_now(&self) {
        self.cancellations.notify_waiters();
    }

    /// How long `lane` waits before it begins another. It gathers for longer with each that is
    /// open, so that a trickle of jobs does not make thousands of batches.
    fn left_to_gather(&self, lane: &str, gather: Duration) -> Duration {
        let open = self.open.lock();
        let partial = || {
            open.values().filter(|wave| wave.lane == lane).filter_map(|wave| wave.left_with_room)
        };
        let gather = gather
            .saturating_mul(1 << partial().count().min(16))
            .min(LONGEST_GATHERING.max(gather));
        partial().max().map_or(Duration::ZERO, |last| gather.saturating_sub(last.elapsed()))
    }

    fn follow(&self, wave: Wave, left_with_room: Option<Instant>) {
        if wave.stage != Stage::Clearing {
            let open =
                Open { lane: wave.lane.clone(), upstream: wave.upstream.clone(), left_with_room };
            self.open.lock().insert(wave.id, open);
        }
        self.unfollowed.lock().push(wave);
        self.has_unfollowed.notify_one();
    }
}

impl Background {
    pub(super) async fn resume_waves(&self) -> Result<(), StoreError> {
        self.stored_waves().await?.into_iter().for_each(|wave| self.waves.follow(wave, None));
        Ok(())
    }

    pub(super) async fn follow_waves(self: &Arc<Self>) {
        let mut followers = JoinSet::new();
        loop {
            for wave in std::mem::take(&mut *self.waves.unfollowed.lock()) {
                followers.spawn(follow::to_its_end(self.clone(), wave));
            }
            tokio::select! {
                () = self.waves.has_unfollowed.notified() => {}
                Some(_) = followers.join_next() => {}
            }
        }
    }

    fn room_for_a_wave(&self, lane: &str, upstream: &Name) -> Result<(), Refusal> {
        let open = self.waves.open.lock();
        let has_room = open.values().filter(|wave| wave.lane == lane).count() < MOST_OF_A_LANE
            && open.values().filter(|wave| wave.upstream == *upstream).count()
                < MOST_AT_AN_UPSTREAM
            && self.books.len() < self.settings().in_batches;
        let why = "It waits for earlier batches at the provider to end.";
        has_room.then_some(()).ok_or_else(|| not_yet(why, LOOK_FOR_ROOM_EVERY))
    }

    /// Whether it has a job that has not been asked to stop.
    async fn is_wanted(&self, wave: WaveId) -> bool {
        let wanted = self.queue.store().jobs(JobQuery::WantedInWave(wave), 1).await;
        wanted.map_or(true, |jobs| !jobs.is_empty())
    }

    async fn stored_waves(&self) -> Result<Vec<Wave>, StoreError> {
        let stored = self.queue.store().waves().await?;
        stored
            .iter()
            .map(|json| {
                serde_json::from_str(json).map_err(|error| StoreError::Failed(error.into()))
            })
            .collect()
    }

    async fn advance(&self, wave: &mut Wave, stage: Stage) {
        wave.stage = stage;
        let json = serde_json::to_string(wave).expect("it is plain data");
        persist(|| self.queue.store().keep_wave(wave.id, Some(&json))).await;
        if stage == Stage::Clearing {
            self.waves.open.lock().remove(&wave.id);
            self.queue.wake();
        }
    }
}
