use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use doorman_core::{Compute, Lifecycle, Link, Machine, Name, NotReady, Probe};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::child::Group;

const PROBE_EVERY: Duration = Duration::from_millis(100);
const SHORTEST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// The [`Compute`] port for servers that run on this host.
#[derive(Debug, Default, Clone, Copy)]
pub struct ProcessDriver;

impl Compute for ProcessDriver {
    fn supervise(&self, upstream: Name, how: Lifecycle, link: Arc<dyn Link>) -> Arc<dyn Machine> {
        let (announce, state) = watch::channel(State::Starting);
        let (stop, stop_asked) = watch::channel(false);
        let start_timeout = how.start_timeout;
        tokio::spawn(Supervisor { upstream, how, link, announce }.run(stop_asked));
        Arc::new(Supervised { state, stop, start_timeout })
    }
}

#[derive(Clone, PartialEq)]
enum State {
    Starting,
    Ready,
    /// Its last start failed, and the next is due after a pause.
    Failing(NotReady),
}

struct Supervised {
    state: watch::Receiver<State>,
    stop: watch::Sender<bool>,
    start_timeout: Duration,
}

#[async_trait]
impl Machine for Supervised {
    async fn ready(&self) -> Result<(), NotReady> {
        let mut state = self.state.clone();
        match timeout(self.start_timeout, state.wait_for(|state| *state != State::Starting)).await {
            Ok(Ok(state)) => match &*state {
                State::Failing(why) => Err(why.clone()),
                _ => Ok(()),
            },
            Ok(Err(_)) => Err(NotReady("was stopped".into())),
            Err(_) => Err(too_slow()),
        }
    }

    async fn stop(&self) {
        self.stop.send_replace(true);
        self.stop.closed().await;
    }
}

fn too_slow() -> NotReady {
    NotReady("was not healthy within its `start_timeout`".into())
}

struct Supervisor {
    upstream: Name,
    how: Lifecycle,
    link: Arc<dyn Link>,
    announce: watch::Sender<State>,
}

impl Supervisor {
    async fn run(self, mut stop_asked: watch::Receiver<bool>) {
        let mut group = None;
        tokio::select! {
            _ = stop_asked.wait_for(|asked| *asked) => {}
            () = self.keep_running(&mut group) => {}
        }
        self.announce.send_replace(State::Failing(NotReady("was stopped".into())));
        if let Some(group) = group {
            group.stop().await;
        }
    }

    async fn keep_running(&self, group: &mut Option<Group>) {
        let mut backoff = SHORTEST_BACKOFF;
        loop {
            self.announce.send_replace(State::Starting);
            let started = Instant::now();
            let why = match self.start().await {
                Ok(started) => self.watch(group.insert(started)).await,
                Err(why) => why,
            };
            if started.elapsed() > LONGEST_BACKOFF {
                backoff = SHORTEST_BACKOFF;
            }
            tracing::warn!(
                "the model server of `{}` {why}; starting it again in {backoff:?}",
                self.upstream
            );
            // One that was serving will most likely serve again, so calls wait for it.
            let was_ready = *self.announce.borrow() == State::Ready;
            self.announce.send_replace(if was_ready {
                State::Starting
            } else {
                State::Failing(why)
            });
            if let Some(group) = group.take() {
                group.stop().await;
            }
            sleep(backoff).await;
            backoff = LONGEST_BACKOFF.min(backoff * 2);
        }
    }

    async fn start(&self) -> Result<Group, NotReady> {
        // Its health would be taken for that of ours, and it would be sent the prompts.
        if self.link.probe(Probe::Health).await.is_ok() {
            return Err(NotReady("cannot start, since another server answers at its `url`".into()));
        }
        Group::start(&self.how).map_err(|error| NotReady(format!("could not be started: {error}")))
    }

    /// Returns when the server has died or failed to start.
    async fn watch(&self, group: &mut Group) -> NotReady {
        let start = async {
            timeout(self.how.start_timeout, self.healthy()).await.ok()?;
            tracing::info!("the model server of `{}` is ready", self.upstream);
            self.announce.send_replace(State::Ready);
            std::future::pending::<Option<()>>().await
        };
        let mut last_words = Vec::new();
        let why = tokio::select! {
            exit = group.exit(&mut last_words) => NotReady(match exit {
                Ok(status) => format!("ended with {status}"),
                Err(error) => format!("was lost: {error}"),
            }),
            _ = start => too_slow(),
        };
        // Once it has served calls, its output may hold prompts.
        if *self.announce.borrow() != State::Ready {
            for line in String::from_utf8_lossy(&last_words).lines() {
                tracing::warn!("`{}` said: {line}", self.upstream);
            }
        }
        why
    }

    async fn healthy(&self) {
        // A server that asks for a key is up.
        while !matches!(self.link.probe(Probe::Health).await, Ok(200..300 | 401)) {
            sleep(PROBE_EVERY).await;
        }
    }
}
