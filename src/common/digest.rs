//! The hash that stands in for secrets and long inputs in stored data.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

/// Hashes the parts with SHA-256. Each part is preceded by its length, so that ("ab", "c") and
/// ("a", "bc") have different hashes.
pub fn bytes(parts: &[&[u8]]) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// Returns the hash of the parts as text that is safe in a Redis key.
pub fn text(parts: &[&[u8]]) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes(parts))
}

/// Returns the first half of the parts' hash, which is the size of a UUID.
pub fn short(parts: &[&[u8]]) -> [u8; 16] {
    bytes(parts).first_chunk().copied().unwrap_or_default()
}
