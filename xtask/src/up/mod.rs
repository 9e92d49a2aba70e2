//! `cargo xtask up`: from a fresh clone to a real model's answer, on the record.

mod config;
mod first_call;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::home::{Home, MASTER_KEY_VARIABLE};
use crate::process::{self, Run};
use crate::toolbox::Tool;
use crate::{cache, cargo, model};

const START_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(long, default_value = model::DEFAULT, help = model::HELP)]
    model: model::Source,
    /// The address to serve on
    #[arg(long, default_value = "127.0.0.1:9080", value_name = "ADDR")]
    listen: SocketAddr,
    /// Run the doorman-server and doorman-admin in this folder instead of building them
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    // Tried first, so that another server's answers are never taken for ours.
    let listen = TcpListener::bind(options.listen)
        .and_then(|listener| listener.local_addr())
        .with_context(|| format!("cannot listen on {}; try --listen", options.listen))?;
    let model = options.model.fetch()?;
    let llama_server = Tool::LlamaServer.path()?;
    let binaries = cargo::doorman_binaries(options.bin_dir.as_deref())?;

    let home = Home { folder: cache::path("home")?, binaries };
    let _lock = cache::lock(&home.folder)?;
    let previous = match fs::read_to_string(home.config()) {
        Err(error) if error.kind() == ErrorKind::NotFound => config::TEMPLATE.to_owned(),
        read => read?,
    };
    let llama_address = process::free_address()?;
    let config =
        config::Settings { listen, llama_server: &llama_server, llama_address, model: &model }
            .apply(&previous)
            .with_context(|| format!("cannot update {}", home.config().display()))?;
    home.init(&config)?;
    let key = client_key(&home)?;

    let mut server = home.serve(listen, START_TIMEOUT)?;
    let url = format!("http://{listen}/v1/chat/completions");
    first_call::show(&mut server, &url, &key, &home.ledger())?;
    show_next_steps(&home, &url, &key);
    server.wait_for("Ctrl-C", Duration::MAX, || process::interrupted().then_some(()))
}

/// Kept, so that the `curl` line of an earlier run still works.
fn client_key(home: &Home) -> Result<String> {
    let path = home.folder.join("client.key");
    if !path.exists() {
        let key = home.admin(&["key", "create", "--module", config::MODULE]).read()?;
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        file.write_all(key.as_bytes())?;
    }
    Ok(fs::read_to_string(path)?)
}

fn show_next_steps(home: &Home, url: &str, key: &str) {
    let quote = |path: &Path| format!("'{}'", path.display().to_string().replace('\'', r"'\''"));
    println!(
        "
Make a call of your own:

curl {url} -H 'Authorization: Bearer {key}' -H 'Content-Type: application/json' -d '{body}'

Verify the ledger, or run any other administrative command:

{MASTER_KEY_VARIABLE}={master_key} {admin} --config {config} audit verify

Doorman is serving. Ctrl-C stops it.",
        body = first_call::body(),
        master_key = quote(&home.master_key()),
        admin = quote(&home.binaries.join("doorman-admin")),
        config = quote(&home.config()),
    );
}
