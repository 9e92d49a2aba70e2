//! `doorman-admin`: results go to standard output, progress to standard error.

mod audit;
mod controls;
mod credentials;
mod explain;
mod jobs;
mod keys;
mod listing;
mod machines;
mod rotate;
mod scan;
mod setup;
mod values;

use std::io::{self, Write};
use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};
use doorman::{Admin, Home, Reached};
use doorman_audit_ledger::LedgerError;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    /// Store the next secret of a provider credential, or rotate the master key, the ledger's or a client's
    RotateKey(rotate::RotateKey),
    /// List and revoke provider credentials
    #[command(subcommand)]
    Credential(credentials::Command),
    /// Stop calls at once, open ones included, until `resume`
    Pause(controls::Scope),
    /// Let paused calls through again
    Resume(controls::Scope),
    /// Grant, list and revoke temporary premium
    #[command(subcommand)]
    Override(controls::OverrideCommand),
    /// Show each upstream's state, health, breaker, queue and spending today
    Status(machines::Status),
    /// Start, stop, hold and show the machines that run on demand
    #[command(subcommand)]
    Burst(machines::Burst),
    /// List, show, cancel and retry background jobs and batches
    #[command(subcommand)]
    Job(jobs::Command),
    /// Show each candidate of a request, why it would be dropped, and its quote; nothing is sent
    Explain(explain::Explain),
    /// Show what would be hidden from an external model
    Scan(scan::Scan),
    /// Verify, search, export and archive the ledger
    #[command(subcommand)]
    Audit(audit::Command),
    /// Copy the ledger, the store and the configuration, but not the master key
    Backup {
        /// A new folder
        #[arg(value_name = "DIR")]
        to: PathBuf,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Arguments::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let output = match error.downcast_ref() {
                Some(LedgerError::Output(error)) => Some(error),
                _ => error.downcast_ref::<io::Error>(),
            };
            // A reader such as `head` has all that it wants.
            if output.is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
                eprintln!("error: {error:#}");
            }
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: Arguments) -> anyhow::Result<()> {
    doorman::forbid_core_dumps()?;
    let is_named = arguments.config.is_some();
    let home = Home::locate(arguments.config);
    match arguments.command {
        Command::Init(init) => init.run(home?, actor()).await,
        Command::Check => setup::check(&home?).await,
        Command::Key(command) => with_admin(home?, async |admin| command.run(admin).await).await,
        Command::RotateKey(rotate) => {
            with_admin(home?, async |admin| rotate.run(admin).await).await
        }
        Command::Credential(command) => {
            with_admin(home?, async |admin| command.run(admin).await).await
        }
        Command::Pause(scope) => with_admin(home?, async |admin| scope.pause(admin).await).await,
        Command::Resume(scope) => with_admin(home?, async |admin| scope.resume(admin).await).await,
        Command::Override(command) => {
            let requester = sudoer().unwrap_or_else(account);
            with_admin(home?, async |admin| command.run(admin, requester).await).await
        }
        Command::Status(status) => {
            with_admin(home?, async |admin| status.upstreams(admin).await).await
        }
        Command::Burst(command) => with_admin(home?, async |admin| command.run(admin).await).await,
        Command::Job(command) => with_admin(home?, async |admin| command.run(admin).await).await,
        Command::Explain(explain) => {
            with_admin(home?, async |admin| explain.run(admin).await).await
        }
        Command::Scan(scan) => {
            scan.run(home.ok().filter(|home| is_named || home.config_file.exists()))
        }
        Command::Audit(command) => command.run(home?).await,
        Command::Backup { to } => {
            Admin::back_up(&home?, &to).await?;
            eprintln!("The master key is not in it; keep a copy of that elsewhere.");
            Ok(writeln!(io::stdout(), "backed up to {}", to.display())?)
        }
    }
}

/// Closes the store afterwards, which leaves all of it in its one file.
async fn with_admin<T, E: Into<anyhow::Error>>(
    home: Home,
    work: impl AsyncFnOnce(&Admin) -> Result<T, E>,
) -> anyhow::Result<T> {
    let admin = Admin::open(home, actor()).await?;
    let outcome = work(&admin).await;
    admin.close().await;
    outcome.map_err(Into::into)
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
