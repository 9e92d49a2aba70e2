//! What `docs/ledger-format.md` specifies, with no I/O.

mod fields;
mod lanes;
pub(crate) mod line;
pub(crate) mod position;
pub(crate) mod signing;
pub(crate) mod tree;
mod value;
