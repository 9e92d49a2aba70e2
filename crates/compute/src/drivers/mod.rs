//! The standard ways to switch a machine.

mod command;
mod group;
mod kubernetes;
mod process;

use std::{env, process::Stdio, sync::Arc};

use doorman_core::{Compute, Driver, Egress, Environment, Link, LinkError, Means, Name, Program};
use tokio::process::Command;

/// All that a child inherits unasked. Doorman's own environment may hold secrets and the master key's path.
const INHERITED: [&str; 8] =
    ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "LD_LIBRARY_PATH"];

const LAST_WORDS_BYTES: usize = 2048;

/// The [`Compute`] port with the `process`, `command` and `kubernetes` drivers.
pub struct Drivers(pub Arc<dyn Egress>);

impl Compute for Drivers {
    fn driver(
        &self,
        upstream: &Name,
        means: &Means,
        link: Arc<dyn Link>,
    ) -> Result<Box<dyn Driver>, LinkError> {
        let upstream = upstream.clone();
        Ok(match means.clone() {
            Means::Process { program, env } => {
                Box::new(process::Process::new(upstream, program, env, link))
            }
            Means::Command { start, stop, status, env } => {
                Box::new(command::Commands { upstream, start, stop, status, env })
            }
            Means::Kubernetes(workload) => Box::new(kubernetes::Kubernetes {
                scale: self.0.scale(&workload)?,
                pods: workload.pods,
            }),
        })
    }
}

/// `program` with no input or output, and only the variables that it is meant to have.
fn bare(program: &Program, own: &Environment) -> Command {
    let is_inherited = |name: &str| {
        INHERITED.contains(&name)
            || name.ends_with("_VISIBLE_DEVICES")
            || own.inherit.iter().any(|one| one == name)
    };
    let inherited = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_inherited));
    let mut command = Command::from(program.command());
    command.env_clear().envs(inherited).envs(&own.set);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn log_last_words(upstream: &Name, words: &[u8]) {
    for line in String::from_utf8_lossy(words).lines() {
        tracing::warn!("`{upstream}` said: {line}");
    }
}
