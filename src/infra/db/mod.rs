//! Postgres: the pools, transactions, and the glue between diesel and our types.

mod anteroom;
mod brief_wait;
mod columns;
mod connect;
pub mod idempotency;
mod lock;
mod migrate;
pub mod page;
mod pending;
mod pipeline;
mod plans;
mod pooler;
mod run;
pub mod schema;
mod spans;
mod statement;
mod subquery;
mod tls;
mod transaction;
mod url;
mod watchdog;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use deadpool::managed::{QueueMode, Timeouts};
use diesel::{ConnectionError, ConnectionResult};
use diesel_async::{
    AsyncConnection, AsyncPgConnection,
    pooled_connection::{
        AsyncDieselConnectionManager, ManagerConfig, RecyclingMethod,
        deadpool::{Object, Pool},
    },
};
use futures_util::FutureExt;
use tokio::sync::Semaphore;

pub(crate) use self::columns::text_enum;
use self::{anteroom::Anteroom, brief_wait::BriefWait, run::Run, watchdog::ServerStatus};
pub use self::{
    anteroom::as_crowd_if,
    columns::{DecimalText, Json},
    connect::Connector,
    lock::{Locking, lock_names},
    statement::{Statement, statement},
    subquery::JsonSubquery,
    transaction::{Opening, Tx},
    url::DatabaseUrl,
    watchdog::Watchdog,
};
use super::{patience, tasks, trace};
use crate::common::error::{Error, Result, Server};

/// What a module needs in order to write queries.
pub mod prelude {
    pub use diesel::{
        BoolExpressionMethods, ExpressionMethods, Insertable, NullableExpressionMethods,
        OptionalExtension, QueryDsl, Queryable, QueryableByName, Selectable, SelectableHelper,
    };

    pub use super::run::Run;
}

/// A connection to Postgres. Queries that run together on one `&Conn`, as with `join!`, are
/// pipelined and take one round trip.
///
/// They are sent in the order in which they are first polled, even if one must be prepared first,
/// because each takes its turn at the connection's statement cache. Postgres begins each only once
/// the one before has ended. So with `join!(biased; lock, read)`, the read sees all that was
/// committed while the lock was being waited for.
pub type Conn = AsyncPgConnection;

pub const DEFAULT_POOL_SIZE: u32 = 20;
/// Nobody waits for a worker's answer, so workers queue for a connection and do not give up.
const WORKERS_WAIT: Duration = Duration::from_secs(30);
/// An edit waits as long for its place as it would for a lock.
const EDITS_WAIT: Duration = Duration::from_secs(10);

diesel::define_sql_function!(fn clock_timestamp() -> Timestamptz);

/// Requests, workers and health checks each have a pool, so that none can starve another.
#[derive(Clone)]
pub struct Db {
    requests: Pool<Conn>,
    anteroom: Arc<Anteroom>,
    places_for_edits: Arc<Semaphore>,
    workers: Pool<Conn>,
    health: Pool<Conn>,
    brief_wait: Arc<BriefWait>,
    pub watchdog: Arc<Watchdog>,
}

impl Db {
    /// Connects on demand. Requests get three fifths of `pool_size` and workers the rest. `timeout`
    /// bounds a request's wait for a connection.
    pub fn new(connector: Connector, pool_size: u32, timeout: Duration) -> Result<Self> {
        let watchdog = Watchdog::new(connector, timeout);
        let pool = |size: u32, wait: Duration| {
            let mut config = ManagerConfig::default();
            // A closed connection is still noticed, without a query on every checkout.
            config.recycling_method = RecyclingMethod::Fast;
            let watchdog = watchdog.clone();
            config.custom_setup = Box::new(move |_| establish(watchdog.clone()).boxed());
            Pool::builder(AsyncDieselConnectionManager::new_with_config("", config))
                .max_size(size as usize)
                .queue_mode(QueueMode::Lifo)
                .post_recycle(plans::discard_when_old())
                .runtime(deadpool::Runtime::Tokio1)
                .wait_timeout(Some(wait))
                .create_timeout(Some(timeout))
                .build()
                .map_err(Error::internal)
        };
        let for_requests = pool_size * 3 / 5;
        Ok(Self {
            requests: pool(for_requests, timeout)?,
            anteroom: Arc::new(Anteroom::new(for_requests, timeout)),
            places_for_edits: Arc::new(Semaphore::new(for_requests.div_ceil(2) as usize)),
            workers: pool(pool_size - for_requests, WORKERS_WAIT)?,
            health: pool(1, timeout)?,
            brief_wait: Arc::default(),
            watchdog,
        })
    }

