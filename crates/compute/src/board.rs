//! What one machine's supervisor, its calls and its operators share.

use std::{sync::Weak, time::Duration};

use doorman_core::ledger::MachineHistory;
use doorman_core::{Phase, Refusal, Terms};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::{Profile, Supervised, meter::Meter};

/// How soon a condition that only time or spending changes is noticed.
const TICK: Duration = Duration::from_millis(500);

/// Why Doorman has done with a machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Parting {
    /// It is no longer configured. Its stop is retried until it works.
    Removed,
    /// Its upstream has another machine. The same goes, unless it never worked, as with a mistyped name.
    Moved,
    /// Its driver has other settings. If its stop fails, its successor takes it over.
    Replaced,
    /// Doorman is stopping, and waits for no call.
    Shutdown,
}

pub(crate) struct Board {
    pub(crate) terms: Terms,
    pub(crate) phase: Phase,
    /// While set, calls get this in place of a wait.
    pub(crate) refusal: Option<Refusal>,
    pub(crate) fault: Option<String>,
    pub(crate) visits: u32,
    pub(crate) waiting: u32,
    /// The reason for a start that is wanted though nobody may be waiting.
    pub(crate) asked_by: Option<&'static str>,
    pub(crate) must_stop: bool,
    pub(crate) held_until: Option<Instant>,
    pub(crate) parting: Option<Parting>,
    pub(crate) is_gone: bool,
    /// Whether its server has been healthy in this life.
    pub(crate) was_ready: bool,
    /// Until that is gone.
    pub(crate) predecessor: Option<Supervised>,
    pub(crate) successor: Weak<Shared>,
    pub(crate) age: Stopwatch,
    pub(crate) unused: Stopwatch,
    pub(crate) meter: Meter,
    pub(crate) history: MachineHistory,
}

/// It can begin before this host's clock did.
#[derive(Clone, Copy)]
pub(crate) struct Stopwatch(Instant, Duration);

impl Stopwatch {
    pub(crate) fn at(reading: Duration) -> Self {
        Self(Instant::now(), reading)
    }

    pub(crate) fn new() -> Self {
        Self::at(Duration::ZERO)
    }

    pub(crate) fn read(self) -> Duration {
        self.0.elapsed() + self.1
    }
}

impl Board {
    pub(crate) fn hold_left(&self) -> Option<Duration> {
        self.held_until?.checked_duration_since(Instant::now())
    }

    pub(crate) fn wake_for_operator(&mut self) {
        (self.must_stop, self.unused) = (false, Stopwatch::new());
        if !matches!(self.phase, Phase::Ready | Phase::Doubtful) {
            self.asked_by = Some("operator");
        }
    }

    /// Why it should run, if it should.
    pub(crate) fn need(&self) -> Option<&'static str> {
        let reasons = [
            self.terms.idle.is_none().then_some("always"),
            (self.waiting > 0).then_some("call"),
            self.asked_by,
            self.hold_left().map(|_| "hold"),
        ];
        reasons.into_iter().flatten().next()
    }

    /// How long it has left if no call comes. Nothing while it is in use, or if it always runs.
    pub(crate) fn idle_left(&self) -> Option<Duration> {
        let idle = self.terms.idle.filter(|_| self.visits + self.waiting == 0)?;
        Some(idle.saturating_sub(self.unused.read()).max(self.hold_left().unwrap_or_default()))
    }

    /// Whether a stop that keeps failing is to be given up.
    pub(crate) fn must_let_go(&self) -> bool {
        let has_worked = self.was_ready || self.history.run.is_some_and(|run| run.was_ready);
        self.parting > Some(if has_worked { Parting::Moved } else { Parting::Removed })
    }

    /// How far it has passed its longest life.
    pub(crate) fn overdue(&self) -> Option<Duration> {
        self.age.read().checked_sub(self.terms.max_lifetime?)
    }
}

pub(crate) struct Shared {
    pub(crate) profile: Profile,
    board: Mutex<Board>,
    changed: Notify,
}

impl Shared {
    pub(crate) fn new(profile: Profile, terms: Terms, history: MachineHistory) -> Self {
        let board = Board {
            terms,
            phase: Phase::Unknown,
            refusal: None,
            fault: None,
            visits: 0,
            waiting: 0,
            asked_by: None,
            must_stop: false,
            held_until: None,
            parting: None,
            is_gone: false,
            was_ready: false,
            predecessor: None,
            successor: Weak::new(),
            age: Stopwatch::new(),
            unused: Stopwatch::new(),
            meter: Meter::default(),
            history,
        };
        Self { profile, board: Mutex::new(board), changed: Notify::new() }
    }

    /// For reading, and for changes that can wait for the next tick to be noticed.
    pub(crate) fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock()
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Board) -> T) -> T {
        let outcome = change(&mut self.board());
        self.changed.notify_waiters();
        outcome
    }

    /// Waits until `look` finds something. Finding it and acting on it are one step.
    pub(crate) async fn until<T>(&self, mut look: impl FnMut(&mut Board) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&mut self.board()) {
                return found;
            }
            _ = timeout(TICK, changed).await;
        }
    }
}
