//! Finds the pending migrations: those that are compiled into this binary, but have not been
//! applied to the database.
//!
//! This module only reads, so `rushcart check` can use it. Diesel's own `pending_migrations` would
//! create the table `__diesel_schema_migrations` if it were missing.

use diesel::{
    migration::{Migration, MigrationSource},
    pg::Pg,
    sql_types::{Bool, Text},
};
use diesel_async::SimpleAsyncConnection;
use diesel_migrations::{EmbeddedMigrations, embed_migrations};

use super::{Conn, Db, prelude::*, statement};
use crate::common::error::{Error, Result};

const MIGRATIONS: EmbeddedMigrations = embed_migrations!();

pub struct MigrationStatus {
    /// The migrations that the database lacks, in the order in which they apply.
    pub pending: Vec<Box<dyn Migration<Pg>>>,
    /// Whether the database is new, with no migration applied yet.
    pub is_empty: bool,
}

impl Db {
    /// Lists the pending migrations. Fails if the database has a migration that this binary does
    /// not know, which means that a later version of Rushcart has migrated it.
    pub async fn migration_status(&self) -> Result<MigrationStatus> {
        MigrationStatus::read(&mut *self.conn().await?).await
    }
}

impl MigrationStatus {
    pub(super) async fn read(conn: &mut Conn) -> Result<Self> {
        let applied = applied_versions(conn).await?;
        let mut known = MigrationSource::<Pg>::migrations(&MIGRATIONS).map_err(Error::internal)?;

        let is_known =
            |version: &str| known.iter().any(|migration| version_of(&**migration) == version);
        if let Some(unknown) = applied.iter().find(|version| !is_known(version)) {
            return Err(Error::internal(format!(
                "the database has the migration {unknown}, which Rushcart {} does not know; run \
                 the version that migrated it, or restore a backup from before the upgrade",
                env!("CARGO_PKG_VERSION")
            )));
        }

        known.retain(|migration| !applied.contains(&version_of(&**migration)));
        known.sort_by_key(|migration| version_of(&**migration));
        Ok(Self { pending: known, is_empty: applied.is_empty() })
    }
}

fn version_of(migration: &dyn Migration<Pg>) -> String {
    migration.name().version().to_string()
}

/// The versions of the migrations that have been applied. A new database has none.
async fn applied_versions(conn: &mut Conn) -> Result<Vec<String>> {
    // A migration has turned `__diesel_schema_migrations` into a view that raises an error unless
    // this setting is on. Rushcart 0.1 and 0.2 ignore unknown migrations and would misread a newer
    // database. They never turn the setting on, so the view stops them from starting.
    conn.batch_execute("SET rushcart.checks_migrations = on").await?;
    let has_migrations_table: bool =
        statement("SELECT to_regclass('__diesel_schema_migrations') IS NOT NULL")
            .returns::<Bool>()
            .get_result(conn)
            .await?;
    if !has_migrations_table {
        return Ok(Vec::new());
    }
    let versions = statement("SELECT version::text FROM __diesel_schema_migrations");
    Ok(versions.returns::<Text>().load(conn).await?)
}
