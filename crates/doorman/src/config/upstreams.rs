use std::{sync::Arc, time::Duration};

use doorman_core::{Api, ComputeTier, Format, Lifecycle, Name, Program, Rate, Reach, Upstream};
use doorman_gateway::QueueSettings;
use doorman_tier_router::BreakerSettings;
use http::Uri;

use super::file::{self, File, Text, Wait};
use super::lifecycle;
use super::source::{ConfigError, Source};

/// A reasoning model, or cheap capacity, can be silent for this long before an unstreamed answer.
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(15);
const DEFAULT_QUEUE_LENGTH: usize = 1000;
const DEFAULT_QUEUE_WAIT: Duration = Duration::from_secs(10);

/// Tools hand out a token from their cache until it has about five minutes left.
const DEFAULT_TOKEN_REFRESH: Duration = Duration::from_mins(2);

/// An upstream, and how it is looked after.
#[derive(Debug, Clone)]
pub(crate) struct Site {
    pub(crate) upstream: Arc<Upstream>,
    /// Its `url`, and then its replicas'.
    pub(crate) urls: Vec<Uri>,
    pub(crate) queue: Option<QueueSettings>,
    pub(crate) job_concurrency: usize,
    pub(crate) lifecycle: Option<Lifecycle>,
    /// What prints its credential, and how often that is run.
    pub(crate) token: Option<(Program, Duration)>,
    pub(crate) breaker: BreakerSettings,
    pub(crate) rate: Rate,
}

pub(super) fn resolve(source: &Source<'_>, file: &File) -> Result<Vec<Site>, ConfigError> {
    file.upstreams.iter().map(|(name, written)| upstream(source, name, written)).collect()
}

fn upstream(
    source: &Source<'_>,
    name: &Text,
    written: &file::Upstream,
) -> Result<Site, ConfigError> {
    let (credential, token) = match written.credential.as_ref().map(|at| (at, at.get_ref())) {
        Some((at, file::Credential::Name(name))) => (Some(source.credential(at, name)?), None),
        Some((_, file::Credential::Token(token))) => {
            let period = Wait::or(token.refresh, DEFAULT_TOKEN_REFRESH);
            (None, Some((source.program(&token.command)?, period)))
        }
        None => (None, None),
    };
    let url = url(written.url.get_ref()).map_err(|fault| source.fault(&written.url, fault))?;
    let upstream = Upstream {
        name: source.name(name)?,
        compute: written.compute,
        api: written.api,
        reach: Reach::of_url(&url),
        url,
        api_version: written
            .api_version
            .as_ref()
            .map(|version| api_version(source, written, version))
            .transpose()?,
        credential,
        ca_file: written.ca_file.as_deref().map(|path| source.path(path)),
        scrub: scrub(written).map_err(|fault| source.fault(name, fault))?,
        timeout: Wait::or(written.timeout, DEFAULT_TIMEOUT),
    };
    check_reach(&upstream).map_err(|fault| source.fault(&written.url, fault))?;
    check_compute(written).map_err(|fault| source.fault(name, fault))?;
    let mut urls = vec![upstream.url.clone()];
    for text in &written.replicas {
        urls.push(replica(&upstream, text.get_ref()).map_err(|fault| source.fault(text, fault))?);
    }
    let lifecycle = written
        .lifecycle
        .as_ref()
        .map(|how| lifecycle::resolve(source, &upstream, written.hourly_usd, how));
    let usual = BreakerSettings::default();
    let breaker = BreakerSettings {
        failures: written.breaker.failures.map_or(usual.failures, Into::into),
        cool_down: Wait::or(written.breaker.cool_down, usual.cool_down),
    };
    Ok(Site {
        job_concurrency: super::jobs::concurrency(written),
        lifecycle: lifecycle.transpose()?,
        token,
        upstream: Arc::new(upstream),
        urls,
        queue: queue(written, breaker.cool_down),
        breaker,
        rate: Rate {
            requests_per_minute: written.requests_per_minute,
            tokens_per_minute: written.tokens_per_minute,
        },
    })
}

fn url(text: &str) -> Result<Uri, &'static str> {
    let form = "`url` runs up to and including the version, such as \"http://127.0.0.1:8080/v1\"";
    let url = http_url(text).ok_or(form)?;
    if url.query().is_some_and(|query| query.starts_with("api-version="))
        || url.path().contains("/openai/deployments")
    {
        return Err(
            "for Azure's classic form, end `url` in /openai and give `api_version`; the deployment's name is its `model`",
        );
    }
    if has_login(&url) || url.query().is_some() {
        return Err(
            "`url` takes no login and no query; name a secret in the vault with `credential`",
        );
    }
    let is_a_route =
        Format::ROUTES.iter().any(|route| url.path().trim_end_matches('/').ends_with(route.path()));
    (!is_a_route).then_some(url).ok_or(form)
}

