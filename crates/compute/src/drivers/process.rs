//! A model server as a child process.

use std::{process::Stdio, sync::Arc, time::Duration};

use async_trait::async_trait;
use doorman_core::{Driver, DriverError, Environment, Link, Name, Probe, Program};
use tokio::{io::AsyncReadExt, process::ChildStderr, task::JoinHandle, time::timeout};

use super::{LAST_WORDS_BYTES, bare, group::Group, log_last_words};

pub(super) struct Process {
    upstream: Name,
    program: Program,
    env: Environment,
    link: Arc<dyn Link>,
    /// With the task that reads its error output.
    running: Option<(Group, JoinHandle<Vec<u8>>)>,
    last_words: Vec<u8>,
}

impl Process {
    pub(super) fn new(
        upstream: Name,
        program: Program,
        env: Environment,
        link: Arc<dyn Link>,
    ) -> Self {
        Self { upstream, program, env, link, running: None, last_words: Vec::new() }
    }
}

#[async_trait]
impl Driver for Process {
    async fn start(&mut self) -> Result<(), DriverError> {
        self.last_words.clear();
        // Its health would be taken for that of ours, and it would be sent the prompts.
        if self.link.probe(Probe::Health).await.is_ok() {
            return Err(DriverError(
                "cannot start, since another server answers at its `url`".into(),
            ));
        }
        let mut command = bare(&self.program, &self.env);
        command.stderr(Stdio::piped());
        let mut group = Group::start(command)
            .map_err(|error| DriverError(format!("could not be started: {error}")))?;
        let listener = tokio::spawn(end_of(group.child.stderr.take()));
        self.running = Some((group, listener));
        Ok(())
    }

    async fn stop(&mut self) -> Result<(), DriverError> {
        if let Some((group, listener)) = self.running.take() {
            group.stop().await;
            // One that has left the group may still hold the pipe.
            let heard = timeout(Duration::from_secs(1), listener).await;
            self.last_words = heard.ok().and_then(Result::ok).unwrap_or_default();
        }
        Ok(())
    }

    async fn is_running(&mut self) -> Option<bool> {
        Some(self.running.is_some())
    }

    async fn ended(&mut self) -> DriverError {
        let Some((group, _)) = &mut self.running else { return std::future::pending().await };
        DriverError(match group.child.wait().await {
            Ok(status) => format!("ended with {status}"),
            Err(error) => format!("was lost: {error}"),
        })
    }

    /// Once it has served calls its output may hold prompts, so only this logs it.
    fn log_failed_start(&mut self) {
        log_last_words(&self.upstream, &self.last_words);
    }
}

async fn end_of(mut output: Option<ChildStderr>) -> Vec<u8> {
    let mut end = Vec::new();
    while let Some(output) = &mut output
        && let Ok(1..) = output.read_buf(&mut end).await
    {
        end.drain(..end.len().saturating_sub(LAST_WORDS_BYTES));
    }
    end
}
