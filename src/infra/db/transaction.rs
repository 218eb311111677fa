//! A transaction that rolls back when dropped, so that `?` and a cancelled future are both safe.

use std::{
    borrow::Cow,
    mem,
    ops::{Deref, DerefMut},
    time::Duration,
};

use diesel_async::{SimpleAsyncConnection, pooled_connection::deadpool::Object};
use futures_util::future::BoxFuture;
use tokio::sync::OwnedSemaphorePermit;

use super::{Conn, Statement, pipeline, spans::traced, statement};
use crate::{
    common::error::{Error, Result},
    infra::halving::{Blame, Halving},
};

const ROLLBACK_TIMEOUT: Duration = Duration::from_secs(5);

/// Writes some of the items of [`Tx::isolate_failures`].
type Work<Context, Item> =
    for<'a> fn(&'a Context, &'a mut Tx, &'a [Item]) -> BoxFuture<'a, Result<()>>;

#[derive(Clone, Copy, PartialEq)]
enum OnSuccess {
    Keep,
    RollBack,
}

pub struct Tx {
    /// The connection is here until `drop` takes it.
    conn: Option<Object<Conn>>,
    is_open: bool,
    deferred: Vec<Statement>,
    after_commit: Vec<Box<dyn FnOnce() + Send>>,
    /// This is held for as long as the transaction, if that is an edit by staff.
    pub(super) place_among_edits: Option<OwnedSemaphorePermit>,
}

/// A transaction that has not begun, so that its first reads can share a round trip with `BEGIN`.
pub struct Opening {
    tx: Tx,
    begin_sql: Cow<'static, str>,
}

impl Opening {
    pub(super) fn new(conn: Object<Conn>, begin_sql: impl Into<Cow<'static, str>>) -> Self {
        let tx = Tx {
            conn: Some(conn),
            is_open: true,
            deferred: Vec::new(),
            after_commit: Vec::new(),
            place_among_edits: None,
        };
        Self { tx, begin_sql: begin_sql.into() }
    }

    pub(super) async fn begin(self) -> Result<Tx> {
        control(&self.tx, &self.begin_sql).await?;
        Ok(self.tx)
    }

    /// Begins the transaction, and returns it with what `read` has read in it.
    ///
    /// `read` may take locks but must not write, since it runs before `BEGIN` is known to have
    /// succeeded.
    pub async fn begin_with<T>(
        self,
        read: impl AsyncFnOnce(&Conn) -> Result<T>,
    ) -> Result<(Tx, T)> {
        let conn: &Conn = &self.tx;
        let (began, found) = tokio::join!(biased; control(conn, &self.begin_sql), read(conn));
        began?;
        Ok((self.tx, found?))
    }
}

impl Tx {
    /// Queues a write that the transaction does not read back. All such writes share one round trip
    /// with the commit, so rows stay locked for less time when Postgres is far away.
    pub fn defer(&mut self, write: Statement) {
        self.deferred.push(write);
    }

    /// Sends the deferred writes now, for the rare transaction that must read them back.
    pub async fn send_deferred(&mut self) -> Result<()> {
        let writes = mem::take(&mut self.deferred);
        Ok(pipeline::execute(self, writes).await?)
    }

    /// Runs `action` once the transaction has committed. Use it only for wake-ups and hints, since
    /// a crash just after the commit skips it.
    pub fn after_commit(&mut self, action: impl FnOnce() + Send + 'static) {
        self.after_commit.push(Box::new(action));
    }

    /// Runs `work` on all `items`, so that one bad item does not fail the others. If `work` fails,
    /// it is rolled back to a savepoint and retried on each half of its items, and so on down to
    /// single items.
    ///
    /// Returns the index and the error of each item that is at fault. An item is at fault only if
    /// `work` succeeds on its `stand_in`, which is like it but for its own data, and then fails on
    /// the item once more. If the stand-in fails too, or a server is unavailable, the whole call
    /// fails.
    pub async fn isolate_failures<Context: Sync, Item: Send + Sync>(
        &mut self,
        context: &Context,
        items: &[Item],
        stand_in: fn(&Item) -> Item,
        work: Work<Context, Item>,
    ) -> Result<Vec<(usize, Error)>> {
        self.send_deferred().await?;
        let mut failures = Vec::new();
        let mut halving = Halving::of(items);
        while let Some(part) = halving.next_part() {
            let Err(error) = self.try_part(context, part, work, OnSuccess::Keep).await else {
                continue;
            };
            let position = match halving.blame(&error) {
                Blame::Outage => return Err(error),
                Blame::Undecided => continue,
                Blame::Item { position } => position,
            };
            let stand_ins = Vec::from_iter(part.iter().map(stand_in));
            self.try_part(context, &stand_ins, work, OnSuccess::RollBack).await?;
            // A fault that failed every item may have ended just before the stand-in was tried.
            match self.try_part(context, part, work, OnSuccess::Keep).await {
                Ok(()) => {}
                Err(outage) if outage.is_unavailable() => return Err(outage),
                Err(error) => failures.push((position, error)),
            }
        }
        Ok(failures)
    }

    /// Runs `work` under a savepoint. The transaction stays usable after any error but an outage.
    async fn try_part<Context: Sync, Item: Sync>(
        &mut self,
        context: &Context,
        part: &[Item],
        work: Work<Context, Item>,
        on_success: OnSuccess,
    ) -> Result<()> {
        control(self, "SAVEPOINT part").await?;
        let actions_before = self.after_commit.len();
        let result = match work(context, self, part).await {
            Ok(()) => self.send_deferred().await,
            failed => failed,
        };
        let must_roll_back = match &result {
            Ok(()) => on_success == OnSuccess::RollBack,
            Err(error) => !error.is_unavailable(),
        };
        if must_roll_back {
            control(self, "ROLLBACK TO part").await?;
            self.deferred.clear();
            self.after_commit.truncate(actions_before);
        }
        result
    }

    /// Once this has begun, the transaction may commit even if the future is dropped.
    pub async fn commit(mut self) -> Result<()> {
        // If Postgres refuses one of the writes, it takes the `COMMIT` behind it as a rollback.
        // `drop` still sends its own, since a failure on our side leaves the transaction open.
        self.defer(statement("COMMIT"));
        self.send_deferred().await?;
        self.is_open = false;
        self.after_commit.drain(..).for_each(|action| action());
        Ok(())
    }
}

/// Sends a statement that controls the transaction, such as `SAVEPOINT`.
async fn control(mut conn: &Conn, sql: &str) -> Result<()> {
    Ok(traced(Box::pin(conn.batch_execute(sql))).await?)
}

impl Drop for Tx {
    fn drop(&mut self) {
        let Some(mut conn) = self.conn.take().filter(|_| self.is_open) else { return };
        tokio::spawn(async move {
            let rollback = tokio::time::timeout(ROLLBACK_TIMEOUT, conn.batch_execute("ROLLBACK"));
            if !matches!(rollback.await, Ok(Ok(()))) {
                // Closing the connection ends the transaction too, and keeps it out of the pool.
                drop(Object::take(conn));
            }
        });
    }
}

impl Deref for Tx {
    type Target = Conn;

    fn deref(&self) -> &Conn {
        self.conn.as_ref().unwrap_or_else(|| unreachable!("only drop takes the connection"))
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Conn {
        self.conn.as_mut().unwrap_or_else(|| unreachable!("only drop takes the connection"))
    }
}
