//! The cache loads that are in flight in this process. The first reader to miss a key starts
//! ("leads") its load, and later readers wait for ("follow") that load.
//!
//! moka's `get_with` is unsuitable for three reasons. It loads one key at a time, whereas a cart
//! needs one query for all its products. It runs the load in the first reader's future, which is
//! dropped if that client disconnects. And it caches the result, even if a newer version was
//! written during the load.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;

use super::Found;
use crate::{
    common::error::Result,
    infra::{tasks::catch_panic, trace::Traces},
};

/// A load of one or more keys, which any number of readers can await.
type Flight<V> = Shared<BoxFuture<'static, Result<Arc<Found<V>>>>>;

pub struct Flights<V> {
    by_key: Arc<Mutex<HashMap<String, Flight<V>>>>,
}

/// The loads that will answer one reader. They finish even if this is dropped.
pub struct Joined<V> {
    keys: Vec<KeyInFlight<V>>,
    /// How many of the reader's keys were in flight already.
    pub followed: u64,
}

struct KeyInFlight<V> {
    key: String,
    flight: Flight<V>,
}

impl<V: Send + Sync + 'static> Flights<V> {
    pub fn new() -> Self {
        Self { by_key: Arc::default() }
    }

    /// Follows the load in flight for each key that has one, and leads one load for all the others.
    pub fn join_or_lead<F>(
        &self,
        keys: Vec<String>,
        load: impl FnOnce(Vec<String>) -> F,
    ) -> Joined<V>
    where
        F: Future<Output = Result<Found<V>>> + Send + 'static,
    {
        let mut by_key = self.by_key.lock();
        let new_keys: HashSet<_> =
            keys.iter().filter(|key| !by_key.contains_key(*key)).cloned().collect();
        let followed = (keys.len() - new_keys.len()) as u64;
        if !new_keys.is_empty() {
            let led_keys = Vec::from_iter(new_keys.iter().cloned());
            let flight = self.spawn(led_keys.clone(), load(led_keys));
            by_key.extend(new_keys.into_iter().map(|key| (key, flight.clone())));
        }
        let with_flight = |key: String| {
            let flight = by_key.get(&key)?.clone();
            Some(KeyInFlight { key, flight })
        };
        Joined { keys: keys.into_iter().filter_map(with_flight).collect(), followed }
    }

    /// Runs `load` in a task of its own, which removes `keys` from `by_key` when it ends.
    fn spawn(
        &self,
        keys: Vec<String>,
        load: impl Future<Output = Result<Found<V>>> + Send + 'static,
    ) -> Flight<V> {
        let by_key = self.by_key.clone();
        let leaders_traces = Traces::current();
        let task = tokio::spawn(async move {
            let found = leaders_traces.scope(catch_panic(load)).await;
            let mut by_key = by_key.lock();
            for key in &keys {
                by_key.remove(key);
            }
            found.map(Arc::new)
        });
        async { task.await? }.boxed().shared()
    }
}

impl<V> Joined<V> {
    /// Waits for the loads, and picks this reader's keys from what they found.
    pub async fn found(self) -> Result<Found<V>> {
        let mut found = Found::new();
        for KeyInFlight { key, flight } in self.keys {
            if let Some(value) = flight.await?.get(&key) {
                found.insert(key, value.clone());
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::error::Error;

    #[tokio::test]
    async fn a_load_that_panics_fails_its_followers_and_the_next_reader_leads_another() {
        let flights = Flights::new();
        let keys = || vec!["MUG".to_owned()];
        let ten_of_each = async |keys: Vec<String>| {
            Ok(Found::from_iter(keys.into_iter().map(|key| (key, Arc::new(10)))))
        };
        let leader = flights.join_or_lead(keys(), async |_| panic!("no such line"));
        let follower = flights.join_or_lead(keys(), ten_of_each);

        assert!(matches!(leader.found().await, Err(Error::Internal(_))));
        assert!(matches!(follower.found().await, Err(Error::Internal(_))));
        let next = flights.join_or_lead(keys(), ten_of_each);
        assert_eq!(*next.found().await.unwrap()["MUG"], 10);
    }
}
