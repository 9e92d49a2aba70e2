//! The load: wrk, running `calls.lua`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::gateway::Endpoint;
use super::prose;
use super::row::Load;
use crate::process::{self, Run};

/// Enough pairs for 67 million different messages.
const PASSAGES: usize = 8192;

pub(super) struct Wrk<'a> {
    program: &'a Path,
    scratch: &'a Path,
    load: Load,
    /// Carried from run to run, so that no run repeats another's messages.
    next_serial: usize,
}

#[derive(Deserialize)]
pub(super) struct Tally {
    /// Calls that got a 200 and a complete reply.
    pub(super) answered: u64,
    pub(super) median_latency_micros: f64,
    failed: u64,
    micros: f64,
    next_serial: usize,
}

impl<'a> Wrk<'a> {
    pub(super) fn new(program: &'a Path, scratch: &'a Path, load: Load) -> Result<Self> {
        let count = if load.external { PASSAGES } else { load.messages * 2 };
        let passages = prose::passages(count, load.message_bytes / 2);
        fs::write(scratch.join("passages.txt"), passages.join("\n"))?;
        fs::write(scratch.join("calls.lua"), include_str!("calls.lua"))?;
        Ok(Self { program, scratch, load, next_serial: 0 })
    }

    pub(super) fn run(&mut self, endpoint: &Endpoint, seconds: u32) -> Result<Tally> {
        fs::write(self.scratch.join("keys.txt"), endpoint.keys.join("\n"))?;
        let output = Command::new(self.program)
            .current_dir(self.scratch)
            .args(["--threads=1", "--timeout=30s", "--script=calls.lua"])
            .arg(format!("--connections={}", self.load.connections))
            .arg(format!("--duration={seconds}s"))
            .arg(format!("http://{}{}", endpoint.address, endpoint.path))
            .env("BENCH_PASSAGES", "passages.txt")
            .env("BENCH_MODEL", endpoint.model)
            .env("BENCH_KEYS", "keys.txt")
            .env("BENCH_TAKES_TURNS", self.load.takes_turns.to_string())
            .env("BENCH_MESSAGES", self.load.messages.to_string())
            .env("BENCH_STREAMED", self.load.streamed.to_string())
            .env("BENCH_NEW_TEXT", self.load.external.to_string())
            .env("BENCH_SERIAL", self.next_serial.to_string())
            .read();
        ensure!(!process::interrupted(), "interrupted");
        let tally = Tally::parse(&output?)?;
        self.next_serial = tally.next_serial;
        ensure!(self.next_serial <= PASSAGES.pow(2), "new text ran out; use fewer --seconds");
        Ok(tally)
    }
}

impl Tally {
    /// A refusal is cheaper than an answer, so a run with a failure in it gives no figure.
    fn parse(output: &str) -> Result<Self> {
        let tally: Self = serde_json::from_str(output.lines().last().unwrap_or_default())
            .with_context(|| format!("wrk gave no tally:\n{output}"))?;
        let Self { answered, failed, .. } = tally;
        ensure!(answered > 0 && failed == 0, "{failed} calls failed, and {answered} were answered");
        Ok(tally)
    }

    pub(super) fn calls_per_second(&self) -> f64 {
        self.answered as f64 * 1e6 / self.micros
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(answered: u64, failed: u64) -> Result<Tally> {
        let rest = r#""micros":2000000,"median_latency_micros":40,"next_serial":1"#;
        Tally::parse(&format!(
            "Requests/sec: 1\n{{\"answered\":{answered},\"failed\":{failed},{rest}}}"
        ))
    }

    #[test]
    fn only_a_run_in_which_every_call_was_answered_counts() {
        assert_eq!(parse(500, 0).unwrap().calls_per_second().round() as u64, 250);
        assert!(parse(500, 1).is_err());
        assert!(parse(0, 0).is_err());
        assert!(Tally::parse("Requests/sec: 1").is_err());
    }
}
