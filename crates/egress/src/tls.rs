use std::{io, path::Path, sync::Arc};

use doorman_core::{LinkError, SendError};
use rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use rustls::{CertificateError, ClientConfig};
use rustls_platform_verifier::Verifier;
use tokio_rustls::TlsConnector;

use crate::dial::Socket;

/// TLS that trusts the system's roots and an upstream's `ca_file`.
pub(crate) struct Tls(TlsConnector);

impl Tls {
    pub(crate) fn new(ca_file: Option<&Path>) -> Result<Self, LinkError> {
        let extra_roots = ca_file.map(read_roots).transpose()?.unwrap_or_default();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let unusable =
            |error| LinkError(format!("the trusted certificates cannot be used: {error}"));
        let verifier =
            Verifier::new_with_extra_roots(extra_roots, provider.clone()).map_err(unusable)?;
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Self(Arc::new(config).into()))
    }

    pub(crate) async fn secure(&self, host: &str, socket: Socket) -> Result<Socket, SendError> {
        let name = ServerName::try_from(host.to_owned());
        let name =
            name.map_err(|_| SendError::Unreachable("its host is not a valid name".into()))?;
        Ok(Box::new(self.0.connect(name, socket).await.map_err(explain)?))
    }
}

fn read_roots(path: &Path) -> Result<Vec<CertificateDer<'static>>, LinkError> {
    let unreadable = |cause: String| LinkError(format!("ca_file {}: {cause}", path.display()));
    let pem = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(roots) if !roots.is_empty() => Ok(roots),
        _ => Err(unreadable("it holds no certificate in PEM form".into())),
    }
}

fn explain(error: io::Error) -> SendError {
    SendError::Unreachable(match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            "its certificate is not trusted; if a company CA signed it, name that in `ca_file`"
                .into()
        }
        _ => format!("TLS failed: {error}"),
    })
}
