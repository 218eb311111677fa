//! Keeps subscribers ("watchers") up to date with a value, such as a sale's stock. A slow watcher
//! skips values, and never delays another watcher.
//!
//! A topic is the name under which the [`Hub`] announces that a value has changed. Each watched
//! topic has one feed in this process: a task that reads the value again on each notification, and
//! passes it to all of the topic's watchers.
//!
//! A feed may also listen to a "wider topic" that it shares with other feeds. For example, one
//! notification for a sale makes the feeds of many of its tickets read again.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::{Stream, stream};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::sleep,
};

use super::hub::Hub;
use crate::{
    common::error::{Error, Result},
    infra::tasks::catch_panic,
};

/// How long after a failed read the topic is read again.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// The result of reading a topic's value once.
pub struct Reading<T> {
    pub value: T,
    /// How soon to read again even without a notification, for values that change as time passes.
    pub refresh_in: Option<Duration>,
}

/// The feeds of all topics whose value is a `T`.
pub struct Feeds<T> {
    hub: Arc<Hub>,
    /// The least time between two reads of one topic.
    min_interval: Duration,
    /// Given a feed's current value, says whether the feed should listen to its wider topic.
    heeds_wider_topic: fn(&T) -> bool,
    by_topic: Arc<Mutex<HashMap<String, Arc<Feed<T>>>>>,
}

struct Feed<T> {
    /// The latest value, which is `None` until a read has succeeded.
    value: watch::Sender<Option<Arc<T>>>,
    reads_started: AtomicU64,
    /// The outcome of the latest read. [`Feeds::watch`] waits on this for a read that started after
    /// it was called.
    last_read: watch::Sender<FinishedRead>,
    /// Makes the feed read again, so that a watcher who has just joined gets a fresh value.
    new_watcher: Notify,
}

struct FinishedRead {
    /// Reads are numbered from 1, in the order in which they start.
    number: u64,
    result: Result<()>,
}

impl<T: PartialEq + Send + Sync + 'static> Feeds<T> {
    pub fn new(hub: Arc<Hub>, min_interval: Duration) -> Self {
        Self { hub, min_interval, heeds_wider_topic: |_| true, by_topic: Arc::default() }
    }

    /// Makes a feed ignore its wider topic unless the predicate holds for its current value. This
    /// saves reads of values that the wider topic cannot change.
    pub fn ignoring_wider_topic_unless(self, heeds_wider_topic: fn(&T) -> bool) -> Self {
        Self { heeds_wider_topic, ..self }
    }

    /// Watches the value that `read` returns, which is read again whenever `topic` or `wider_topic`
    /// is notified. If the topic has a feed already, that feed keeps its own `read` and
    /// `wider_topic`.
    ///
    /// Returns once a read that started after this call has finished, so the first value is never
    /// stale. Fails if that read fails.
    pub async fn watch<F>(
        &self,
        topic: String,
        wider_topic: Option<String>,
        read: impl Fn() -> F + Send + 'static,
    ) -> Result<Watcher<T>>
    where
        F: Future<Output = Result<Reading<T>>> + Send + 'static,
    {
        // Subscribe while holding the `by_topic` lock. The feed's task takes the same lock before
        // it exits for lack of watchers, so it cannot exit just as this one joins.
        let watcher;
        let reads_started_before;
        let feed = match self.by_topic.lock().entry(topic.clone()) {
            Entry::Occupied(occupied) => {
                let feed = occupied.get().clone();
                watcher = Watcher(feed.value.subscribe());
                reads_started_before = feed.reads_started.load(Ordering::SeqCst);
                feed.new_watcher.notify_one();
                feed
            }
            Entry::Vacant(vacant) => {
                let feed = vacant.insert(Arc::new(Feed::new())).clone();
                watcher = Watcher(feed.value.subscribe());
                reads_started_before = 0;
                tokio::spawn(self.run(feed.clone(), topic, wider_topic, read));
                feed
            }
        };
        let mut last_read = feed.last_read.subscribe();
        let fresh_read = last_read.wait_for(|read| read.number > reads_started_before).await;
        fresh_read.map_err(Error::internal)?.result.clone()?;
        Ok(watcher)
    }

    /// Returns the feed's task, which reads the value whenever it may have changed, and exits once
    /// the last watcher is dropped.
    fn run<F, R>(
        &self,
        feed: Arc<Feed<T>>,
        topic: String,
        wider_topic: Option<String>,
        read: R,
    ) -> impl Future<Output = ()> + use<T, F, R>
    where
        R: Fn() -> F,
        F: Future<Output = Result<Reading<T>>>,
    {
        let mut own_signal = self.hub.listen(topic.clone());
        let mut wider_signal = wider_topic.map(|topic| self.hub.listen(topic));
        let by_topic = self.by_topic.clone();
        let min_interval = self.min_interval;
        let heeds_wider_topic = self.heeds_wider_topic;
        async move {
            loop {
                // The future is boxed, so that an idle feed does not hold the memory for a read.
                let refresh_in = Box::pin(feed.update(read())).await.unwrap_or(Duration::MAX);
                let refresh_timer = sleep(refresh_in);
                sleep(min_interval).await;
                let heeds_wider = feed.value.borrow().as_deref().is_none_or(heeds_wider_topic);
                let wider_change = async {
                    match &mut wider_signal {
                        Some(signal) if heeds_wider => signal.changed().await,
                        _ => std::future::pending().await,
                    }
                };
                tokio::select! {
                    () = own_signal.changed() => {}
                    () = wider_change => {}
                    () = feed.new_watcher.notified() => {}
                    () = refresh_timer => {}
                    () = feed.value.closed() => {}
                }
                let mut by_topic = by_topic.lock();
                if feed.value.is_closed() {
                    by_topic.remove(&topic);
                    return;
                }
            }
        }
    }
}

