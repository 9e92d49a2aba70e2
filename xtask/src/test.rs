//! `cargo xtask test`: every test, with the real programs and model that they need.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result};

use crate::process::Run;
use crate::toolbox::{self, Tool};
use crate::{cargo, model};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Also run the long sweeps, and Claude Code and Codex
    #[arg(long)]
    full: bool,
    /// Arguments for `cargo test`
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let needs = [
        ("DOORMAN_TEST_PYTHON", Tool::Python.path()?),
        ("DOORMAN_TEST_LLAMA_SERVER", Tool::LlamaServer.path()?),
        ("DOORMAN_TEST_OLLAMA", Tool::Ollama.path()?),
        ("DOORMAN_TEST_ETCD", Tool::Etcd.path()?),
        ("DOORMAN_TEST_KUBE_APISERVER", Tool::KubeApiserver.path()?),
        ("DOORMAN_TEST_MODEL", model::DEFAULT.parse::<model::Source>()?.fetch()?),
    ];
    // Tests run other packages' binaries, which `cargo test` alone does not build.
    cargo::command(&["build", "--workspace", "--all-targets", "--locked"]).run()?;
    let mut test = cargo::command(&["test", "--workspace", "--locked"]);
    if options.full {
        let [agents, node] = toolbox::agents()?;
        test.env("DOORMAN_TEST_AGENTS", agents).env("PATH", toolbox::path_with(&node)?);
    }
    Err(test.args(options.cargo_arguments()).envs(needs).exec()).context("cannot run cargo test")
}

impl Options {
    fn cargo_arguments(&self) -> Vec<OsString> {
        let mut arguments = self.arguments.clone();
        if self.full {
            if !arguments.contains(&"--".into()) {
                arguments.push("--".into());
            }
            arguments.push("--include-ignored".into());
        }
        arguments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_reaches_the_test_harness_after_exactly_one_separator() {
        let full = |arguments: &[&str]| {
            let arguments = arguments.iter().map(Into::into).collect();
            Options { full: true, arguments }.cargo_arguments()
        };
        assert_eq!(full(&["ledger"]), ["ledger", "--", "--include-ignored"]);
        assert_eq!(full(&["--", "--exact"]), ["--", "--exact", "--include-ignored"]);
    }
}
