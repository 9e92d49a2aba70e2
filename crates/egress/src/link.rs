use std::{borrow::Cow, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use doorman_core::{
    Answer, Api, BatchQuestion, Bundle, Credential, Departure, Egress, Format, Herald, Link,
    LinkError, Outbound, Probe, Recorded, Scale, Scrubbed, SendError, Upstream, Workload,
};
use http::{HeaderValue, Uri};

use crate::client::{Client, unusable_url};
use crate::{Webhook, batch, dialect, scale::HttpScale};

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");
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

    fn herald(&self, url: &Uri, ca_file: Option<&Path>) -> Result<Arc<dyn Herald>, LinkError> {
        Ok(Arc::new(Webhook::new(url, ca_file)?))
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

impl HttpLink {
    fn check(&self, cleared_for: &Arc<Upstream>) -> Result<(), SendError> {
        let elsewhere =
            || SendError::Unreachable("the request was cleared for another upstream".into());
        Arc::ptr_eq(cleared_for, &self.upstream).then_some(()).ok_or_else(elsewhere)
    }
}

fn no_path() -> SendError {
    SendError::Unreachable("no path has this model's name".into())
}

#[async_trait]
impl Link for HttpLink {
    async fn send(&self, request: Recorded<Scrubbed<Outbound>>) -> Result<Answer, SendError> {
        let Outbound { upstream, credential, operation, body, departure, .. } =
            request.into_outbound();
        self.check(&upstream)?;
        let fixed = self.routes.iter().find(|(format, _)| *format == operation.format);
        let path = fixed.map(|(_, path)| Cow::Borrowed(path));
        let path =
            path.or_else(|| dialect::path_naming_the_model(&upstream, &operation).map(Cow::Owned));
        let path = path.ok_or_else(no_path)?;
        let headers = dialect::headers(&upstream, credential.as_deref(), Some(&operation))?;
        self.client
            .send(self.client.request(&path, headers, Some((body, JSON))), credential, departure)
            .await
    }

    async fn submit(&self, bundle: Recorded<Scrubbed<Bundle>>) -> Result<Answer, SendError> {
        let bundle = bundle.into_bundle();
        self.check(&bundle.upstream)?;
        let (credential, departure) = (bundle.credential.clone(), bundle.departure.clone());
        let headers =
            dialect::headers(&self.upstream, credential.as_deref(), Some(&bundle.operation))?;
        let (tail, content) = batch::submission(bundle).ok_or_else(no_path)?;
        let path = dialect::path(&self.upstream, &tail).ok_or_else(no_path)?;
        self.client
            .send(self.client.request(&path, headers, Some(content)), credential, departure)
            .await
    }

    async fn ask(
        &self,
        question: BatchQuestion<'_>,
        credential: Option<Arc<Credential>>,
    ) -> Result<Answer, SendError> {
        let (method, tail, content) = batch::question(&self.upstream, question);
        let path = dialect::path(&self.upstream, &tail).ok_or_else(no_path)?;
        let headers = dialect::headers(&self.upstream, credential.as_deref(), None)?;
        let mut request = self.client.request(&path, headers, content);
        *request.method_mut() = method;
        self.client.send(request, credential, Departure::default()).await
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
