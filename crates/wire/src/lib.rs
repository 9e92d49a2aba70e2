//! The providers' formats, with no I/O.
//!
//! Nothing here builds a JSON tree. A body is scanned once for the members that Doorman governs,
//! and edits are spliced into the original bytes, so that everything else (unknown fields, key
//! order, the digits of numbers) arrives as the caller wrote it.

pub mod chat;
pub mod json;
pub mod sse;
