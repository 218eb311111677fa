//! Redis: one shared connection behind a circuit breaker, and the names of our keys.
//!
//! The first command that fails or times out opens the breaker. Later ones then fail at once
//! instead of each waiting out the timeout, until a worker has a new connection that answers.
//! A cluster counts as one server, which is down until each of its slots has a primary again.

mod connection;
mod memory;
mod spans;

use std::{
    fmt::Display,
    io,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::{Mutex, RwLock};
use redis::{
    Cmd, Pipeline, RedisError, RedisFuture, RedisResult, Value,
    aio::{ConnectionLike, PubSub},
};
use tokio::{sync::Notify, time::timeout};

pub use self::{
    connection::{Connection, Nodes},
    memory::{Memory, info_by_node, used_bytes},
};
use crate::{
    common::{clock, error::Result},
    infra::{
        patience,
        stats::{Counter, Metric, Stats},
        tasks::Tasks,
        trace::Span,
    },
};

/// The version in every key's prefix. Changing it hides all existing keys, guest carts included, so
/// do not change it without code that reads the old keys. A new field with a default needs no new
/// version, and nor does a change to a cached type.
const FORMAT_VERSION: &str = "v1";
const PING_EVERY: Duration = Duration::from_secs(1);

/// Declares a static script from the text of `.lua` files beside the caller.
macro_rules! script {
    ($name:ident = $($file:literal),+) => {
        static $name: std::sync::LazyLock<redis::Script> =
            std::sync::LazyLock::new(|| redis::Script::new(concat!($(include_str!($file)),+)));
    };
}
pub(crate) use script;

/// The prefix of all of a shop's keys and channels, without the colon that follows it.
pub fn key_prefix(namespace: &str) -> String {
    format!("{namespace}:{FORMAT_VERSION}")
}

pub struct Redis {
    nodes: Nodes,
    prefix: String,
    timeout: Duration,
    /// The shared connection, which is `None` while the breaker is open.
    current: RwLock<Option<Arc<Connection>>>,
    breaker_opened: Notify,
    breaker_openings: Counter,
    trusted_since_ms: AtomicI64,
    /// When Redis last refused a write for lack of memory.
    last_full_at: Mutex<Option<Instant>>,
}

impl Redis {
    /// Tries to connect, and keeps trying in the background if Redis is down.
    pub async fn start(
        nodes: Nodes,
        namespace: &str,
        timeout: Duration,
        stats: &Stats,
        tasks: &Tasks,
    ) -> Arc<Self> {
        let redis = Arc::new(Self {
            nodes,
            prefix: key_prefix(namespace),
            timeout,
            current: RwLock::new(None),
            breaker_opened: Notify::new(),
            breaker_openings: stats.counter(Metric::RedisBreaker, "opened"),
            trusted_since_ms: AtomicI64::new(0),
            last_full_at: Mutex::default(),
        });
        // If this fails, the reconnect worker meets the same failure and logs it.
        *redis.current.write() = redis.connect().await.ok();
        tasks.supervise("redis connection", &redis, Self::reconnect_loop);
        redis
    }

    /// The full key for `name`, under this shop's namespace.
    pub fn key(&self, name: impl Display) -> String {
        format!("{}:{name}", self.prefix)
    }

    pub fn conn(&self) -> BreakerConnection<'_> {
        BreakerConnection(self)
    }

    /// Whether the breaker is open.
    pub fn is_down(&self) -> bool {
        self.current.read().is_none()
    }

    pub async fn ping(&self) -> Result<()> {
        Ok(redis::cmd("PING").exec_async(&mut self.conn()).await?)
    }

    /// The time of the last call to [`Self::distrust_cache`], in Unix milliseconds. Cache entries
    /// that were written before it may be out of date.
    pub fn trusted_since_ms(&self) -> i64 {
        self.trusted_since_ms.load(Ordering::Relaxed)
    }

    /// A connection of its own for subscribing. It does not reconnect.
    pub async fn pubsub(&self) -> Result<PubSub> {
        Ok(self.in_time(self.nodes.pubsub()).await?)
    }

    /// Applies the Redis timeout to a call that does not go through [`Self::conn`].
    pub async fn in_time<T>(&self, call: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
        patience::timeout(self.timeout, call).await.map_err(io::Error::from)?
    }

    async fn reconnect_loop(self: Arc<Self>) -> Result<()> {
        loop {
            if self.ping().await.is_err() {
                let current = self.connect().await?;
                self.distrust_cache();
                *self.current.write() = Some(current);
                tracing::info!("connected to Redis");
            }
            timeout(PING_EVERY, self.breaker_opened.notified()).await.ok();
        }
    }

    async fn connect(&self) -> RedisResult<Arc<Connection>> {
        let connecting = Box::pin(self.nodes.connect(self.timeout));
        // Allow twice the timeout, so that if one cluster node times out, another can still be
        // tried.
        let connection =
            patience::timeout(2 * self.timeout, connecting).await.map_err(io::Error::from)??;
        // A cluster that is down still answers PING, but no command with a key.
        let probe = Cmd::exists(self.key("probe"));
        self.in_time(connection.clone().send(&probe)).await?.extract_error()?;
        Ok(Arc::new(connection))
    }

    /// Sends on the shared connection, or fails at once if the breaker is open.
    async fn through_breaker<T, F>(
        &self,
        span: Span,
        send: impl FnOnce(Connection) -> F,
    ) -> RedisResult<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let connection = self.current.read().clone();
        let reply = match connection {
            Some(connection) => {
                let reply = self.in_time(send(Connection::clone(&connection))).await;
                reply.inspect_err(|error| self.note_failure(error, &connection))
            }
            None => Err(io::Error::from(io::ErrorKind::NotConnected).into()),
        };
        spans::finish(span, &reply);
        reply
    }

    /// Remembers a refused write, and opens the breaker if `connection` is of no more use.
    fn note_failure(&self, error: &RedisError, connection: &Arc<Connection>) {
        let is_refused_write = matches!(error.code(), Some("OOM" | "MISCONF" | "NOREPLICAS"));
        if is_refused_write {
            self.distrust_cache();
        }
        if error.code() == Some("OOM") {
            *self.last_full_at.lock() = Some(Instant::now());
        }
        // A late failure on an old connection says nothing about the present one.
        let has_failed = |current: &mut Arc<Connection>| Arc::ptr_eq(current, connection);
        if needs_reconnect(error) && self.current.write().take_if(has_failed).is_some() {
            tracing::warn!(%error, "lost Redis");
            self.breaker_openings.add(1);
            self.breaker_opened.notify_one();
        }
    }

    /// Marks every cache entry that exists now as possibly out of date: it may have missed a
    /// write-through, or be from an old snapshot. An instance does so when it starts, and when it
    /// sees Redis come back or refuse a write.
    pub fn distrust_cache(&self) {
        self.trusted_since_ms.store(clock::now().timestamp_millis(), Ordering::Relaxed);
    }
}

/// Whether the error makes the connection useless. `READONLY` means that a failover has demoted
/// this server, so reconnecting to the same host name should reach the new primary.
fn needs_reconnect(error: &RedisError) -> bool {
    error.is_io_error()
        || error.is_unrecoverable_error()
        || matches!(error.code(), Some("READONLY" | "CLUSTERDOWN"))
}

/// The shared connection, as the redis crate's commands and scripts expect it.
pub struct BreakerConnection<'a>(&'a Redis);

// A server's error arrives as a value, which the breaker would take for success, so each reply goes
// through `extract_error`.
impl ConnectionLike for BreakerConnection<'_> {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(self.0.through_breaker(spans::of_command(command), async |connection| {
            connection.send(command).await?.extract_error()
        }))
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        skip: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        Box::pin(self.0.through_breaker(spans::of_pipeline(), async move |connection| {
            let replies = connection.send_all(pipeline, skip, count).await?;
            replies.into_iter().map(Value::extract_error).collect()
        }))
    }

    fn get_db(&self) -> i64 {
        0
    }
}