impl<T: PartialEq> Feed<T> {
    fn new() -> Self {
        Self {
            value: watch::Sender::new(None),
            reads_started: AtomicU64::new(0),
            last_read: watch::Sender::new(FinishedRead { number: 0, result: Ok(()) }),
            new_watcher: Notify::new(),
        }
    }

    /// Runs one read, and tells the watchers if the value has changed. Returns how soon the next
    /// read is due even without a notification.
    async fn update(&self, read: impl Future<Output = Result<Reading<T>>>) -> Option<Duration> {
        let number = self.reads_started.fetch_add(1, Ordering::SeqCst) + 1;
        let reading = catch_panic(read).await;
        let refresh_in = reading.as_ref().map_or(Some(RETRY_AFTER), |reading| reading.refresh_in);
        let result = reading.map(|reading| self.send_if_changed(reading.value));
        self.last_read.send_replace(FinishedRead { number, result });
        refresh_in
    }

    fn send_if_changed(&self, value: T) {
        if self.value.borrow().as_deref() != Some(&value) {
            self.value.send_replace(Some(Arc::new(value)));
        }
    }
}

/// One watcher's view of a feed. The feed ends when its last watcher is dropped.
pub struct Watcher<T>(watch::Receiver<Option<Arc<T>>>);

impl<T: Send + Sync + 'static> Watcher<T> {
    /// Returns the current value, and marks it as seen for [`Self::changed`].
    pub fn latest(&mut self) -> Option<Arc<T>> {
        self.0.borrow_and_update().clone()
    }

    pub async fn changed(&mut self) {
        // This cannot fail, since the feed keeps the sender for as long as it has a receiver.
        self.0.changed().await.ok();
    }

    /// Streams the current value and then each change. The stream ends after the first value for
    /// which `is_last` is true.
    pub fn until(mut self, is_last: fn(&T) -> bool) -> impl Stream<Item = Arc<T>> + use<T> {
        self.0.mark_changed();
        stream::unfold(Some(self), move |watcher| async move {
            let mut watcher = watcher?;
            watcher.changed().await;
            let value = watcher.latest()?;
            let rest = (!is_last(&value)).then_some(watcher);
            Some((value, rest))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_read_that_panics_fails_the_new_watchers_and_is_tried_again() {
        let feed = Feed::<u8>::new();
        assert_eq!(feed.update(async { panic!("no such line") }).await, Some(RETRY_AFTER));
        let last_read = feed.last_read.borrow();
        assert!(matches!(*last_read, FinishedRead { number: 1, result: Err(Error::Internal(_)) }));
    }
}
