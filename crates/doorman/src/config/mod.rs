//! The configuration file: read into its raw form, then resolved into one that is known to be valid.

mod airlock;
mod file;
mod names;
mod routes;
mod sections;
mod server;
mod source;
mod upstreams;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use doorman_core::{InvalidModuleId, Lifecycle, Upstream, Usd};
use doorman_gateway::Limits;
use doorman_moduleid_policy::{Module, Policy, Workflow};
use doorman_sanitizer::Detector;
use doorman_tier_router::Routes;
use serde::Deserialize;

pub(crate) use names::{check_credential_name, not_among};
pub(crate) use sections::Sections;
pub use source::ConfigError;
use source::Source;

use crate::{Error, Home};

/// A valid configuration.
#[derive(Debug)]
pub struct Config {
    /// How `doorman-server` listens.
    pub server: doorman_http::Settings,
    /// Finds what is to be hidden, with the operator's rules.
    pub detector: Detector,
    pub(crate) bulk_records: usize,
    pub(crate) hash: Arc<str>,
    pub(crate) sections: Sections,
    pub(crate) node: Option<String>,
    pub(crate) limits: Limits,
    pub(crate) upstreams: Vec<(Arc<Upstream>, Option<Lifecycle>)>,
    pub(crate) routes: Routes,
    pub(crate) policy: Policy,
    pub(crate) external_budget: Usd,
}

impl Config {
    /// Reads the configuration of `home`.
    pub fn load(home: &Home) -> Result<Self, Error> {
        Ok(Self::parse(&home.config_file, &home.read_config()?)?)
    }

    pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        let source = Source::new(path, bytes)?;
        let file: file::File = source.parse()?;
        let upstreams = upstreams::resolve(&source, &file)?;
        let (detector, bulk_records) = airlock::resolve(&source, &file)?;
        Ok(Self {
            detector,
            bulk_records,
            server: server::settings(&source, &file)?,
            hash: hash(bytes),
            sections: Sections::of(source.parse()?),
            limits: server::limits(&source, &file)?,
            routes: routes::resolve(&source, &file, &upstreams)?,
            policy: policy(&source, &file)?,
            external_budget: external_budget(&source, &file)?,
            node: file.node,
            upstreams,
        })
    }
}

pub(crate) fn hash(bytes: &[u8]) -> Arc<str> {
    blake3::hash(bytes).to_hex().as_str().into()
}

pub(crate) fn data_dir(path: &Path, bytes: &[u8]) -> Result<PathBuf, ConfigError> {
    #[derive(Deserialize)]
    struct Only {
        data_dir: Option<PathBuf>,
    }

    let source = Source::new(path, bytes)?;
    Ok(source
        .parse::<Only>()?
        .data_dir
        .map_or_else(|| source.folder().to_owned(), |dir| source.path(&dir)))
}

fn policy(source: &Source<'_>, file: &file::File) -> Result<Policy, ConfigError> {
    let external_enabled =
        file.external.as_ref().is_some_and(|external| external.get_ref().enabled);
    let mut policy = Policy { external_enabled, ..Policy::default() };
    for (id, module) in &file.modules {
        let parsed =
            id.get_ref().parse().map_err(|error: InvalidModuleId| source.fault(id, error))?;
        let archive_name = module.archive_name.as_deref().map(Into::into);
        policy
            .modules
            .insert(parsed, Module { archive_name, external: module.external.unwrap_or(true) });
    }
    for (name, workflow) in &file.workflows {
        let leeway = Arc::new(airlock::leeway(source, workflow)?);
        policy
            .workflows
            .insert(source.name(name)?, Workflow { external: workflow.external, leeway });
    }
    Ok(policy)
}

fn external_budget(source: &Source<'_>, file: &file::File) -> Result<Usd, ConfigError> {
    let Some(section) = &file.external else { return Ok(Usd::ZERO) };
    match section.get_ref() {
        file::External { enabled: true, monthly_budget_usd: None } => {
            Err(source
                .fault(section, "`[external]` needs a `monthly_budget_usd` once it is enabled"))
        }
        external => Ok(external.monthly_budget_usd.unwrap_or_default()),
    }
}
