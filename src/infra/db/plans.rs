//! Discards cached query plans regularly, so that they keep up with tables that grow quickly.
//!
//! Postgres keeps a prepared statement's plan until one of its tables is next analysed, which is
//! once a minute at most. A rush fills a table in seconds, and a plan that was made for the small
//! table keeps scanning all of it. Replanning helps even before the next analysis, because the
//! planner looks at the table's current size on disk.

use std::time::Duration;

use diesel_async::{
    SimpleAsyncConnection,
    pooled_connection::deadpool::{Hook, HookError},
};
use futures_util::FutureExt;

use super::Conn;

const PLAN_LIFETIME: Duration = Duration::from_secs(2);

/// A hook that a pool runs before it hands out a connection again.
///
/// It keeps no state. A connection's life is divided into periods of [`PLAN_LIFETIME`], and the
/// plans are discarded at its first use in each period.
pub(super) fn discard_when_old() -> Hook<Conn> {
    Hook::async_fn(|conn: &mut Conn, metrics| {
        let period_at = |age: Duration| age.as_millis() / PLAN_LIFETIME.as_millis();
        let age_at_last_use = metrics.age().saturating_sub(metrics.last_used());
        let is_due = period_at(metrics.age()) > period_at(age_at_last_use);
        async move {
            if is_due {
                let discarded = conn.batch_execute("DISCARD PLANS").await;
                discarded.map_err(|error| HookError::message(error.to_string()))?;
            }
            Ok(())
        }
        .boxed()
    })
}
