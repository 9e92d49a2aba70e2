use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use doorman_core::{
    Answer, Api, Credential, Departure, Egress, Link, LinkError, Outbound, Probe, Recorded,
    Scrubbed, SendError, Upstream,
};
use http::{HeaderMap, HeaderValue, Method, Uri, header};
use http_body_util::Full;
use secrecy::ExposeSecret;

use crate::connection::{Connection, Outgoing, Unanswered};
use crate::{answer::answer, dial::Dialer, pool::Pool};

const USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!("doorman/", env!("CARGO_PKG_VERSION")));
const JSON: HeaderValue = HeaderValue::from_static("application/json");
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

/// The [`Egress`] over HTTP/1.1, with rustls for `https`.
#[derive(Debug, Default, Clone, Copy)]
pub struct HttpEgress;

impl Egress for HttpEgress {
    fn link(&self, upstream: Arc<Upstream>) -> Result<Arc<dyn Link>, LinkError> {
        let unusable = || LinkError("its url cannot be used".into());
        let base = upstream.url.path().trim_end_matches('/');
        let path = |path: String| Uri::try_from(path).map_err(|_| unusable());
        let authority = upstream.url.authority().ok_or_else(unusable)?;
        Ok(Arc::new(HttpLink {
            host: HeaderValue::from_str(authority.as_str()).map_err(|_| unusable())?,
            chat: path(format!("{base}/chat/completions"))?,
            models: path(format!("{base}/models"))?,
            health: path(match upstream.api {
                Api::Openai => format!("{base}/models"),
                Api::LlamaCpp | Api::Vllm => format!("{}/health", base.trim_end_matches("/v1")),
            })?,
            dialer: Dialer::new(upstream.clone())?,
            pool: Pool::new(),
            upstream,
        }))
    }
}

struct HttpLink {
    upstream: Arc<Upstream>,
    host: HeaderValue,
    chat: Uri,
    models: Uri,
    health: Uri,
    dialer: Dialer,
    pool: Arc<Pool>,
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
        self.exchange(&self.chat, Some(body), credential, departure).await
    }

    async fn probe(&self, probe: Probe) -> Result<u16, SendError> {
        let asked = match probe {
            Probe::Health => self.exchange(&self.health, None, None, Departure::default()),
            Probe::Trial(credential) => {
                self.exchange(&self.models, None, Some(credential), Departure::default())
            }
        };
        Ok(tokio::time::timeout(PROBE_TIMEOUT, asked)
            .await
            .map_err(|_| SendError::TimedOut)??
            .status)
    }
}

impl HttpLink {
    async fn exchange(
        &self,
        path: &Uri,
        body: Option<Bytes>,
        credential: Option<Arc<Credential>>,
        departure: Departure,
    ) -> Result<Answer, SendError> {
        let mut request = self.request(path, body, credential.as_deref())?;
        loop {
            let pooled = self.pool.take();
            let is_fresh = pooled.is_none();
            let mut connection = match pooled {
                Some(connection) => connection,
                // Boxed, so that the rare, large future does not weigh on every call.
                None => Box::pin(self.connect()).await?,
            };
            match connection.exchange(request, &departure).await {
                Ok(response) => {
                    return Ok(answer(response, connection, self.pool.clone(), credential));
                }
                Err(Unanswered::Failed(error)) => return Err(error),
                Err(Unanswered::Unsent(_)) if is_fresh => {
                    return Err(SendError::Unreachable("it closed the connection at once".into()));
                }
                Err(Unanswered::Unsent(unsent)) => request = *unsent,
            }
        }
    }

    async fn connect(&self) -> Result<Box<Connection>, SendError> {
        Connection::over(self.dialer.dial().await?, self.upstream.timeout).await
    }

    fn request(
        &self,
        path: &Uri,
        body: Option<Bytes>,
        credential: Option<&Credential>,
    ) -> Result<Outgoing, SendError> {
        let mut headers = HeaderMap::with_capacity(6);
        headers.insert(header::HOST, self.host.clone());
        headers.insert(header::USER_AGENT, USER_AGENT);
        // With no such header a server is free to compress.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if let Some(credential) = credential {
            headers.insert(header::AUTHORIZATION, bearer(credential)?);
        }
        let method = if body.is_some() { Method::POST } else { Method::GET };
        if body.is_some() {
            headers.insert(header::CONTENT_TYPE, JSON);
        }
        let mut request = Outgoing::new(Full::new(body.unwrap_or_default()));
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (method, path.clone(), headers);
        Ok(request)
    }
}

fn bearer(credential: &Credential) -> Result<HeaderValue, SendError> {
    let text = Bytes::from(["Bearer ", credential.secret.expose_secret()].concat());
    let mut value = HeaderValue::from_maybe_shared(text)
        .map_err(|_| SendError::Unreachable("its credential cannot be sent in a header".into()))?;
    value.set_sensitive(true);
    Ok(value)
}
