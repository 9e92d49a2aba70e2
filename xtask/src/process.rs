//! Other programs: those run to their end, and servers that must not outlive this command.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const STOP_TIMEOUT: Duration = Duration::from_secs(60);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Whether Ctrl-C or SIGTERM has come since the first [`Server`] started.
pub(crate) fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

pub(crate) fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?)
}

/// Runs a command to its end; failure is an error.
pub(crate) trait Run {
    /// Shows its output as progress, leaving standard output to our own result.
    fn run(&mut self) -> Result<()>;
    /// Returns its output.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        finish(self.stdout(io::stderr())).map(drop)
    }

    fn read(&mut self) -> Result<String> {
        Ok(String::from_utf8(finish(self.stdout(Stdio::piped()))?)?.trim().to_owned())
    }
}

fn finish(command: &mut Command) -> Result<Vec<u8>> {
    let output = spawn(command)?.wait_with_output()?;
    ensure!(output.status.success(), "{} failed ({})", program(command), output.status);
    Ok(output.stdout)
}

fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| format!("cannot run {}", program(command)))
}

fn program(command: &Command) -> String {
    command.get_program().display().to_string()
}

/// A program in the background, stopped when dropped.
pub(crate) struct Server {
    program: String,
    child: Child,
}

impl Server {
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        // From here on, dying at a signal would leave the server behind.
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
        }
        let child = spawn(command.stdin(Stdio::null()).stdout(io::stderr()))?;
        Ok(Self { program: program(command), child })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    /// Polls until `probe` finds something, unless the server ends or we are interrupted first.
    pub(crate) fn wait_for<T>(
        &mut self,
        what: &str,
        timeout: Duration,
        mut probe: impl FnMut() -> Option<T>,
    ) -> Result<T> {
        let start = Instant::now();
        loop {
            if let Some(found) = probe() {
                return Ok(found);
            }
            ensure!(!interrupted(), "interrupted while waiting for {what}");
            if let Some(status) = self.child.try_wait()? {
                bail!("{} ended ({status}) before {what}", self.program);
            }
            ensure!(start.elapsed() < timeout, "waited {timeout:?} in vain for {what}");
            sleep(POLL_INTERVAL);
        }
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Asked first, so that it can stop children of its own.
        if self.is_running() {
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        }
        let start = Instant::now();
        while self.is_running() && start.elapsed() < STOP_TIMEOUT {
            sleep(POLL_INTERVAL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
