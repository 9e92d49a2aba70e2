//! The file as it is written. What may be at fault after parsing keeps its place in the text.

mod capacity;
mod custody;
mod jobs;
mod lifecycle;
mod tenants;

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf, time::Duration};

use doorman_core::{Api, ComputeTier, Usd};
use doorman_tier_router::Price;
use jiff::SignedDuration;
use serde::Deserialize;
use toml::Spanned;

pub(super) use capacity::{Class, Deployment, Endpoint, Model};
pub(super) use custody::{Credential, FromCommand, Ledger, LedgerCopy};
pub(super) use jobs::{Jobs, Webhook};
pub(super) use lifecycle::{Driver, Lifecycle, Queue};
pub(super) use tenants::{Module, Workflow};

pub(super) type Text = Spanned<String>;
pub(super) type Command = Spanned<Vec<String>>;
type Named<T> = BTreeMap<Text, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub(super) listen: Option<Text>,
    pub(super) tls: Option<Tls>,
    pub(super) node: Option<String>,
    #[serde(rename = "data_dir")]
    _data_dir: Option<PathBuf>,
    #[serde(rename = "master_key")]
    _master_key: Option<FromCommand>,
    pub(super) ledger: Ledger,
    pub(super) limits: Option<Spanned<Limits>>,
    pub(super) external: Option<Spanned<External>>,
    pub(super) burst: Burst,
    pub(super) jobs: Jobs,
    pub(super) webhooks: Named<Webhook>,
    pub(super) sanitizer: Sanitizer,
    pub(super) prices: BTreeMap<String, Price>,
    pub(super) upstreams: Named<Upstream>,
    pub(super) deployments: Named<Deployment>,
    pub(super) models: Named<Model>,
    pub(super) workflows: Named<Workflow>,
    pub(super) modules: Named<Module>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Burst {
    pub(super) monthly_budget_usd: Option<Usd>,
    pub(super) daily_budget_usd: Option<Usd>,
}

#[derive(Default, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Breaker {
    pub(super) failures: Option<NonZeroU32>,
    pub(super) cool_down: Option<Wait>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tls {
    pub(super) certificate: PathBuf,
    pub(super) key: PathBuf,
}

#[derive(Default, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Limits {
    pub(super) body_mb: Option<NonZeroU32>,
    pub(super) buffered_mb: Option<NonZeroU32>,
    pub(super) connections: Option<NonZeroU32>,
    pub(super) client_timeout: Option<Wait>,
    pub(super) keep_alive: Option<Wait>,
    pub(super) shutdown_grace: Option<Wait>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct External {
    #[serde(default)]
    pub(super) enabled: bool,
    pub(super) daily_budget_usd: Option<Usd>,
    pub(super) monthly_budget_usd: Option<Usd>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Upstream {
    pub(super) compute: ComputeTier,
    pub(super) api: Api,
    pub(super) url: Text,
    pub(super) api_version: Option<Text>,
    pub(super) credential: Option<Spanned<Credential>>,
    pub(super) ca_file: Option<PathBuf>,
    pub(super) scrub: Option<bool>,
    pub(super) trusted: Option<bool>,
    pub(super) timeout: Option<Wait>,
    #[serde(default)]
    pub(super) breaker: Breaker,
    pub(super) requests_per_minute: Option<NonZeroU32>,
    pub(super) tokens_per_minute: Option<NonZeroU32>,
    #[serde(default)]
    pub(super) replicas: Vec<Text>,
    pub(super) concurrency: Option<NonZeroU32>,
    pub(super) job_concurrency: Option<NonZeroU32>,
    pub(super) queue: Option<Queue>,
    pub(super) hourly_usd: Option<Usd>,
    pub(super) lifecycle: Option<Spanned<Lifecycle>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Sanitizer {
    pub(super) patterns: Vec<Text>,
    pub(super) hide: Vec<Text>,
    pub(super) leave: Vec<Text>,
    pub(super) bulk_records: Option<NonZeroU32>,
}

/// A duration such as `"30m"`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Wait(Duration);

impl Wait {
    pub(super) fn get(self) -> Duration {
        self.0
    }

    pub(super) fn or(given: Option<Self>, default: Duration) -> Duration {
        given.map_or(default, Self::get)
    }
}

impl TryFrom<String> for Wait {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let allowed = SignedDuration::from_millis(1)..=SignedDuration::from_hours(24 * 366);
        let duration = text.parse().ok().filter(|duration| allowed.contains(duration));
        duration
            .map(|duration: SignedDuration| Self(duration.unsigned_abs()))
            .ok_or("a duration is a positive number and a unit, such as \"800ms\", \"2s\", \"30m\" or \"24h\"")
    }
}

pub(super) fn count(given: Option<NonZeroU32>) -> Option<u64> {
    given.map(|count| count.get().into())
}
