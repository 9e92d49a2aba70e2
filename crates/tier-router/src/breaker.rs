//! Stops calling an upstream that keeps failing, and tries it again with one call.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// When a breaker opens, and for how long.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BreakerSettings {
    /// How many attempts in a row must fail.
    pub failures: u32,
    /// How long the upstream is then left alone.
    pub cool_down: Duration,
}

impl Default for BreakerSettings {
    fn default() -> Self {
        Self { failures: 5, cool_down: Duration::from_secs(30) }
    }
}

/// One upstream's circuit breaker.
#[derive(Debug)]
pub struct Breaker {
    settings: BreakerSettings,
    state: Mutex<State>,
}

#[derive(Debug, Clone, Copy)]
enum State {
    Closed { failures: u32 },
    Open { until: Instant },
    Probing,
}

impl Breaker {
    /// A closed breaker.
    pub fn new(settings: BreakerSettings) -> Self {
        Self { settings, state: Mutex::new(State::Closed { failures: 0 }) }
    }

    /// `closed`, `open`, or `half_open` once one call may probe the upstream.
    pub fn state(&self, now: Instant) -> &'static str {
        match *self.state.lock() {
            State::Closed { .. } => "closed",
            State::Open { until } if now < until => "open",
            State::Open { .. } | State::Probing => "half_open",
        }
    }

    /// Lets one attempt through, or says how long to wait.
    pub fn admit(&self, now: impl FnOnce() -> Instant) -> Result<Passage<'_>, Duration> {
        let mut state = self.state.lock();
        let probing_since = match *state {
            State::Closed { .. } => None,
            State::Probing => return Err(Duration::from_secs(1)),
            State::Open { until } => {
                if let Some(wait) =
                    until.checked_duration_since(now()).filter(|wait| !wait.is_zero())
                {
                    return Err(wait);
                }
                *state = State::Probing;
                Some(until)
            }
        };
        Ok(Passage { breaker: self, probing_since })
    }
}

/// One attempt that was let through. Dropped with no verdict, it leaves the probe to the next.
#[derive(Debug)]
pub struct Passage<'a> {
    breaker: &'a Breaker,
    probing_since: Option<Instant>,
}

impl Passage<'_> {
    /// Says whether the upstream was well. Attempts from before it opened change nothing.
    pub fn report(mut self, was_well: bool, now: impl FnOnce() -> Instant) {
        let BreakerSettings { failures: most, cool_down } = self.breaker.settings;
        let mut state = self.breaker.state.lock();
        let failures = match (*state, self.probing_since.take()) {
            (_, Some(_)) => most,
            (State::Closed { failures }, None) => failures + 1,
            (_, None) => return,
        };
        *state = match was_well {
            true => State::Closed { failures: 0 },
            false if failures >= most => State::Open { until: now() + cool_down },
            false => State::Closed { failures },
        };
    }
}

impl Drop for Passage<'_> {
    fn drop(&mut self) {
        if let Some(until) = self.probing_since {
            *self.breaker.state.lock() = State::Open { until };
        }
    }
}
