//! What would stop a start, found without starting.

use std::os::unix::fs::MetadataExt;
use std::{env, fmt::Display, net::TcpListener, path::Path};

use doorman_audit_ledger::Signer;
use doorman_core::{ComputeTier, Credentials, Egress, Means, Program, Store};
use doorman_egress::HttpEgress;
use doorman_key_vault::{OpenCredentials, RenewedToken, Vault};

use crate::config::{Destination, Site};
use crate::keys::{self, DataKeys};
use crate::node::{links, webhook};
use crate::{Admin, Config, Error, Home};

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
    /// Looks over everything that a start needs. It calls no upstream, but runs the commands that give secrets.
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
    for site @ Site { upstream, lifecycle, .. } in &config.sites {
        findings.need(links(&HttpEgress, site));
        findings.warn_if(
            upstream.url.host().is_some_and(|host| host.starts_with("YOUR-")),
            format_args!("the upstream `{}` still has the example's `url`", upstream.name),
        );
        findings.warn_if(
            upstream.compute == ComputeTier::Burst && lifecycle.as_ref().is_none_or(|how| how.terms.hourly_usd.is_zero()),
            format_args!("the uptime of `{}` counts against no budget, which needs a `lifecycle` and `hourly_usd`", upstream.name),
        );
        if let Some(how) = lifecycle {
            findings.need(
                check_means(&how.means)
                    .map_err(|fault| format!("the upstream `{}`: {fault}", upstream.name)),
            );
        }
    }
    findings.need(crate::node::webhooks(&HttpEgress, config).map(drop));
    for copy in &config.copies {
        match &copy.to {
            Destination::Command(program) => {
                let found = find_program(program, None);
                findings.need(found.map_err(|fault| format!("the copy `{}`: {fault}", copy.name)));
            }
            Destination::Url { url, ca_file } => {
                _ = findings.need(webhook(&copy.name, url, ca_file.as_deref()))
            }
        }
    }
    match &config.server.tls {
        Some(files) => _ = findings.need(files.check()),
        None => findings.warn_if(
            !config.server.listen.ip().is_loopback(),
            "without `tls`, client keys and prompts cross the network in clear",
        ),
    }
    if home.places().is_ok_and(|places| places.master_key.is_none()) {
        findings.warn_if(
            home.data_dir().is_ok_and(|data| home.master_key_file.starts_with(data)),
            "the master key is inside the data folder, so a stolen backup would open the vault",
        );
    }
    let private = [Ok(home.master_key_file.clone()), home.store_file(), home.ledger_dir()];
    for path in private.into_iter().flatten() {
        findings.warn_if(
            path.metadata().is_ok_and(|file| file.mode() & 0o077 != 0),
            format_args!(
                "{} is open to others than its owner; `chmod go=` closes it",
                path.display()
            ),
        );
    }
}

fn check_means(means: &Means) -> Result<(), String> {
    match means {
        Means::Process { program, env } => find_program(program, env.set.get("PATH")),
        Means::Command { start, stop, status, env } => [start, stop]
            .into_iter()
            .chain(status)
            .try_for_each(|program| find_program(program, env.set.get("PATH"))),
        Means::Kubernetes(workload) => {
            HttpEgress.scale(workload).map_err(|fault| fault.0)?;
            let token = &workload.token_file;
            std::fs::File::open(token)
                .map(drop)
                .map_err(|error| format!("{}: {error}", token.display()))
        }
    }
}

fn find_program(program: &Program, search: Option<&String>) -> Result<(), String> {
    let search = search.map(Into::into).or_else(|| env::var_os("PATH")).unwrap_or_default();
    let exists = program.path.is_absolute() && program.path.is_file()
        || env::split_paths(&search).any(|folder| folder.join(&program.path).is_file());
    exists.then_some(()).ok_or_else(|| format!("there is no program {}", program.path.display()))
}

fn check_ledger(folder: &Path, signer: &Signer) -> Result<(), Error> {
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(folder);
    tempfile::tempfile_in(nearest).map_err(|error| Error::Io(folder.to_owned(), error))?;
    if folder.exists() {
        doorman_audit_ledger::check_start(folder, signer)?;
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
    for Site { upstream, token, .. } in &config.sites {
        if let Some((program, _)) = token {
            let token = RenewedToken::fetch(program).await;
            findings
                .need(token.map_err(|fault| format!("the upstream `{}`: {fault}", upstream.name)));
        }
    }
    let keys = DataKeys::unlock(home, store).await?;
    findings.need(check_ledger(&home.ledger_dir()?, &keys::signer(store, &keys.signing).await?));
    let credentials = OpenCredentials::new(Vault::new(keys.credentials));
    let damaged = credentials.replace(&store.credentials().await?);
    findings.0.extend(damaged.iter().map(|fault| Finding::Fault(fault.to_string())));
    for (name, user) in
        config.credential_users().filter(|(name, _)| credentials.current(name).is_none())
    {
        findings.0.push(Finding::Fault(format!(
            "`{user}` is disabled, since the vault has no credential `{name}`; run `doorman-admin rotate-key {name}`"
        )));
    }
    Ok(())
}
