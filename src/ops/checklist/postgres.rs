//! Checks that Postgres keeps what it commits, has this version's tables, and has room for the
//! instances' connections.

use diesel::sql_types::{BigInt, Text};

use super::{Findings, clocks::Offset};
use crate::{
    common::error::Result,
    infra::db::{self, Db, prelude::*, statement},
    ops::instances::{self, Instance},
};

/// The connections that an instance needs beyond its pool: for its watchdog, health check and
/// start-up, and a spare for a CLI command.
const CONNECTIONS_BESIDE_POOL: i64 = 5;

/// The instances that will connect during the drop.
pub struct ExpectedInstances {
    /// `None` stands for as many as are running.
    pub count: Option<u32>,
    pub pool_size: u32,
}

/// What was read here that other sections of the checklist need too.
pub struct Readings {
    pub clock: Offset,
    /// This is `None` while migrations are pending, since the shop's tables cannot be read then.
    pub instances: Option<Vec<Instance>>,
}

pub async fn check(
    findings: &mut Findings,
    db: &Db,
    expected: ExpectedInstances,
) -> Result<Readings> {
    check_durability(findings, db).await?;
    check_encoding(findings, db).await?;

    let pending = db.migration_status().await?.pending.len();
    let instances = if pending == 0 {
        findings.ok("No migration is pending.");
        Some(instances::list(db).await?)
    } else {
        findings.fix(format!(
            "Migrations are pending: {pending}. Run `rushcart migrate` before the drop."
        ));
        None
    };

    let running = instances.iter().flatten().filter(|instance| !instance.is_silent()).count();
    let count = expected.count.map_or(running.max(1) as i64, i64::from);
    let each = i64::from(expected.pool_size) + CONNECTIONS_BESIDE_POOL;
    let room = room_for_connections(db).await?;
    let figures =
        format!("It has room for {room} connections, and the instances need {count} × {each}.");
    if room >= count * each {
        findings.ok(figures);
    } else {
        findings.fix(format!(
            "{figures} Raise max_connections or the CONNECTION LIMIT, or lower RUSHCART_POOL_SIZE."
        ));
    }

    let conn = db.conn().await?;
    Ok(Readings { clock: Offset::measure(db::now(&conn)).await?, instances })
}

/// Checks the settings that a commit's durability rests on. On Neon, a commit is durable once the
/// log servers in `neon.safekeepers` have it, and Postgres's own disk is only a cache. So the two
/// settings for that disk do not count there.
pub async fn check_durability(findings: &mut Findings, db: &Db) -> Result<()> {
    let switched_off: Vec<String> = statement(
        "SELECT name FROM pg_settings
         WHERE setting = 'off' AND (
             name = 'synchronous_commit'
             OR name IN ('fsync', 'full_page_writes')
                 AND coalesce(current_setting('neon.safekeepers', true), '') = ''
         )",
    )
    .returns::<Text>()
    .load(&mut db.conn().await?)
    .await?;
    if switched_off.is_empty() {
        findings.ok("A commit survives a crash.");
    }
    for setting in switched_off {
        findings.fix(format!("With {setting} off, a crash can lose orders and payments."));
    }
    Ok(())
}

async fn check_encoding(findings: &mut Findings, db: &Db) -> Result<()> {
    let read = statement("SELECT current_setting('server_encoding')").returns::<Text>();
    let encoding: String = read.get_result(&mut db.conn().await?).await?;
    if encoding == "UTF8" {
        findings.ok("The database is in UTF-8.");
    } else {
        findings
            .fix(format!("The database is in {encoding}. Restore it into one that is in UTF8."));
    }
    Ok(())
}

/// Returns how many connections are available to this shop, after those that other programs hold.
/// The server, the role and the database each have a limit, and the tightest counts. Postgres
/// stores -1 for a role or a database that has no limit.
async fn room_for_connections(db: &Db) -> Result<i64> {
    let room: i64 = statement(
        "WITH others AS (
             SELECT usename, datname FROM pg_stat_activity
             WHERE usename IS NOT NULL AND datname IS NOT NULL
               AND (datname, application_name) <> (current_database(), 'rushcart')
         )
         SELECT least(
             current_setting('max_connections')::int
                 - (SELECT sum(setting::int) FROM pg_settings WHERE name LIKE '%reserved_connections')
                 - (SELECT count(*) FROM others),
             (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user)
                 - (SELECT count(*) FROM others WHERE usename = session_user),
             (SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database())
                 - (SELECT count(*) FROM others WHERE datname = current_database())
         )",
    )
    .returns::<BigInt>()
    .get_result(&mut db.conn().await?)
    .await?;
    Ok(room)
}
