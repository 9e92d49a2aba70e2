//! A process, with all that it starts, that cannot outlive Doorman.

use std::{io, process::Stdio, time::Duration};

use doorman_core::{Environment, Program};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// Leads the process group, and ends it when its input closes. The system closes that pipe however
/// Doorman dies, `kill -9` included.
const WARDEN: &str = "trap '' TERM; read _; kill -TERM 0; sleep 5; kill -KILL 0";
const STOP_GRACE: Duration = Duration::from_secs(5);

pub(super) struct Group {
    warden: Child,
    pub(super) child: Child,
}

impl Group {
    pub(super) fn start(mut command: Command) -> io::Result<Self> {
        let arguments = vec!["-c".into(), WARDEN.into()];
        let shell = Program { path: "/bin/sh".into(), arguments, folder: "/".into() };
        let warden = super::bare(&shell, &Environment::default())
            .stdin(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let group = leader(&warden).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { child: command.process_group(group.as_raw_pid()).spawn()?, warden })
    }

    /// Asks the whole group to end, and then ends whatever is left of it.
    pub(super) async fn stop(mut self) {
        // The warden is not waited for until the end, so its id cannot have passed to another group.
        let Some(group) = leader(&self.warden) else { return };
        _ = kill_process_group(group, Signal::TERM);
        _ = tokio::time::timeout(STOP_GRACE, self.child.wait()).await;
        _ = kill_process_group(group, Signal::KILL);
        _ = self.child.kill().await;
        _ = self.warden.wait().await;
    }

    /// Lets whatever the child has left behind live on.
    pub(super) async fn release(mut self) {
        _ = self.warden.kill().await;
    }
}

fn leader(warden: &Child) -> Option<Pid> {
    Pid::from_raw(warden.id()?.try_into().ok()?)
}
