//! Background work, and the webhooks that hear of its end.

use std::path::PathBuf;

use doorman_core::{ComputeTier, Name};
use doorman_gateway::JobSettings;
use http::Uri;

use super::copies::webhook_url;
use super::file::{self, File, Text, Wait};
use super::source::{ConfigError, Source};

#[derive(Debug, Clone)]
pub(crate) struct Webhook {
    pub(crate) name: Name,
    pub(crate) url: Uri,
    pub(crate) ca_file: Option<PathBuf>,
    /// The vault's name for the secret that signs its notices.
    pub(crate) credential: Name,
}

pub(super) fn settings(file: &File) -> JobSettings {
    let (file::Jobs { gather, poll, keep, in_batches }, usual) =
        (file.jobs, JobSettings::default());
    JobSettings {
        gather: Wait::or(gather, usual.gather),
        poll: Wait::or(poll, usual.poll),
        keep: Wait::or(keep, usual.keep),
        in_batches: in_batches.map_or(usual.in_batches, |most| most.get() as usize),
    }
}

pub(super) fn webhooks(source: &Source<'_>, file: &File) -> Result<Vec<Webhook>, ConfigError> {
    let webhook = |(name, file::Webhook { url, credential, ca_file }): (&Text, &file::Webhook)| {
        Ok(Webhook {
            name: source.name(name)?,
            url: webhook_url(url.get_ref()).map_err(|fault| source.fault(url, fault))?,
            ca_file: ca_file.as_deref().map(|path| source.path(path)),
            credential: source.credential(credential, credential.get_ref())?,
        })
    };
    file.webhooks.iter().map(webhook).collect()
}

/// The company's own host is for its callers first, so jobs get half of its slots.
pub(super) fn concurrency(written: &file::Upstream) -> usize {
    let replicas = 1 + written.replicas.len();
    let slots = written.concurrency.map(|each| each.get() as usize * replicas);
    let usual = match written.compute {
        ComputeTier::Local => slots.map_or(2 * replicas, |slots| (slots / 2).max(1)),
        ComputeTier::Burst | ComputeTier::External => slots.unwrap_or(16 * replicas),
    };
    written.job_concurrency.map_or(usual, |count| count.get() as usize)
}
