//! How, when and at what price Doorman runs an upstream.

use std::{env, path::Path, time::Duration};

use doorman_core::{
    ComputeTier, Environment, Lifecycle, Means, Reach, Terms, Upstream, Usd, Workload,
};
use toml::Spanned;

use super::file::{self, Command, Driver, Text, Wait};
use super::source::{ConfigError, Source};
use super::upstreams::{has_login, http_url};

const DEFAULT_START_TIMEOUT: Duration = Duration::from_mins(5);
const DEFAULT_IDLE: Duration = Duration::from_mins(30);
const DEFAULT_LIFETIME: Duration = Duration::from_hours(24);
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

type Written = Spanned<file::Lifecycle>;

pub(super) fn resolve(
    source: &Source<'_>,
    upstream: &Upstream,
    hourly_usd: Option<Usd>,
    at: &Written,
) -> Result<Lifecycle, ConfigError> {
    if upstream.compute == ComputeTier::External {
        return Err(source
            .fault(at, "an external upstream is run by its provider, so it takes no `lifecycle`"));
    }
    let written = at.get_ref();
    if let Some(key) = misplaced(written) {
        return Err(source.fault(at, format_args!("this `driver` takes no `{key}`")));
    }
    let program = |given: &Option<Command>, key| match given {
        Some(command) => source.program(command),
        None => Err(source
            .fault(at, format_args!("this `driver` needs `{key}`, a program and its arguments"))),
    };
    let env = Environment {
        set: written.env.clone().unwrap_or_default(),
        inherit: written.inherit.clone().unwrap_or_default(),
    };
    let means = match written.driver {
        Driver::Process => Means::Process { program: program(&written.start, "start")?, env },
        Driver::Command => Means::Command {
            start: program(&written.start, "start")?,
            stop: program(&written.stop, "stop")?,
            status: written.status.as_ref().map(|status| source.program(status)).transpose()?,
            env,
        },
        Driver::Kubernetes => Means::Kubernetes(workload(source, at)?),
    };
    let if_rented = |default| (upstream.compute == ComputeTier::Burst).then_some(default);
    let terms = Terms {
        start_timeout: Wait::or(written.start_timeout, DEFAULT_START_TIMEOUT),
        idle: written.idle.map(Wait::get).or(if_rented(DEFAULT_IDLE)),
        max_lifetime: written.max_lifetime.map(Wait::get).or(if_rented(DEFAULT_LIFETIME)),
        grace: upstream.timeout,
        outlives_shutdown: written.outlives_shutdown.unwrap_or_default(),
        hourly_usd: hourly_usd.unwrap_or_default(),
    };
    Ok(Lifecycle { means, terms })
}

/// A key that belongs to another driver.
fn misplaced(written: &file::Lifecycle) -> Option<&'static str> {
    use Driver::*;
    let keys: [(_, _, &[Driver]); _] = [
        ("start", written.start.is_some(), &[Process, Command]),
        ("env", written.env.is_some(), &[Process, Command]),
        ("inherit", written.inherit.is_some(), &[Process, Command]),
        ("stop", written.stop.is_some(), &[Command]),
        ("status", written.status.is_some(), &[Command]),
        ("outlives_shutdown", written.outlives_shutdown.is_some(), &[Command, Kubernetes]),
        ("namespace", written.namespace.is_some(), &[Kubernetes]),
        ("deployment", written.deployment.is_some(), &[Kubernetes]),
        ("statefulset", written.statefulset.is_some(), &[Kubernetes]),
        ("pods", written.pods.is_some(), &[Kubernetes]),
        ("api_server", written.api_server.is_some(), &[Kubernetes]),
        ("token_file", written.token_file.is_some(), &[Kubernetes]),
        ("ca_file", written.ca_file.is_some(), &[Kubernetes]),
    ];
    keys.into_iter()
        .find(|(_, is_given, drivers)| *is_given && !drivers.contains(&written.driver))
        .map(|(key, ..)| key)
}

fn workload(source: &Source<'_>, at: &Written) -> Result<Workload, ConfigError> {
    let written = at.get_ref();
    let (namespace, kind, name) =
        match (&written.namespace, &written.deployment, &written.statefulset) {
            (Some(namespace), Some(name), None) => (namespace, "deployments", name),
            (Some(namespace), None, Some(name)) => (namespace, "statefulsets", name),
            _ => {
                return Err(source.fault(
                    at,
                    "this `driver` needs a `namespace`, and one `deployment` or `statefulset`",
                ));
            }
        };
    let (namespace, name) = (object_name(source, namespace)?, object_name(source, name)?);
    let server = written
        .api_server
        .as_ref()
        .map(|server| server.get_ref().clone())
        .unwrap_or_else(own_cluster);
    let url = format!(
        "{}/apis/apps/v1/namespaces/{namespace}/{kind}/{name}/scale",
        server.trim().trim_end_matches('/')
    );
    let is_safe = |url: &http::Uri| {
        url.scheme_str() == Some("https") || Reach::of_url(url) == Some(Reach::Loopback)
    };
    let url = http_url(&url)
        .filter(|url| is_safe(url) && !has_login(url) && url.path().ends_with("/scale"));
    let own = |file| Path::new(SERVICE_ACCOUNT).join(file);
    Ok(Workload {
        url: url.ok_or_else(|| {
            source.fault(at, "`api_server` is an https address, such as \"https://10.0.0.1:6443\"")
        })?,
        token_file: written
            .token_file
            .as_deref()
            .map_or_else(|| own("token"), |path| source.path(path)),
        ca_file: written
            .ca_file
            .as_deref()
            .map(|path| source.path(path))
            .or_else(|| written.api_server.is_none().then(|| own("ca.crt"))),
        pods: written.pods.map_or(1, Into::into),
    })
}

/// The API server, as a pod is told of it.
fn own_cluster() -> String {
    let host =
        env::var("KUBERNETES_SERVICE_HOST").unwrap_or_else(|_| "kubernetes.default.svc".into());
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    format!(
        "https://{host}:{}",
        env::var("KUBERNETES_SERVICE_PORT").unwrap_or_else(|_| "443".into())
    )
}

fn object_name<'a>(source: &Source<'_>, name: &'a Text) -> Result<&'a str, ConfigError> {
    let text = name.get_ref();
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
    is_plain
        .then_some(text.as_str())
        .ok_or_else(|| source.fault(name, "a Kubernetes name is made of a-z, 0-9, - and ."))
}
