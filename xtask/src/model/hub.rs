//! Downloads from Hugging Face, or from the mirror in `HF_ENDPOINT`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Deserialize;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::cache;

const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);

pub(super) struct Repository {
    name: String,
    client: Agent,
}

impl Repository {
    pub(super) fn new(name: &str) -> Self {
        #[expect(deprecated, reason = "ring has no post-quantum exchange, but builds much faster")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder().tls_config(tls.build());
        let client = config.timeout_per_read(Some(SILENCE_TIMEOUT)).build().into();
        Self { name: name.to_owned(), client }
    }

    pub(super) fn files(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Listing {
            siblings: Vec<File>,
        }
        #[derive(Deserialize)]
        struct File {
            rfilename: String,
        }
        let listing = self.get(&format!("api/models/{}", self.name))?.read_to_vec()?;
        let listing: Listing = serde_json::from_slice(&listing)?;
        Ok(listing.siblings.into_iter().map(|file| file.rfilename).collect())
    }

    /// Does nothing if `destination` is there already.
    pub(super) fn download(&self, file: &str, destination: &Path) -> Result<()> {
        if destination.exists() {
            return Ok(());
        }
        eprintln!("Downloading {}/{file}", self.name);
        let body = self.get(&format!("{}/resolve/main/{file}", self.name))?;
        let style = ProgressStyle::with_template("{bar:40} {bytes}/{total_bytes}, {eta} left")?;
        let progress = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
        let mut body = progress.with_style(style).wrap_read(body.into_reader());
        cache::write_whole(destination, |file| Ok(io::copy(&mut body, file).map(drop)?))
            .with_context(|| format!("cannot download {file}"))
    }

    fn get(&self, path: &str) -> Result<Body> {
        let endpoint = setting("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let url = format!("{}/{path}", endpoint.trim_end_matches('/'));
        let mut request = self.client.get(&url);
        if let Some(token) = setting("HF_TOKEN") {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        match request.call() {
            Err(ureq::Error::StatusCode(status @ (401 | 403 | 404))) => {
                bail!("{url} answered {status}: check the name, or set HF_TOKEN if it is gated")
            }
            reply => Ok(reply.with_context(|| format!("cannot get {url}"))?.into_body()),
        }
    }
}

fn setting(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|value| !value.is_empty())
}
