//! A supervised model server, as calls and operators see it.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ledger::Uptime;
use crate::{ModuleId, Name, Refusal, Usd};

/// A model server that Doorman starts and stops.
#[async_trait]
pub trait Machine: Send + Sync {
    /// Lets a call of `module` in, if that needs no wait.
    fn enter(&self, module: &ModuleId) -> Option<Box<dyn Visit>>;

    /// Wakes it, and waits for up to its `start_timeout` to let the call in.
    async fn wake(&self, module: &ModuleId) -> Result<Box<dyn Visit>, Refusal>;

    /// How it stands.
    fn status(&self) -> MachineStatus;
}

/// One call's stay. The machine is not stopped until it is dropped.
pub trait Visit: Send + Sync {
    /// The call is being sent: the machine's time is now its module's.
    fn begin(&mut self);

    /// The call failed in a way that a dead machine would explain.
    fn doubt(&self);
}

/// What pays for uptime.
pub trait UptimeBudget: Send + Sync {
    /// Refuses if `margin` is not left. A small budget is asked for less.
    fn check(&self, margin: Usd, now: Timestamp) -> Result<(), Refusal>;

    /// Charges the upstream `name` for time that has passed.
    fn spend(&self, name: &Name, cost: Usd, now: Timestamp);
}

/// What an operator wants of a machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Start now, as a call would have it.
    Start,
    /// Stop when the running calls have ended, held or not.
    Stop,
    /// Run until then, used or not.
    Hold(Timestamp),
}

/// Where a machine is in its life.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Doorman has not yet found out.
    #[default]
    Unknown,
    /// It does not run.
    Stopped,
    /// Its server is not healthy yet.
    Starting,
    /// It takes calls.
    Ready,
    /// It has failed a call or a probe, and calls wait for the next probe.
    Doubtful,
    /// It stops when its calls have ended.
    Draining,
    /// It has been asked to stop.
    Stopping,
    /// That failed, and will be tried again.
    StopFailed,
    /// Its last start failed, and the next must wait.
    BackingOff,
}

/// How a machine stands.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineStatus {
    /// Where it is in its life.
    pub state: Phase,
    /// The calls on it.
    pub calls: u32,
    /// The calls that wait for it to start.
    pub waiting: u32,
    /// When it was started, if it runs.
    pub started_at: Option<Timestamp>,
    /// When it stops if no call comes.
    pub stops_at: Option<Timestamp>,
    /// The end of an operator's hold.
    pub held_until: Option<Timestamp>,
    /// Whether an operator's order has yet to be taken up.
    pub has_order: bool,
    /// Why it cannot start, or why its last start or stop failed.
    pub fault: Option<String>,
    /// Its uptime on this UTC day. Nothing for those who may not see spending.
    pub today: Option<Uptime>,
}
