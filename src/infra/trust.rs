//! The certificate authorities that TLS connections trust: the system's, and the shop's own.
//! Each client library takes them in a form of its own.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{Certificate, Client, ClientBuilder, redirect};
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::common::error::{Error, Result};

/// The authorities to trust. By default they are the system's roots alone.
#[derive(Clone, Default)]
pub struct Trust {
    /// The shop's own authorities.
    private: Arc<[CertificateDer<'static>]>,
}

impl Trust {
    /// Trusts the system's roots, and the certificates in a PEM file.
    pub fn with_file(path: &str) -> anyhow::Result<Self> {
        Ok(Self { private: read_authorities(path)?.into() })
    }

    pub(super) fn private(&self) -> &[CertificateDer<'static>] {
        &self.private
    }

    /// The shop's own authorities, for a library that adds them to the system's roots.
    pub(super) fn private_pem(&self) -> Option<String> {
        (!self.private.is_empty()).then(|| self.private.iter().map(pem).collect())
    }

    /// The system's roots and the shop's own, for a library that takes a whole list. Gives `None` if
    /// the shop has none of its own, so that the library keeps its default.
    pub(super) fn all_pem(&self) -> Option<String> {
        let private = self.private_pem()?;
        let system = rustls_native_certs::load_native_certs().certs;
        Some(system.iter().map(pem).chain([private]).collect())
    }

    pub fn http_builder(&self) -> Result<ClientBuilder> {
        let private = self.private.iter().map(|der| Certificate::from_der(der));
        let private = private.collect::<Result<Vec<_>, _>>().map_err(Error::internal)?;
        // Firewalls in front of hosted services refuse a request without a User-Agent.
        let user_agent = concat!("Rushcart/", env!("CARGO_PKG_VERSION"));
        Ok(Client::builder().tls_certs_merge(private).user_agent(user_agent))
    }

    /// A client for the shop's own services. It follows no redirect, which would hand customers'
    /// addresses to whoever it names, or take signing keys from them.
    pub fn http_client(&self, timeout: Duration) -> Result<Client> {
        let builder = self.http_builder()?.timeout(timeout).redirect(redirect::Policy::none());
        builder.build().map_err(Error::internal)
    }
}

/// Reads a PEM file, and insists that each certificate in it can serve as a root.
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

fn pem(der: &CertificateDer<'_>) -> String {
    let text = BASE64_STANDARD.encode(der);
    format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n")
}
