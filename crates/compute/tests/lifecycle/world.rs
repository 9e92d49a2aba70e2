//! A cloud, a ledger and a budget, on the runtime's simulated clock.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use doorman_compute::{Profile, Supervised};
use doorman_core::ledger::*;
use doorman_core::*;
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

pub(crate) fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A dollar a second.
pub(crate) fn terms() -> Terms {
    Terms {
        start_timeout: secs(30),
        idle: Some(secs(60)),
        max_lifetime: Some(secs(600)),
        grace: secs(60),
        outlives_shutdown: false,
        hourly_usd: "3600".parse().unwrap(),
    }
}

#[derive(Clone)]
pub(crate) struct World(Arc<Mutex<State>>, Instant);

#[derive(Default)]
pub(crate) struct State {
    pub(crate) dice: fastrand::Rng,
    /// Of 100 starts, stops and looks, how many go wrong.
    pub(crate) bad_luck: u32,
    pub(crate) has_no_status: bool,
    pub(crate) is_out_of_stock: bool,
    pub(crate) start_hangs: bool,
    pub(crate) will_not_stop: bool,
    /// A stop has claimed success in vain. Only health can show that, so the server then stays up.
    pub(crate) has_lied: bool,
    pub(crate) running_since: Option<Instant>,
    pub(crate) healthy_from: Option<Instant>,
    pub(crate) ran_for: Duration,
    /// Each call that is on the live server holds a clone.
    pub(crate) calls: Arc<()>,
    pub(crate) starts: Vec<Duration>,
    pub(crate) broken_rules: Vec<&'static str>,
    pub(crate) entries: Vec<(Duration, MachineEntry)>,
    pub(crate) history: History,
    pub(crate) spent: Usd,
    pub(crate) budget: Option<Usd>,
}

impl State {
    fn is_unlucky(&mut self) -> bool {
        self.dice.u32(..100) < self.bad_luck
    }

    fn is_healthy(&self) -> bool {
        self.healthy_from.is_some_and(|from| from <= Instant::now())
    }

    pub(crate) fn kill_server(&mut self) {
        if !self.has_lied {
            (self.healthy_from, self.calls) = Default::default();
        }
    }

    pub(crate) fn switch_on(&mut self) {
        (self.running_since, self.healthy_from) =
            (Some(Instant::now()), Some(Instant::now() + secs(10)));
    }

    pub(crate) fn switch_off(&mut self) {
        self.has_lied = false;
        self.kill_server();
        self.ran_for +=
            self.running_since.take().map_or_else(Duration::default, |since| since.elapsed());
    }
}

