//! Which capacity answers a call, and at what price.
//!
//! Routing is one idea: an alias and a tier give an ordered list of [`Candidate`]s; take the first
//! that nothing rules out, and remember why each earlier one was [`Passed`] over. Providers' classes
//! of capacity, their switches and their prices are all data.

mod breaker;
mod candidate;
mod deployment;
mod dialect;
mod passed;
mod price;
mod price_list;
mod routes;

pub use breaker::{Breaker, BreakerSettings, Passage};
pub use candidate::{Candidate, OUTPUT_TOO_LONG, Offer, Report, Served, Shape};
pub use deployment::{Class, Deployment, Provisioned, WhenFull};
pub use passed::Passed;
pub use price::{Factor, LongContext, Price};
pub use price_list::PriceList;
pub use routes::{Model, Routes};
