//! `doorman-admin`: results go to standard output, progress to standard error.

mod audit;
mod controls;
mod explain;
mod keys;
mod rotate;
mod scan;
mod setup;
mod values;

use std::io::{self, Write};
use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};
use doorman::{Admin, Home, Reached};

/// Sets up Doorman, manages its keys and verifies its ledger, whether or not a server is running.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The configuration file [default: $DOORMAN_CONFIG, else ~/.service-slm/doorman.toml]
    #[arg(long, value_name = "PATH", global = true)]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Create whatever is missing (configuration, master key, store) and overwrite nothing
    Init(setup::Init),
    /// Validate the configuration and say what would stop a start
    Check,
    /// Manage the keys that callers present
    #[command(subcommand)]
    Key(keys::Command),
    /// Store the first or next secret of a provider credential, from standard input or a prompt
    RotateKey(rotate::RotateKey),
    /// Stop calls at once, open ones included, until `resume`
    Pause(controls::Scope),
    /// Let paused calls through again
    Resume(controls::Scope),
    /// Grant, list and revoke temporary premium
    #[command(subcommand)]
    Override(controls::OverrideCommand),
    /// Show each candidate of a request, why it would be dropped, and its quote; nothing is sent
    Explain(explain::Explain),
    /// Show what would be hidden from an external model
    Scan(scan::Scan),
    /// Work with the ledger
    #[command(subcommand)]
    Audit(audit::Command),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Arguments::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // A reader such as `head` has all that it wants.
            if error
                .downcast_ref::<io::Error>()
                .is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe)
            {
                eprintln!("error: {error:#}");
            }
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let is_named = arguments.config.is_some();
    let home = Home::locate(arguments.config);
    let open = async |home: Result<Home, doorman::Error>| Admin::open(home?, actor()).await;
    match arguments.command {
        Command::Init(init) => init.run(home?, actor()).await,
        Command::Check => setup::check(&home?).await,
        Command::Key(command) => command.run(&open(home).await?).await,
        Command::RotateKey(rotate) => rotate.run(&open(home).await?).await,
        Command::Pause(scope) => scope.pause(&open(home).await?).await,
        Command::Resume(scope) => scope.resume(&open(home).await?).await,
        Command::Override(command) => {
            command.run(&open(home).await?, sudoer().unwrap_or_else(account)).await
        }
        Command::Explain(explain) => explain.run(&open(home).await?).await,
        Command::Scan(scan) => {
            scan.run(home.ok().filter(|home| is_named || home.config_file.exists()))
        }
        Command::Audit(command) => command.run(&home?),
    }
}

/// Who the ledger says made a change.
fn actor() -> String {
    sudoer().map_or_else(account, |person| format!("{} (sudo by {person})", account()))
}

fn account() -> String {
    whoami::username().unwrap_or_else(|_| "unknown".into())
}

fn sudoer() -> Option<String> {
    std::env::var("SUDO_USER").ok()
}

/// For a change that may have had nothing to do.
fn report_unless_idle(reached: Option<Reached>, done: &str, idle: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", if reached.is_some() { done } else { idle })?;
    reached.into_iter().for_each(report);
    Ok(())
}

fn report(reached: Reached) {
    eprintln!(
        "{}",
        match reached {
            Reached::InForce => "The running server obeys the change and has recorded it.",
            Reached::NextStart => "No server is running; the next start will record the change.",
            Reached::Unconfirmed =>
                "The change is stored, but the running server has not confirmed it; see its log.",
        }
    );
}
