//! The real binaries, run in a scratch home against upstreams on loopback.
//!
//! `cargo xtask test` builds both binaries and installs what the tests of the real model need.
#![cfg(test)]

mod admin;
mod airlock;
mod bad_input;
mod calls;
mod configuration;
mod custody;
mod identity;
mod model_server;
mod on_the_record;
mod rig;
mod stored_formats;
mod streams;
mod tls;
mod untouched;
