//! Gives each lane that has work to one task at a time.

use std::{collections::HashMap, pin::pin, time::Duration};

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::Queue;

/// Retries fall due, and administrators add work, with no nudge.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// A flood of new jobs causes no more looks than this allows.
const BETWEEN_LOOKS: Duration = Duration::from_millis(10);

const MOST_LANES_AT_ONCE: usize = 1024;

impl Queue {
    /// Runs `work` for each lane that begins with `kind` and has a job due. It gives how long that
    /// lane is then left alone. Once `stop` is ready this only waits for the work that has begun.
    pub async fn run<Work: Future<Output = Duration> + Send + 'static>(
        &self,
        kind: &str,
        work: impl Fn(String) -> Work,
        stop: impl Future<Output = ()>,
    ) {
        let (mut tasks, mut stop) = (JoinSet::new(), pin!(stop));
        let mut at_work = HashMap::new();
        // Nothing while its task runs.
        let mut free_at = HashMap::<String, Option<Instant>>::new();
        loop {
            let nudged = self.new_work.notified();
            while let Some(ended) = tasks.try_join_next_with_id() {
                let (task, free) = ended.unwrap_or_else(|panic| (panic.id(), Instant::now()));
                free_at.extend(at_work.remove(&task).map(|lane| (lane, Some(free))));
            }
            // One that is still at work is woken when it would begin to rest.
            let is_at_work = |lane: &String| free_at.get(lane) == Some(&None);
            let woken: Vec<_> = self.woken.lock().extract_if(|lane| !is_at_work(lane)).collect();
            free_at.retain(|lane, free| {
                free.is_none_or(|free| free > Instant::now() && !woken.contains(lane))
            });
            // If the store fails, whoever adds or settles work says so.
            let mut lanes = self.store.lanes(self.clock.now()).await.unwrap_or_default();
            lanes.retain(|lane| lane.starts_with(kind) && !free_at.contains_key(lane));
            for lane in lanes.into_iter().take(MOST_LANES_AT_ONCE - tasks.len()) {
                let turn = work(lane.clone());
                let task = tasks.spawn(async {
                    let rest = turn.await;
                    Instant::now() + rest
                });
                free_at.insert(lane.clone(), None);
                at_work.insert(task.id(), lane);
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
