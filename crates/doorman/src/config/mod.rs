//! The configuration file: read into its raw form, then resolved into one that is known to be valid.

mod airlock;
mod copies;
mod deployments;
mod file;
mod jobs;
mod lifecycle;
mod names;
mod places;
mod policy;
mod routes;
mod sections;
mod server;
mod source;
mod upstreams;

use std::{path::Path, sync::Arc};

use doorman_core::{Name, Sanitizer};
use doorman_gateway::{Endpoint, Limits, Setup, Webhook};
use doorman_moduleid_policy::Policy;
use doorman_sanitizer::{Airlock, Detector};
use doorman_tier_router::Routes;
use foldhash::HashMap;
use zeroize::Zeroizing;

pub(crate) use copies::{Destination, LedgerCopy, Sent};
pub(crate) use names::{check_credential_name, not_among};
pub(crate) use places::Places;
pub(crate) use sections::Sections;
pub use source::ConfigError;
use source::Source;
pub(crate) use upstreams::Site;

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
    pub(crate) copies: Vec<LedgerCopy>,
    pub(crate) webhooks: Vec<jobs::Webhook>,
    pub(crate) limits: Limits,
    pub(crate) sites: Vec<Site>,
    pub(crate) routes: Routes,
    pub(crate) policy: Policy,
}

impl Config {
    /// Reads the configuration of `home`.
    pub fn load(home: &Home) -> Result<Self, Error> {
        Ok(Self::parse(&home.config_file, &home.read_config()?)?)
    }

    pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        let source = Source::new(path, bytes)?;
        let file: file::File = source.parse()?;
        let sites = upstreams::resolve(&source, &file)?;
        let policy = policy::resolve(&source, &file)?;
        let (detector, bulk_records) = airlock::resolve(&source, &file)?;
        Ok(Self {
            detector,
            bulk_records,
            server: server::settings(&source, &file)?,
            hash: hash(bytes),
            sections: Sections::of(source.parse()?),
            limits: server::limits(&source, &file)?,
            routes: routes::resolve(&source, &file, &sites, &policy)?,
            copies: copies::resolve(&source, &file)?,
            webhooks: jobs::webhooks(&source, &file)?,
            policy,
            node: file.node,
            sites,
        })
    }

    /// The name of each credential that it takes from the vault, with that of what uses it.
    pub(crate) fn credential_users(&self) -> impl Iterator<Item = (&Name, &Name)> {
        let upstreams =
            self.sites.iter().map(|site| (&site.upstream.credential, &site.upstream.name));
        let copies = self.copies.iter().map(|copy| (&copy.credential, &copy.name));
        let optional = upstreams
            .chain(copies)
            .filter_map(|(credential, user)| Some((credential.as_ref()?, user)));
        optional.chain(self.webhooks.iter().map(|hook| (&hook.credential, &hook.name)))
    }

    /// The standard sanitizer under this configuration's rules.
    pub(crate) fn airlock(&self, key: Zeroizing<[u8; 32]>) -> Arc<dyn Sanitizer> {
        Arc::new(Airlock::new(self.detector.clone(), key, self.bulk_records))
    }

    pub(crate) fn into_setup(
        self,
        sanitizer: Arc<dyn Sanitizer>,
        endpoints: HashMap<Name, Endpoint>,
        webhooks: HashMap<Name, Webhook>,
    ) -> Setup {
        Setup {
            config: self.hash,
            policy: self.policy,
            routes: self.routes,
            sanitizer,
            endpoints,
            webhooks,
        }
    }
}

pub(crate) fn hash(bytes: &[u8]) -> Arc<str> {
    blake3::hash(bytes).to_hex().as_str().into()
}
