//! Tells every instance that a topic changed, through one Redis channel.
//!
//! A message is lines of text: the sender's id, and then a topic on each line.

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    sync::Arc,
    time::Duration,
};

use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    task::coop::unconstrained,
    time::{interval, sleep},
};
use uuid::Uuid;

use super::{
    pacer::{Pace, Pacer},
    waiters::{Waiters, WakeUp},
};
use crate::{
    common::error::{Result, Server},
    infra::{redis::Redis, tasks::Tasks},
};

/// While Redis is down no notification arrives, so every listener is woken this often instead.
const POLL_EVERY: Duration = Duration::from_secs(2);
const PING_EVERY: Duration = Duration::from_secs(2);
/// The pause after publishing. Under load it lets the topics of many changes share one message.
const GATHER_FOR: Duration = Duration::from_millis(5);
const RESEND_EVERY: Duration = Duration::from_millis(250);
/// This topic wakes every listener. It is sent in place of the messages that were lost.
const EVERY_TOPIC: &str = "*";

pub struct Hub {
    pub(super) pacer: Arc<Pacer>,
    redis: Arc<Redis>,
    channel: String,
    /// Identifies this hub's own messages, which it ignores because `notify` has already woken the
    /// local listeners.
    sender_id: String,
    /// The listeners in this process, by topic.
    listeners: Mutex<HashMap<Arc<str>, Listeners>>,
    /// The changed topics that the other instances have not been told of yet.
    pending: Mutex<HashSet<String>>,
    has_pending: Notify,
}

/// Those who listen to one topic in this process.
struct Listeners {
    kind: Kind,
    signals: usize,
    waiters: Waiters,
}

/// How many a topic's listeners may be, which decides when the pacer has to wake them.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A worker or a request listens, and is always woken at once.
    Few,
    /// The topic has few listeners, but there are very many such topics.
    OneOfMany,
    /// The topic itself has very many listeners.
    Crowd,
}

impl Hub {
    pub fn start(redis: Arc<Redis>, pacer: Arc<Pacer>, tasks: &Tasks) -> Arc<Self> {
        let hub = Arc::new(Self {
            pacer,
            channel: redis.key("live"),
            redis,
            sender_id: Uuid::new_v4().to_string(),
            listeners: Mutex::default(),
            pending: Mutex::default(),
            has_pending: Notify::new(),
        });
        tasks.supervise("live updates out", &hub, Self::publish_loop);
        tasks.supervise("live updates in", &hub, Self::subscribe_loop);
        hub
    }

    /// Tells the listeners on every instance that `topic` changed, without waiting. `topic` must
    /// not contain a line break.
    pub fn notify(&self, topic: String) {
        self.wake(&topic);
        self.pending.lock().insert(topic);
        self.has_pending.notify_one();
    }

    /// What a Redis script must publish in order to notify `topic` in the same step as its change.
    /// The message names no sender, so this instance hears it too.
    pub fn notice(&self, topic: &str) -> Notice {
        Notice { channel: self.channel.clone(), message: format!("\n{topic}") }
    }

    /// Starts to listen to `topic`. Call this before reading the value, or a change between the
    /// read and this call would be missed.
    pub fn listen(self: &Arc<Self>, topic: String) -> Signal {
        self.listen_as(Kind::Few, topic.into())
    }

    /// Listens on behalf of a socket. When all topics must be read again, as after an outage of
    /// Redis, such listeners are woken a few at a time.
    pub fn listen_as_one_of_many(self: &Arc<Self>, topic: Arc<str>) -> Signal {
        self.listen_as(Kind::OneOfMany, topic)
    }

    /// Listens to a topic that concerns very many sockets, which are always woken a few at a time.
    pub(super) fn listen_in_crowd(self: &Arc<Self>, topic: Arc<str>) -> Signal {
        self.listen_as(Kind::Crowd, topic)
    }

    fn listen_as(self: &Arc<Self>, kind: Kind, topic: Arc<str>) -> Signal {
        let mut by_topic = self.listeners.lock();
        let nobody = || Listeners { kind, signals: 0, waiters: Waiters::default() };
        let listeners = by_topic.entry(topic.clone()).or_insert_with(nobody);
        listeners.signals += 1;
        Signal { hub: self.clone(), topic, next_change: listeners.waiters.add() }
    }

