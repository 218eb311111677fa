//! Brings a database up to this version, once every older instance has stopped.
//!
//! Two versions never serve side by side. An instance migrates before it serves, so any process
//! that uses a database with pending migrations must be older than this one, and no version numbers
//! need comparing.
//!
//! Such a process is detected in two ways. A serving instance writes heartbeats, which give its
//! name. And every process has Postgres sessions open, even a CLI command or an instance that is
//! starting, draining or hung.

use std::{fmt::Write, time::Duration};

use anyhow::{Result, bail};
use chrono::{DateTime, Utc};
use diesel::sql_types::{Integer, Text, Timestamptz};

use super::instances::SILENT_AFTER;
use crate::{
    common::time,
    domain::{account::Accounts, catalog::Catalog},
    infra::db::{self, Conn, Db, prelude::*, statement},
};

/// Before this migration, the search index's text must be normalised ("folded") again. SQL cannot
/// do that, so `migrate` does it in Rust.
const NEEDS_FOLDED_SEARCH: &str = "2027-01-02-000020_search_is_folded";
/// Before this one, the normal form of each email must be worked out, which SQL cannot do either.
const NEEDS_NORMAL_EMAILS: &str = "2027-01-03-000510_customers_by_normal_email";

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Applies the pending migrations, and returns how many there were. If it is interrupted, the next
/// call carries on.
pub async fn migrate(db: &Db) -> Result<usize> {
    let mut migrator = db.migrator().await?;
    let status = migrator.status().await?;
    for migration in &status.pending {
        let name = migration.name().to_string();
        if !status.is_empty {
            // An older instance could start between two migrations, so check before each one.
            require_nothing_older(migrator.conn()).await?;
            tracing::info!(migration = name, "migrating");
        }
        if name == NEEDS_FOLDED_SEARCH {
            Catalog::refold_search_index(migrator.conn()).await?;
        }
        if name == NEEDS_NORMAL_EMAILS {
            Accounts::note_normal_emails(migrator.conn()).await?;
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

/// Succeeds once no other Rushcart process uses the database. Fails as soon as an instance writes a
/// new heartbeat. If there is only an earlier heartbeat or an open session, it waits up to
/// [`SILENT_AFTER`], since the instance may have crashed or the session may be about to close.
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

/// Lists the instances whose last heartbeat is after `since`. It reads only `version` from the JSON
/// report, since the other fields differ between releases.
async fn heartbeats_since(conn: &mut Conn, since: DateTime<Utc>) -> Result<Vec<LastHeartbeat>> {
    let heartbeats = statement(
        "SELECT name AS instance, report ->> 'version' AS version, seen_at FROM instances
         WHERE seen_at > $since ORDER BY name",
    )
    .bind("since", since);
    Ok(heartbeats.load(conn).await?)
}

/// Returns the pids of other Rushcart processes' Postgres sessions. Sessions that migrate, or wait
/// to, have a different `application_name` and are left out.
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
