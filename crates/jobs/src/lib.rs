//! One durable queue for all background work.
//!
//! A job waits in a *lane* with others that stand or fall with it, so that a lane which is held up
//! costs one look, however long it is, and holds up no other. A worker leases jobs from its lane and
//! ends each lease with a [`Verdict`]. A store has one gateway, so a start takes every lease back.
//!
//! Whatever a caller wrote or a model answered is sealed for its module, and bound to its row.
//! Files and batches, in OpenAI's form, are a way to give and take many jobs at once.

mod announce;
mod answer;
mod batch;
mod file;
mod lines;
mod queue;
mod runner;
mod verdict;
pub mod view;

pub use answer::Answer;
pub use batch::{BadLine, Details, Item, Items, MOST_ITEMS};
pub use file::{Download, MOST_FILE_BYTES, Upload};
pub use lines::Lines;
pub use queue::{Queue, unavailable};
pub use runner::Rest;
pub use verdict::{LONGEST_BACKOFF, Outcome, Verdict};
