//! A shop with the tables of a release, for figures that load a million rows with SQL.
//!
//! Those tables never change, so the SQL needs no upkeep, and it also serves to measure that
//! release's own binary. Migrating then converts the rows as it would a real shop's.

use std::fs;
use std::time::{Duration, Instant};

use crate::support::*;

#[derive(Clone, Copy)]
pub struct Release {
    pub name: &'static str,
    /// The folder of the last migration that it has.
    last_migration: &'static str,
}

pub const RELEASE_0_1: Release = Release { name: "0.1", last_migration: "2026-12-25-000000_shop" };
pub const RELEASE_0_2: Release =
    Release { name: "0.2", last_migration: "2026-12-29-000300_sent_forms" };

const MIGRATIONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/migrations");

const START_AGAIN: &str = "
    DROP SCHEMA public CASCADE;
    CREATE SCHEMA public;
    CREATE TABLE __diesel_schema_migrations (
        version varchar(50) PRIMARY KEY,
        run_on timestamp NOT NULL DEFAULT current_timestamp
    )";

/// A release's first instance names the shop's currency, which a migration gives to the stored rows.
/// The role keeps 0.2's trigger from taking this for an instance of 0.1.
const FIRST_START: &str =
    "SET session_replication_role = replica; INSERT INTO shop (currency) VALUES ('USD')";

impl Release {
    /// Returns an empty shop of this release, whose instance has stopped.
    pub async fn stopped_shop(self) -> TestApp {
        let app = TestApp::start().await;
        app.instance.terminate().await;
        app.flush_redis().await;
        app.run_sql(START_AGAIN).await;

        let folders = fs::read_dir(MIGRATIONS).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names = Vec::from_iter(folders.map(|name| name.into_string().unwrap()));
        names.retain(|name| name.as_str() <= self.last_migration);
        names.sort();
        for name in names {
            app.run_sql(&fs::read_to_string(format!("{MIGRATIONS}/{name}/up.sql")).unwrap()).await;
            let version = name.split('_').next().unwrap().replace('-', "");
            app.run_sql(&format!("INSERT INTO __diesel_schema_migrations VALUES ('{version}')"))
                .await;
        }
        app.run_sql(FIRST_START).await;
        app
    }
}

/// Migrates a stopped shop and starts its instance. Returns how long the migration took.
pub async fn upgrade(app: &TestApp) -> Duration {
    settle(app).await;
    let began = Instant::now();
    let migration = Process::spawn(&mut app.command(&["migrate"]));
    // This may outlast the harness's patience with a command.
    while migration.status().is_none() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let took = began.elapsed();
    migration.output().await.success();
    settle(app).await;
    app.instance.restart().await;
    took
}

/// Waits for the worker that indexes an upgraded shop's orders, and returns how long it took.
pub async fn until_indexed(app: &TestApp) -> Duration {
    let began = Instant::now();
    while app.count("SELECT coalesce(max(position), 0) FROM unindexed_orders").await > 0 {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let took = began.elapsed();
    settle(app).await;
    took
}

/// Does the work that Postgres would otherwise do in the middle of a measurement.
pub async fn settle(app: &TestApp) {
    for statement in ["VACUUM ANALYZE", "CHECKPOINT"] {
        app.run_sql(statement).await;
    }
}
