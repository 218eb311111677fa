//! Detects that Postgres has stopped answering or cannot commit, and closes all connections to it.
//!
//! A crashed server closes its sockets, so its queries fail by themselves. Three faults do not show
//! that way:
//!
//! - A frozen server, or a dead network link, just stops answering. A timeout on every statement
//!   would also hit long waits for locks, so only a query that takes no locks can detect this.
//! - After a switchover, connections stay open to the old primary, which is now read-only, although
//!   the host name points to the new one.
//! - A primary that has lost its synchronous standby answers queries, but its commits hang, and
//!   none of Postgres's timeouts ends that wait.
//!
//! So the watchdog polls Postgres on a connection of its own. On any of these faults it "hangs up":
//! it closes every pooled connection, and refuses new ones until Postgres has recovered.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use diesel::sql_types::{Bool, Nullable, Timestamptz};
use parking_lot::RwLock;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{Conn, connect::Connector, prelude::*, statement};
use crate::{
    common::{
        clock,
        error::{Error, Result, Server},
        time,
    },
    infra::patience,
};

const ASK_EVERY: Duration = Duration::from_millis(300);

pub(super) const HUNG_UP: &str = "it has stopped answering, or takes no writes";
pub(super) const READ_ONLY: &str = "it takes no writes";
const NO_STANDBY: &str = "its commits wait for a synchronous standby";

pub struct Watchdog {
    connector: Connector,
    timeout: Duration,
    hang_up_token: RwLock<CancellationToken>,
}

impl Watchdog {
    pub(super) fn new(connector: Connector, timeout: Duration) -> Arc<Self> {
        Arc::new(Self { connector, timeout, hang_up_token: RwLock::default() })
    }

    /// A token that is cancelled if the watchdog has hung up on Postgres, or when it next does.
    pub(super) fn hang_up_token(&self) -> CancellationToken {
        self.hang_up_token.read().clone()
    }

    /// Cancelling `hang_up` closes the connection.
    pub(super) async fn connect(&self, hang_up: CancellationToken) -> Result<Conn, String> {
        let client = self.connector.connect(hang_up).await?;
        Conn::try_from(client).await.map_err(|error| error.to_string())
    }

    /// Asks Postgres for its status until something is wrong. The supervisor then starts this
    /// again, with a new connection.
    pub async fn run(self: Arc<Self>) -> Result<()> {
        let own_token = CancellationToken::new();
        let _closes_own_connection = own_token.clone().drop_guard();
        let conn = self.expect_answer(self.connect(own_token)).await?;
        let mut conn = conn.map_err(|error| Server::Postgres.unavailable(error))?;
        let mut standby_wait = None;
        loop {
            let status = self.expect_answer(ServerStatus::ask(&mut conn)).await??;
            let has_hung_up = self.hang_up_token().is_cancelled();
            standby_wait = StandbyWait::update(standby_wait, &status);
            // If the watchdog has hung up already, an overdue wait is enough to stay hung up.
            // Waiting to confirm it again would let requests back in meanwhile.
            let lacks_standby = standby_wait.is_some_and(|wait| {
                wait.is_overdue(status.time, self.timeout)
                    && (has_hung_up || wait.is_confirmed(status.time, self.timeout))
            });
            if lacks_standby {
                return Err(self.hang_up(NO_STANDBY));
            }
            if status.is_read_only {
                return Err(self.hang_up(READ_ONLY));
            }
            if has_hung_up {
                *self.hang_up_token.write() = CancellationToken::new();
                tracing::info!("Postgres answers again");
            }
            sleep(ASK_EVERY).await;
        }
    }

    /// Awaits `question`, and hangs up if it times out. An error needs no hang-up, since requests
    /// then fail promptly too.
    async fn expect_answer<T>(&self, question: impl Future<Output = T>) -> Result<T> {
        let answer = patience::timeout(self.timeout, question).await;
        answer.map_err(|_| self.hang_up("it has stopped answering"))
    }

