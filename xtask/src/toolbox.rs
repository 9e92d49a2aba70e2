//! The programs that the commands need, from conda-forge, PyPI and npm.

use std::path::{Path, PathBuf};
use std::{env, ffi::OsString, process::Command};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::process::Run;
use crate::{cache, cargo};

const PYTHON: &str = "python=3.12";
const TEST_PACKAGES: &[&str] = &[
    "anthropic==2.25.0",
    "blake3==1.0.12",
    "cryptography==51.0.1",
    "google-genai==3.12.0",
    "langchain-anthropic==1.9.3",
    "langchain-openai==1.8.11",
    "mypy==2.5.0",
    "openai==3.77.0",
    "pytest==9.2.0",
    "ruff==0.17.8",
];
const AGENTS: &[&str] = &["@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4"];

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Tool {
    CargoDeny,
    Etcd,
    KubeApiserver,
    LlamaServer,
    Mypy,
    Nginx,
    Ollama,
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
            Self::Etcd => program("etcd", "etcd"),
            Self::KubeApiserver => program("kube-apiserver", "kubernetes-server"),
            Self::LlamaServer => program("llama-server", "llama.cpp=*=cpu*"),
            Self::Mypy => Ok(venv(TEST_PACKAGES)?.join("bin/mypy")),
            Self::Nginx => program("nginx", "nginx"),
            Self::Ollama => program("ollama", "ollama=*=cpu*"),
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

/// The folder that holds `claude` and `codex`, and the one that holds the Node.js which they need.
pub(crate) fn agents() -> Result<[PathBuf; 2]> {
    let npm = program("npm", "nodejs")?;
    let node_folder = npm.parent().context("npm is in no folder")?.to_owned();
    let prefix = install(AGENTS, |prefix| {
        let mut install = Command::new(&npm);
        install.args(["install", "--no-audit", "--no-fund", "--prefix"]).arg(prefix).args(AGENTS);
        install.env("PATH", path_with(&node_folder)?).run()
    })?;
    Ok([prefix.join("node_modules/.bin"), node_folder])
}

/// The `PATH`, with `folder` after all that it has.
pub(crate) fn path_with(folder: &Path) -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(env::split_paths(&path).chain([folder.to_owned()]))?)
}

/// The folder is named after its packages, so a changed pin is a new install.
fn install(packages: &[&str], fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let words = packages.iter().flat_map(|package| package.split(['=', '*', '@', '/']));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let folder = cache::path("tools")?.join(name);
    cache::fill_once(&folder, || {
        eprintln!("Installing {} into {}", packages.join(" and "), folder.display());
        fill(&folder)
    })?;
    Ok(folder)
}
