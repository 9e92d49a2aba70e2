//! An address that the operator configured, and the copies of the ledger that it can be sent.

use std::{path::Path, sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::{Credential, Departure, LinkError, Reach, SendError};
use http::{HeaderMap, HeaderValue, Uri, header};
use http_body_util::BodyExt;

use crate::client::{Client, Content, bearer, unusable_url};

const JSON_LINES: HeaderValue = HeaderValue::from_static("application/x-ndjson");
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// Whole entries of the ledger. They hold no caller's content, so sending them needs no record.
#[derive(Debug, Clone)]
pub struct LedgerLines(Bytes);

impl LedgerLines {
    /// Nothing, unless each line has an entry's form.
    pub fn new(lines: Bytes) -> Option<Self> {
        let is_entry =
            |line: &[u8]| line.starts_with(br#"{"v":1,"node":"#) && line.ends_with(b"\"}\n");
        lines.split_inclusive(|byte| *byte == b'\n').all(is_entry).then_some(Self(lines))
    }
}

/// An address that takes [`LedgerLines`], or notices.
pub struct Webhook {
    client: Client,
    path: Uri,
}

impl Webhook {
    /// Prepares to call `url`, without connecting. Plain HTTP reaches only private addresses.
    pub fn new(url: &Uri, ca_file: Option<&Path>) -> Result<Self, LinkError> {
        let farthest =
            if url.scheme_str() == Some("https") { Reach::Public } else { Reach::Private };
        let path = url.path_and_query().cloned().ok_or_else(unusable_url)?.into();
        Ok(Self { client: Client::new(url, farthest, ca_file, LONGEST_SILENCE)?, path })
    }

    /// Posts `lines`, and gives the status of the answer.
    pub async fn post(
        &self,
        LedgerLines(lines): LedgerLines,
        credential: Option<Arc<Credential>>,
    ) -> Result<u16, SendError> {
        let authorization = credential.as_deref().map(bearer).transpose()?;
        let headers =
            authorization.into_iter().map(|value| (header::AUTHORIZATION, value)).collect();
        self.send(headers, (lines.into(), JSON_LINES), credential).await
    }

    pub(crate) async fn send(
        &self,
        headers: HeaderMap,
        content: Content,
        credential: Option<Arc<Credential>>,
    ) -> Result<u16, SendError> {
        let request = self.client.request(&self.path, headers, Some(content));
        let mut answer = self.client.send(request, credential, Departure::default()).await?;
        // Read to its end, so that the connection serves again.
        while let Some(Ok(_)) = answer.body.frame().await {}
        Ok(answer.status)
    }
}
