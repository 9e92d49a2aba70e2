//! A folder that holds all of one Doorman's files, apart from the user's real ones.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use ureq::Agent;

use crate::process::{Run, Server};

pub(crate) const MASTER_KEY_VARIABLE: &str = "DOORMAN_MASTER_KEY_FILE";

pub(crate) struct Home {
    pub(crate) folder: PathBuf,
    /// Where `doorman-server` and `doorman-admin` are.
    pub(crate) binaries: PathBuf,
}

impl Home {
    pub(crate) fn config(&self) -> PathBuf {
        self.folder.join("data/doorman.toml")
    }

    pub(crate) fn master_key(&self) -> PathBuf {
        self.folder.join("master.key")
    }

    pub(crate) fn ledger(&self) -> PathBuf {
        self.folder.join("data/audit")
    }

    /// Writes the configuration, and creates whatever else is missing.
    pub(crate) fn init(&self, config: &str) -> Result<()> {
        fs::create_dir_all(self.folder.join("data"))?;
        fs::write(self.config(), config)?;
        self.admin(&["init"]).run()
    }

    pub(crate) fn admin(&self, arguments: &[&str]) -> Command {
        let mut admin = self.command("doorman-admin");
        admin.args(arguments);
        admin
    }

    /// Starts the server, and waits until it is ready at the configured `address`.
    pub(crate) fn serve(&self, address: SocketAddr, timeout: Duration) -> Result<Server> {
        let mut server = Server::start(&mut self.command("doorman-server"))?;
        let client = client(Duration::from_secs(2));
        server.wait_for("Doorman's readiness", timeout, || {
            let reply = client.get(format!("http://{address}/readyz")).call().ok()?;
            reply.status().is_success().then_some(())
        })?;
        Ok(server)
    }

    fn command(&self, binary: &str) -> Command {
        let mut command = Command::new(self.binaries.join(binary));
        command.arg("--config").arg(self.config());
        command.env(MASTER_KEY_VARIABLE, self.master_key()).env_remove("SLM_AUDIT_DIR");
        command
    }
}

/// A client for a Doorman on this machine, which the user's proxy could not reach.
pub(crate) fn client(timeout: Duration) -> Agent {
    let config = Agent::config_builder().proxy(None).http_status_as_error(false);
    config.timeout_global(Some(timeout)).build().into()
}
