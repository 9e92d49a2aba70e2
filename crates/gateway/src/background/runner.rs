//! The tasks that do background work, from a start to a stop.

use std::sync::{Arc, atomic::Ordering::Relaxed};
use std::time::Duration;

use doorman_core::{ModuleId, Notice, StoreError};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::{Background, Phase, lane};

/// What the lanes of calls begin with.
pub(super) const KIND: &str = "call/";

const LOOK_EVERY: Duration = Duration::from_millis(250);
const BUSY_CALLS_PER_SECOND: f64 = 500.0;

/// Calls come in bursts, so the door is busy until so many looks have found it quiet.
const QUIET_LOOKS: u32 = 4;

/// Long enough to store what a cut-off leaves.
const LAST_WRITES: Duration = Duration::from_secs(5);

/// Does background work until it is stopped or dropped. Dropping it is as safe as a crash.
pub struct JobRunner {
    background: Arc<Background>,
    task: JoinSet<()>,
}

impl JobRunner {
    pub(crate) async fn start(background: Arc<Background>) -> Result<Self, StoreError> {
        background.recover().await?;
        background.resume_waves().await?;
        let mut task = JoinSet::new();
        task.spawn(background.clone().run());
        Ok(Self { background, task })
    }

    /// Begins nothing more, and gives jobs that are being sent `grace` to end. Those that are cut
    /// off, and those in providers' batches, go on after the next start.
    pub async fn stop(mut self, grace: Duration) {
        for (phase, patience) in [(Phase::Stopping, grace), (Phase::CutOff, LAST_WRITES)] {
            self.background.phase.send_replace(phase);
            _ = timeout(patience, self.task.join_next()).await;
        }
        self.task.shutdown().await;
    }
}

impl Background {
    async fn run(self: Arc<Self>) {
        let lanes = self.queue.run(
            KIND,
            |name| lane::work(self.clone(), name),
            self.reaches(Phase::Stopping),
        );
        let tidy = async || {
            let has_done_some = self.queue.end_a_batch().await? || self.queue.forget().await?;
            self.pace(if has_done_some { 100 } else { 0 }).await;
            Ok(has_done_some)
        };
        let announce = || self.queue.announce(|module, notice| self.tell(module, notice));
        let upkeep = async {
            tokio::join!(self.watch(), self.follow_waves(), repeat(&tidy), repeat(announce))
        };
        tokio::select! {
            () = lanes => {}
            _ = upkeep => {}
        }
    }

    async fn watch(&self) {
        let mut looks_left = 0_u32;
        loop {
            let (since, calls) = (Instant::now(), self.desk.calls.load(Relaxed));
            sleep(LOOK_EVERY).await;
            let rate =
                (self.desk.calls.load(Relaxed) - calls) as f64 / since.elapsed().as_secs_f64();
            looks_left = if rate >= BUSY_CALLS_PER_SECOND {
                QUIET_LOOKS
            } else {
                looks_left.saturating_sub(1)
            };
            self.is_door_busy.store(looks_left > 0, Relaxed);
            _ = self.look_for_cancellations().await;
        }
    }

    /// Says whether there is nothing more to do about `notice`.
    async fn tell(&self, module: ModuleId, notice: Notice) -> bool {
        let setup = self.desk.setup.load_full();
        let name = setup.policy.rules_of(module.as_str()).and_then(|rules| rules.webhook.as_ref());
        let Some((name, hook)) = name.and_then(|name| setup.webhooks.get_key_value(name)) else {
            return true;
        };
        let began = Instant::now();
        if hook.rests_until.lock().is_some_and(|until| began < until) {
            return false;
        }
        let fault = match self.desk.credentials.current(&hook.credential) {
            None => format!("has no secret; run `doorman-admin rotate-key {}`", hook.credential),
            Some(secret) => match hook.herald.tell(notice, secret, self.desk.clock.now()).await {
                Ok(200..300) => {
                    *hook.rests_until.lock() = None;
                    return true;
                }
                Ok(status) => format!("answered {status}"),
                Err(error) => error.to_string(),
            },
        };
        // Other webhooks' notices wait while this one is tried, so it gets a tenth of the time.
        if hook.rests_until.lock().replace(began + 10 * began.elapsed()).is_none() {
            tracing::warn!("the webhook `{name}` {fault}; it is tried again for three days");
        }
        false
    }
}

/// Takes `step` again at once if it did something. If the store fails, others say so.
async fn repeat<Step: Future<Output = Result<bool, StoreError>>>(step: impl Fn() -> Step) {
    loop {
        if !step().await.unwrap_or(false) {
            sleep(LOOK_EVERY).await;
        }
    }
}
