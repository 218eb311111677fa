//! Results that all who ask for them within half a second share, such as a page of products.
//!
//! The first to ask makes the result, and the others wait for it. Results are kept in generations,
//! and a whole generation is dropped when it is [`MAX_AGE`] old. So nobody gets a result that was
//! begun longer ago than that, however slowly it was made. moka would count the age from when the
//! result was finished, and would keep one that was begun before a change by staff.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash, RandomState},
    pin::pin,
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

/// How old a result may be.
#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    /// It was begun within [`MAX_AGE`].
    Recent,
    /// It was begun after it was asked for. So it shows the asker's own writes, and is shared only
    /// with those who asked while the one before it was being made.
    Current,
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
    /// How many more bytes the generation may keep.
    room: usize,
    slots: HashMap<K, Slot<V, E>>,
}

struct Slot<V, E> {
    latest: Option<Finished<V>>,
    next: Option<Arc<Making<V, E>>>,
}

struct Finished<V> {
    began_at: Instant,
    value: V,
}

/// A result that is being made. If its maker is cancelled, one of those who wait takes over.
struct Making<V, E> {
    began_at: Instant,
    result: OnceCell<Result<V, E>>,
}

impl<V, E> Making<V, E> {
    fn begin() -> Arc<Self> {
        Arc::new(Self { began_at: Instant::now(), result: OnceCell::new() })
    }
}

enum Lookup<V, E> {
    Ready(V),
    WaitFor(Arc<Making<V, E>>),
}

impl<K: Hash + Eq + Clone + Weigh, V: Clone + Weigh, E: Clone> Recent<K, V, E> {
    pub fn new(edition: &Edition, askers: Askers) -> Self {
        let generations = Sharded::default();
        Self { generations, hasher: RandomState::new(), edition: edition.clone(), askers }
    }

    /// The latest result for `key`, if there is one. This does not count as asking for it.
    pub fn peek(&self, key: &K) -> Option<V> {
        Some(self.lock(key).as_ref()?.slots.get(key)?.latest.as_ref()?.value.clone())
    }

    /// Returns a result for `key` that is fresh enough, and runs `make` only if nobody else makes
    /// one. An error goes to those who were waiting, and is not kept.
    pub async fn get_or_make(
        &self,
        key: &K,
        freshness: Freshness,
        make: impl Future<Output = Result<V, E>>,
    ) -> Result<V, E> {
        let not_before = (freshness == Freshness::Current).then(Instant::now);
        let is_fresh = |began_at| not_before.is_none_or(|not_before| began_at >= not_before);
        let mut make = pin!(make);
        let shared = loop {
            let making = match self.look_up(key, is_fresh) {
                Lookup::Ready(value) => break value,
                Lookup::WaitFor(making) => making,
            };
            let mut is_maker = false;
            let as_maker = async {
                is_maker = true;
                let result = make.as_mut().await;
                self.finish(key, &making, &result);
                result
            };
            let result = making.result.get_or_init(|| as_maker).await.clone();
            if is_maker {
                self.askers.made.add(1);
                return result;
            }
            let value = result?;
            if is_fresh(making.began_at) {
                break value;
            }
        };
        self.askers.shared.add(1);
        Ok(shared)
    }

    fn look_up(&self, key: &K, is_fresh: impl Fn(Instant) -> bool) -> Lookup<V, E> {
        let mut generation = self.lock(key);
        let Generation { room, slots, .. } = generation.get_or_insert_with(|| Generation {
            began_at: Instant::now(),
            edition: self.edition.current(),
            room: MAX_BYTES / SHARDS,
            slots: HashMap::new(),
        });
        if let Some(Slot { latest, next }) = slots.get_mut(key) {
            return match latest.as_ref().filter(|latest| is_fresh(latest.began_at)) {
                Some(latest) => Lookup::Ready(latest.value.clone()),
                None => Lookup::WaitFor(next.get_or_insert_with(Making::begin).clone()),
            };
        }
        let making = Making::begin();
        if let Some(room_left) = room.checked_sub(BYTES_PER_SLOT + key.bytes()) {
            *room = room_left;
            slots.insert(key.clone(), Slot { latest: None, next: Some(making.clone()) });
        }
        Lookup::WaitFor(making)
    }

    /// Keeps a result in place of the one before it, unless its generation has ended or is full.
    fn finish(&self, key: &K, making: &Arc<Making<V, E>>, result: &Result<V, E>) {
        let Some(Generation { room, slots, .. }) = &mut *self.lock(key) else { return };
        let Some(Slot { latest, next }) = slots.get_mut(key) else { return };
        if next.take_if(|next| Arc::ptr_eq(next, making)).is_none() {
            return;
        }
        *room += latest.take().map_or(0, |replaced| replaced.value.bytes());
        if let Ok(value) = result
            && let Some(room_left) = room.checked_sub(value.bytes())
        {
            *room = room_left;
            *latest = Some(Finished { began_at: making.began_at, value: value.clone() });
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
        let mut before =
            recent.get_or_make(&1, Freshness::Recent, finished.map(Result::unwrap)).boxed();
        assert!(poll!(&mut before).is_pending());

        edition.advance();
        finish.send(Ok(10)).unwrap();
        assert_eq!(before.await, Ok(10));
        assert_eq!(recent.get_or_make(&1, Freshness::Recent, ready(Ok(20))).await, Ok(20));
    }

    #[tokio::test]
    async fn whoever_needs_a_current_result_never_gets_one_that_was_begun_before_they_asked() {
        let recent = numbers(&Edition::default());
        let (finish, finished) = oneshot::channel();
        let mut before =
            recent.get_or_make(&1, Freshness::Recent, finished.map(Result::unwrap)).boxed();
        assert!(poll!(&mut before).is_pending());

        let current = recent.get_or_make(&1, Freshness::Current, ready(Ok(20)));
        let finishing = async {
            finish.send(Ok(10)).unwrap();
            before.await
        };
        assert_eq!(tokio::join!(current, finishing), (Ok(20), Ok(10)));
        assert_eq!(recent.get_or_make(&1, Freshness::Current, ready(Ok(30))).await, Ok(30));
    }

    #[tokio::test]
    async fn a_waiter_takes_over_from_a_maker_who_is_cancelled() {
        let recent = numbers(&Edition::default());
        let mut maker = recent.get_or_make(&1, Freshness::Recent, pending()).boxed();
        assert!(poll!(&mut maker).is_pending());
        let mut waiter = recent.get_or_make(&1, Freshness::Recent, ready(Ok(20))).boxed();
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
            assert_eq!(recent.get_or_make(&key, Freshness::Recent, ready(result)).await, result);
            assert_eq!(recent.get_or_make(&key, Freshness::Recent, ready(Ok(20))).await, Ok(20));
        }
    }
}
