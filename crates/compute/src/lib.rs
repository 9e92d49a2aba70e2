//! Runs model servers and GPU machines: started when a call needs one, ready only when its server
//! is healthy, paid for by the second, and never left behind.
//!
//! [`Drivers`] switch machines on and off. A [`Supervised`] machine decides when, for any driver.

mod board;
mod books;
mod drivers;
mod machine;
mod meter;
mod supervisor;

pub use board::Parting;
pub use drivers::Drivers;
pub use machine::{Profile, Supervised};