    /// Closes every pooled connection, and returns the error that says why.
    fn hang_up(&self, cause: &'static str) -> Error {
        self.hang_up_token().cancel();
        Server::Postgres.unavailable(cause)
    }
}

/// The oldest statement whose commit waits for a synchronous standby.
#[derive(Clone, Copy)]
struct StandbyWait {
    statement_began_at: DateTime<Utc>,
    first_seen_at: DateTime<Utc>,
}

impl StandbyWait {
    /// Returns the wait that `status` shows, if any. If that is still the `known` wait, it keeps
    /// its `first_seen_at`.
    fn update(known: Option<Self>, status: &ServerStatus) -> Option<Self> {
        let statement_began_at = status.waiting_statement_began_at?;
        let same = known.filter(|known| known.statement_began_at == statement_began_at);
        Some(same.unwrap_or(Self { statement_began_at, first_seen_at: status.time }))
    }

    /// Whether the statement, with its wait, has taken longer than `timeout`.
    fn is_overdue(self, now: DateTime<Utc>, timeout: Duration) -> bool {
        time::until(now, self.statement_began_at) > timeout
    }

    /// Whether the watchdog has seen this wait for about `timeout`. Postgres reports only when the
    /// statement began, so a slow statement can be overdue although it has only just begun to wait.
    /// `ASK_EVERY` is subtracted because the wait may have begun that long before it was first
    /// seen.
    fn is_confirmed(self, now: DateTime<Utc>, timeout: Duration) -> bool {
        time::until(now, self.first_seen_at) >= timeout.saturating_sub(ASK_EVERY).max(ASK_EVERY)
    }
}

#[derive(QueryableByName)]
pub(super) struct ServerStatus {
    #[diesel(sql_type = Bool)]
    pub is_read_only: bool,
    /// The time on Postgres's clock.
    #[diesel(sql_type = Timestamptz)]
    time: DateTime<Utc>,
    /// The start of the oldest statement whose commit waits for a synchronous standby.
    #[diesel(sql_type = Nullable<Timestamptz>)]
    waiting_statement_began_at: Option<DateTime<Utc>>,
}

impl ServerStatus {
    /// Asks Postgres, and sets this instance's [`clock`] by the time in the answer.
    pub async fn ask(conn: &mut Conn) -> Result<Self> {
        let asked_at = Instant::now();
        let status: Self = statement(
            "SELECT current_setting('transaction_read_only')::boolean AS is_read_only,
                 clock_timestamp() AS time,
                 CASE WHEN current_setting('synchronous_standby_names') <> '' THEN (
                     SELECT min(query_start) FROM pg_stat_activity
                     WHERE wait_event = 'SyncRep' AND datname = current_database()
                 ) END AS waiting_statement_began_at",
        )
        .get_result(conn)
        .await?;
        clock::follow(status.time, asked_at.elapsed());
        Ok(status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When the watchdog hangs up on a statement that began at 0, and is first seen waiting at
    /// `first_seen_ms`.
    fn stuck_at_ms(first_seen_ms: i64) -> Option<i64> {
        let timeout = Duration::from_millis(1_500);
        let mut wait = None;
        (first_seen_ms..100_000).step_by(300).find(|now_ms| {
            let now = DateTime::from_timestamp_millis(*now_ms).unwrap();
            let status = ServerStatus {
                is_read_only: false,
                time: now,
                waiting_statement_began_at: Some(DateTime::UNIX_EPOCH),
            };
            wait = StandbyWait::update(wait, &status);
            wait.is_some_and(|wait| {
                wait.is_overdue(now, timeout) && wait.is_confirmed(now, timeout)
            })
        })
    }

    #[test]
    fn only_the_wait_for_a_standby_counts_and_not_the_statement_before_it() {
        assert_eq!(stuck_at_ms(290), Some(1_790));
        assert_eq!(stuck_at_ms(60_000), Some(61_200));
    }
}
