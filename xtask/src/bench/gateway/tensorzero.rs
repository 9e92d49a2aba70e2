//! The fastest peer that installs from a registry, with everything switched off.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{Endpoint, Gateway, Running, START_TIMEOUT};
use crate::process::Server;
use crate::toolbox;

/// The wheel holds the Rust gateway; Python only starts it, and says which port it took.
const LAUNCHER: &str = "
import pathlib, signal, urllib.parse
from tensorzero.tensorzero import _start_http_gateway

signal.signal(signal.SIGINT, signal.SIG_DFL)
gateway = _start_http_gateway(
    config_file='tensorzero.toml', clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False
)
pathlib.Path('tensorzero.address').write_text(urllib.parse.urlsplit(gateway.base_url).netloc)
signal.pause()
";

pub(in crate::bench) struct TensorZero {
    python: PathBuf,
    /// The wheel would otherwise run on the system's slower allocator.
    mimalloc: PathBuf,
}

impl TensorZero {
    pub(super) fn install() -> Result<Self> {
        Ok(Self {
            python: toolbox::venv(&["tensorzero==2026.6.0"])?.join("bin/python"),
            mimalloc: toolbox::conda("mimalloc")?.join("lib/libmimalloc.so"),
        })
    }

    pub(super) fn start(&self, scratch: &Path, upstream: SocketAddr) -> Result<Running> {
        let config = format!(include_str!("tensorzero.toml"), upstream = upstream);
        fs::write(scratch.join("tensorzero.toml"), config)?;
        let mut python = Command::new(&self.python);
        python.args(["-c", LAUNCHER]).current_dir(scratch).env("LD_PRELOAD", &self.mimalloc);
        // It warns of every call that is cut off when a run ends.
        python.env("RUST_LOG", "error");
        let mut server = Server::start(&mut python)?;
        let address = server.wait_for("TensorZero's port", START_TIMEOUT, || {
            fs::read_to_string(scratch.join("tensorzero.address")).ok()?.parse().ok()
        })?;
        let endpoint = Endpoint {
            path: "/openai/v1/chat/completions",
            model: "tensorzero::model_name::bench",
            ..Endpoint::plain(address)
        };
        Ok(Running { gateway: Gateway::TensorZero, server, endpoint })
    }
}
