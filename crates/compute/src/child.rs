//! A process, with all that it starts, that cannot outlive Doorman.

use std::process::{ExitStatus, Stdio};
use std::{env, io, time::Duration};

use doorman_core::Lifecycle;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};

/// Leads the process group, and ends it when its input closes. The system closes that pipe however
/// Doorman dies, `kill -9` included.
const WARDEN: &str = "trap '' TERM; read _; kill -TERM 0; sleep 5; kill -KILL 0";
const STOP_GRACE: Duration = Duration::from_secs(5);
const LAST_WORDS_BYTES: usize = 2048;

/// All that a child inherits. Doorman's own environment may hold secrets and the master key's path.
const INHERITED: [&str; 8] =
    ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "LD_LIBRARY_PATH"];

pub(crate) struct Group {
    warden: Child,
    server: Child,
    output: Option<ChildStderr>,
}

impl Group {
    pub(crate) fn start(how: &Lifecycle) -> io::Result<Self> {
        let mut warden = bare(std::process::Command::new("/bin/sh"));
        let warden = warden.args(["-c", WARDEN]).stdin(Stdio::piped()).process_group(0).spawn()?;
        let group = leader(&warden).ok_or(io::ErrorKind::NotFound)?;
        let gpus = env::vars_os()
            .filter(|(name, _)| name.as_encoded_bytes().ends_with(b"_VISIBLE_DEVICES"));
        let mut server = bare(how.program.command())
            .envs(gpus)
            .envs(&how.env)
            .stderr(Stdio::piped())
            .process_group(group.as_raw_pid())
            .spawn()?;
        Ok(Self { warden, output: server.stderr.take(), server })
    }

    /// Waits for the server to end, keeping the end of its error output in `last_words`.
    pub(crate) async fn exit(&mut self, last_words: &mut Vec<u8>) -> io::Result<ExitStatus> {
        let mut output = self.output.as_mut();
        let listen = async {
            while let Some(output) = &mut output
                && let Ok(1..) = output.read_buf(last_words).await
            {
                last_words.drain(..last_words.len().saturating_sub(LAST_WORDS_BYTES));
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = listen => never,
            exit = self.server.wait() => exit,
        }
    }

    /// Asks the whole group to end, and then ends whatever is left of it.
    pub(crate) async fn stop(mut self) {
        // The warden is not waited for until the end, so its id cannot have passed to another group.
        let Some(group) = leader(&self.warden) else { return };
        _ = kill_process_group(group, Signal::TERM);
        _ = tokio::time::timeout(STOP_GRACE, self.server.wait()).await;
        _ = kill_process_group(group, Signal::KILL);
        _ = self.server.kill().await;
        _ = self.warden.wait().await;
    }
}

fn bare(command: std::process::Command) -> Command {
    let mut command = Command::from(command);
    let inherited = INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    command
        .env_clear()
        .envs(inherited)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

fn leader(warden: &Child) -> Option<Pid> {
    Pid::from_raw(warden.id()?.try_into().ok()?)
}
