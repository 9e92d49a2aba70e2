//! What would stop a start, found without starting.

use std::{env, fmt::Display, net::TcpListener, path::Path};

use doorman_core::{Credentials, Lifecycle, Store};
use doorman_egress::HttpEgress;
use doorman_key_vault::{DataKey, OpenCredentials};

use crate::{Admin, Config, Error, Home, config::Site, node::link};

/// One result of [`Admin::check`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding {
    /// It stops a start, or disables an upstream.
    Fault(String),
    /// It works, and is probably not meant.
    Warning(String),
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn need<T>(&mut self, outcome: Result<T, impl Display>) -> Option<T> {
        outcome.map_err(|fault| self.0.push(Finding::Fault(fault.to_string()))).ok()
    }

    fn warn_if(&mut self, applies: bool, warning: impl Display) {
        self.0.extend(applies.then(|| Finding::Warning(warning.to_string())));
    }
}

impl Admin {
    /// Looks over everything that a start needs. It calls no upstream.
    pub async fn check(home: &Home) -> Vec<Finding> {
        let mut findings = Findings::default();
        if let Some(config) = findings.need(Config::load(home)) {
            check_files(home, &config, &mut findings);
            if let Some(store) = findings.need(home.open_store().await) {
                let checked = check_store(home, &config, &*store, &mut findings).await;
                findings.need(checked);
            }
        }
        findings.0
    }
}

fn check_files(home: &Home, config: &Config, findings: &mut Findings) {
    for Site { upstream, lifecycle, .. } in &config.sites {
        findings.need(link(&HttpEgress, upstream));
        if let Some(how) = lifecycle.as_ref().filter(|how| !program_exists(how)) {
            let (name, program) = (&upstream.name, how.program.display());
            findings.0.push(Finding::Fault(format!(
                "the upstream `{name}`: there is no program {program}"
            )));
        }
    }
    match &config.server.tls {
        Some(files) => _ = findings.need(files.check()),
        None => findings.warn_if(
            !config.server.listen.ip().is_loopback(),
            "without `tls`, client keys and prompts cross the network in clear",
        ),
    }
    findings.need(home.ledger_dir().and_then(|folder| check_ledger(&folder)));
    findings.warn_if(
        home.data_dir().is_ok_and(|data| home.master_key_file.starts_with(data)),
        "the master key is inside the data folder, so a stolen backup would open the vault",
    );
}

fn program_exists(how: &Lifecycle) -> bool {
    let search =
        how.env.get("PATH").map(Into::into).or_else(|| env::var_os("PATH")).unwrap_or_default();
    how.program.is_absolute() && how.program.is_file()
        || env::split_paths(&search).any(|folder| folder.join(&how.program).is_file())
}

fn check_ledger(folder: &Path) -> Result<(), Error> {
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(folder);
    tempfile::tempfile_in(nearest).map_err(|error| Error::Io(folder.to_owned(), error))?;
    if folder.exists() {
        doorman_audit_ledger::check_start(folder)?;
    }
    Ok(())
}

async fn check_store(
    home: &Home,
    config: &Config,
    store: &dyn Store,
    findings: &mut Findings,
) -> Result<(), Error> {
    if !store.has_gateway().await? {
        let listen = config.server.listen;
        findings.need(
            TcpListener::bind(listen)
                .map_err(|error| format!("cannot listen on {listen}: {error}")),
        );
    }
    for key in store.client_keys(0).await?.iter().filter(|key| key.revoked_at.is_none()) {
        let is_whole = key
            .rights
            .modules
            .iter()
            .all(|module| config.policy.rules_of(module.as_str()).is_some())
            && key.rights.workflows.iter().all(|name| config.policy.workflows.contains_key(name));
        findings.warn_if(
            !is_whole,
            format_args!("{} has a module or workflow that is no longer configured", key.id),
        );
    }
    for pause in store.pauses().await? {
        findings.warn_if(true, format_args!("paused: {pause}; `doorman-admin resume` ends that"));
    }
    let credentials = OpenCredentials::new(home.unlock_vault(store).await?);
    home.data_key(store, DataKey::PLACEHOLDERS).await?;
    let damaged = credentials.replace(&store.credentials().await?);
    findings.0.extend(damaged.iter().map(|fault| Finding::Fault(fault.to_string())));
    for Site { upstream, .. } in &config.sites {
        if let Some(name) =
            upstream.credential.as_ref().filter(|name| credentials.current(name).is_none())
        {
            findings.0.push(Finding::Fault(format!(
                "the upstream `{}` is disabled, since the vault has no credential `{name}`; run `doorman-admin rotate-key {name}`",
                upstream.name
            )));
        }
    }
    Ok(())
}
