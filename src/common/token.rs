//! Unguessable tokens. They are signed, so that a made-up one is refused without asking a server,
//! and only their hash is ever stored.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

use crate::common::{
    digest,
    error::{Error, Result},
};

const RANDOM_BYTES: usize = 20;
const SIGNATURE_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub enum TokenKind {
    /// A session token names a customer who has signed in.
    Session,
    /// A guest token names a guest's cart.
    Guest,
    /// An order token names the customer row that was made for one guest's order.
    Order,
}

impl TokenKind {
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Session => "rcs_",
            Self::Guest => "rcg_",
            Self::Order => "rco_",
        }
    }
}

/// A token and its hash. It has no `Debug`, to keep it out of logs.
#[derive(Clone, PartialEq)]
pub struct Token {
    pub secret: String,
    pub hash: String,
}

impl Token {
    pub fn new(secret: String) -> Self {
        Self { hash: digest::text(&[secret.as_bytes()]), secret }
    }
}

/// Issues and checks tokens. It holds one key for each kind.
pub struct Signer {
    session: Hmac<Sha256>,
    guest: Hmac<Sha256>,
    order: Hmac<Sha256>,
}

impl Signer {
    pub fn new(secret: &SecretString) -> Result<Self> {
        // Each kind has its own key, so that one can never pass for another.
        let keyed = |kind: TokenKind| {
            let key = digest::bytes(&[secret.expose_secret().as_bytes(), kind.prefix().as_bytes()]);
            Hmac::new_from_slice(&key).map_err(Error::internal)
        };
        Ok(Self {
            session: keyed(TokenKind::Session)?,
            guest: keyed(TokenKind::Guest)?,
            order: keyed(TokenKind::Order)?,
        })
    }

    /// Makes a new random token.
    pub fn issue(&self, kind: TokenKind) -> Token {
        Token::new(self.sign(kind, &rand::random::<[u8; RANDOM_BYTES]>()))
    }

    /// Accepts `text` if [`Self::issue`] made it for this kind.
    pub fn verify(&self, kind: TokenKind, text: &str) -> Option<Token> {
        self.open::<RANDOM_BYTES>(kind, text).map(|_| Token::new(text.to_owned()))
    }

    /// Makes a token that carries `payload`. The same payload always gives the same token.
    pub fn sign(&self, kind: TokenKind, payload: &[u8]) -> String {
        let signature = self.mac(kind, payload).finalize().into_bytes();
        let bytes: Vec<_> =
            payload.iter().chain(signature.iter().take(SIGNATURE_BYTES)).copied().collect();
        format!("{}{}", kind.prefix(), BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }

    /// Returns the payload of `text`, if [`Self::sign`] made it for this kind.
    pub fn open<const BYTES: usize>(&self, kind: TokenKind, text: &str) -> Option<[u8; BYTES]> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text.strip_prefix(kind.prefix())?).ok()?;
        let (payload, signature) = bytes.split_first_chunk()?;
        let is_genuine = signature.len() == SIGNATURE_BYTES
            && self.mac(kind, payload).verify_truncated_left(signature).is_ok();
        is_genuine.then_some(*payload)
    }

    fn mac(&self, kind: TokenKind, payload: &[u8]) -> Hmac<Sha256> {
        let keyed = match kind {
            TokenKind::Session => &self.session,
            TokenKind::Guest => &self.guest,
            TokenKind::Order => &self.order,
        };
        keyed.clone().chain_update(payload)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_good_only_whole_and_for_its_own_kind_and_secret() {
        let signer = Signer::new(&"one secret".into()).unwrap();
        let token = signer.issue(TokenKind::Guest).secret;
        assert!(signer.verify(TokenKind::Guest, &token).is_some());
        assert!(signer.verify(TokenKind::Guest, &token[..token.len() - 4]).is_none());
        assert!(signer.verify(TokenKind::Session, &token.replace("rcg_", "rcs_")).is_none());
        assert!(Signer::new(&"another".into()).unwrap().verify(TokenKind::Guest, &token).is_none());
    }
}
