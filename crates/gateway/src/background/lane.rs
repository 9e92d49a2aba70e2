//! One lane's jobs, begun in order. The next begins only when the last has found its place, so a
//! lane takes no more than there is room for, and lanes take turns at an upstream.

use std::collections::{HashMap, VecDeque};
use std::{sync::Arc, time::Duration};

use doorman_core::jobs::{Job, Part};
use doorman_jobs::{Outcome, Rest, Verdict};
use tokio::sync::Notify;
use tokio::task::{self, JoinError, JoinSet};
use tokio::time::{Instant, sleep, sleep_until};

use super::closing::{Closing, MOST_FAILURES};
use super::run::{self, Ran};
use super::turn::Place;
use super::wave::Packing;
use super::{Background, LEAST_JOBS_PACED, persist};

const LARGEST_LEASE: usize = 512;
const JOBS_BETWEEN_PAUSES: usize = 40;
const BYTES_AT_ONCE: usize = 4 << 20;

/// Answers that come close together are stored together.
const LONGEST_UNSTORED: Duration = Duration::from_millis(20);
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// A lane rests once so many jobs in a row have found no room.
const MOST_WAITS: usize = 16;
const REST: Duration = Duration::from_secs(1);

struct Lane {
    background: Arc<Background>,
    name: String,
    leased: VecDeque<Job>,
    /// The requests of the first of those.
    requests: VecDeque<Option<Vec<u8>>>,
    lease: (usize, Instant),
    tasks: JoinSet<Ran>,
    running: HashMap<task::Id, Job>,
    /// The run that has no place yet, and its way to say that it has.
    placing: Option<(task::Id, Arc<Notify>)>,
    packing: Option<Packing>,
    closings: Vec<Closing>,
    /// Set while those include an answer: when they are to be stored.
    store_by: Option<Instant>,
    waits: usize,
    /// The work, in jobs, that it has done since it last gave way to callers.
    unpaced: usize,
    rest: Rest,
}

/// Works until the lane has nothing to begin and nothing running, and gives how long it then rests.
pub(super) async fn work(background: Arc<Background>, name: String) -> Rest {
    let mut lane = Lane {
        background,
        name,
        leased: VecDeque::new(),
        requests: VecDeque::new(),
        lease: (1, Instant::now()),
        tasks: JoinSet::new(),
        running: HashMap::new(),
        placing: None,
        packing: None,
        closings: Vec::new(),
        store_by: None,
        waits: 0,
        unpaced: 0,
        rest: Rest { until: Instant::now(), is_light: true },
    };
    loop {
        if lane.placing.is_none() && !lane.begin_next().await {
            lane.put_back();
            lane.store().await;
            // Those that still run may yet come to the same batch.
            if lane.running.is_empty() {
                lane.submit(false).await;
                return lane.rest;
            }
        }
        let placed = lane.placing.as_ref().map(|(_, placed)| placed.clone()).unwrap_or_default();
        let store_by = lane.store_by.unwrap_or_else(Instant::now);
        tokio::select! {
            biased;
            () = sleep_until(store_by), if lane.store_by.is_some() => lane.store().await,
            Some(ended) = lane.tasks.join_next_with_id() => lane.take(ended).await,
            () = placed.notified(), if lane.placing.is_some() => lane.placing = None,
            () = sleep(LOOK_EVERY) => lane.look().await,
        }
    }
}

