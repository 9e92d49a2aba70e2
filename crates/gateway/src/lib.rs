//! The way of one call, written once, over ports alone.
//!
//! ```text
//! identify -> read -> permit -> route -> scrub -> reserve -> record -> send -> relay -> settle -> record
//! ```
//!
//! It runs forward once. Only `route` to `send` repeats, for the next candidate, and never after a
//! byte has reached the caller. A call's tab settles and records when it is dropped, so a
//! disconnect, a timeout or a shutdown cannot skip either.

mod agenda;
mod airlock;
mod attempt;
mod background;
mod berth;
mod body;
mod call;
mod conversation;
mod desk;
mod errand;
mod fault;
mod gateway;
mod idempotency;
mod limits;
mod meter;
mod parcel;
mod queue;
mod refusals;
mod rehearsal;
mod relay;
mod reply;
mod room;
mod route;
mod setup;
mod status;
mod tab;
mod usable;
mod watch;

pub use background::{Accepted, Counter, JobRunner, JobSettings, Listing};
pub use doorman_jobs::{Download, MOST_FILE_BYTES, Upload};
pub use doorman_moduleid_policy::Intent;
pub use gateway::{Gateway, Ports};
pub use limits::Limits;
pub use queue::{Queue, QueueSettings, QueueStatus};
pub use rehearsal::Considered;
pub use relay::Events;
pub use reply::{Content, Receipt, Rejection, Reply};
pub use setup::{Endpoint, Setup, Webhook};
pub use status::{Health, UpstreamStatus};
