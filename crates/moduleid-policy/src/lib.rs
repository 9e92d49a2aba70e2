//! Who is calling, what they may do, and how much.
//!
//! The client key alone says who is calling. An [`Intent`] can only choose among the modules and
//! workflows that the key already has.

mod budget;
mod intent;
mod keys;
mod permit;

pub use budget::{Budget, Hold};
pub use intent::{Intent, MAX_ID_BYTES};
pub use keys::{Keyring, Rights, mint};
pub use permit::{Module, Permit, Policy, Workflow};