    /// Sends the notifications gathered so far to the other instances.
    pub async fn flush(&self) -> Result<()> {
        let topics = std::mem::take(&mut *self.pending.lock());
        if topics.is_empty() {
            return Ok(());
        }
        let message =
            topics.iter().fold(self.sender_id.clone(), |lines, topic| lines + "\n" + topic);
        Ok(redis::Cmd::publish(&self.channel, message).exec_async(&mut self.redis.conn()).await?)
    }

    fn wake(&self, topic: &str) {
        if let Some(Listeners { kind, waiters, .. }) = self.listeners.lock().get_mut(topic) {
            match kind {
                Kind::Few | Kind::OneOfMany => waiters.take().wake_all(),
                Kind::Crowd => self.pacer.wake(Pace::Rereads, waiters.take()),
            }
        }
    }

    fn wake_all(&self) {
        let mut crowd = Waiters::default();
        for Listeners { kind, waiters, .. } in self.listeners.lock().values_mut() {
            match kind {
                Kind::Few => waiters.take().wake_all(),
                Kind::OneOfMany | Kind::Crowd => crowd.append(waiters.take()),
            }
        }
        self.pacer.wake(Pace::Rereads, crowd);
    }

    async fn publish_loop(self: Arc<Self>) -> Result<()> {
        loop {
            self.has_pending.notified().await;
            if self.flush().await.is_err() {
                // The topics are lost. Other instances stop polling as soon as they reach Redis
                // again, which may be before this one does, so tell them to reread everything.
                self.notify(EVERY_TOPIC.into());
                sleep(RESEND_EVERY).await;
            }
            sleep(GATHER_FOR).await;
        }
    }

    async fn subscribe_loop(self: Arc<Self>) -> Result<()> {
        loop {
            let Err(error) = self.listen_until_lost().await;
            tracing::debug!(%error, "live updates are polling");
            self.wake_all();
            sleep(POLL_EVERY).await;
        }
    }

    async fn listen_until_lost(&self) -> Result<Infallible> {
        let (mut commands, mut messages) = self.redis.pubsub().await?.split();
        self.redis.in_time(commands.subscribe(&self.channel)).await?;
        // Anything may have changed while we were not listening.
        self.wake_all();
        let mut pings = interval(PING_EVERY);
        loop {
            tokio::select! {
                _ = pings.tick() => self.redis.in_time(commands.ping::<()>()).await?,
                message = messages.next() => {
                    let message = message.ok_or_else(|| Server::Redis.unavailable("unsubscribed"))?;
                    self.receive(&String::from_utf8_lossy(message.get_payload_bytes()));
                }
            }
        }
    }

    fn receive(&self, message: &str) {
        let mut lines = message.lines();
        let sender_id = lines.next();
        if sender_id == Some(&self.sender_id) {
            return;
        }
        for topic in lines {
            if topic == EVERY_TOPIC {
                self.wake_all();
            } else {
                self.wake(topic);
            }
        }
    }
}

/// The arguments of a `PUBLISH` that notifies a topic.
pub struct Notice {
    pub channel: String,
    pub message: String,
}

/// Receives notifications that one topic may have changed. Changes that come while nobody waits
/// count as one.
pub struct Signal {
    hub: Arc<Hub>,
    topic: Arc<str>,
    next_change: WakeUp,
}

impl Signal {
    /// Waits for a change. Cancelling the wait loses nothing.
    pub async fn changed(&mut self) {
        (&mut self.next_change).await.ok();
        // The hub keeps a topic's listeners for as long as it has a signal.
        if let Some(listeners) = self.hub.listeners.lock().get_mut(&self.topic) {
            self.next_change = listeners.waiters.add();
        }
    }

    /// Whether a change has come since the last was received. It does not wait.
    pub fn take_change(&mut self) -> bool {
        // Tokio would otherwise hide the change once the task has used up its turn.
        unconstrained(self.changed()).now_or_never().is_some()
    }

    /// Waits for a change, but no longer than `limit`.
    pub async fn changed_within(&mut self, limit: Duration) {
        tokio::time::timeout(limit, self.changed()).await.ok();
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        let mut by_topic = self.hub.listeners.lock();
        let Some(listeners) = by_topic.get_mut(&self.topic) else { return };
        listeners.signals -= 1;
        if listeners.signals == 0 {
            by_topic.remove(&self.topic);
        }
    }
}