impl Lane {
    async fn begin_next(&mut self) -> bool {
        let background = self.background.clone();
        if background.is_stopping()
            || background.desk.is_cut_off()
            || Instant::now() < self.rest.until
        {
            return false;
        }
        if self.leased.is_empty() {
            self.store().await;
            // A lane that is held up leases little, and so does a slow one, so that few jobs look begun and are not.
            let (last, leased_at) = self.lease;
            let size = if leased_at.elapsed() < REST { last * 2 } else { last / 2 };
            let size = size.clamp(1, LARGEST_LEASE);
            self.leased = persist(|| background.queue.lease(&self.name, size)).await.into();
            if !self.leased.is_empty() {
                self.unpaced += LEAST_JOBS_PACED;
                self.lease = (size, Instant::now());
            }
        }
        if self.unpaced >= JOBS_BETWEEN_PAUSES {
            background.pace(std::mem::take(&mut self.unpaced)).await;
        }
        if self.requests.is_empty() && !self.leased.is_empty() {
            let jobs = &*self.leased.make_contiguous();
            self.requests =
                persist(|| background.queue.open_parts(jobs, Part::Request, BYTES_AT_ONCE))
                    .await
                    .into();
        }
        let Some((job, request)) = self.leased.pop_front().zip(self.requests.pop_front()) else {
            return false;
        };
        let place = Place { placed: Arc::default(), joins_a_wave: self.packing.is_some() };
        let placed = place.placed.clone();
        let task = self.tasks.spawn(run::run(background, job.clone(), request, place)).id();
        self.unpaced += 1;
        self.running.insert(task, job);
        self.placing = Some((task, placed));
        true
    }

    async fn take(&mut self, ended: Result<(task::Id, Ran), JoinError>) {
        let task = ended.as_ref().map_or_else(JoinError::id, |(task, _)| *task);
        self.placing.take_if(|(placing, _)| *placing == task);
        match (ended, self.running.remove(&task)) {
            (Ok((_, Ran::Boarded(job, boarding))), _) => self.board(*job, *boarding).await,
            (Ok((_, Ran::Closed(closing))), _) => self.note(*closing),
            (Err(_), job) => self.closings.extend(job.map(after_a_panic)),
        }
        if self.packing.as_ref().is_some_and(Packing::has_waited_enough) {
            self.submit(false).await;
        }
    }

    fn note(&mut self, closing: Closing) {
        self.waits = if closing.had_no_room() { self.waits + 1 } else { 0 };
        if let Some(rest) = closing.holds_up_lane.or((self.waits >= MOST_WAITS).then_some(REST)) {
            // A job that is due again at once waits for something of Doorman's own.
            let is_light = !closing.had_no_room();
            self.rest = Rest { until: self.rest.until.max(Instant::now() + rest), is_light };
            self.waits = 0;
            self.lease.0 = 1;
        }
        if closing.was_sent() {
            self.store_by.get_or_insert_with(|| Instant::now() + LONGEST_UNSTORED);
        }
        self.closings.push(closing);
    }

    async fn board(&mut self, job: Job, boarding: super::Boarding) {
        self.waits = 0;
        if self.packing.is_none() {
            self.packing = Packing::begin(&self.background, &job, &boarding).await;
        }
        let is_full = match &mut self.packing {
            Some(packing) if !packing.is_for(&boarding) => {
                // It waits for a wave of its own kind.
                return self.closings.push(boarding.abandon(job, REST));
            }
            Some(packing) if packing.has_room_for(&self.background, &job, &boarding) => {
                packing.add(job, boarding)
            }
            // Its next run sees whether there is room for another wave.
            _ => {
                self.closings.push(boarding.abandon(job, Duration::ZERO));
                true
            }
        };
        if is_full {
            self.submit(true).await;
        }
    }

    /// For when nothing has happened for a while.
    async fn look(&mut self) {
        if self.leased.iter().any(|job| self.background.is_cancelling(job.id)) {
            self.put_back();
        }
        self.submit(false).await;
    }

    fn put_back(&mut self) {
        self.requests.clear();
        self.closings.extend(self.leased.drain(..).map(|job| Outcome::untouched(job).into()));
    }

    async fn submit(&mut self, is_full: bool) {
        self.store().await;
        if let Some(packing) = self.packing.take() {
            packing.submit(&self.background, is_full).await;
        }
    }

    async fn store(&mut self) {
        self.store_by = None;
        self.background.close(std::mem::take(&mut self.closings)).await;
    }
}

/// A dispatch that it left open is closed by the next start.
fn after_a_panic(mut job: Job) -> Closing {
    job.progress.request_id = doorman_core::RequestId::random();
    job.progress.note = Some("Doorman itself failed on this job; see its log.".into());
    Outcome { job, verdict: Verdict::Retry { most: MOST_FAILURES, hint: None }, content: None }
        .into()
}
