//! `cargo xtask bench`: what a call costs Doorman, beside nginx and TensorZero.
//!
//! Machines differ and are noisy, so the yardstick is plain nginx, measured in the same run. The
//! gateway has one core to itself; wrk and a mock upstream that costs almost nothing share another.

mod cores;
mod gateway;
mod jobs;
mod ledger;
mod measure;
mod open_streams;
mod prose;
mod report;
mod rig;
mod routes;
mod row;
mod usage;
mod wrk;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use gateway::Gateway;
use rig::Rig;
use row::Row;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The rows to measure [default: all]
    #[arg(long = "row", value_delimiter = ',', value_name = "ROW,...")]
    rows: Vec<Row>,
    /// The gateways to measure [default: all]
    #[arg(long, value_delimiter = ',', value_name = "GATEWAY,...")]
    only: Vec<Gateway>,
    /// Measure a ledger of ten million entries instead; it needs 9 GB of disk
    #[arg(long, conflicts_with_all = ["rows", "only", "seconds"])]
    ledger: bool,
    /// Measure only what each route costs beside chat, which a run with no choice of rows ends with
    #[arg(long, conflicts_with_all = ["rows", "only", "seconds", "ledger"])]
    routes: bool,
    /// Measure batches, and calls beside a backlog of a million jobs, instead; it needs 4 GB of disk
    #[arg(long, conflicts_with_all = ["rows", "only", "ledger", "routes"])]
    jobs: bool,
    /// The length of each run
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// The number of runs, of which the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Measure the doorman-server and doorman-admin in this folder instead of building them
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if options.ledger {
        return ledger::run(options);
    }
    let rig = Rig::prepare(options)?;
    if options.jobs {
        println!("{}", jobs::tables(&rig)?);
        return Ok(());
    }
    if !options.routes {
        let results: Vec<_> =
            chosen(&options.rows).map(|row| measure::row(&rig, row)).collect::<Result<_>>()?;
        println!("{}\n", report::table(&results));
    }
    if options.rows.is_empty() && chosen(&options.only).any(|gateway| gateway == Gateway::Doorman) {
        println!("{}", routes::table(&rig)?);
    }
    Ok(())
}

/// In the table's order; choosing none means all.
fn chosen<T: ValueEnum + Copy + PartialEq>(choice: &[T]) -> impl Iterator<Item = T> {
    T::value_variants().iter().copied().filter(|item| choice.is_empty() || choice.contains(item))
}
