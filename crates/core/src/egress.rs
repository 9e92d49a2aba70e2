use std::{path::Path, pin::Pin, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use http::Uri;

use crate::{
    BatchQuestion, Bundle, Credential, Herald, Outbound, Recorded, Scale, Scrubbed, Upstream,
    Workload,
};

/// The way out: it makes a [`Link`] to each upstream when a configuration is loaded.
pub trait Egress: Send + Sync {
    /// Prepares to call `upstream` at `url`, its own or a replica's, without connecting.
    fn link(&self, upstream: Arc<Upstream>, url: &Uri) -> Result<Arc<dyn Link>, LinkError>;

    /// Prepares to scale `workload`, without connecting.
    fn scale(&self, _workload: &Workload) -> Result<Arc<dyn Scale>, LinkError> {
        Err(LinkError("this egress cannot reach Kubernetes".into()))
    }

    /// Prepares to call a webhook, without connecting.
    fn herald(&self, _url: &Uri, _ca_file: Option<&Path>) -> Result<Arc<dyn Herald>, LinkError> {
        Err(LinkError("this egress calls no webhooks".into()))
    }
}

/// A link could not be prepared, such as for want of a readable `ca_file`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LinkError(pub String);

/// Calls one upstream. Nothing that it returns may hold the credential.
#[async_trait]
pub trait Link: Send + Sync {
    /// Sends a caller's content. Dropping the future, or the answer's body, cancels the call.
    async fn send(&self, request: Recorded<Scrubbed<Outbound>>) -> Result<Answer, SendError>;

    /// Sends callers' content to the batch API: as a batch, or where that takes a file, as the file.
    async fn submit(&self, _bundle: Recorded<Scrubbed<Bundle>>) -> Result<Answer, SendError> {
        Err(no_batches())
    }

    /// Asks the batch API about what was submitted.
    async fn ask(
        &self,
        _question: BatchQuestion<'_>,
        _credential: Option<Arc<Credential>>,
    ) -> Result<Answer, SendError> {
        Err(no_batches())
    }

    /// Asks one of Doorman's own questions and gives the status of the answer.
    async fn probe(&self, probe: Probe) -> Result<u16, SendError>;

    /// Whether the server is ready for calls. One that asks for a key is.
    async fn is_healthy(&self) -> bool {
        matches!(self.probe(Probe::Health).await, Ok(200..300 | 401))
    }
}

fn no_batches() -> SendError {
    SendError::Unreachable("this egress has no batch API".into())
}

/// A request that needs no record, because it has no room for a caller's content.
#[derive(Debug, Clone)]
pub enum Probe {
    /// Is the server ready for calls?
    Health,
    /// Does it list its models for this credential?
    Trial(Arc<Credential>),
}

/// An upstream's answer, reduced to the headers that Doorman knows.
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The provider's id for the request.
    pub request_id: Option<Box<str>>,
    /// How long the provider asks us to wait.
    pub retry_after: Option<Duration>,
    /// Whether the provider moved the request from provisioned to standard capacity.
    pub has_spilled: bool,
    /// The class that a header says served it.
    pub service_tier: Option<String>,
    /// The body, as it arrives.
    pub body: AnswerBody,
}

/// The bytes of an [`Answer`].
pub type AnswerBody = Pin<Box<dyn http_body::Body<Data = Bytes, Error = SendError> + Send>>;

/// Why an exchange failed. The text is Doorman's own, or the operating system's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// Nothing was sent, so nothing is owed.
    #[error("could not be reached: {0}")]
    Unreachable(String),
    /// The request may have been received.
    #[error("broke the connection before its answer was complete")]
    Broken,
    /// The request may have been received.
    #[error("was silent for longer than its timeout")]
    TimedOut,
}
