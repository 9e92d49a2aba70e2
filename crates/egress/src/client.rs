//! Requests to one host.

use std::{path::Path, sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::{Answer, Credential, Departure, LinkError, Pieces, Reach, SendError};
use http::{HeaderMap, HeaderValue, Method, Uri, header};
use http_body_util::Full;
use secrecy::ExposeSecret;

use crate::connection::{Connection, Outgoing, Unanswered};
use crate::{answer::answer, dial::Dialer, pool::Pool};

const USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!("doorman/", env!("CARGO_PKG_VERSION")));

/// A body and its type.
pub(crate) type Content = (Pieces, HeaderValue);

pub(crate) struct Client {
    host: HeaderValue,
    timeout: Duration,
    dialer: Dialer,
    pool: Arc<Pool>,
}

pub(crate) fn unusable_url() -> LinkError {
    LinkError("its url cannot be used".into())
}

impl Client {
    pub(crate) fn new(
        url: &Uri,
        farthest: Reach,
        ca_file: Option<&Path>,
        timeout: Duration,
    ) -> Result<Self, LinkError> {
        let host = url.authority().and_then(|host| HeaderValue::from_str(host.as_str()).ok());
        let dialer = Dialer::new(url, farthest, ca_file)?;
        Ok(Self { host: host.ok_or_else(unusable_url)?, timeout, dialer, pool: Pool::new() })
    }

    /// `credential` is what its headers hold, and is masked in the answer.
    pub(crate) async fn send(
        &self,
        mut request: Outgoing,
        credential: Option<Arc<Credential>>,
        departure: Departure,
    ) -> Result<Answer, SendError> {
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
        Connection::over(self.dialer.dial().await?, self.timeout).await
    }

    /// A POST if it has a body, and else a GET.
    pub(crate) fn request(
        &self,
        path: &Uri,
        mut headers: HeaderMap,
        body: Option<Content>,
    ) -> Outgoing {
        headers.insert(header::HOST, self.host.clone());
        headers.insert(header::USER_AGENT, USER_AGENT);
        // With no such header a server is free to compress.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let (body, content_type) = body.unzip();
        if let Some(content_type) = content_type {
            headers.insert(header::CONTENT_TYPE, content_type);
        }
        let mut request = Outgoing::new(Full::new(body.unwrap_or_default().chained()));
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (method, path.clone(), headers);
        request
    }
}

pub(crate) fn bearer(credential: &Credential) -> Result<HeaderValue, SendError> {
    secret("Bearer ", credential)
}

pub(crate) fn secret(scheme: &str, credential: &Credential) -> Result<HeaderValue, SendError> {
    let text = Bytes::from([scheme, credential.secret.expose_secret()].concat());
    let mut value = HeaderValue::from_maybe_shared(text)
        .map_err(|_| SendError::Unreachable("its credential cannot be sent in a header".into()))?;
    value.set_sensitive(true);
    Ok(value)
}
