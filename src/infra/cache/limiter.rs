//! Limits how many reads reach Postgres at once, so that a cold cache cannot flood Postgres or
//! leave writes without connections.
//!
//! Any client can ask for any number of different lists and searches. Lists may
//! therefore hold at most half of the permits and searches a quarter, which always leaves a quarter
//! for cache loads.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    common::error::{Result, Server},
    infra::patience,
};

/// A read is refused at once if this many others are waiting in the same [`PermitQueue`].
const MAX_WAITING: usize = 2_000;

pub struct LoadLimiter {
    /// Every read needs one of these permits. A list or a search first takes one from its own
    /// queue.
    all: PermitQueue,
    lists: PermitQueue,
    searches: PermitQueue,
}

impl LoadLimiter {
    pub fn new(loads_at_once: usize, timeout: Duration) -> Self {
        let queue_with = |permits: usize| PermitQueue {
            loading: Semaphore::new(permits.max(1)),
            waiting: Semaphore::new(MAX_WAITING),
            timeout,
        };
        Self {
            all: queue_with(loads_at_once),
            lists: queue_with(loads_at_once / 2),
            searches: queue_with(loads_at_once / 4),
        }
    }

    /// Waits for a permit to load cache entries. Fails as unavailable if the wait times out.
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
        let permit = patience::timeout(self.timeout, self.loading.acquire()).await;
        permit.ok().and_then(Result::ok).ok_or_else(shed)
    }
}
