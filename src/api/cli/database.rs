//! The settings for connecting to Postgres, which are all that some commands need. Opening the
//! database also migrates it.

use std::time::Duration;

use anyhow::Context;
use clap::Args;

use crate::{
    infra::{
        db::{Connector, DEFAULT_POOL_SIZE, DatabaseUrl, Db},
        trust::Trust,
    },
    ops::upgrade,
};

/// The connection timeout for commands. It is longer than an instance's, since an operator prefers
/// a slow answer to a failure.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Args, Clone)]
pub struct Database {
    /// Postgres, such as postgres://user:password@host/shop
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_parser = database_url)]
    pub database_url: String,

    #[command(flatten)]
    pub ca: PrivateCa,
}

#[derive(Args, Clone)]
pub struct PrivateCa {
    /// A PEM file of certificate authorities to trust beside the system's
    #[arg(long, env = "RUSHCART_CA_FILE", value_parser = ca_file)]
    ca_file: Option<Trust>,
}

impl PrivateCa {
    pub fn trust(&self) -> Trust {
        self.ca_file.clone().unwrap_or_default()
    }
}

impl Database {
    /// Connects with a command's pool size and timeout, and applies any pending migrations.
    pub async fn open(&self) -> anyhow::Result<Db> {
        let db = self.connect(DEFAULT_POOL_SIZE, CONNECT_TIMEOUT).await?;
        upgrade::migrate(&db).await.context("DATABASE_URL")?;
        Ok(db)
    }

    /// Like [`Self::open`], but with the given pool size and timeout. Migrating, on a pool of its
    /// own, and the first connections still get the longer [`CONNECT_TIMEOUT`], so that start-up
    /// does not fail on a briefly busy machine.
    pub async fn open_with(&self, pool_size: u32, timeout: Duration) -> anyhow::Result<Db> {
        self.migrate().await?;
        let db = Db::new(self.connector()?, pool_size, timeout)?;
        db.open_first_connections(CONNECT_TIMEOUT).await.context("DATABASE_URL")?;
        Ok(db)
    }

    /// Applies pending migrations, and returns how many there were.
    pub async fn migrate(&self) -> anyhow::Result<usize> {
        let db = self.connect(DEFAULT_POOL_SIZE, CONNECT_TIMEOUT).await?;
        upgrade::migrate(&db).await.context("DATABASE_URL")
    }

    /// Connects without migrating, so the tables may be another version's.
    pub async fn connect(&self, pool_size: u32, timeout: Duration) -> anyhow::Result<Db> {
        let connector = self.connector()?;
        connector.require_own_sessions().await.context("DATABASE_URL")?;
        Ok(Db::new(connector, pool_size, timeout)?)
    }

    fn connector(&self) -> anyhow::Result<Connector> {
        Connector::new(&self.database_url, &self.ca.trust()).context("DATABASE_URL")
    }
}

/// Validates `DATABASE_URL`. The error does not quote the URL, which holds a password.
fn database_url(url: &str) -> Result<String, String> {
    DatabaseUrl::parse(url).map(|_| url.into()).map_err(|error| error.to_string())
}

fn ca_file(path: &str) -> Result<Trust, String> {
    Trust::with_file(path).map_err(|error| format!("{error:#}"))
}
