//! What goes to a provider's batch API: callers' content on the record, or a question that has no room for any.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::jobs::{JobId, WaveId};
use crate::{Credential, Departure, Format, Operation, Upstream};

/// Requests of one kind, addressed to one upstream as one batch.
pub struct Bundle {
    /// What it is tagged with, where the provider allows a tag.
    pub id: WaveId,
    /// Where it goes.
    pub upstream: Arc<Upstream>,
    /// What proves Doorman's identity there.
    pub credential: Option<Arc<Credential>>,
    /// What each request asks for.
    pub operation: Operation,
    /// Each request's JSON.
    pub items: Vec<(JobId, Bytes)>,
    /// For the link to mark.
    pub departure: Departure,
}

/// A provider's id for a batch, a file or a page, in a form that is safe in a path and in the ledger.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderId(String);

impl ProviderId {
    /// Nothing if `text` has another form. A name such as `batches/abc` gives its last part.
    pub fn new(text: &str) -> Option<Self> {
        let id = ["batches/", "files/"].iter().find_map(|kind| text.strip_prefix(kind));
        let id = id.unwrap_or(text);
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let is_an_id = id.len() <= 128
            && id.starts_with(|first: char| first.is_ascii_alphanumeric())
            && id.bytes().all(is_plain);
        is_an_id.then(|| Self(id.into()))
    }

    /// The id.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What Doorman asks of a batch API.
#[derive(Debug, Clone, Copy)]
pub enum BatchQuestion<'a> {
    /// Make a batch of the file that a [`Bundle`] became.
    Create(WaveId, &'a ProviderId, Format),
    /// How does this batch stand?
    Poll(&'a ProviderId),
    /// Stop it.
    Cancel(&'a ProviderId),
    /// Its results, where they are not a file.
    Results(&'a ProviderId),
    /// Forget it.
    Delete(&'a ProviderId),
    /// A page of batches, from the cursor that the page before gave.
    List(Option<&'a str>),
    /// How does this file stand?
    File(&'a ProviderId),
    /// Its content.
    Content(&'a ProviderId),
    /// Forget it.
    DeleteFile(&'a ProviderId),
    /// A page of the files that batches take.
    ListFiles(Option<&'a str>),
}
