//! Applies migrations, under a lock that makes processes which start together take turns.
//!
//! `ops::upgrade` decides when it is safe to apply them.

use std::time::Duration;

use diesel::{
    migration::{Migration, MigrationConnection},
    pg::Pg,
    sql_types::Bool,
};
use diesel_async::{
    SimpleAsyncConnection, async_connection_wrapper::AsyncConnectionWrapper,
    pooled_connection::deadpool::Object,
};
use diesel_migrations::MigrationHarness;

use super::{Conn, Db, pending::MigrationStatus, prelude::*, statement};
use crate::common::error::{Error, Result};

/// A migration may take long, so it has no timeouts. The `application_name` lets `ops::upgrade`
/// tell this session from those of running instances.
const SESSION_SETTINGS: &str = "SET statement_timeout = 0;
    SET lock_timeout = 0;
    SET application_name = 'rushcart migrate'";

const POLL_LOCK_EVERY: Duration = Duration::from_millis(50);

/// A session that holds the migration lock until it is dropped.
pub struct Migrator {
    /// Diesel applies migrations only through a connection that blocks.
    blocking: AsyncConnectionWrapper<Conn>,
}

impl Db {
    /// Waits until no other process is migrating.
    pub async fn migrator(&self) -> Result<Migrator> {
        // The connection leaves the pool, so closing it releases the lock and its settings.
        let mut conn = Object::take(self.conn().await?);
        conn.batch_execute(SESSION_SETTINGS).await?;
        // Poll for the lock instead of blocking on it. The holder may run `CREATE INDEX
        // CONCURRENTLY`, which waits for every running statement, and would deadlock with one that
        // waits for the lock.
        while !try_lock(&mut conn).await? {
            tokio::time::sleep(POLL_LOCK_EVERY).await;
        }
        Ok(Migrator { blocking: conn.into() })
    }
}

async fn try_lock(conn: &mut Conn) -> Result<bool> {
    let lock = statement("SELECT pg_try_advisory_lock(hashtext('rushcart migrations'))");
    Ok(lock.returns::<Bool>().get_result(conn).await?)
}

impl Migrator {
    pub fn conn(&mut self) -> &mut Conn {
        &mut self.blocking
    }

    /// Fails if a later version of Rushcart has migrated the database.
    pub async fn status(&mut self) -> Result<MigrationStatus> {
        MigrationStatus::read(self.conn()).await
    }

    pub async fn apply(&mut self, migration: &dyn Migration<Pg>) -> Result<()> {
        if !migration.metadata().run_in_transaction() {
            // A migration that runs outside a transaction builds one index concurrently, and is
            // named `<version>_<index>`. An interrupted attempt leaves an invalid index, so drop
            // that first.
            let name = migration.name().to_string();
            let (_, index) = name.split_once('_').unwrap_or_default();
            self.conn().batch_execute(&format!("DROP INDEX IF EXISTS {index}")).await?;
        }
        tokio::task::block_in_place(|| {
            // In an empty database, this creates diesel's table of applied migrations.
            self.blocking.setup()?;
            self.blocking.run_migration(migration).map_err(Error::internal)?;
            Ok(())
        })
    }
}