    /// Opens the connections that a start uses, and allows each of them `timeout`.
    pub async fn open_first_connections(&self, timeout: Duration) -> Result<()> {
        let timeouts = Timeouts { create: Some(timeout), ..Timeouts::default() };
        tokio::try_join!(self.requests.timeout_get(&timeouts), self.health.timeout_get(&timeouts))
            .map(drop)
            .map_err(|error| Server::Postgres.unavailable(error))
    }

    /// How many connections requests can have at once.
    pub fn request_connections(&self) -> usize {
        self.requests.status().max_size
    }

    pub fn worker_connections(&self) -> usize {
        self.workers.status().max_size
    }

    /// Takes a connection from the workers' pool in a worker's task, and else from the requests'.
    pub async fn conn(&self) -> Result<Object<Conn>> {
        self.take_from(if tasks::is_worker() { &self.workers } else { &self.requests }).await
    }

    pub async fn begin(&self) -> Result<Tx> {
        Opening::new(self.conn().await?, "BEGIN").begin().boxed().await
    }

    /// Begins an edit of products, stock, discount codes or sales.
    ///
    /// Edits may queue behind one lock for seconds, as during an import, and each holds a connection
    /// meanwhile. So they get at most half of the requests' connections, and the rest wait here.
    /// Pausing or ending a sale must not wait behind them, and does not use this.
    pub async fn begin_edit(&self) -> Result<Tx> {
        let place = self.places_for_edits.clone().acquire_owned();
        let Ok(Ok(place)) = patience::timeout(EDITS_WAIT, place).await else {
            return Err(Server::Postgres.unavailable("too many edits are waiting"));
        };
        let mut tx = self.begin().await?;
        tx.place_among_edits = Some(place);
        Ok(tx)
    }

    /// Runs a transaction that waits briefly for its locks. If one stays taken, it runs again and
    /// must skip what is locked, so that it does not sit on its other rows meanwhile.
    pub async fn without_long_waits<T, F: Future<Output = Result<T>>>(
        &self,
        work: impl Fn(Opening, Locking) -> F,
    ) -> Result<T> {
        let conn = self.conn().await?;
        let began_at = Instant::now();
        let wait_ms = self.brief_wait.at(began_at).as_millis();
        let begin = format!("BEGIN; SET LOCAL lock_timeout = '{wait_ms}ms'");
        match work(Opening::new(conn, begin), Locking::Wait).await {
            Err(error) if error.is_lock_timeout() => {}
            outcome => {
                self.brief_wait.note_batch(began_at, Instant::now());
                return outcome;
            }
        }
        work(Opening::new(self.conn().await?, "BEGIN"), Locking::Skip).await
    }

    /// Succeeds if Postgres answers and takes writes.
    pub async fn ping(&self) -> Result<()> {
        let mut conn = self.take_from(&self.health).await?;
        if ServerStatus::ask(&mut conn).await?.is_read_only {
            return Err(Server::Postgres.unavailable(watchdog::READ_ONLY));
        }
        Ok(())
    }

    async fn take_from(&self, pool: &Pool<Conn>) -> Result<Object<Conn>> {
        let take = async {
            let _place = self.anteroom.pass().await?;
            pool.get().await.map_err(|error| Server::Postgres.unavailable(error))
        };
        let mut span = spans::start("Wait for a Postgres connection");
        let conn = self.watchdog.hang_up_token().run_until_cancelled_owned(take).boxed().await;
        let conn = conn.unwrap_or_else(|| Err(Server::Postgres.unavailable(watchdog::HUNG_UP)));
        conn.inspect_err(|error| span.fail(error.code().name()))
    }
}

/// Postgres's clock, which is the one that decides deadlines.
pub async fn now(mut conn: &Conn) -> Result<DateTime<Utc>> {
    Ok(diesel::select(clock_timestamp()).get_result(&mut conn).await?)
}

async fn establish(watchdog: Arc<Watchdog>) -> ConnectionResult<Conn> {
    let conn = watchdog.connect(watchdog.hang_up_token()).await;
    let mut conn = conn.map_err(ConnectionError::BadConnection)?;
    if trace::is_on() {
        conn.set_instrumentation(spans::note_sql);
    }
    Ok(conn)
}
