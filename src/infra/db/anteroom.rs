//! Keeps the crowd from queueing deep for the requests' connections.
//!
//! The pool serves those who wait in order. If thousands of shoppers waited there, a payment would
//! wait behind them all. So only a few of them wait at the pool, and the rest wait here. All other
//! work goes straight to the pool, and so does a batch, which serves many with one connection.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    common::error::{Result, Server},
    infra::patience,
};

tokio::task_local! {
    static IS_CROWD: bool;
}

/// Runs `work`, which waits in the anteroom for each of its connections if `is_crowd` is true.
pub fn as_crowd_if<T>(is_crowd: bool, work: impl Future<Output = T>) -> impl Future<Output = T> {
    IS_CROWD.scope(is_crowd, work)
}

pub struct Anteroom {
    places_at_the_pool: Semaphore,
    timeout: Duration,
}

impl Anteroom {
    pub fn new(places_at_the_pool: u32, timeout: Duration) -> Self {
        Self { places_at_the_pool: Semaphore::new(places_at_the_pool as usize), timeout }
    }

    /// Waits until this task may go to the pool. Keep the result until it has a connection.
    pub async fn pass(&self) -> Result<Option<SemaphorePermit<'_>>> {
        if !IS_CROWD.try_get().unwrap_or(false) {
            return Ok(None);
        }
        match patience::timeout(self.timeout, self.places_at_the_pool.acquire()).await {
            Ok(Ok(place)) => Ok(Some(place)),
            _ => Err(Server::Postgres.unavailable("too many requests wait for a connection")),
        }
    }
}
