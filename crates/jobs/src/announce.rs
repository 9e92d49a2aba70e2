//! Announces the end of jobs and batches, at least once.

use std::time::Duration;

use doorman_core::jobs::{BatchQuery, JobQuery, Subject};
use doorman_core::{ModuleId, Notice, StoreError};
use futures_util::future::try_join_all;

use crate::{Queue, queue::after};

const AT_ONCE: usize = 64;
const GIVE_UP_AFTER: Duration = Duration::from_hours(72);
const WAITS: [Duration; 2] = [Duration::from_secs(1), Duration::from_mins(10)];

impl Queue {
    /// Gives `tell` some of the notices that are due, and says whether there were any. One for
    /// which it gives false is due again later.
    pub async fn announce<Told: Future<Output = bool>>(
        &self,
        tell: impl Fn(ModuleId, Notice) -> Told,
    ) -> Result<bool, StoreError> {
        let now = self.clock.now();
        let jobs = self.store.jobs(JobQuery::Unannounced(now), AT_ONCE).await?.into_iter();
        let jobs = jobs.map(|job| {
            (job.module, Subject::Job(job.id), job.progress.state.as_str(), job.progress.ended_at)
        });
        let batches = self.store.batches(BatchQuery::Unannounced, AT_ONCE, now).await?.into_iter();
        let batches = batches.map(|batch| {
            (batch.module, Subject::Batch(batch.id), batch.state.as_str(), batch.ended_at)
        });
        let tellings = jobs.chain(batches).map(|(module, subject, state, ended_at)| {
            let ended_at = ended_at.unwrap_or(now);
            let told = tell(module, Notice { subject, state, ended_at });
            async move {
                let age = now.duration_since(ended_at).unsigned_abs();
                let is_over = told.await || age > GIVE_UP_AFTER;
                let again = after(self.clock.now(), (age / 2).clamp(WAITS[0], WAITS[1]));
                self.store.announce_at(subject, (!is_over).then_some(again)).await
            }
        });
        Ok(!try_join_all(tellings.collect::<Vec<_>>()).await?.is_empty())
    }
}
