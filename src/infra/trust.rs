//! The certificate authorities (CAs) that outgoing TLS connections trust: the system's root
//! certificates, and any extra roots that the operator supplies in a PEM file, such as a private
//! CA's.
//!
//! The clients for Postgres, Redis, RabbitMQ and HTTP each take certificates in a different form,
//! so [`Trust`] has a method for each.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{Certificate, Client, ClientBuilder, redirect};
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::common::error::{Error, Result};

/// The root certificates to trust. The default is the system's roots alone.
#[derive(Clone, Default)]
pub struct Trust {
    /// The operator's root certificates, which are trusted in addition to the system's.
    extra_roots: Arc<[CertificateDer<'static>]>,
}

impl Trust {
    /// Trusts the system's roots, and the certificates in a PEM file.
    pub fn with_file(path: &str) -> anyhow::Result<Self> {
        Ok(Self { extra_roots: read_authorities(path)?.into() })
    }

    /// The extra roots in DER form, for the Postgres client.
    pub(super) fn extra_roots(&self) -> &[CertificateDer<'static>] {
        &self.extra_roots
    }

    /// The extra roots as PEM, or `None` if there are none. This is for the RabbitMQ client, which
    /// adds them to the system's roots itself.
    pub(super) fn extra_roots_pem(&self) -> Option<String> {
        (!self.extra_roots.is_empty()).then(|| self.extra_roots.iter().map(to_pem).collect())
    }

    /// The system's roots and the extra roots as PEM. This is for the Redis client, which trusts
    /// only the list that it is given. Returns `None` if there are no extra roots, so that the
    /// client keeps its default.
    pub(super) fn all_roots_pem(&self) -> Option<String> {
        let extra_roots = self.extra_roots_pem()?;
        let system = rustls_native_certs::load_native_certs().certs;
        Some(system.iter().map(to_pem).chain([extra_roots]).collect())
    }

    /// Starts to build an HTTP client that trusts these roots and sends Rushcart's `User-Agent`.
    pub fn http_builder(&self) -> Result<ClientBuilder> {
        let extra_roots = self.extra_roots.iter().map(|der| Certificate::from_der(der));
        let extra_roots = extra_roots.collect::<Result<Vec<_>, _>>().map_err(Error::internal)?;
        // Firewalls in front of hosted services refuse a request without a User-Agent.
        let user_agent = concat!("Rushcart/", env!("CARGO_PKG_VERSION"));
        Ok(Client::builder().tls_certs_merge(extra_roots).user_agent(user_agent))
    }

    /// An HTTP client for the shop's own services, such as its webhook and its signing keys. It
    /// follows no redirects, since one could send customers' addresses to another host, or fetch
    /// signing keys from one.
    pub fn http_client(&self, timeout: Duration) -> Result<Client> {
        let builder = self.http_builder()?.timeout(timeout).redirect(redirect::Policy::none());
        builder.build().map_err(Error::internal)
    }
}

/// Reads the certificates in a PEM file. Fails if there are none, or if any cannot be used as a
/// root.
pub(super) fn read_authorities(path: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let text = std::fs::read(path).with_context(|| format!("cannot read {path}"))?;
    let usable = |found: Result<CertificateDer<'static>, _>| {
        found.ok().filter(|der| RootCertStore::empty().add(der.clone()).is_ok())
    };
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(&text).map(usable).collect();
    let found = found.with_context(|| format!("{path} holds a damaged certificate"))?;
    ensure!(!found.is_empty(), "{path} holds no certificate in PEM form");
    Ok(found)
}

fn to_pem(der: &CertificateDer<'_>) -> String {
    let text = BASE64_STANDARD.encode(der);
    format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n")
}
