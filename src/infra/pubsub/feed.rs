//! Keeps subscribers ("watchers") up to date with a value, such as a sale's stock. A slow watcher
//! skips values, and never delays another watcher.
//!
//! A topic is the name under which the [`Hub`] announces that a value has changed. Each watched
//! topic has one feed in this process: a task that reads the value again on each notification, and
//! has the pacer wake the topic's watchers if it differs. A watcher takes the value only once it is
//! woken, so it gets the latest however long it was queued.
//!
//! A feed may also listen to a "wider topic" that it shares with other feeds. For example, one
//! notification for a sale makes the feeds of many of its tickets read again.

use std::{collections::HashMap, future::pending, sync::Arc, time::Duration};

use futures_util::{FutureExt, Stream, stream};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    hub::Hub,
    pacer::{Pace, Pacer},
    waiters::{Waiters, WakeUp},
};
use crate::{
    common::error::{Error, Result},
    infra::tasks::{catch_panic, pause_before_retry},
};

/// The result of reading a topic's value once.
pub struct Reading<T> {
    pub value: T,
    /// How soon to read again even without a notification, for values that change as time passes.
    pub refresh_in: Option<Duration>,
}

/// The feeds of all topics whose value is a `T`.
pub struct Feeds<T> {
    hub: Arc<Hub>,
    /// The pace at which watchers hear of a change.
    pace: Pace,
    /// The least time between two reads of one topic.
    min_interval: Duration,
    /// Given a feed's current value, says whether the feed should listen to its wider topic.
    heeds_wider_topic: fn(&T) -> bool,
    by_topic: Arc<Mutex<FeedsByTopic<T>>>,
}

type FeedsByTopic<T> = HashMap<Arc<str>, Arc<Feed<T>>>;

struct Feed<T> {
    topic: Arc<str>,
    wider_topic: Option<Arc<str>>,
    pacer: Arc<Pacer>,
    pace: Pace,
    state: Mutex<State<T>>,
    /// Wakes the feed's task when a watcher has come, or the last one has gone.
    came_or_went: Notify,
}

struct State<T> {
    /// The latest value, which is `None` until a read has succeeded.
    value: Option<Arc<T>>,
    /// Why the latest read failed, unless it was for an outage.
    failure: Option<Box<Error>>,
    watchers: usize,
    /// The watchers who wait for the next read, in order to begin with a fresh value.
    newcomers: Waiters,
    /// The watchers who have seen `value`.
    up_to_date: Waiters,
}

/// When a feed reads again even without a notification.
#[derive(Debug, PartialEq)]
enum NextRead {
    Never,
    RefreshIn(Duration),
    Retry,
}

