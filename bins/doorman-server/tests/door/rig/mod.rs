//! What the tests stand on.

mod apis;
mod batcher;
mod certificates;
mod client;
mod disk;
mod door;
mod home;
mod jobs;
mod message;
mod provider;
mod upstream;

use std::time::{Duration, Instant};

pub(crate) use apis::every_api;
pub(crate) use batcher::{Batcher, Trouble};
pub(crate) use certificates::Authority;
pub(crate) use client::{Call, Response};
pub(crate) use disk::{Disk, Fault};
pub(crate) use door::Door;
pub(crate) use home::Home;
pub(crate) use jobs::{PROVIDERS, background, id_of, line, lines, names, own_names};
pub(crate) use message::Message;
pub(crate) use provider::{Capacity, Provider};
pub(crate) use upstream::{Exchange, Upstream};

/// Only a broken test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "never saw {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn tool(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; run the tests with `cargo xtask test`"))
}

pub(crate) fn free_port() -> String {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

pub(crate) fn fake_secret() -> String {
    format!("sk-{}/{}=", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple())
}

/// The aliases `chat` (local), `outside` (external) and `either`, all at `upstream`.
pub(crate) fn config(upstream: &Upstream) -> String {
    let url = upstream.url();
    format!(
        r#"listen = "127.0.0.1:0"

[external]
enabled = true
monthly_budget_usd = "500"

[upstreams.office]
compute = "local"
api = "llama-cpp"
url = "{url}"

[upstreams.provider]
compute = "external"
api = "openai"
url = "{url}"
credential = "provider"

[deployments.small]
upstream = "office"
model = "small-model"
price = {{ input = 1, output = 1 }}

[deployments.large]
upstream = "provider"
model = "large-model"
price = {{ input = "2", output = "10", cache_read = 0.1 }}

[models.chat]
interactive_standard = ["small"]

[models.outside]
interactive_standard = ["large"]

[models.either]
interactive_standard = ["large", "small"]

[workflows.reply]
external = true

[workflows.inside]

[modules.support]
archive_name = "acme-vault"

[modules.billing]

[upstreams.office.breaker]
failures = 1000000

[upstreams.provider.breaker]
failures = 1000000
"#
    )
}

pub(crate) fn with_attempts(upstream: &Upstream, attempts: u32) -> String {
    config(upstream)
        .replace("external = true", &format!("external = true\nmax_attempts = {attempts}"))
}

/// Asserts that a JSON object has these fields, among others.
macro_rules! assert_has {
    ($object:expr, $expected:tt) => {{
        let (object, expected) = (&$object, serde_json::json!($expected));
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&object[field], value, "`{field}` of {object}");
        }
    }};
}
pub(crate) use assert_has;
