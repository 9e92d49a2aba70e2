//! The sanitizer, as its callers see it.

mod airlock;
mod find;
