//! One round of a chain: what is signed, and the randomness that follows from the signature.

use blst::{
    BLST_ERROR,
    min_sig::{PublicKey, SecretKey, Signature},
};
use serde::Serialize;
use sha2::{Digest, Sha256};

/// The scheme's domain separation tag, from RFC 9380.
const DOMAIN: &[u8] = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_";

/// A round whose signature is valid. Its JSON is what a relay answers at `/public/<round>`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Round {
    #[serde(rename = "round")]
    pub number: i64,
    /// The SHA-256 of the signature's bytes, as lower-case hex.
    pub randomness: String,
    /// The compressed point of 48 bytes, as lower-case hex.
    pub signature: String,
}

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum RoundError {
    #[error("the signature is not in its canonical form, 48 bytes in lower-case hex")]
    NotCanonical,
    #[error("the signature is not the chain's signature of this round")]
    NotSigned,
}

impl Round {
    fn new(number: i64, signature: &Signature) -> Self {
        let bytes = signature.compress();
        Self {
            number,
            randomness: hex::encode(Sha256::digest(bytes)),
            signature: hex::encode(bytes),
        }
    }
}

/// Signs a round, as a beacon does.
pub fn sign(key: &SecretKey, number: i64) -> Round {
    Round::new(number, &key.sign(&message(number), DOMAIN, &[]))
}

pub(super) fn verify(key: &PublicKey, number: i64, text: &str) -> Result<Round, RoundError> {
    let signature = hex::decode(text).ok().and_then(|bytes| Signature::from_bytes(&bytes).ok());
    let signature = signature.ok_or(RoundError::NotCanonical)?;
    // One signature has several encodings, and each hashes to other randomness. Accepting a second
    // would let a shop choose between two results.
    let round = Round::new(number, &signature);
    if round.signature != text {
        return Err(RoundError::NotCanonical);
    }
    // The group check matters for the same reason: a point outside the group can pass the pairing.
    let check_group = true;
    let check_key = true;
    match signature.verify(check_group, &message(number), DOMAIN, &[], key, check_key) {
        BLST_ERROR::BLST_SUCCESS => Ok(round),
        _ => Err(RoundError::NotSigned),
    }
}

fn message(number: i64) -> [u8; 32] {
    Sha256::digest(number.to_be_bytes()).into()
}
