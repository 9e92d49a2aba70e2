//! The programs that the commands need, from conda-forge and PyPI.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::process::Run;
use crate::{cache, cargo};

const PYTHON: &str = "python=3.12";
const TEST_PACKAGES: &[&str] =
    &["blake3==1.0.12", "cryptography==51.0.1", "mypy==2.5.0", "openai==3.77.0", "ruff==0.17.8"];

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Tool {
    CargoDeny,
    LlamaServer,
    Mypy,
    Nginx,
    /// With the packages that the tests use
    Python,
    Ruff,
    Wrk,
}

impl Tool {
    /// Installs the tool if need be.
    pub(crate) fn path(self) -> Result<PathBuf> {
        match self {
            Self::CargoDeny => program("cargo-deny", "cargo-deny"),
            Self::LlamaServer => program("llama-server", "llama.cpp=*=cpu*"),
            Self::Mypy => Ok(venv(TEST_PACKAGES)?.join("bin/mypy")),
            Self::Nginx => program("nginx", "nginx"),
            Self::Python => Ok(venv(TEST_PACKAGES)?.join("bin/python")),
            Self::Ruff => Ok(venv(TEST_PACKAGES)?.join("bin/ruff")),
            Self::Wrk => program("wrk", "wrk"),
        }
    }
}

/// The user's own copy comes first: it costs no download, and may be built for this processor.
fn program(name: &str, package: &str) -> Result<PathBuf> {
    which::which(name).or_else(|_| {
        let prefix = conda(package)
            .with_context(|| format!("cannot install {name}; a copy on the PATH would do"))?;
        Ok(prefix.join("bin").join(name))
    })
}

/// The prefix that holds a conda-forge package and its dependencies.
pub(crate) fn conda(package: &str) -> Result<PathBuf> {
    install(&[package], |prefix| {
        let installer = cargo::build_helper("installer")?;
        Command::new(installer).arg(cache::path("conda")?).arg(prefix).arg(package).run()
    })
}

/// A virtual environment that holds PyPI packages.
pub(crate) fn venv(packages: &[&str]) -> Result<PathBuf> {
    install(packages, |venv| {
        // Not the system's Python, which may be too old or come without `venv`.
        Command::new(conda(PYTHON)?.join("bin/python")).args(["-m", "venv"]).arg(venv).run()?;
        Command::new(venv.join("bin/python")).args(["-m", "pip", "install"]).args(packages).run()
    })
}

/// The folder is named after its packages, so a changed pin is a new install.
fn install(packages: &[&str], fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let words = packages.iter().flat_map(|package| package.split(['=', '*']));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let folder = cache::path("tools")?.join(name);
    cache::fill_once(&folder, || {
        eprintln!("Installing {} into {}", packages.join(" and "), folder.display());
        fill(&folder)
    })?;
    Ok(folder)
}
