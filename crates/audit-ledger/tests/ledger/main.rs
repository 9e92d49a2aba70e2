//! The ledger on a real disk, with the shipped verifier as the judge.
#![cfg(test)]

mod chain;
mod checkpoints;
mod export;
mod query;
mod recovery;
mod scene;
mod upkeep;
