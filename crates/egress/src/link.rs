use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use doorman_core::{
    Answer, Api, Departure, Egress, Link, LinkError, Outbound, Probe, Recorded, Scrubbed,
    SendError, Upstream,
};
use http::{HeaderValue, Uri};

use crate::client::{Client, unusable_url};

const JSON: HeaderValue = HeaderValue::from_static("application/json");
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

/// The [`Egress`] over HTTP/1.1, with rustls for `https`.
#[derive(Debug, Default, Clone, Copy)]
pub struct HttpEgress;

impl Egress for HttpEgress {
    fn link(&self, upstream: Arc<Upstream>) -> Result<Arc<dyn Link>, LinkError> {
        let base = upstream.url.path().trim_end_matches('/');
        let path = |path: String| Uri::try_from(path).map_err(|_| unusable_url());
        let Upstream { url, ca_file, timeout, .. } = &*upstream;
        Ok(Arc::new(HttpLink {
            chat: path(format!("{base}/chat/completions"))?,
            models: path(format!("{base}/models"))?,
            health: path(match upstream.api {
                Api::Openai => format!("{base}/models"),
                Api::LlamaCpp | Api::Vllm => format!("{}/health", base.trim_end_matches("/v1")),
            })?,
            client: Client::new(url, upstream.farthest_reach(), ca_file.as_deref(), *timeout)?,
            upstream,
        }))
    }
}

struct HttpLink {
    upstream: Arc<Upstream>,
    chat: Uri,
    models: Uri,
    health: Uri,
    client: Client,
}

#[async_trait]
impl Link for HttpLink {
    async fn send(&self, request: Recorded<Scrubbed<Outbound>>) -> Result<Answer, SendError> {
        let Outbound { upstream, credential, body, departure } = request.into_outbound();
        if !Arc::ptr_eq(&upstream, &self.upstream) {
            return Err(SendError::Unreachable(
                "the request was cleared for another upstream".into(),
            ));
        }
        self.client.exchange(&self.chat, Some((body, JSON)), credential, departure).await
    }

    async fn probe(&self, probe: Probe) -> Result<u16, SendError> {
        let asked = match probe {
            Probe::Health => self.client.exchange(&self.health, None, None, Departure::default()),
            Probe::Trial(credential) => {
                self.client.exchange(&self.models, None, Some(credential), Departure::default())
            }
        };
        Ok(tokio::time::timeout(PROBE_TIMEOUT, asked)
            .await
            .map_err(|_| SendError::TimedOut)??
            .status)
    }
}
