//! The bound on reads that reach Postgres, so that a cold Redis cannot flood it or starve writes
//! of connections.
//!
//! Anybody can ask for lists and searches without end, since no cache holds them. So each kind first
//! queues for a share of its own, and a quarter of the permits is always left to the caches.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::common::error::{Result, Server};

/// A read that finds this many others waiting in its lane is refused at once.
const MAX_WAITING: usize = 2_000;

pub struct LoadLimiter {
    all: PermitQueue,
    lists: PermitQueue,
    searches: PermitQueue,
}

impl LoadLimiter {
    pub fn new(loads_at_once: usize, timeout: Duration) -> Self {
        let lane = |permits: usize| PermitQueue {
            loading: Semaphore::new(permits.max(1)),
            waiting: Semaphore::new(MAX_WAITING),
            timeout,
        };
        Self {
            all: lane(loads_at_once),
            lists: lane(loads_at_once / 2),
            searches: lane(loads_at_once / 4),
        }
    }

    /// Waits for a cache's permit to load. Fails as unavailable if the wait is too long.
    pub async fn acquire(&self) -> Result<SemaphorePermit<'_>> {
        self.all.acquire().await
    }

    pub async fn acquire_for_list(&self) -> Result<[SemaphorePermit<'_>; 2]> {
        Ok([self.lists.acquire().await?, self.all.acquire().await?])
    }

    pub async fn acquire_for_search(&self) -> Result<[SemaphorePermit<'_>; 2]> {
        Ok([self.searches.acquire().await?, self.all.acquire().await?])
    }
}

/// A number of permits, and a bounded queue for them.
struct PermitQueue {
    loading: Semaphore,
    waiting: Semaphore,
    timeout: Duration,
}

impl PermitQueue {
    async fn acquire(&self) -> Result<SemaphorePermit<'_>> {
        let shed = || Server::Postgres.unavailable("too many loads are waiting");
        let _place_in_queue = self.waiting.try_acquire().map_err(|_| shed())?;
        let permit = tokio::time::timeout(self.timeout, self.loading.acquire()).await;
        permit.ok().and_then(Result::ok).ok_or_else(shed)
    }
}
