//! Compares the migrations that a database has had with those that are compiled in.
//!
//! It changes nothing, whereas asking diesel would create diesel's table.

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
    /// Whether the database has had no migration at all.
    pub is_empty: bool,
}

impl Db {
    /// Fails if a later version of Rushcart has migrated the database.
    pub async fn migration_status(&self) -> Result<MigrationStatus> {
        MigrationStatus::read(&mut *self.conn().await?).await
    }
}

impl MigrationStatus {
    pub(super) async fn read(conn: &mut Conn) -> Result<Self> {
        let applied = applied_versions(conn).await?;
        let mut known = MigrationSource::<Pg>::migrations(&MIGRATIONS).map_err(Error::internal)?;

        let is_known = |version: &str| known.iter().any(|known| version_of(&**known) == version);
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

async fn applied_versions(conn: &mut Conn) -> Result<Vec<String>> {
    // The list is a view that refuses any session without this setting. That keeps out the releases
    // that would not notice a migration of a later one.
    conn.batch_execute("SET rushcart.checks_migrations = on").await?;
    let has_list: bool = statement("SELECT to_regclass('__diesel_schema_migrations') IS NOT NULL")
        .returns::<Bool>()
        .get_result(conn)
        .await?;
    if !has_list {
        return Ok(Vec::new());
    }
    let versions = statement("SELECT version::text FROM __diesel_schema_migrations");
    Ok(versions.returns::<Text>().load(conn).await?)
}
