//! Who is calling, what they may do, and how much.
//!
//! The client key alone says who is calling. An [`Intent`] can only choose among the modules,
//! workflows and tiers that the key already has. A [`Permit`] then says what one call may do, and
//! [`Quotas`] keep the counters that bound all calls together.

mod budget;
mod burst;
mod controls;
mod intent;
mod keys;
mod pace;
mod permit;
mod purse;
mod quotas;
mod rollout;
mod rules;
mod share;

pub use budget::{Budgets, Hold, Shortfall};
pub use burst::BurstBudget;
pub use controls::Controls;
pub use intent::{Intent, MAX_ID_BYTES};
pub use keys::{Caller, Keyring, mint, new_secret};
pub use pace::{Paced, Paces};
pub use permit::{Permit, check_is_a_client};
pub use purse::Purse;
pub use quotas::{Ask, Funds, Quotas};
pub use rollout::{Placement, Rollout};
pub use rules::{HostedTools, Module, Policy, Premium, WhenUnavailable, Workflow};
