//! Counts by keys that are not known beforehand. Each thread has a map of its own, so counting
//! waits for no other request.

use std::{borrow::Borrow, collections::HashMap, hash::Hash, mem};

use parking_lot::Mutex;
use thread_local::ThreadLocal;

pub(super) struct Tally<Key: Send> {
    /// A map's lock is taken only by its own thread, and by [`Self::move_into`].
    by_thread: ThreadLocal<Mutex<HashMap<Key, u64>>>,
    max_keys_per_thread: usize,
}

impl<Key: Send + Eq + Hash> Tally<Key> {
    pub fn new(max_keys_per_thread: usize) -> Self {
        Self { by_thread: ThreadLocal::new(), max_keys_per_thread }
    }

    /// Adds one to a key's count. A new key is ignored if the thread's map is full.
    pub fn count<Borrowed>(&self, key: &Borrowed)
    where
        Borrowed: ToOwned<Owned = Key> + Eq + Hash + ?Sized,
        Key: Borrow<Borrowed>,
    {
        let mut counts = self.by_thread.get_or_default().lock();
        if let Some(count) = counts.get_mut(key) {
            *count += 1;
        } else if counts.len() < self.max_keys_per_thread {
            counts.insert(key.to_owned(), 1);
        }
    }

    /// Adds every thread's counts to `sums`, and starts again from nothing.
    pub fn move_into(&self, sums: &mut HashMap<Key, u64>) {
        for counts in self.by_thread.iter() {
            let counts = mem::take(&mut *counts.lock());
            for (key, count) in counts {
                *sums.entry(key).or_default() += count;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counts_of_all_threads_add_up_once_and_a_full_map_takes_no_new_key() {
        let tally = Tally::<String>::new(1);
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| ["MUG", "TEA", "MUG"].map(|key| tally.count(key)));
            }
        });
        let mut sums = HashMap::new();
        tally.move_into(&mut sums);
        tally.move_into(&mut sums);
        assert_eq!(sums, HashMap::from([("MUG".to_owned(), 8)]));
    }
}
