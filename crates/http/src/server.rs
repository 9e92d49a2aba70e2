use std::{io, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use doorman_gateway::Gateway;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::TlsFiles;
use crate::connection::{Connection, Phase};

/// How many connections past the limit are accepted only to be told so. The rest wait in the
/// system's queue.
const TURNED_AWAY_AT_ONCE: usize = 256;

/// How a server listens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    /// The address. Port 0 takes any that is free.
    pub listen: SocketAddr,
    /// Without these it speaks plain HTTP.
    pub tls: Option<TlsFiles>,
    /// The most connections that it serves at once.
    pub connections: usize,
    /// How long open calls get to finish at a shutdown.
    pub shutdown_grace: Duration,
}

/// Why a server cannot start.
#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    /// The address cannot be bound.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// The certificate or its key cannot be used.
    #[error("tls: {0}")]
    Tls(String),
}

/// A bound server that is not serving yet.
pub struct Server {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    settings: Settings,
}

impl Server {
    /// Reads the certificate and binds the address.
    pub fn bind(mut settings: Settings) -> Result<Self, ServerError> {
        let tls = settings.tls.as_ref().map(TlsFiles::acceptor).transpose()?;
        let listener = listen(&mut settings.listen)
            .map_err(|error| ServerError::Listen(settings.listen, error))?;
        Ok(Self { listener, tls, settings })
    }

    /// Where callers reach it, such as `http://127.0.0.1:9080`.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.settings.listen)
    }

    /// Serves until `shutdown` is ready, and then until open calls have ended or their grace is over.
    pub async fn serve(self, gateway: Arc<Gateway>, shutdown: impl Future<Output = ()>) {
        let Self { listener, tls, settings } = self;
        let (announce, _) = watch::channel(Phase::Serving);
        let served = Arc::new(Semaphore::new(settings.connections));
        let accepted = Arc::new(Semaphore::new(settings.connections + TURNED_AWAY_AT_ONCE));
        let accept = async {
            while let Ok(place) = accepted.clone().acquire_owned().await {
                let socket = match listener.accept().await {
                    Ok((socket, _)) => socket,
                    Err(error) => {
                        // Mostly a lack of file descriptors, which only time will cure.
                        tracing::warn!("a connection was not accepted: {error}");
                        sleep(Duration::from_millis(100)).await;
                        continue;
                    }
                };
                let seat = served.clone().try_acquire_owned().ok();
                let connection =
                    Connection::new(gateway.clone(), announce.subscribe(), seat.is_some());
                let tls = tls.clone();
                tokio::spawn(async move {
                    connection.serve(socket, tls).await;
                    drop((place, seat));
                });
            }
        };
        tokio::select! {
            () = accept => {}
            () = pin!(shutdown) => {}
        }
        drop(listener);

        announce.send_replace(Phase::Draining);
        if timeout(settings.shutdown_grace, announce.closed()).await.is_err() {
            tracing::warn!("the grace is over; cutting off {} open calls", gateway.open_calls());
            gateway.cut_off();
            announce.send_replace(Phase::CutOff);
            announce.closed().await;
        }
    }
}

/// Binds `address`, and fills in its port.
fn listen(address: &mut SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(*address)?;
    *address = socket.local_addr()?;
    socket.listen(4096)
}
