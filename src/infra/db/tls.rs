//! TLS for Postgres. Each `sslmode` behaves as in libpq, except that `require` also verifies the
//! server's certificate.

use std::sync::Arc;

use anyhow::Context;
use rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use rustls_platform_verifier::Verifier as SystemVerifier;
use tokio_postgres::{
    Client, Config, Connection, Socket, config::SslMode as DriverMode, error::SqlState,
    tls::MakeTlsConnect,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::url::SslMode;
use crate::infra::trust::{Trust, read_authorities};

/// With `sslnegotiation=direct`, Postgres refuses a handshake that does not name this protocol.
/// Otherwise it is optional, and servers before version 17 ignore it.
const ALPN_PROTOCOL: &str = "postgresql";

/// What the driver returns: a client, and the future that does its I/O.
pub(super) type Connected =
    (Client, Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>);

pub(super) struct Tls {
    mode: SslMode,
    handshake: MakeRustlsConnect,
}

impl Tls {
    pub fn new(mode: SslMode, root_file: Option<&str>, trust: &Trust) -> anyhow::Result<Self> {
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let verifier: Arc<dyn ServerCertVerifier> = match root_file {
            Some(path) if mode != SslMode::Disable => {
                let roots = read_authorities(path).context("sslrootcert")?;
                let checks_name = matches!(mode, SslMode::Require | SslMode::VerifyFull);
                Arc::new(PartialVerifier { roots: Some(roots), checks_name, algorithms })
            }
            // Anybody can get a certificate from a public CA, so here even verify-ca checks the
            // name.
            _ if mode.insists_on_tls() => {
                let extra_roots = trust.extra_roots().iter().cloned();
                Arc::new(SystemVerifier::new_with_extra_roots(extra_roots, provider.clone())?)
            }
            _ => Arc::new(PartialVerifier { roots: None, checks_name: false, algorithms }),
        };
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(verifier)
            .with_no_client_auth();
        config.alpn_protocols = vec![ALPN_PROTOCOL.into()];
        Ok(Self { mode, handshake: MakeRustlsConnect::new(config) })
    }

    /// Connects as the mode says. `allow` begins without TLS and `prefer` with it, and each tries
    /// the other way after a failure that TLS could explain.
    pub async fn connect(&self, config: &Config) -> Result<Connected, tokio_postgres::Error> {
        let first_way = match self.mode {
            SslMode::Disable | SslMode::Allow => DriverMode::Disable,
            SslMode::Prefer => DriverMode::Prefer,
            SslMode::Require | SslMode::VerifyCa | SslMode::VerifyFull => DriverMode::Require,
        };
        let first_error = match self.attempt(config.clone(), first_way).await {
            Err(error) if tls_could_explain(&error) => error,
            outcome => return outcome,
        };
        let other_way = match self.mode {
            SslMode::Allow => DriverMode::Prefer,
            SslMode::Prefer => DriverMode::Disable,
            _ => return Err(first_error),
        };
        match self.attempt(config.clone(), other_way).await {
            // The second error is reported only if it tells more, as a wrong password does.
            Err(error) if tls_could_explain(&error) => Err(first_error),
            outcome => outcome,
        }
    }

    async fn attempt(
        &self,
        mut config: Config,
        mode: DriverMode,
    ) -> Result<Connected, tokio_postgres::Error> {
        config.ssl_mode(mode);
        Box::pin(config.connect(self.handshake.clone())).await
    }
}

/// Whether the error is a failed handshake, which has no SQLSTATE, or a refusal by `pg_hba.conf` or
/// by PgBouncer.
fn tls_could_explain(error: &tokio_postgres::Error) -> bool {
    let refusals = [SqlState::INVALID_AUTHORIZATION_SPECIFICATION, SqlState::PROTOCOL_VIOLATION];
    error.code().is_none_or(|state| refusals.contains(state))
}

/// A verifier whose checks of the chain and of the host name are each optional, as the weaker
/// `sslmode`s need. rustls's own verifier always makes both.
#[derive(Debug)]
struct PartialVerifier {
    /// Without roots any certificate passes. The encryption then still stops passive eavesdropping.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for PartialVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            // A self-signed certificate may be its own root, which rustls would refuse.
            if !roots.iter().any(|root| root.as_ref() == certificate.as_ref()) {
                let algorithms = self.algorithms.all;
                let mut store = RootCertStore::empty();
                store.add_parsable_certificates(roots.iter().cloned());
                verify_server_cert_signed_by_trust_anchor(&parsed, &store, chain, now, algorithms)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
