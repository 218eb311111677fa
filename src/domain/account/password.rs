//! Passwords and their Argon2 hashes. Hashing is slow, so callers do it within
//! [`Place::run`](super::hashing::Place::run).

use argon2::{Argon2, PasswordHasher, PasswordVerifier, password_hash::phc::PasswordHash};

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
    if LENGTH_CHARS.contains(&password.chars().count()) {
        return Ok(());
    }
    let least = LENGTH_CHARS.start();
    let most = LENGTH_CHARS.end();
    Err(UserError::invalid(field, format!("A password needs {least} to {most} characters.")))
}

pub fn hash(password: &str) -> Result<String> {
    let hash = Argon2::default().hash_password(password.as_bytes()).map_err(Error::internal)?;
    Ok(hash.to_string())
}

/// Whether the password matches the stored hash. It takes just as long when there is no hash, so
/// that the time does not reveal who has an account.
pub fn matches(password: &str, stored: Option<&str>) -> Result<bool> {
    let Some(stored) = stored else {
        return hash(password).map(|_| false);
    };
    let stored = PasswordHash::new(stored).map_err(Error::internal)?;
    Ok(Argon2::default().verify_password(password.as_bytes(), &stored).is_ok())
}
