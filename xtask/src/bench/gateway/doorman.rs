//! Doorman under its default settings, with identity, budgets and the ledger on.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;

use super::{Endpoint, Gateway, Running, START_TIMEOUT};
use crate::bench::row::Load;
use crate::home::Home;
use crate::process::{self, Run};

pub(super) fn start(
    binaries: &Path,
    scratch: &Path,
    upstream: SocketAddr,
    load: &Load,
) -> Result<Running> {
    let home = Home { folder: scratch.join("doorman"), binaries: binaries.to_owned() };
    let address = process::free_address()?;
    let compute = if load.external { "external" } else { "local" };
    home.init(&format!(
        include_str!("doorman.toml"),
        address = address,
        upstream = upstream,
        compute = compute
    ))?;

    let secret = scratch.join("secret");
    fs::write(&secret, "the-mock-takes-any-secret")?;
    home.admin(&["rotate-key", "mock", "--no-verify"]).stdin(File::open(secret)?).run()?;
    let key = home.admin(&["key", "create", "--module", "bench", "--workflow", "bench"]).read()?;

    let server = home.serve(address, START_TIMEOUT)?;
    let endpoint = Endpoint { key, ..Endpoint::plain(address) };
    Ok(Running { gateway: Gateway::Doorman, server, endpoint })
}
