//! Passwords and their Argon2 hashes. Hashing is slow, so callers do it within
//! [`Place::run`](super::hashing::Place::run).
//!
//! Devices differ in whether they send "é" as one character or as two. So a password is hashed in
//! its composed form, Unicode's NFC, as RFC 8265 advises.

use argon2::{Argon2, PasswordHasher, PasswordVerifier, password_hash::phc::PasswordHash};
use unicode_normalization::UnicodeNormalization;

use crate::common::error::{Error, Result, UserError};

const LENGTH_CHARS: std::ops::RangeInclusive<usize> = 8..=256;

/// A request by somebody who is signed in to change their own password.
pub struct PasswordChange {
    pub current: String,
    pub new: String,
}

impl PasswordChange {
    /// The hash of the new password, or `None` if the current one does not match `stored`.
    pub(super) fn new_hash(&self, stored: &str) -> Result<Option<String>> {
        matches(&self.current, Some(stored))?.then(|| hash(&self.new)).transpose()
    }
}

/// Checks that a password has an allowed length.
pub fn check(field: &str, password: &str) -> Result<(), UserError> {
    if LENGTH_CHARS.contains(&password.nfc().take(LENGTH_CHARS.end() + 1).count()) {
        return Ok(());
    }
    let least = LENGTH_CHARS.start();
    let most = LENGTH_CHARS.end();
    Err(UserError::invalid(field, format!("A password needs {least} to {most} characters.")))
}

pub fn hash(password: &str) -> Result<String> {
    let composed: String = password.nfc().collect();
    let hash = Argon2::default().hash_password(composed.as_bytes()).map_err(Error::internal)?;
    Ok(hash.to_string())
}

/// Whether the password matches the stored hash. It takes just as long when there is no hash, so
/// that the time does not reveal who has an account.
pub fn matches(password: &str, stored: Option<&str>) -> Result<bool> {
    let stored = stored.map(PasswordHash::new).transpose().map_err(Error::internal)?;
    for form in forms_of(password) {
        let Some(stored) = &stored else {
            hash(&form)?;
            continue;
        };
        if Argon2::default().verify_password(form.as_bytes(), stored).is_ok() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The forms in which a password may have been hashed. Releases up to 0.2 hashed it as it was
/// typed, and perhaps on another device than now. Most passwords have only one form.
fn forms_of(password: &str) -> Vec<String> {
    let mut forms = vec![password.nfc().collect::<String>()];
    for form in [password.nfd().collect(), password.to_owned()] {
        if !forms.contains(&form) {
            forms.push(form);
        }
    }
    forms
}
