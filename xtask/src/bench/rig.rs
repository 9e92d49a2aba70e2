//! Everything that the measurements need, installed and built before any of them begins.

use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tempfile::TempDir;

use super::cores::Cores;
use super::gateway::{Gateway, Installed, Running};
use super::row::Row;
use super::{Options, chosen};
use crate::cargo;
use crate::process::{self, Server};
use crate::toolbox::Tool;

pub(super) struct Rig {
    pub(super) wrk: PathBuf,
    pub(super) seconds: u32,
    pub(super) runs: u32,
    mock: PathBuf,
    gateways: Vec<Installed>,
    target_folder: PathBuf,
    cores: Cores,
}

/// One row's servers and files. Fields are dropped in order, so the files go last.
pub(super) struct Stage {
    pub(super) gateways: Vec<Running>,
    pub(super) upstream: SocketAddr,
    _mock: Server,
    pub(super) scratch: TempDir,
}

impl Rig {
    pub(super) fn prepare(options: &Options) -> Result<Self> {
        let files = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
        Ok(Self {
            wrk: Tool::Wrk.path()?,
            seconds: options.seconds,
            runs: options.runs,
            mock: cargo::build_helper("mock")?,
            gateways: chosen(&options.only)
                .chain(
                    chosen(&options.rows)
                        .any(|row| row == Row::ManyKeys)
                        .then_some(Gateway::Crowded),
                )
                .filter(|gateway| !(options.routes || options.jobs) || *gateway == Gateway::Doorman)
                .map(|gateway| gateway.install(options.bin_dir.as_deref()))
                .collect::<Result<_>>()?,
            target_folder: cargo::target_folder()?,
            // Last, so that the builds above have every core.
            cores: Cores::divide()?,
        })
    }

    /// Starts everything afresh, so that no row inherits another's memory or ledger.
    pub(super) fn stage(&self, row: Row) -> Result<Stage> {
        // Not in the temporary folder, which may be memory, where syncing a ledger is free.
        let scratch = TempDir::with_prefix_in("bench-", &self.target_folder)?;
        let reply = match row {
            Row::Stream => "stream",
            Row::OpenStreams => "held",
            _ => "whole",
        };
        let upstream = process::free_address()?;
        let mut mock = Server::start(
            Command::new(&self.mock)
                .arg(upstream.to_string())
                .arg(reply)
                .arg(row.load().messages.to_string()),
        )?;
        mock.wait_for("the mock's port", Duration::from_secs(10), || {
            TcpStream::connect(upstream).ok()
        })?;
        let start = |gateway: &Installed| gateway.start(scratch.path(), upstream, &row.load());
        let gateways = self.cores.on_gateway_core(|| {
            self.gateways.iter().filter(|one| one.is_in(row)).map(start).collect()
        })?;
        Ok(Stage { gateways, upstream, _mock: mock, scratch })
    }
}
