//! Doorman's development commands. They need only cargo and a C compiler, and no root.

#[cfg(target_os = "linux")]
mod bench;
mod cache;
mod cargo;
mod home;
mod model;
mod process;
mod test;
mod toolbox;
mod up;

use anyhow::Result;
use clap::Parser;

/// Doorman's development commands
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Serve a real local model through Doorman, installing whatever is missing
    Up(up::Options),
    /// Install what the tests need, and run them
    Test(test::Options),
    /// Measure Doorman beside nginx and TensorZero
    #[cfg(target_os = "linux")]
    Bench(bench::Options),
    /// Print the path of a tool, installing it if need be
    Tool { name: toolbox::Tool },
    /// Print the path of a model's GGUF file, fetching it if need be
    Model {
        #[arg(default_value = model::DEFAULT, help = model::HELP)]
        model: model::Source,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Up(options) => up::run(&options)?,
        Task::Test(options) => test::run(&options)?,
        #[cfg(target_os = "linux")]
        Task::Bench(options) => bench::run(&options)?,
        Task::Tool { name } => println!("{}", name.path()?.display()),
        Task::Model { model } => println!("{}", model.fetch()?.display()),
    }
    Ok(())
}
