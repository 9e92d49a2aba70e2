//! Where copies of the ledger are sent.

use std::{path::PathBuf, time::Duration};

use doorman_core::{Name, Program, Reach};
use http::Uri;
use serde::Deserialize;

use super::file::{self, File, Text, Wait};
use super::source::{ConfigError, Source};
use super::upstreams::{has_login, http_url};

const DEFAULT_PERIOD: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub(crate) struct LedgerCopy {
    pub(crate) name: Name,
    pub(crate) sent: Sent,
    pub(crate) to: Destination,
    /// The vault's name for a webhook's bearer token.
    pub(crate) credential: Option<Name>,
    pub(crate) every: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sent {
    Checkpoints,
    Entries,
}

#[derive(Debug, Clone)]
pub(crate) enum Destination {
    Command(Program),
    Url { url: Uri, ca_file: Option<PathBuf> },
}

pub(super) fn resolve(source: &Source<'_>, file: &File) -> Result<Vec<LedgerCopy>, ConfigError> {
    file.ledger.copies.iter().map(|(name, written)| copy(source, name, written)).collect()
}

fn copy(
    source: &Source<'_>,
    name: &Text,
    written: &file::LedgerCopy,
) -> Result<LedgerCopy, ConfigError> {
    // It becomes part of a file's name.
    if !name.get_ref().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        return Err(source.fault(name, "a copy's name has only letters, digits, - and _"));
    }
    let file::LedgerCopy { send, command, url, credential, ca_file, every } = written;
    let to = match (command, url) {
        (Some(command), None) if credential.is_none() && ca_file.is_none() => {
            Destination::Command(source.program(command)?)
        }
        (None, Some(text)) => Destination::Url {
            url: webhook_url(text.get_ref()).map_err(|fault| source.fault(text, fault))?,
            ca_file: ca_file.as_deref().map(|path| source.path(path)),
        },
        _ => {
            let form = "a copy goes to a `command`, or else to a `url` with an optional `credential` and `ca_file`";
            return Err(source.fault(name, form));
        }
    };
    Ok(LedgerCopy {
        name: source.name(name)?,
        sent: *send,
        to,
        credential: credential
            .as_ref()
            .map(|name| source.credential(name, name.get_ref()))
            .transpose()?,
        every: Wait::or(*every, DEFAULT_PERIOD),
    })
}

pub(super) fn webhook_url(text: &str) -> Result<Uri, &'static str> {
    let url =
        http_url(text).ok_or("`url` is an address such as \"https://siem.example.com/ingest\"")?;
    if has_login(&url) {
        return Err("`url` takes no login; name a secret in the vault with `credential`");
    }
    match url.scheme_str() == Some("http") && Reach::of_url(&url) == Some(Reach::Public) {
        true => Err("outside private addresses, `url` must be https"),
        false => Ok(url),
    }
}
