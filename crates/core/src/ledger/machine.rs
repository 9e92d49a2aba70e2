//! Machines' starts, stops and uptime.

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use crate::{ComputeTier, ModuleId, Name, Usd, utc_day};

/// Something that happened to a machine that Doorman runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineEntry {
    /// Whose machine it is.
    pub upstream: Name,
    /// Where it runs.
    pub compute_tier: ComputeTier,
    /// What happened.
    pub event: MachineEvent,
    /// Why it was started or stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Name>,
    /// What went wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    /// The time that it ran since its last entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uptime: Option<Uptime>,
}

/// What can happen to a machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MachineEvent {
    /// It is about to be started.
    Start,
    /// It was found running.
    Found,
    /// Its server is healthy.
    Ready,
    /// It still runs.
    Running,
    /// It could not be stopped.
    StopFailed,
    /// It no longer runs.
    Stop,
}

/// Time that a machine ran, and whose it was.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uptime {
    /// All of it.
    pub ms: u64,
    /// Its price.
    pub cost_usd: Usd,
    /// The part with no call on it, starting and stopping included.
    pub idle_ms: u64,
    /// What is left of the price after `shares`.
    pub idle_cost_usd: Usd,
    /// The rest, by module.
    pub shares: Vec<Share>,
}

/// One module's part of some [`Uptime`]. Calls that run together divide the time evenly.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// Whose it is.
    pub module: ModuleId,
    /// How long.
    pub ms: u64,
    /// Its price.
    pub cost_usd: Usd,
}

impl Uptime {
    /// Counts `more` in.
    pub fn add(&mut self, more: &Self) {
        (self.ms, self.idle_ms) = (self.ms + more.ms, self.idle_ms + more.idle_ms);
        self.cost_usd = self.cost_usd + more.cost_usd;
        self.idle_cost_usd = self.idle_cost_usd + more.idle_cost_usd;
        for share in &more.shares {
            match self.shares.binary_search_by(|one| one.module.cmp(&share.module)) {
                Ok(at) => {
                    let kept = &mut self.shares[at];
                    (kept.ms, kept.cost_usd) = (kept.ms + share.ms, kept.cost_usd + share.cost_usd);
                }
                Err(at) => self.shares.insert(at, share.clone()),
            }
        }
    }
}

/// What one machine's entries amount to.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineHistory {
    /// Set from a start to its stop.
    pub run: Option<Run>,
    day: Date,
    on_that_day: Uptime,
}

/// One stretch of a machine's life.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// Where it runs.
    pub compute_tier: ComputeTier,
    /// When it began.
    pub started_at: Timestamp,
    /// Whether its server has been healthy.
    pub was_ready: bool,
    /// Up to when it has been charged.
    pub charged_to: Timestamp,
    /// When its idle clock began.
    pub last_used_at: Timestamp,
}

impl MachineHistory {
    /// Takes the machine's next entry into account.
    pub fn absorb(&mut self, entry: &MachineEntry, at: Timestamp) {
        if utc_day(at) > self.day {
            (self.day, self.on_that_day) = (utc_day(at), Uptime::default());
        }
        entry.uptime.iter().for_each(|uptime| self.on_that_day.add(uptime));
        let fresh = Run {
            compute_tier: entry.compute_tier,
            started_at: at,
            was_ready: false,
            charged_to: at,
            last_used_at: at,
        };
        self.run = match entry.event {
            MachineEvent::Start => Some(fresh),
            MachineEvent::Stop => None,
            MachineEvent::Ready => {
                self.run.map(|run| Run { started_at: run.started_at, was_ready: true, ..fresh })
            }
            _ => Some(Run { charged_to: at, ..self.run.unwrap_or(fresh) }),
        };
    }

    /// Its recorded uptime on the UTC day of `now`.
    pub fn today(&self, now: Timestamp) -> Uptime {
        if utc_day(now) > self.day { Uptime::default() } else { self.on_that_day.clone() }
    }
}
