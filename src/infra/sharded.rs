//! State that every request touches, in parts with a lock each, so that cores rarely wait for each
//! other.

use parking_lot::{Mutex, MutexGuard};

pub const SHARDS: usize = 8;

#[derive(Default)]
pub struct Sharded<T>([Shard<T>; SHARDS]);

/// The alignment keeps two locks out of one cache line.
#[derive(Default)]
#[repr(align(128))]
struct Shard<T>(Mutex<T>);

impl<T> Sharded<T> {
    /// Locks the part that holds the key with this hash.
    pub fn lock(&self, hash: u64) -> MutexGuard<'_, T> {
        self.0[hash as usize % SHARDS].0.lock()
    }
}
