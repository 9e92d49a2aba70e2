//! The only code that calls out.
//!
//! A request goes to its configured host and nowhere else: redirects are not followed, none of the
//! caller's headers is passed on, and of an answer's headers only a few known ones come back. An
//! upstream that repeats its credential has it masked.
//!
//! A connection is driven inside the task of the call that uses it, which saves a hand-over between
//! tasks for each event, and makes dropping a call close its connection.
#![expect(clippy::disallowed_methods, reason = "egress is a custodian of credentials")]

mod answer;
mod batch;
mod client;
mod connection;
mod dial;
mod dialect;
mod link;
mod mask;
mod notice;
mod outlet;
mod pool;
mod proxy;
mod scale;
mod tls;
mod webhook;

pub use link::HttpEgress;
pub use webhook::{LedgerLines, Webhook};
