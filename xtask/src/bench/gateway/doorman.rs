//! Doorman under its default settings, with identity, budgets and the ledger on.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;

use super::{Endpoint, Gateway, Running, START_TIMEOUT, crowd};
use crate::bench::row::Load;
use crate::home::Home;
use crate::process::{self, Run};

/// With a Python to fill its store, it gets a crowd of modules and keys.
pub(super) fn start(
    binaries: &Path,
    python: Option<&Path>,
    scratch: &Path,
    upstream: SocketAddr,
    load: &Load,
) -> Result<Running> {
    let gateway = if python.is_some() { Gateway::Crowded } else { Gateway::Doorman };
    let home = Home { folder: scratch.join(gateway.name()), binaries: binaries.to_owned() };
    let address = process::free_address()?;
    let compute = if load.external { "external" } else { "local" };
    let config = format!(
        include_str!("doorman.toml"),
        address = address,
        upstream = upstream,
        compute = compute
    );
    home.init(&(config + &python.map(|_| crowd::modules()).unwrap_or_default()))?;

    let secret = scratch.join("secret");
    fs::write(&secret, "the-mock-takes-any-secret")?;
    home.admin(&["rotate-key", "mock", "--no-verify"]).stdin(File::open(secret)?).run()?;
    let create =
        ["key", "create", "--module", "bench", "--workflow", "bench", "--daily-budget", "1000000"];
    let key = home.admin(&create).read()?;
    let store = home.config().with_file_name("doorman.db");
    let keys = python.map_or(Ok(vec![key]), |python| crowd::keys(python, &store))?;

    let server = home.serve(address, START_TIMEOUT)?;
    Ok(Running { gateway, server, endpoint: Endpoint { keys, ..Endpoint::plain(address) } })
}
