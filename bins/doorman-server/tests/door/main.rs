//! The real binaries, run in a scratch home against upstreams on loopback.
//!
//! `cargo xtask test` builds both binaries and installs what the tests of the real model need.
#![cfg(test)]

mod admin;
mod airlock;
mod audit;
mod bad_input;
mod batch_troubles;
mod batches;
mod burst;
mod calls;
mod clients;
mod configuration;
mod copies;
mod custody;
mod faults;
mod guardrails;
mod identity;
mod job_crashes;
mod jobs;
mod kubernetes;
mod model_server;
mod money;
mod on_the_record;
mod providers;
mod queues;
mod retries;
mod rig;
mod rotation;
mod routes;
mod state;
mod stored_formats;
mod streams;
mod tiers;
mod tls;
mod untouched;