fn api_version(
    source: &Source<'_>,
    written: &file::Upstream,
    version: &Text,
) -> Result<Name, ConfigError> {
    if written.api != Api::Azure
        || !written.url.get_ref().trim().trim_end_matches('/').ends_with("/openai")
    {
        return Err(source.fault(
            version,
            "`api_version` is for `api = \"azure\"` with a `url` that ends in /openai",
        ));
    }
    source.name(version)
}

pub(super) fn http_url(text: &str) -> Option<Uri> {
    let url: Uri = text.trim().parse().ok()?;
    let authority = url.authority()?;
    let has_bad_port =
        !authority.as_str().ends_with(authority.host()) && authority.port().is_none();
    let is_http = matches!(url.scheme_str(), Some("http" | "https"));
    (is_http && !authority.host().is_empty() && !has_bad_port).then_some(url)
}

pub(super) fn has_login(url: &Uri) -> bool {
    url.authority().is_some_and(|authority| authority.as_str().contains('@'))
}

fn check_reach(upstream: &Upstream) -> Result<(), &'static str> {
    if upstream.ca_file.is_some() && !upstream.is_https() {
        return Err("this upstream has a `ca_file`, so its `url` must be https");
    }
    // A name is checked each time that it is resolved, but one that needs `https` is refused now.
    let unknown =
        if upstream.compute == ComputeTier::External { Reach::Public } else { Reach::Loopback };
    match upstream.compute {
        _ if upstream.reach.unwrap_or(unknown) <= upstream.farthest_reach() => Ok(()),
        ComputeTier::Local => {
            Err("a local upstream must be at a loopback or private address; this one is external")
        }
        ComputeTier::Burst => Err("a burst upstream outside private addresses must be https"),
        ComputeTier::External => {
            Err("an external upstream must be https, unless it is on loopback")
        }
    }
}

fn scrub(written: &file::Upstream) -> Result<Option<bool>, &'static str> {
    match (written.compute, written.scrub, written.trusted) {
        (ComputeTier::External, Some(false), _) | (ComputeTier::External, _, Some(true)) => Err(
            "calls to an external upstream are always scrubbed; a workflow can `keep` some kinds of data",
        ),
        (_, Some(true), Some(true)) => Err("an upstream cannot have both `scrub` and `trusted`"),
        (_, Some(true), _) => Ok(Some(true)),
        (_, _, Some(true)) => Ok(Some(false)),
        _ => Ok(None),
    }
}

/// A replica gets what is cleared for its upstream, so it must be no farther outside.
fn replica(upstream: &Upstream, text: &str) -> Result<Uri, &'static str> {
    let there = upstream.at(&url(text)?);
    check_reach(&there)?;
    if there.url.path().trim_end_matches('/') != upstream.url.path().trim_end_matches('/') {
        Err("a replica's address must have the same path as `url`")
    } else if there.is_scrubbed() && !upstream.is_scrubbed() {
        Err(
            "this replica may be outside private addresses and `url` is not; set `scrub` or `trusted`",
        )
    } else {
        Ok(there.url)
    }
}

fn queue(written: &file::Upstream, cool_down: Duration) -> Option<QueueSettings> {
    let given = written.queue.unwrap_or_default();
    (written.concurrency.is_some() || !written.replicas.is_empty()).then(|| QueueSettings {
        replicas: 1 + written.replicas.len(),
        concurrency: written.concurrency.map(Into::into),
        length: given.length.map_or(DEFAULT_QUEUE_LENGTH, |length| length as usize),
        wait: Wait::or(given.wait, DEFAULT_QUEUE_WAIT),
        cool_down,
    })
}

fn check_compute(written: &file::Upstream) -> Result<(), &'static str> {
    if written.hourly_usd.is_some() && written.compute != ComputeTier::Burst {
        Err("`hourly_usd` is for a burst upstream")
    } else if written.compute == ComputeTier::External
        && (written.concurrency.is_some() || !written.replicas.is_empty())
    {
        Err(
            "`concurrency` and `replicas` are for local and burst upstreams; a provider takes `requests_per_minute`",
        )
    } else if written.queue.is_some() && written.concurrency.is_none() {
        Err("no call waits in a `queue` unless the upstream has a `concurrency`")
    } else {
        Ok(())
    }
}
