//! Which deployment answers a call, and at what price.
//!
//! Routing is one idea: an alias and a tier give an ordered list of [`Candidate`]s; take the first
//! that nothing rules out, and remember why each earlier one was [`Passed`] over.

mod passed;
mod price;
mod routes;

pub use passed::Passed;
pub use price::Price;
pub use routes::{Candidate, Deployment, Model, Routes};
