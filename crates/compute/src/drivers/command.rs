//! A machine that the operator's own programs start and stop.

use std::os::unix::fs::FileExt;
use std::{io, process::ExitStatus};

use async_trait::async_trait;
use doorman_core::{Driver, DriverError, Environment, Name, Program};

use super::{LAST_WORDS_BYTES, bare, group::Group, log_last_words};

pub(super) struct Commands {
    pub(super) upstream: Name,
    pub(super) start: Program,
    pub(super) stop: Program,
    pub(super) status: Option<Program>,
    pub(super) env: Environment,
}

impl Commands {
    /// Gives its status and the end of its error output. Dropping this ends it.
    async fn run(&self, program: &Program) -> io::Result<(ExitStatus, Vec<u8>)> {
        // Not a pipe, whose closing would kill a server that it leaves running.
        let output = tempfile::tempfile()?;
        let mut command = bare(program, &self.env);
        command.stderr(output.try_clone()?);
        let mut group = Group::start(command)?;
        let status = group.child.wait().await?;
        group.release().await;
        let mut end = vec![0; LAST_WORDS_BYTES];
        let read = output
            .read_at(&mut end, output.metadata()?.len().saturating_sub(LAST_WORDS_BYTES as u64))?;
        end.truncate(read);
        Ok((status, end))
    }

    async fn switch(&self, name: &str, program: &Program) -> Result<(), DriverError> {
        let how = match self.run(program).await {
            Ok((status, _)) if status.success() => return Ok(()),
            Ok((status, words)) => {
                log_last_words(&self.upstream, &words);
                format!("ended with {status}")
            }
            Err(error) => format!("could not be run: {error}"),
        };
        Err(DriverError(format!("did not {name}, since its `{name}` program {how}")))
    }
}

#[async_trait]
impl Driver for Commands {
    async fn start(&mut self) -> Result<(), DriverError> {
        self.switch("start", &self.start).await
    }

    async fn stop(&mut self) -> Result<(), DriverError> {
        self.switch("stop", &self.stop).await
    }

    async fn is_running(&mut self) -> Option<bool> {
        match self.run(self.status.as_ref()?).await.ok()?.0.code()? {
            0 => Some(true),
            1 | 3 => Some(false),
            _ => None,
        }
    }
}
