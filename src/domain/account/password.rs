//! Password hashes. Argon2 takes tens of milliseconds and 19 MB, so it runs off the async
//! threads, and only a few at a time.

use std::{sync::LazyLock, thread::available_parallelism, time::Duration};

use argon2::{Argon2, PasswordHasher, PasswordVerifier, password_hash::phc::PasswordHash};
use tokio::sync::Semaphore;

use crate::common::error::{Error, Result, Server, UserError};

const LENGTH_CHARS: std::ops::RangeInclusive<usize> = 8..=256;
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// Bounds the passwords that wait to be hashed. The bound is far below the limit on requests in
/// flight, so that a flood of sign-ins leaves room for other requests.
static QUEUE_SLOTS: Semaphore = Semaphore::const_new(256);

/// Allows one hash at a time on each core.
static HASH_PERMITS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(available_parallelism().map_or(1, usize::from)));

/// A request by somebody who is signed in to change their own password.
pub struct PasswordChange {
    pub current: String,
    pub new: String,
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

pub async fn hash(password: String) -> Result<String> {
    run_limited(move || {
        let hash = Argon2::default().hash_password(password.as_bytes()).map_err(Error::internal)?;
        Ok(hash.to_string())
    })
    .await
}

/// Whether the password matches the stored hash. It takes just as long when there is no hash, so
/// that the time does not reveal who has an account.
pub async fn verify(password: String, stored: Option<String>) -> Result<bool> {
    if check("password", &password).is_err() {
        return Ok(false);
    }
    let Some(stored) = stored else {
        return hash(password).await.map(|_| false);
    };
    run_limited(move || {
        let stored = PasswordHash::new(&stored).map_err(Error::internal)?;
        Ok(Argon2::default().verify_password(password.as_bytes(), &stored).is_ok())
    })
    .await
}

/// Runs `work` on a blocking thread once a core is free, or fails with `UNAVAILABLE` if the queue
/// is full or the wait exceeds `LONGEST_WAIT`.
async fn run_limited<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let busy = || Server::Rushcart.unavailable("too many passwords are waiting");
    let _slot = QUEUE_SLOTS.try_acquire().map_err(|_| busy())?;
    let permit =
        tokio::time::timeout(LONGEST_WAIT, HASH_PERMITS.acquire()).await.map_err(|_| busy())?;
    tokio::task::spawn_blocking(move || {
        let _permit = permit;
        work()
    })
    .await?
}