impl<T: PartialEq + Send + Sync + 'static> Feeds<T> {
    /// Makes feeds of values that each belong to one person.
    pub fn new(hub: Arc<Hub>, min_interval: Duration) -> Self {
        Self {
            hub,
            pace: Pace::Personal,
            min_interval,
            heeds_wider_topic: |_| true,
            by_topic: Arc::default(),
        }
    }

    /// Makes these the feeds of values that a crowd watches. Their pace falls as it grows.
    pub fn for_an_audience(self) -> Self {
        Self { pace: Pace::Audience, ..self }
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
    /// Returns once a read that started after this call has succeeded, so the first value is never
    /// stale. It waits through an outage, and fails if a read fails for any other reason.
    pub async fn watch<F>(
        &self,
        topic: String,
        wider_topic: Option<String>,
        read: impl Fn() -> F + Send + 'static,
    ) -> Result<Watcher<T>>
    where
        F: Future<Output = Result<Reading<T>>> + Send + 'static,
    {
        // The watcher joins under the lock of `by_topic`. The feed's task takes the same lock
        // before it exits for lack of watchers, so it cannot exit just as this one joins.
        let mut watcher = {
            let mut by_topic = self.by_topic.lock();
            match by_topic.get(topic.as_str()).cloned() {
                Some(feed) => Watcher::join(feed),
                None => {
                    let pacer = self.hub.pacer.clone();
                    let feed = Arc::new(Feed::new(topic, wider_topic, pacer, self.pace));
                    by_topic.insert(feed.topic.clone(), feed.clone());
                    let watcher = Watcher::join(feed.clone());
                    tokio::spawn(self.run(feed, read));
                    watcher
                }
            }
        };
        watcher.changed().await;
        let failure = watcher.feed.state.lock().failure.clone();
        failure.map_or(Ok(watcher), |failure| Err(*failure))
    }

    /// Returns the feed's task, which reads the value whenever it may have changed, and exits once
    /// the last watcher is dropped.
    fn run<F, R>(&self, feed: Arc<Feed<T>>, read: R) -> impl Future<Output = ()> + use<T, F, R>
    where
        R: Fn() -> F,
        F: Future<Output = Result<Reading<T>>>,
    {
        let hub = self.hub.clone();
        let by_topic = self.by_topic.clone();
        let min_interval = self.min_interval;
        let heeds_wider_topic = self.heeds_wider_topic;
        async move {
            while feed.stays_in(&by_topic) {
                // The feed listens afresh before each read, which covers all earlier changes.
                let mut own_signal = hub.listen_as_one_of_many(feed.topic.clone());
                let mut wider_signal =
                    feed.wider_topic.clone().map(|topic| hub.listen_in_crowd(topic));
                // The future is boxed, so that an idle feed does not hold the memory for a read.
                let next_read = Box::pin(feed.update(read())).await;
                let not_before = Instant::now() + min_interval;

                if !feed.state.lock().value.as_deref().is_none_or(heeds_wider_topic) {
                    wider_signal = None;
                }
                let wider_change = async {
                    match &mut wider_signal {
                        Some(signal) => signal.changed().await,
                        None => pending().await,
                    }
                };
                tokio::select! {
                    () = own_signal.changed() => {}
                    () = wider_change => {}
                    () = feed.came_or_went.notified() => {}
                    () = feed.until_due(next_read) => {}
                }
                if Instant::now() < not_before {
                    sleep_until(not_before).await;
                }
            }
        }
    }
}

impl<T: PartialEq> Feed<T> {
    fn new(topic: String, wider_topic: Option<String>, pacer: Arc<Pacer>, pace: Pace) -> Self {
        Self {
            topic: topic.into(),
            wider_topic: wider_topic.map(Arc::from),
            pacer,
            pace,
            state: Mutex::new(State {
                value: None,
                failure: None,
                watchers: 0,
                newcomers: Waiters::default(),
                up_to_date: Waiters::default(),
            }),
            came_or_went: Notify::new(),
        }
    }

    /// Removes the feed if it has no watcher left, and returns whether it has one.
    fn stays_in(&self, by_topic: &Mutex<FeedsByTopic<T>>) -> bool {
        // This check and the read after it serve all who have come or gone until now.
        self.came_or_went.notified().now_or_never();
        let mut by_topic = by_topic.lock();
        let is_watched = self.state.lock().watchers > 0;
        if !is_watched {
            by_topic.remove(&self.topic);
        }
        is_watched
    }

    /// Runs one read, and wakes the watchers for whom it is news.
    async fn update(&self, read: impl Future<Output = Result<Reading<T>>>) -> NextRead {
        let mut to_wake = self.state.lock().newcomers.take();
        let reading = catch_panic(read).await;
        let mut state = self.state.lock();
        let next_read = match reading {
            Ok(Reading { value, refresh_in }) => {
                state.failure = None;
                if state.value.as_deref() != Some(&value) {
                    state.value = Some(Arc::new(value));
                    to_wake.append(state.up_to_date.take());
                }
                refresh_in.map_or(NextRead::Never, NextRead::RefreshIn)
            }
            Err(error) if error.is_unavailable() => {
                state.newcomers.append(to_wake.take());
                NextRead::Retry
            }
            Err(error) => {
                state.failure = Some(Box::new(error));
                NextRead::Retry
            }
        };
        drop(state);
        self.pacer.wake(self.pace, to_wake);
        next_read
    }

