//! The gateways that are compared.

mod crowd;
mod doorman;
mod nginx;
mod tensorzero;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use super::row::{Load, Row};
use crate::cargo;
use crate::process::Server;
use crate::toolbox::Tool;
use tensorzero::TensorZero;

const START_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Gateway {
    Doorman,
    #[value(skip)]
    Crowded,
    Nginx,
    #[value(name = "tensorzero")]
    TensorZero,
}

pub(super) enum Installed {
    Doorman(PathBuf),
    Crowded { binaries: PathBuf, python: PathBuf },
    Nginx(PathBuf),
    TensorZero(TensorZero),
}

pub(super) struct Running {
    pub(super) gateway: Gateway,
    pub(super) server: Server,
    pub(super) endpoint: Endpoint,
}

/// Where a chat is sent, and what it must say there.
pub(super) struct Endpoint {
    pub(super) address: SocketAddr,
    pub(super) path: &'static str,
    pub(super) model: &'static str,
    pub(super) keys: Vec<String>,
}

impl Gateway {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Doorman => "Doorman",
            Self::Crowded => "Doorman, 100,000 keys",
            Self::Nginx => "nginx",
            Self::TensorZero => "TensorZero",
        }
    }

    pub(super) fn install(self, prebuilt_doorman: Option<&Path>) -> Result<Installed> {
        Ok(match self {
            Self::Doorman => Installed::Doorman(cargo::doorman_binaries(prebuilt_doorman)?),
            Self::Crowded => Installed::Crowded {
                binaries: cargo::doorman_binaries(prebuilt_doorman)?,
                python: Tool::Python.path()?,
            },
            Self::Nginx => Installed::Nginx(Tool::Nginx.path()?),
            Self::TensorZero => Installed::TensorZero(TensorZero::install()?),
        })
    }
}

impl Installed {
    pub(super) fn is_in(&self, row: Row) -> bool {
        match self {
            Self::Doorman(_) => true,
            Self::Crowded { .. } => row == Row::ManyKeys,
            Self::Nginx(_) | Self::TensorZero(_) => row != Row::ManyKeys,
        }
    }

    pub(super) fn start(
        &self,
        scratch: &Path,
        upstream: SocketAddr,
        load: &Load,
    ) -> Result<Running> {
        match self {
            Self::Doorman(binaries) => doorman::start(binaries, None, scratch, upstream, load),
            Self::Crowded { binaries, python } => {
                doorman::start(binaries, Some(python), scratch, upstream, load)
            }
            Self::Nginx(program) => nginx::start(program, scratch, upstream),
            Self::TensorZero(tensorzero) => tensorzero.start(scratch, upstream),
        }
    }
}

impl Endpoint {
    /// OpenAI's chat API, from a server that checks no key.
    pub(super) fn plain(address: SocketAddr) -> Self {
        Self {
            address,
            path: "/v1/chat/completions",
            model: "bench",
            keys: vec!["unchecked".into()],
        }
    }
}
