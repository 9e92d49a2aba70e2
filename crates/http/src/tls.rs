use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem, pem::PemObject};
use tokio_rustls::TlsAcceptor;

use crate::ServerError;

/// The server's certificate chain and private key, as PEM files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TlsFiles {
    /// The chain, the server's own certificate first.
    pub certificate: PathBuf,
    /// The key.
    pub key: PathBuf,
}

impl TlsFiles {
    /// Says what would keep a server from using the files.
    pub fn check(&self) -> Result<(), ServerError> {
        self.acceptor().map(drop)
    }

    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor, ServerError> {
        let chain = read(&self.certificate, "certificate", |pem| {
            CertificateDer::pem_slice_iter(pem).collect()
        })?;
        let key = read(&self.key, "unencrypted private key", PrivateKeyDer::from_pem_slice)?;
        let mut config = ServerConfig::builder_with_provider(Arc::new(
            rustls::crypto::aws_lc_rs::default_provider(),
        ))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| {
            ServerError::Tls(format!("the certificate and key cannot be used: {error}"))
        })?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

fn read<T>(
    path: &Path,
    what: &str,
    parse: impl Fn(&[u8]) -> Result<T, pem::Error>,
) -> Result<T, ServerError> {
    let pem = std::fs::read(path)
        .map_err(|error| ServerError::Tls(format!("{}: {error}", path.display())))?;
    parse(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem))
        .map_err(|_| ServerError::Tls(format!("{} holds no {what} in PEM form", path.display())))
}
