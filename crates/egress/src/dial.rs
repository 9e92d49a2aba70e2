//! Opens a socket to an upstream or a webhook.

use std::{io, net::SocketAddr, path::Path, time::Duration};

use doorman_core::{LinkError, Reach, SendError, bare_host};
use http::Uri;
use hyper_util::client::proxy::matcher::Intercept;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use crate::{proxy, tls::Tls};

/// For the whole of resolving, connecting, tunnelling and the TLS handshake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A dead address must leave time for the next, as when a host has IPv6 and the network has not.
const TIMEOUT_WITH_ADDRESSES_LEFT: Duration = Duration::from_secs(2);

/// Keeps firewalls from forgetting a connection while a model thinks.
const TCP_KEEPALIVE: TcpKeepalive = TcpKeepalive::new().with_time(Duration::from_secs(30));

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub(crate) type Socket = Box<dyn Stream>;

pub(crate) struct Dialer {
    url: Uri,
    farthest: Reach,
    tls: Option<Tls>,
    proxy: Option<Intercept>,
}

impl Dialer {
    pub(crate) fn new(
        url: &Uri,
        farthest: Reach,
        ca_file: Option<&Path>,
    ) -> Result<Self, LinkError> {
        // Plain HTTP never takes a proxy, which would see the credential.
        let (tls, proxy) = match url.scheme_str() {
            Some("https") => (Some(Tls::new(ca_file)?), proxy::proxy_for(url)?),
            _ => (None, None),
        };
        Ok(Self { url: url.clone(), farthest, tls, proxy })
    }

    pub(crate) async fn dial(&self) -> Result<Socket, SendError> {
        let late = || SendError::Unreachable("connecting took more than 10 seconds".into());
        timeout(CONNECT_TIMEOUT, self.open()).await.map_err(|_| late())?
    }

    async fn open(&self) -> Result<Socket, SendError> {
        let Some(tls) = &self.tls else { return connect(&self.checked_addresses().await?).await };
        let socket = match &self.proxy {
            Some(proxy) => self.open_through(proxy, tls).await?,
            None => connect(&self.checked_addresses().await?).await?,
        };
        tls.secure(bare_host(&self.url), socket).await
    }

    async fn open_through(&self, proxy: &Intercept, tls: &Tls) -> Result<Socket, SendError> {
        // A public name is left to the proxy, which may be the only host that can resolve it.
        if self.farthest < Reach::Public {
            self.checked_addresses().await?;
        }
        let reached = async { connect(&resolve(proxy.uri()).await?).await };
        let mut socket = reached.await.map_err(|error| match error {
            SendError::Unreachable(cause) => {
                SendError::Unreachable(format!("the proxy failed: {cause}"))
            }
            other => other,
        })?;
        if proxy.uri().scheme_str() == Some("https") {
            socket = tls.secure(bare_host(proxy.uri()), socket).await?;
        }
        let url = &self.url;
        proxy::tunnel(proxy, socket, &format!("{}:{}", url.host().unwrap_or_default(), port(url)))
            .await
    }

    /// A name that has come to point outside must not take unscrubbed text with it.
    async fn checked_addresses(&self) -> Result<Vec<SocketAddr>, SendError> {
        let mut addresses = resolve(&self.url).await?;
        addresses.retain(|address| Reach::of(address.ip()) <= self.farthest);
        if addresses.is_empty() {
            return Err(SendError::Unreachable(
                "its name resolves to no loopback or private address".into(),
            ));
        }
        Ok(addresses)
    }
}

fn port(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 })
}

async fn resolve(url: &Uri) -> Result<Vec<SocketAddr>, SendError> {
    Ok(lookup_host((bare_host(url), port(url))).await.map_err(unreachable)?.collect())
}

async fn connect(addresses: &[SocketAddr]) -> Result<Socket, SendError> {
    let (last, earlier) =
        addresses.split_last().ok_or(unreachable(io::ErrorKind::NotFound.into()))?;
    for address in earlier {
        if let Ok(Ok(socket)) = timeout(TIMEOUT_WITH_ADDRESSES_LEFT, connect_to(*address)).await {
            return Ok(socket);
        }
    }
    connect_to(*last).await.map_err(unreachable)
}

async fn connect_to(address: SocketAddr) -> io::Result<Socket> {
    let socket = TcpStream::connect(address).await?;
    socket.set_nodelay(true)?;
    SockRef::from(&socket).set_tcp_keepalive(&TCP_KEEPALIVE)?;
    Ok(Box::new(socket))
}

fn unreachable(error: io::Error) -> SendError {
    SendError::Unreachable(error.to_string())
}
