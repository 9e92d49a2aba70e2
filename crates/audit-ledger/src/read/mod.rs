//! Reading a ledger, which a writer may be adding to meanwhile.

pub(crate) mod days;
pub(crate) mod export;
pub(crate) mod feed;
pub(crate) mod filter;
pub(crate) mod latest;
mod parallel;
mod query;
pub(crate) mod reader;
mod trail;
pub(crate) mod trust;
pub(crate) mod verify;
pub(crate) mod walk;
