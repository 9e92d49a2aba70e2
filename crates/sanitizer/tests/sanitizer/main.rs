//! The sanitizer, as its callers see it.

mod find;