impl World {
    pub(crate) fn new() -> Self {
        Self(Arc::default(), Instant::now())
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub(crate) fn is_on(&self) -> bool {
        self.state().running_since.is_some()
    }

    /// Starts Doorman. Aborting the task kills it.
    pub(crate) fn supervise(
        &self,
        terms: Terms,
        predecessor: Option<Supervised>,
    ) -> (Supervised, JoinHandle<()>) {
        let port = Arc::new(self.clone());
        let profile = Profile {
            upstream: "gpu".into(),
            compute: ComputeTier::Burst,
            links: vec![port.clone()],
            ledger: port.clone(),
            clock: port.clone(),
            budget: port,
        };
        let history = self.history().machines.remove("gpu").unwrap_or_default();
        let (machine, work) =
            Supervised::new(profile, Box::new(self.clone()), terms, history, predecessor);
        (machine, tokio::spawn(work))
    }

    pub(crate) async fn call(
        &self,
        machine: &Supervised,
        module: &str,
        lasts: Duration,
    ) -> Result<(), Refusal> {
        let mut visit = machine.wake(&module.parse().unwrap()).await?;
        visit.begin();
        let place =
            Some(self.state()).filter(|state| state.is_healthy()).map(|state| state.calls.clone());
        match place {
            Some(_place) => sleep(lasts).await,
            None => visit.doubt(),
        }
        let now = self.now();
        let mut state = self.state();
        state
            .history
            .machines
            .values_mut()
            .flat_map(|machine| &mut machine.run)
            .for_each(|run| run.last_used_at = now);
        Ok(())
    }

    /// Each entry but those that only count time, as `second event reason`.
    pub(crate) fn story(&self) -> Vec<String> {
        let state = self.state();
        let told = state.entries.iter().filter(|(_, entry)| entry.event != MachineEvent::Running);
        let line = |(at, entry): &(Duration, MachineEntry)| {
            format!(
                "{} {:?} {}",
                at.as_secs(),
                entry.event,
                entry.reason.as_ref().map_or("", Name::as_str)
            )
            .trim()
            .into()
        };
        told.map(line).collect()
    }

    pub(crate) fn uptime(&self) -> Uptime {
        let mut all = Uptime::default();
        self.state()
            .entries
            .iter()
            .flat_map(|(_, entry)| &entry.uptime)
            .for_each(|one| all.add(one));
        all
    }

    async fn think(&self) {
        let time = Some(self.state())
            .filter(|state| state.bad_luck > 0)
            .map_or(0, |mut state| state.dice.u64(..4000));
        sleep(Duration::from_millis(time)).await;
    }
}

fn failure() -> Result<(), DriverError> {
    Err(DriverError("met a failure".into()))
}

#[async_trait]
impl Driver for World {
    async fn start(&mut self) -> Result<(), DriverError> {
        let mishap = {
            let mut state = self.state();
            let is_recorded =
                state.entries.last().is_some_and(|(_, entry)| entry.event != MachineEvent::Stop);
            let broken = [
                state.running_since.map(|_| "a second start"),
                (!is_recorded).then_some("a start off the record"),
            ];
            state.broken_rules.extend(broken.into_iter().flatten());
            state.starts.push(self.1.elapsed());
            if state.is_out_of_stock || state.is_unlucky() {
                return failure();
            }
            state.switch_on();
            state.is_unlucky().then(|| state.dice.u8(..3)).or(state.start_hangs.then_some(1))
        };
        self.think().await;
        match mishap {
            Some(0) => return failure(),
            Some(1) => std::future::pending().await,
            Some(_) => self.state().kill_server(),
            None => {}
        }
        Ok(())
    }

    async fn stop(&mut self) -> Result<(), DriverError> {
        self.think().await;
        let mut state = self.state();
        if Arc::strong_count(&state.calls) > 1 {
            state.broken_rules.push("a stop under a call");
        }
        if state.will_not_stop || state.is_unlucky() {
            state.has_lied |= state.bad_luck > 0 && state.is_healthy() && state.dice.bool();
            return if state.has_lied { Ok(()) } else { failure() };
        }
        state.switch_off();
        Ok(())
    }

    async fn is_running(&mut self) -> Option<bool> {
        self.think().await;
        let mut state = self.state();
        (!state.has_no_status && !state.is_unlucky()).then(|| state.running_since.is_some())
    }
}

#[async_trait]
impl Link for World {
    async fn send(&self, _: Recorded<Scrubbed<Outbound>>) -> Result<Answer, SendError> {
        unreachable!("a supervisor only probes")
    }

    async fn probe(&self, _: Probe) -> Result<u16, SendError> {
        self.state().is_healthy().then_some(200).ok_or(SendError::Broken)
    }
}

impl Clock for World {
    fn now(&self) -> Timestamp {
        Timestamp::constant(1_800_000_000, 0) + self.1.elapsed()
    }
}

#[async_trait]
impl Ledger for World {
    fn history(&self) -> History {
        self.state().history.clone()
    }

    fn append(&self, entry: Entry) {
        let Entry::Machine(told) = entry.clone() else { panic!("{entry:?}") };
        let mut state = self.state();
        state.entries.push((self.1.elapsed(), *told));
        state.history.absorb(entry, self.now());
    }

    async fn commit(&self, _: Durability) -> Result<(), LedgerDown> {
        Ok(())
    }

    fn is_writable(&self) -> bool {
        true
    }

    async fn close(&self) -> Result<(), LedgerDown> {
        Ok(())
    }
}

impl UptimeBudget for World {
    fn check(&self, margin: Usd, _: Timestamp) -> Result<(), Refusal> {
        let state = self.state();
        let has_room = state.budget.is_none_or(|budget| state.spent + margin < budget);
        has_room.then_some(()).ok_or(Refusal::new(Code::BudgetExhausted, "spent"))
    }

    fn spend(&self, _: &Name, cost: Usd, _: Timestamp) {
        let mut state = self.state();
        state.spent = state.spent + cost;
    }
}
