//! The formats, against `serde_json` as the judge.
#![cfg(test)]

mod answers;
mod histories;
mod odd_answers;
mod prompts;
mod quirks;
mod request;
mod said;
mod stream;
mod trip;

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
