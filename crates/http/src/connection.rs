//! One caller's connection, from its handshake to its close.

use std::convert::Infallible;
use std::pin::{Pin, pin};
use std::{io, sync::Arc, time::Duration};

use doorman_core::{Code, Format, Refusal};
use doorman_gateway::{Gateway, Rejection};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};
use tokio::{net::TcpStream, sync::watch};
use tokio_rustls::TlsAcceptor;

use crate::activity::{Activity, Exchange, WaitingFor};
use crate::{response, routes, socket::Socket};

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_STREAMS: u32 = 256;

/// How long a closing connection's unread input is discarded. Closing over it would reset the
/// connection, and a caller still sending a refused body would never see why.
const LINGER: Duration = Duration::from_secs(5);

/// A connection's progress is looked at this many times in each `client_timeout`.
const LOOKS: u32 = 8;

/// Idle connections outlast a load balancer's (usually a minute), so that it is the one to close.
const IDLE_TIMEOUTS: u32 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Serving,
    Draining,
    CutOff,
}

pub(crate) struct Connection {
    gateway: Arc<Gateway>,
    phase: watch::Receiver<Phase>,
    /// False if it came past the limit.
    has_seat: bool,
    activity: Arc<Activity>,
}

impl Connection {
    pub(crate) fn new(
        gateway: Arc<Gateway>,
        phase: watch::Receiver<Phase>,
        has_seat: bool,
    ) -> Self {
        Self { gateway, phase, has_seat, activity: Arc::default() }
    }

    pub(crate) async fn serve(mut self, socket: TcpStream, tls: Option<TlsAcceptor>) {
        _ = socket.set_nodelay(true);
        _ = SockRef::from(&socket)
            .set_tcp_keepalive(&TcpKeepalive::new().with_time(Duration::from_secs(30)));
        match tls {
            // Boxed, so that plain connections do not carry the size of the others.
            Some(tls) => Box::pin(self.serve_tls(socket, tls)).await,
            None => {
                let mut opening = [0; 4];
                match self.opening(socket.peek(&mut opening)).await {
                    Some(_) if opening == *b"PRI " => Box::pin(self.serve_http2(socket)).await,
                    Some(_) => self.serve_http1(Socket(socket)).await,
                    None => {}
                }
            }
        }
    }

    async fn serve_tls(mut self, socket: TcpStream, tls: TlsAcceptor) {
        match self.opening(tls.accept(socket)).await {
            Some(socket) if socket.get_ref().1.alpn_protocol() == Some(b"h2") => {
                self.serve_http2(socket).await
            }
            Some(socket) => self.serve_http1(socket).await,
            None => {}
        }
    }

    async fn opening<T>(&mut self, step: impl Future<Output = io::Result<T>>) -> Option<T> {
        tokio::select! {
            biased;
            done = timeout(self.patience(), step) => done.ok()?.ok(),
            _ = self.phase.wait_for(|phase| *phase != Phase::Serving) => None,
        }
    }

    async fn serve_http1(mut self, mut socket: impl AsyncRead + AsyncWrite + Unpin) {
        let mut builder = http1::Builder::new();
        builder.keep_alive(self.has_seat).max_header_size(MAX_HEAD_BYTES);
        let stall = {
            let served = pin!(builder.serve_connection(TokioIo::new(&mut socket), self.service()));
            self.watch(served, http1::Connection::graceful_shutdown).await
        };
        let last_words = match stall {
            None => Vec::new(),
            Some(WaitingFor::FirstRequest) => response::head_timed_out(),
            Some(_) => return,
        };
        let close = async {
            socket.write_all(&last_words).await?;
            socket.shutdown().await?;
            tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
        };
        self.opening(async { timeout(LINGER, Box::pin(close)).await? }).await;
    }

    async fn serve_http2(mut self, socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder.max_concurrent_streams(MAX_STREAMS).max_header_list_size(MAX_HEAD_BYTES as u32);
        let served = pin!(builder.serve_connection(TokioIo::new(socket), self.service()));
        self.watch(served, http2::Connection::graceful_shutdown).await;
    }

    fn service(
        &self,
    ) -> impl hyper::service::Service<
        routes::Request,
        Response = response::Response,
        Error = Infallible,
        Future: Send + 'static,
    > + use<> {
        let (gateway, activity, has_seat) =
            (self.gateway.clone(), self.activity.clone(), self.has_seat);
        service_fn(move |request| {
            let (gateway, exchange) = (gateway.clone(), Exchange::begin(activity.clone()));
            async move {
                let reply =
                    if has_seat { routes::answer(&gateway, request).await } else { turned_away() };
                Ok(reply.map(|content| response::Body::new(content, exchange)))
            }
        })
    }

    /// Drives `served` to its end. Gives up early, saying what for, if the caller stalls.
    async fn watch<C: Future>(
        &mut self,
        mut served: Pin<&mut C>,
        wind_down: fn(Pin<&mut C>),
    ) -> Option<WaitingFor> {
        loop {
            let (stall, mut phase) = (self.stall(), self.phase.clone());
            self.phase.mark_unchanged();
            tokio::select! {
                biased;
                _ = served.as_mut() => return None,
                waiting_for = stall => return Some(waiting_for),
                _ = phase.changed() => {}
            }
            wind_down(served.as_mut());
            if *self.phase.borrow_and_update() == Phase::CutOff {
                // Long enough for each stream to say that it was cut.
                _ = timeout(Duration::from_millis(500), served).await;
                return Some(WaitingFor::Gateway);
            }
        }
    }

    /// Ready once the caller has kept the connection waiting for too long.
    fn stall(&self) -> impl Future<Output = WaitingFor> + use<> {
        let (activity, patience, has_seat) =
            (self.activity.clone(), self.patience(), self.has_seat);
        async move {
            let (mut steps, mut still_looks) = (activity.steps(), 0);
            loop {
                sleep(patience / LOOKS).await;
                let waiting_for = activity.waiting_for();
                let has_moved =
                    std::mem::replace(&mut steps, activity.steps()) != steps && has_seat;
                still_looks = if has_moved || waiting_for == WaitingFor::Gateway {
                    0
                } else {
                    still_looks + 1
                };
                let timeouts =
                    if waiting_for == WaitingFor::NextRequest { IDLE_TIMEOUTS } else { 1 };
                if still_looks >= timeouts * LOOKS {
                    return waiting_for;
                }
            }
        }
    }

    fn patience(&self) -> Duration {
        let usual = self.gateway.limits().client_timeout;
        if self.has_seat { usual } else { usual.min(Duration::from_secs(2)) }
    }
}

fn turned_away() -> response::Draft {
    let message =
        "Doorman has as many connections as its `connections` limit allows. Try again shortly.";
    let refusal = Refusal::new(Code::Overloaded, message).retry_after(Duration::from_secs(1));
    response::rejected(Format::Chat, &Rejection::at_the_door(refusal))
}
