//! `HTTPS_PROXY` and `NO_PROXY`.

use bytes::Bytes;
use doorman_core::{LinkError, SendError};
use http::{Request, Uri, header};
use http_body_util::Empty;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;

use crate::dial::Socket;

/// The proxy that the environment names for an https `url`.
pub(crate) fn proxy_for(url: &Uri) -> Result<Option<Intercept>, LinkError> {
    let variable = |name: &str| {
        let spellings = [name.to_owned(), name.to_lowercase()];
        spellings.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    };
    let Some(address) = variable("HTTPS_PROXY") else { return Ok(None) };
    // Going round a proxy that is merely misspelt would pass the company's controls unseen.
    let unusable = || LinkError("HTTPS_PROXY must be an http:// or https:// address".into());
    let matcher = Matcher::builder().https(address).no(variable("NO_PROXY").unwrap_or_default());
    match matcher.build_strict().map_err(|_| unusable())?.intercept(url) {
        Some(proxy) if !matches!(proxy.uri().scheme_str(), Some("http" | "https")) => {
            Err(unusable())
        }
        proxy => Ok(proxy),
    }
}

/// Asks the proxy at the end of `socket` for a tunnel to `target`, a host and port.
pub(crate) async fn tunnel(
    proxy: &Intercept,
    socket: Socket,
    target: &str,
) -> Result<Socket, SendError> {
    let failed = |cause: &dyn std::fmt::Display| {
        SendError::Unreachable(format!("the proxy failed: {cause}"))
    };
    let mut request = Request::connect(target).header(header::HOST, target);
    if let Some(login) = proxy.basic_auth() {
        request = request.header(header::PROXY_AUTHORIZATION, login);
    }
    let request = request.body(Empty::<Bytes>::new()).map_err(|error| failed(&error))?;
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await;
    let (mut sender, connection) = handshake.map_err(|error| failed(&error))?;
    let ask = async move {
        let response = sender.send_request(request).await.map_err(|error| failed(&error))?;
        if !response.status().is_success() {
            return Err(failed(&format_args!("it answered {}", response.status())));
        }
        hyper::upgrade::on(response).await.map_err(|error| failed(&error))
    };
    let drive = async { connection.with_upgrades().await.map_err(|error| failed(&error)) };
    let (tunnel, ()) = tokio::try_join!(ask, drive)?;
    Ok(Box::new(TokioIo::new(tunnel)))
}