    /// Waits for the timer and then for the pacer, since many feeds may be due together.
    async fn until_due(&self, next_read: NextRead) {
        let (pause, pace) = match next_read {
            NextRead::Never => return pending().await,
            NextRead::RefreshIn(pause) => (pause, Pace::Personal),
            NextRead::Retry => (pause_before_retry(), Pace::Rereads),
        };
        sleep(pause).await;
        self.pacer.wait(pace).await;
    }
}

/// One watcher's view of a feed. The feed ends when its last watcher is dropped.
pub struct Watcher<T> {
    feed: Arc<Feed<T>>,
    /// This is `None` while the feed has a value that the watcher has not taken yet.
    news: Option<WakeUp>,
}

impl<T: Send + Sync + 'static> Watcher<T> {
    fn join(feed: Arc<Feed<T>>) -> Self {
        let mut state = feed.state.lock();
        state.watchers += 1;
        let news = Some(state.newcomers.add());
        drop(state);
        feed.came_or_went.notify_one();
        Self { feed, news }
    }

    /// Returns the current value, and marks it as seen for [`Self::changed`].
    pub fn latest(&mut self) -> Option<Arc<T>> {
        let mut state = self.feed.state.lock();
        self.news.get_or_insert_with(|| state.up_to_date.add());
        state.value.clone()
    }

    /// Waits for a value that the watcher has not seen. Cancelling the wait loses nothing.
    pub async fn changed(&mut self) {
        if let Some(news) = &mut self.news {
            news.await.ok();
            self.news = None;
        }
    }

    /// Waits for a change, or else for `limit` and then for a turn at the feed's pace.
    pub async fn changed_within(&mut self, limit: Duration) {
        if timeout(limit, self.changed()).await.is_err() {
            self.feed.pacer.wait(self.feed.pace).await;
        }
    }

    /// Streams the current value and then each change. The stream ends after the first value for
    /// which `is_last` is true.
    pub fn until(mut self, is_last: fn(&T) -> bool) -> impl Stream<Item = Arc<T>> + use<T> {
        self.news = None;
        stream::unfold(Some(self), move |watcher| async move {
            let mut watcher = watcher?;
            watcher.changed().await;
            let value = watcher.latest()?;
            let rest = (!is_last(&value)).then_some(watcher);
            Some((value, rest))
        })
    }
}

impl<T> Drop for Watcher<T> {
    fn drop(&mut self) {
        let mut state = self.feed.state.lock();
        state.watchers -= 1;
        if state.watchers == 0 {
            self.feed.came_or_went.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::error::Server;

    fn feed_with_a_newcomer() -> (Arc<Feed<u8>>, Watcher<u8>) {
        let feed = Arc::new(Feed::new("topic".into(), None, Arc::default(), Pace::Personal));
        (feed.clone(), Watcher::join(feed))
    }

    #[tokio::test]
    async fn a_read_that_panics_fails_the_new_watchers_and_is_tried_again() {
        let (feed, _watcher) = feed_with_a_newcomer();
        assert_eq!(feed.update(async { panic!("no such line") }).await, NextRead::Retry);
        let state = feed.state.lock();
        assert!(state.newcomers.is_empty());
        assert!(matches!(state.failure.as_deref(), Some(Error::Internal(_))));
    }

    #[tokio::test]
    async fn in_an_outage_the_new_watchers_wait_for_the_next_read() {
        let (feed, _watcher) = feed_with_a_newcomer();
        let outage = Server::Postgres.unavailable("refused");
        assert_eq!(feed.update(async { Err(outage) }).await, NextRead::Retry);
        let state = feed.state.lock();
        assert!(!state.newcomers.is_empty() && state.failure.is_none());
    }
}
