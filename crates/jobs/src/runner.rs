//! Gives each lane that has work to one task at a time.

use std::sync::atomic::Ordering::Relaxed;
use std::{collections::HashMap, pin::pin, time::Duration};

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::Queue;

/// Retries fall due, and administrators add work, with no nudge.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// A flood of new jobs causes no more looks than this allows.
const BETWEEN_LOOKS: Duration = Duration::from_millis(10);

const MOST_LANES_AT_ONCE: usize = 4096;
const MOST_LANES_OF_AN_OWNER: usize = 128;

/// How long a lane is left alone after its work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rest {
    /// When it ends.
    pub until: Instant,
    /// Whether [`Queue::wake`] ends it sooner.
    pub is_light: bool,
}

/// A lane's name is its kind, its owner and the rest, with slashes between.
fn owner(lane: &str) -> &str {
    lane.rsplit_once('/').map_or(lane, |(owner, _)| owner)
}

impl Queue {
    /// Runs `work` for each lane that begins with `kind` and has a job due. Once `stop` is ready
    /// this only waits for the work that has begun.
    pub async fn run<Work: Future<Output = Rest> + Send + 'static>(
        &self,
        kind: &str,
        work: impl Fn(String) -> Work,
        stop: impl Future<Output = ()>,
    ) {
        let (mut tasks, mut stop) = (JoinSet::new(), pin!(stop));
        let mut lanes_of_tasks = HashMap::<_, String>::new();
        // With the count of wakings when its work began, and its rest once that is over.
        let mut taken = HashMap::<String, (usize, Option<Rest>)>::new();
        loop {
            let (nudged, wakings) = (self.new_work.notified(), self.wakings.load(Relaxed));
            while let Some(ended) = tasks.try_join_next_with_id() {
                let none = Rest { until: Instant::now(), is_light: true };
                let (task, rest) = ended.unwrap_or_else(|panic| (panic.id(), none));
                let lane = lanes_of_tasks.remove(&task).and_then(|lane| taken.get_mut(&lane));
                lane.into_iter().for_each(|(_, its_rest)| *its_rest = Some(rest));
            }
            taken.retain(|_, (then, rest)| {
                rest.is_none_or(|rest| {
                    rest.until > Instant::now() && !(rest.is_light && *then != wakings)
                })
            });
            // If the store fails, whoever adds or settles work says so.
            let mut due = self.store.lanes(self.clock.now()).await.unwrap_or_default();
            due.retain(|lane| lane.starts_with(kind) && !taken.contains_key(lane));
            let mut at_work = HashMap::<String, usize>::new();
            for lane in lanes_of_tasks.values().filter(|_| !due.is_empty()) {
                *at_work.entry(owner(lane).into()).or_default() += 1;
            }
            for lane in due {
                let of_its_owner = at_work.entry(owner(&lane).into()).or_default();
                if *of_its_owner < MOST_LANES_OF_AN_OWNER && tasks.len() < MOST_LANES_AT_ONCE {
                    *of_its_owner += 1;
                    lanes_of_tasks.insert(tasks.spawn(work(lane.clone())).id(), lane.clone());
                    taken.insert(lane, (wakings, None));
                }
            }
            tokio::select! {
                () = &mut stop => break,
                () = nudged => sleep(BETWEEN_LOOKS).await,
                () = sleep(LOOK_EVERY) => {}
            }
        }
        while tasks.join_next().await.is_some() {}
    }
}
