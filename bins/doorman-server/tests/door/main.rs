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
mod guardrails;
mod identity;
mod model_server;
mod money;
mod on_the_record;
mod retries;
mod rig;
mod stored_formats;
mod streams;
mod tiers;
mod tls;
mod untouched;
