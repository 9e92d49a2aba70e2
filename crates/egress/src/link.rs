use std::{borrow::Cow, sync::Arc, time::Duration};

use async_trait::async_trait;
use doorman_core::{
    Answer, Api, Departure, Egress, Format, Link, LinkError, Outbound, Probe, Recorded, Scale,
    Scrubbed, SendError, Upstream, Workload,
};
use http::{HeaderValue, Uri};

use crate::client::{Client, unusable_url};
use crate::{dialect, scale::HttpScale};

const JSON: HeaderValue = HeaderValue::from_static("application/json");
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

/// The [`Egress`] over HTTP/1.1, with rustls for `https`.
#[derive(Debug, Default, Clone, Copy)]
pub struct HttpEgress;

impl Egress for HttpEgress {
    fn link(&self, upstream: Arc<Upstream>, url: &Uri) -> Result<Arc<dyn Link>, LinkError> {
        let path = |tail| dialect::path(&upstream, tail).ok_or_else(unusable_url);
        let beside_v1 = |tail| {
            let root = dialect::base(&upstream).trim_end_matches("/v1");
            Uri::try_from(format!("{root}{tail}")).map_err(|_| unusable_url())
        };
        let Upstream { ca_file, timeout, .. } = &*upstream;
        let routes = Format::ROUTES
            .into_iter()
            .filter(|format| !dialect::names_the_model(&upstream, *format));
        Ok(Arc::new(HttpLink {
            routes: routes
                .map(|format| Ok((format, path(format.path())?)))
                .collect::<Result<_, _>>()?,
            models: path("/models")?,
            health: match upstream.api {
                Api::LlamaCpp | Api::Vllm => beside_v1("/health"),
                Api::Ollama => beside_v1("/api/version"),
                _ => path("/models"),
            }?,
            client: Client::new(
                url,
                upstream.at(url).farthest_reach(),
                ca_file.as_deref(),
                *timeout,
            )?,
            upstream,
        }))
    }

    fn scale(&self, workload: &Workload) -> Result<Arc<dyn Scale>, LinkError> {
        Ok(Arc::new(HttpScale::new(workload)?))
    }
}

struct HttpLink {
    upstream: Arc<Upstream>,
    /// Those whose paths are the same for every model.
    routes: Vec<(Format, Uri)>,
    models: Uri,
    health: Uri,
    client: Client,
}

#[async_trait]
impl Link for HttpLink {
    async fn send(&self, request: Recorded<Scrubbed<Outbound>>) -> Result<Answer, SendError> {
        let Outbound { upstream, credential, operation, body, departure, .. } =
            request.into_outbound();
        if !Arc::ptr_eq(&upstream, &self.upstream) {
            return Err(SendError::Unreachable(
                "the request was cleared for another upstream".into(),
            ));
        }
        let fixed = self.routes.iter().find(|(format, _)| *format == operation.format);
        let path = fixed.map(|(_, path)| Cow::Borrowed(path));
        let path =
            path.or_else(|| dialect::path_naming_the_model(&upstream, &operation).map(Cow::Owned));
        let path =
            path.ok_or_else(|| SendError::Unreachable("no path has this model's name".into()))?;
        let headers = dialect::headers(&upstream, credential.as_deref(), Some(&operation))?;
        self.client
            .send(self.client.request(&path, headers, Some((body, JSON))), credential, departure)
            .await
    }

    async fn probe(&self, probe: Probe) -> Result<u16, SendError> {
        let (path, credential) = match probe {
            Probe::Health => (&self.health, None),
            Probe::Trial(credential) => (&self.models, Some(credential)),
        };
        let headers = dialect::headers(&self.upstream, credential.as_deref(), None)?;
        let asked = self.client.send(
            self.client.request(path, headers, None),
            credential,
            Departure::default(),
        );
        Ok(tokio::time::timeout(PROBE_TIMEOUT, asked)
            .await
            .map_err(|_| SendError::TimedOut)??
            .status)
    }
}
