//! A test's own database.

use chrono::{DateTime, Utc};
use tokio_postgres::NoTls;
use url::Url;

use super::{Stores, template};
use crate::support::{Server, eventually};

/// What a new database holds.
#[derive(Clone, Copy)]
pub enum InitialSchema {
    Empty,
    Migrated,
}

impl Stores {
    /// Opens a connection to the shop's database, whose statements [`Self::statements`] does not count.
    pub async fn postgres(&self) -> tokio_postgres::Client {
        connect(&self.url(Server::Postgres)).await
    }

    /// Runs statements behind the shop's back.
    pub async fn run_sql(&self, statements: &str) {
        self.postgres().await.batch_execute(statements).await.unwrap();
    }

    /// Runs a query that gives one `bigint`, such as `SELECT count(*) FROM orders`.
    pub async fn count(&self, query: &str) -> i64 {
        let open = self.counting_connection.lock().take().filter(|open| !open.is_closed());
        let postgres = match open {
            Some(open) => open,
            None => self.postgres().await,
        };
        let count = postgres.query_one(query, &[]).await.unwrap().get(0);
        *self.counting_connection.lock() = Some(postgres);
        count
    }

    /// Returns a statistics counter's total as stored in Postgres. Each instance saves its counts
    /// every two seconds, and when it stops.
    pub async fn counted(&self, metric: &str, label: &str) -> i64 {
        self.count(&format!(
            "SELECT coalesce(sum(value), 0)::bigint FROM stats
             WHERE metric = '{metric}' AND label = '{label}'"
        ))
        .await
    }

    /// Returns the time by Postgres's clock, as a `DateTime` argument.
    pub async fn now(&self) -> String {
        let micros = self.count("SELECT (extract(epoch FROM now()) * 1e6)::bigint").await;
        DateTime::<Utc>::from_timestamp_micros(micros).unwrap().to_rfc3339()
    }

    /// Waits until one of the shop's statements is waiting for a lock.
    pub async fn until_blocked(&self) {
        self.until_blocked_at_least(1).await;
    }

    pub async fn until_blocked_at_least(&self, statements: i64) {
        let waiting = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("a statement to wait for a lock", async || {
            self.count(waiting).await >= statements
        })
        .await;
    }

    /// Installs a trigger that runs the PL/pgSQL `action` at the commit of each new order. `NEW` is
    /// the order's row.
    pub async fn at_each_orders_commit(&self, name: &str, action: &str) {
        let sql = format!(
            "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
                 AS $$ BEGIN {action} RETURN NULL; END $$;
             CREATE CONSTRAINT TRIGGER {name} AFTER INSERT ON orders INITIALLY DEFERRED
                 FOR EACH ROW EXECUTE FUNCTION {name}()"
        );
        self.run_sql(&sql).await;
    }

    /// Holds each new order at its commit, until the returned connection is dropped.
    pub async fn hold_orders_at_their_commit(&self) -> tokio_postgres::Client {
        self.at_each_orders_commit("gate", "PERFORM pg_advisory_xact_lock_shared(7);").await;
        let gate = self.postgres().await;
        gate.batch_execute("SELECT pg_advisory_lock(7)").await.unwrap();
        gate
    }

    /// Counts the statements that contain `text`, in any case, and that the shop ran without error.
    /// Take the difference of two readings. An empty text counts all but the watchdog's.
    pub async fn statements(&self, text: &str) -> i64 {
        let postgres = self.maintenance_with_statistics().await;
        let count = "SELECT coalesce(sum(calls), 0)::bigint
                     FROM pg_stat_statements JOIN pg_database ON oid = dbid
                     WHERE datname = $1 AND strpos(lower(query), lower($2)) > 0
                       AND query NOT LIKE 'SELECT current_setting(%)::boolean AS is_read_only%'";
        let row = postgres.query_one(count, &[&self.namespace, &text]).await;
        row.unwrap().get(0)
    }

    pub(super) async fn create_database(&self, schema: InitialSchema) {
        let maintenance = self.maintenance().await;
        let template = match schema {
            InitialSchema::Empty => "template1".into(),
            InitialSchema::Migrated => {
                template::find_or_create(&maintenance, self.url(Server::Postgres)).await
            }
        };
        let create = format!("CREATE DATABASE {} TEMPLATE {template}", self.namespace);
        maintenance.batch_execute(&create).await.unwrap();
    }

    pub(super) async fn drop_database(&self) {
        let postgres = self.maintenance_with_statistics().await;
        // The server counts a bounded number of statements, and keeps those of a dropped database.
        // Once it is full, it forgets some that a running test is counting.
        let forget =
            "SELECT pg_stat_statements_reset(0, oid, 0) FROM pg_database WHERE datname = $1";
        postgres.execute(forget, &[&self.namespace]).await.unwrap();
        let drop_database = format!("DROP DATABASE {} WITH (FORCE)", self.namespace);
        postgres.batch_execute(&drop_database).await.unwrap();
    }

    async fn maintenance_with_statistics(&self) -> tokio_postgres::Client {
        let postgres = self.maintenance().await;
        let install = "SELECT pg_advisory_xact_lock(0);
                       CREATE EXTENSION IF NOT EXISTS pg_stat_statements";
        postgres.batch_execute(install).await.unwrap();
        postgres
    }

    /// Opens a connection to a database that belongs to no test.
    async fn maintenance(&self) -> tokio_postgres::Client {
        connect(&self.urls().of(Server::Postgres)).await
    }
}

async fn connect(url: &Url) -> tokio_postgres::Client {
    let mut config: tokio_postgres::Config = url.as_str().parse().unwrap();
    config.options("-c pg_stat_statements.track=none");
    let (client, connection) = config.connect(NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
