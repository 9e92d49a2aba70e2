//! Running cargo from inside `cargo xtask`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::cache;
use crate::process::Run;

const XTASK: &str = env!("CARGO_MANIFEST_DIR");

/// Cargo at the root of the workspace.
pub(crate) fn command(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).current_dir(Path::new(XTASK).join(".."));
    // `cargo run` describes xtask in these. Build scripts that watch them, such as ring's,
    // would run again at every change between this command and plain cargo.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

pub(crate) fn target_folder() -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Metadata {
        target_directory: PathBuf,
    }
    let metadata = command(&["metadata", "--no-deps", "--format-version=1"]).read()?;
    Ok(serde_json::from_str::<Metadata>(&metadata)?.target_directory)
}

/// The folder of Doorman's binaries, built for release unless the user named some.
pub(crate) fn doorman_binaries(prebuilt: Option<&Path>) -> Result<PathBuf> {
    if let Some(folder) = prebuilt {
        return Ok(std::path::absolute(folder)?);
    }
    command(&["build", "--release", "--locked", "-p", "doorman-server", "-p", "doorman-admin"])
        .run()?;
    Ok(target_folder()?.join("release"))
}

/// Builds the package in `xtask/<name>`, which is outside the workspace, and returns its binary.
pub(crate) fn build_helper(name: &str) -> Result<PathBuf> {
    let target = cache::path("build")?.join(name);
    command(&["build", "--locked", "--manifest-path"])
        .arg(Path::new(XTASK).join(name).join("Cargo.toml"))
        .arg("--target-dir")
        .arg(&target)
        .run()?;
    Ok(target.join(format!("debug/doorman-{name}")))
}
