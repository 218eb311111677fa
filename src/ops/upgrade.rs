//! Brings a database up to this version, once every older instance has stopped.
//!
//! Two versions never serve side by side. An instance migrates before it serves, so whatever uses a
//! database that still has pending migrations must be older than this process, and no version
//! numbers need comparing. An older process shows in two ways. An instance writes a heartbeat, which
//! names it. And anything that runs has sessions open, even a command or an instance that is only
//! starting, is finishing its last requests, or hangs.

use std::{fmt::Write, time::Duration};

use anyhow::{Result, bail};
use chrono::{DateTime, Utc};
use diesel::sql_types::{Integer, Text, Timestamptz};

use super::instances::SILENT_AFTER;
use crate::{
    common::time,
    domain::catalog::Catalog,
    infra::db::{self, Conn, Db, prelude::*, statement},
};

/// This migration relies on the search index having been refolded, which SQL cannot do.
const NEEDS_FOLDED_SEARCH: &str = "2027-01-02-000020_search_is_folded";

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Applies the pending migrations, and returns how many there were. If it is interrupted, the next
/// call carries on.
pub async fn migrate(db: &Db) -> Result<usize> {
    let mut migrator = db.migrator().await?;
    let status = migrator.status().await?;
    for migration in &status.pending {
        let name = migration.name().to_string();
        if !status.is_empty {
            // An older instance may start at any time until a migration has locked it out, so each
            // migration looks again.
            require_nothing_older(migrator.conn()).await?;
            tracing::info!(migration = name, "migrating");
        }
        if name == NEEDS_FOLDED_SEARCH {
            Catalog::refold_search_index(migrator.conn()).await?;
        }
        migrator.apply(&**migration).await?;
    }
    Ok(status.pending.len())
}

#[derive(QueryableByName)]
struct LastHeartbeat {
    #[diesel(sql_type = Text)]
    instance: String,
    #[diesel(sql_type = Text)]
    version: String,
    #[diesel(sql_type = Timestamptz)]
    seen_at: DateTime<Utc>,
}

/// Fails as soon as an instance writes a heartbeat. Any other sign of life gets [`SILENT_AFTER`] to
/// pass, since it may be the last heartbeat before a crash, or a session that is about to close.
async fn require_nothing_older(conn: &mut Conn) -> Result<()> {
    let began_at = db::now(conn).await?;
    loop {
        let heartbeats = heartbeats_since(conn, began_at - SILENT_AFTER).await?;
        let sessions = other_sessions(conn).await?;
        let now = db::now(conn).await?;

        let is_recent = |heartbeat: &LastHeartbeat| heartbeat.seen_at > now - SILENT_AFTER;
        if sessions.is_empty() && !heartbeats.iter().any(is_recent) {
            return Ok(());
        }
        let is_beating = heartbeats.iter().any(|heartbeat| heartbeat.seen_at > began_at);
        if is_beating || now > began_at + SILENT_AFTER {
            bail!(refusal(&heartbeats, &sessions, now)?);
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// Of a report it reads only the version, which every release writes in the same way.
async fn heartbeats_since(conn: &mut Conn, since: DateTime<Utc>) -> Result<Vec<LastHeartbeat>> {
    let heartbeats = statement(
        "SELECT name AS instance, report ->> 'version' AS version, seen_at FROM instances
         WHERE seen_at > $since ORDER BY name",
    )
    .bind("since", since);
    Ok(heartbeats.load(conn).await?)
}

/// Returns Postgres's pid for each. A session that migrates, or waits to, has another name.
async fn other_sessions(conn: &mut Conn) -> Result<Vec<i32>> {
    let pids = statement(
        "SELECT pid FROM pg_stat_activity
         WHERE datname = current_database() AND application_name = 'rushcart' ORDER BY pid",
    );
    Ok(pids.returns::<Integer>().load(conn).await?)
}

fn refusal(heartbeats: &[LastHeartbeat], sessions: &[i32], now: DateTime<Utc>) -> Result<String> {
    let mut text = "an older Rushcart still uses this database; stop every instance and command, \
                    and then run `rushcart migrate`"
        .to_owned();
    for LastHeartbeat { instance, version, seen_at } in heartbeats {
        let seconds = time::until(now, *seen_at).as_secs();
        write!(text, "\n  instance {instance}, version {version}, last heard {seconds} s ago")?;
    }
    if !sessions.is_empty() {
        write!(
            text,
            "\n  Postgres sessions with the pids {sessions:?}; if their machine is gone, end them \
             with pg_terminate_backend"
        )?;
    }
    Ok(text)
}
