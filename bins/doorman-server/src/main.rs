//! `doorman-server`: the gateway behind HTTP.

use std::{io, path::PathBuf, process::ExitCode, thread};

use clap::Parser;
use doorman::{Doorman, Home};
use doorman_http::Server;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The one door for a company's AI calls.
///
/// SIGTERM or Ctrl-C lets open calls finish and then stops. SIGHUP reloads the configuration, which
/// also happens whenever its file changes.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The configuration file [default: $DOORMAN_CONFIG, else ~/.service-slm/doorman.toml]
    #[arg(long, value_name = "PATH")]
    config: Option<PathBuf>,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    match runtime().map_err(Into::into).and_then(|runtime| runtime.block_on(serve(arguments))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// On one core there is no work to steal, and the simpler scheduler is cheaper.
fn runtime() -> io::Result<Runtime> {
    let mut builder = match thread::available_parallelism().map(usize::from) {
        Ok(1) => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    builder.enable_all().build()
}

async fn serve(arguments: Arguments) -> anyhow::Result<()> {
    let mut signals = Signals::listen()?;
    doorman::forbid_core_dumps()?;
    allow_all_open_files();

    let builder = Doorman::builder(Home::locate(arguments.config)?)?;
    let server = Server::bind(builder.config().server.clone())?;
    let doorman = builder.start().await?;

    tracing::info!("listening on {}", server.url());
    server.serve(doorman.gateway(), signals.until_stop(|| doorman.reload())).await;
    doorman.shutdown().await?;
    tracing::info!("stopped");
    Ok(())
}

/// Each open call takes two sockets, and the usual soft limit is 1,024 files.
fn allow_all_open_files() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::warn!("the limit on open files could not be raised: {error}");
    }
}

struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hangup: Signal,
}

impl Signals {
    fn listen() -> io::Result<Self> {
        // A file at its size limit must be a write error for the ledger to handle, not a death.
        _ = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    async fn until_stop(&mut self, reload: impl Fn()) {
        loop {
            tokio::select! {
                _ = self.terminate.recv() => break,
                _ = self.interrupt.recv() => break,
                _ = self.hangup.recv() => reload(),
            }
        }
        tracing::info!("stopping once open calls have ended");
    }
}
