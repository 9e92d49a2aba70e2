//! The settings that hold from a start to a stop.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::{num::NonZeroU32, time::Duration};

use doorman_gateway::Limits;
use doorman_http::{Settings, TlsFiles};

use super::file::{self, File, Wait};
use super::source::{ConfigError, Source};

const DEFAULT_PORT: u16 = 9080;
const DEFAULT_CONNECTIONS: u32 = 16_384;
const DEFAULT_SHUTDOWN_GRACE: Duration = Duration::from_secs(30);

pub(super) fn settings(source: &Source<'_>, file: &File) -> Result<Settings, ConfigError> {
    let listen = match &file.listen {
        Some(text) => (text.get_ref().to_socket_addrs().ok())
            .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6))
            .ok_or_else(|| {
                source.fault(text, "`listen` is an address and a port, such as \"127.0.0.1:9080\"")
            })?,
        None => (Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(),
    };
    let files = |tls: &file::Tls| TlsFiles {
        certificate: source.path(&tls.certificate),
        key: source.path(&tls.key),
    };
    let given = file.limits.as_ref().map(|limits| *limits.get_ref()).unwrap_or_default();
    Ok(Settings {
        listen,
        tls: file.tls.as_ref().map(files),
        connections: given.connections.map_or(DEFAULT_CONNECTIONS, NonZeroU32::get) as usize,
        shutdown_grace: Wait::or(given.shutdown_grace, DEFAULT_SHUTDOWN_GRACE),
    })
}

pub(super) fn limits(source: &Source<'_>, file: &File) -> Result<Limits, ConfigError> {
    let default = Limits { jobs: super::jobs::settings(file), ..Limits::default() };
    let Some(section) = &file.limits else { return Ok(default) };
    let given = section.get_ref();
    let bytes = |megabytes: NonZeroU32| (megabytes.get() as usize) << 20;
    let limits = Limits {
        body_bytes: given.body_mb.map_or(default.body_bytes, bytes),
        buffered_bytes: given.buffered_mb.map_or(default.buffered_bytes, bytes),
        client_timeout: Wait::or(given.client_timeout, default.client_timeout),
        keep_alive: Wait::or(given.keep_alive, default.keep_alive),
        ..default
    };
    if limits.buffered_bytes < 3 * limits.body_bytes {
        let message = "`buffered_mb` must be at least three times `body_mb`: a call holds its request as \
            it came, its request as it is sent, and its answer";
        return Err(source.fault(section, message));
    }
    Ok(limits)
}
