//! Results that all who ask for them within half a second share, such as a page of products.
//!
//! The first to ask makes the result, and the others wait for it. Results are kept in generations,
//! and a whole generation is dropped when it is [`MAX_AGE`] old. So nobody gets a result that was
//! begun longer ago than that, however slowly it was made. moka would count the age from when the
//! result was finished, and would keep one that was begun before a change by staff.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash, RandomState},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::MutexGuard;
use tokio::sync::OnceCell;

use crate::infra::{
    sharded::{SHARDS, Sharded},
    stats::Counter,
};

pub const MAX_AGE: Duration = Duration::from_millis(500);
/// Once this much is kept, further results are made for each who asks. A crowd's question comes
/// early in every generation, so a flood of different questions does not push it out.
const MAX_BYTES: usize = 8 * 1024 * 1024;
/// About what it takes to keep a result, besides its key and its value.
const BYTES_PER_SLOT: usize = 256;

/// Counts the changes that staff have made on this instance to what shoppers see.
#[derive(Clone, Default)]
pub struct Edition(Arc<AtomicU64>);

impl Edition {
    /// Drops every recent result. Call it once the change has reached the other caches.
    pub fn advance(&self) {
        self.0.fetch_add(1, Ordering::Release);
    }

    fn current(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }
}

/// About how much memory a key or a value holds.
pub trait Weigh {
    fn bytes(&self) -> usize;
}

/// The counters of those who asked.
#[derive(Default)]
pub struct Askers {
    pub made: Counter,
    pub shared: Counter,
}

pub struct Recent<K, V, E> {
    generations: Sharded<Option<Generation<K, V, E>>>,
    hasher: RandomState,
    edition: Edition,
    askers: Askers,
}

struct Generation<K, V, E> {
    began_at: Instant,
    edition: u64,
    bytes: usize,
    slots: HashMap<K, Slot<V, E>>,
}

/// A result, or the place where it will be. If its maker is cancelled, a waiter takes over.
type Slot<V, E> = Arc<OnceCell<Result<V, E>>>;

impl<K: Hash + Eq + Clone + Weigh, V: Clone + Weigh, E: Clone> Recent<K, V, E> {
    pub fn new(edition: &Edition, askers: Askers) -> Self {
        let generations = Sharded::default();
        Self { generations, hasher: RandomState::new(), edition: edition.clone(), askers }
    }

    /// The finished result for `key`, if there is one. This does not count as asking for it.
    pub fn peek(&self, key: &K) -> Option<V> {
        self.lock(key).as_ref()?.slots.get(key)?.get()?.as_ref().ok().cloned()
    }

    /// Returns the recent result for `key`, and runs `make` only if there is none. An error goes to
    /// those who were waiting for it, and is not kept.
    pub async fn get_or_make(
        &self,
        key: &K,
        make: impl Future<Output = Result<V, E>>,
    ) -> Result<V, E> {
        let slot = self.slot_for(key);
        let mut is_maker = false;
        let as_maker = || {
            is_maker = true;
            make
        };
        let result = slot.get_or_init(as_maker).await.clone();
        if is_maker {
            self.askers.made.add(1);
            self.keep_or_drop(key, &slot, &result);
        } else if result.is_ok() {
            self.askers.shared.add(1);
        }
        result
    }

    fn slot_for(&self, key: &K) -> Slot<V, E> {
        let mut generation = self.lock(key);
        let generation = generation.get_or_insert_with(|| Generation {
            began_at: Instant::now(),
            edition: self.edition.current(),
            bytes: 0,
            slots: HashMap::new(),
        });
        if let Some(slot) = generation.slots.get(key) {
            return slot.clone();
        }
        let slot = Slot::default();
        if generation.take_room(BYTES_PER_SLOT + key.bytes()) {
            generation.slots.insert(key.clone(), slot.clone());
        }
        slot
    }

    fn keep_or_drop(&self, key: &K, slot: &Slot<V, E>, result: &Result<V, E>) {
        if let Some(generation) = &mut *self.lock(key)
            && generation.slots.get(key).is_some_and(|kept| Arc::ptr_eq(kept, slot))
            && !result.as_ref().is_ok_and(|value| generation.take_room(value.bytes()))
        {
            generation.slots.remove(key);
        }
    }

    /// Locks the generation for `key`, and drops it if it has ended.
    fn lock(&self, key: &K) -> MutexGuard<'_, Option<Generation<K, V, E>>> {
        let mut generation = self.generations.lock(self.hasher.hash_one(key));
        generation.take_if(|generation| {
            generation.began_at.elapsed() >= MAX_AGE || generation.edition != self.edition.current()
        });
        generation
    }
}

impl<K, V, E> Generation<K, V, E> {
    fn take_room(&mut self, bytes: usize) -> bool {
        let has_room = self.bytes + bytes <= MAX_BYTES / SHARDS;
        if has_room {
            self.bytes += bytes;
        }
        has_room
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures_util::{FutureExt, poll};
    use tokio::sync::oneshot;

    use super::*;

    /// A number weighs as many bytes as it says.
    impl Weigh for usize {
        fn bytes(&self) -> usize {
            *self
        }
    }

    type Numbers = Recent<usize, usize, ()>;

    fn numbers(edition: &Edition) -> Numbers {
        Recent::new(edition, Askers::default())
    }

    #[tokio::test]
    async fn a_result_that_was_begun_before_a_change_goes_to_nobody_who_asks_after_it() {
        let edition = Edition::default();
        let recent = numbers(&edition);
        let (finish, finished) = oneshot::channel();
        let mut before = recent.get_or_make(&1, finished.map(Result::unwrap)).boxed();
        assert!(poll!(&mut before).is_pending());

        edition.advance();
        finish.send(Ok(10)).unwrap();
        assert_eq!(before.await, Ok(10));
        assert_eq!(recent.get_or_make(&1, ready(Ok(20))).await, Ok(20));
    }

    #[tokio::test]
    async fn a_waiter_takes_over_from_a_maker_who_is_cancelled() {
        let recent = numbers(&Edition::default());
        let mut maker = recent.get_or_make(&1, pending()).boxed();
        assert!(poll!(&mut maker).is_pending());
        let mut waiter = recent.get_or_make(&1, ready(Ok(20))).boxed();
        let took_over = async {
            tokio::task::yield_now().await;
            drop(maker);
        };
        assert_eq!(tokio::join!(&mut waiter, took_over).0, Ok(20));
    }

    #[tokio::test]
    async fn neither_an_error_nor_anything_too_large_is_kept() {
        let recent = numbers(&Edition::default());
        for (key, result) in [(1, Err(())), (2, Ok(MAX_BYTES)), (MAX_BYTES, Ok(10))] {
            assert_eq!(recent.get_or_make(&key, ready(result)).await, result);
            assert_eq!(recent.get_or_make(&key, ready(Ok(20))).await, Ok(20));
        }
    }
}
