//! A job fails once, and is completed by its second run.

use std::{sync::Arc, time::Duration};

use doorman_core::jobs::{Job, JobId, JobState, Part};
use doorman_core::{Clock, SystemClock};
use doorman_jobs::{Outcome, Queue, Verdict};
use doorman_key_vault::ModuleSeals;
use doorman_store::SqliteStore;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let store = Arc::new(SqliteStore::open(&folder.path().join("jobs.db")).await?);
    let (seals, keep) = (Arc::new(ModuleSeals::temporary()), Duration::from_hours(1));
    let queue = Queue::new(store, seals, Arc::new(SystemClock), keep);

    let job = Job::new(JobId::next(), "support".parse()?, "shout".into(), SystemClock.now());
    queue.add(vec![(job, b"hello".into())]).await?;
    while let Some(job) = queue.lease("shout", 1).await?.pop() {
        let request =
            queue.open_parts(std::slice::from_ref(&job), Part::Request, 1).await?.remove(0);
        let verdict = match job.progress.failures {
            0 => Verdict::Retry { most: 3, hint: Some(Duration::ZERO) },
            _ => Verdict::End(JobState::Completed),
        };
        println!("{}: {verdict:?}", job.id);
        let content = request.map(|text| text.to_ascii_uppercase());
        queue.settle(&[Outcome { job, verdict, content }]).await?;
    }
    Ok(())
}
