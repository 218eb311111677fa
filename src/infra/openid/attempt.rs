//! One browser's trip to the identity provider and back.
//!
//! The browser keeps one random secret, from which the trip's state, nonce and PKCE verifier are
//! all derived. So no server stores anything, and any instance can finish what another began.

use openidconnect::{CsrfToken, Nonce, PkceCodeVerifier};
use serde::{Deserialize, Serialize};

use crate::common::digest;

/// An attempt has no `Debug`, to keep its secret out of logs.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    secret: String,
}

impl Attempt {
    pub fn random() -> Self {
        Self { secret: hex::encode(rand::random::<[u8; 32]>()) }
    }

    /// Whether an answer with this `state` belongs to this attempt. Hashes are compared, so that
    /// the time taken reveals nothing about the right state.
    pub fn has_state(&self, state: &str) -> bool {
        digest::bytes(&[state.as_bytes()]) == digest::bytes(&[self.state().secret().as_bytes()])
    }

    pub(super) fn state(&self) -> CsrfToken {
        CsrfToken::new(self.derive("state"))
    }

    pub(super) fn nonce(&self) -> Nonce {
        Nonce::new(self.derive("nonce"))
    }

    pub(super) fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.derive("verifier"))
    }

    /// The result always has 43 characters, which is the least that RFC 7636 allows a verifier.
    fn derive(&self, purpose: &str) -> String {
        digest::text(&[purpose.as_bytes(), self.secret.as_bytes()])
    }
}
