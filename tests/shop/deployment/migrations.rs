//! Migrating: who may, who must wait, and who is locked out afterwards.
//!
//! No old binary runs here. A test stands in for one with the statements that both releases send.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::net::TcpStream;

use crate::releases::fixture::{Fixture, RELEASES};
use crate::support::*;

const OLD_HEARTBEAT: &str = r#"
    INSERT INTO instances (name, seen_at, report) VALUES ('old-host:8080', now(), '{"version": "0.2.0"}')
    ON CONFLICT (name) DO UPDATE SET seen_at = now()"#;

/// Every command of either release begins with these two statements, which diesel sends.
const OLD_START: &str = "
    CREATE TABLE IF NOT EXISTS __diesel_schema_migrations (
        version VARCHAR(50) PRIMARY KEY NOT NULL,
        run_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
    );
    SELECT version FROM __diesel_schema_migrations ORDER BY version DESC";

/// An instance of either release sends this next, before it serves or starts a worker.
const OLD_CURRENCY_CHECK: &str = "SELECT shop.currency FROM shop";

async fn keep_beating(shop: &Shop) -> Infallible {
    let postgres = shop.postgres().await;
    loop {
        postgres.batch_execute(OLD_HEARTBEAT).await.unwrap();
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

/// Opens a session that has the name which Rushcart gives to its own.
async fn old_session(shop: &Shop) -> tokio_postgres::Client {
    let session = shop.postgres().await;
    session.batch_execute("SET application_name = 'rushcart'").await.unwrap();
    session
}

#[tokio::test]
async fn no_command_migrates_while_an_older_instance_runs_and_each_names_it() {
    let shop = Fixture::of("0.2").restore_postgres().await;
    shop.run_sql(OLD_HEARTBEAT).await;

    let commands = [&["migrate"][..], &["serve"], &["key", "list"], &["export"], &["audit"]];
    let outputs = tokio::select! {
        outputs = join_all(commands.map(|args| shop.run(args))) => outputs,
        never = keep_beating(&shop) => match never {},
    };

    for output in outputs {
        let refusal = output.failure();
        assert!(refusal.contains("old-host:8080, version 0.2.0"), "{refusal}");
    }
    shop.run_sql(OLD_START).await;
    shop.run_sql(OLD_CURRENCY_CHECK).await;
}

#[tokio::test]
async fn the_last_heartbeat_of_a_crashed_instance_only_delays_the_migration() {
    let shop = Fixture::of("0.2").restore_postgres().await;
    shop.run_sql(OLD_HEARTBEAT).await;
    shop.run_sql("UPDATE instances SET seen_at = seen_at - interval '12 seconds'").await;

    // A setting of the release that no longer exists does no harm.
    let instance = shop.start_instance_with(&[("RUSHCART_HOLD_UPGRADE", "true")]).await;

    assert_eq!(Client::at(instance.address()).product("MUG").await["name"], "Stoneware mug");
}

#[tokio::test]
async fn an_older_instance_that_starts_during_the_migration_stops_it_before_any_data_changes() {
    let shop = Fixture::of("0.2").restore_postgres().await;
    let starting = shop.postgres().await;
    starting.batch_execute(&format!("BEGIN; {OLD_CURRENCY_CHECK}")).await.unwrap();
    let migration = Process::spawn(&mut shop.command(&["migrate"]));
    shop.until_blocked().await;

    let session = old_session(&shop).await;
    let pid: i32 = session.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);
    drop(starting);

    let refusal = migration.output().await.failure();
    assert!(refusal.contains(&format!("the pids [{pid}]")), "{refusal}");
    session.batch_execute("SELECT complete FROM upgrade").await.unwrap();
    drop(session);
    shop.run(&["migrate"]).await.success();
}

#[tokio::test]
async fn instances_that_start_together_upgrade_a_shop_once() {
    let shop = Fixture::of("0.1").restore_postgres().await;

    let instances = join_all((0..3).map(|_| shop.start_instance())).await;

    for instance in instances {
        assert_eq!(Client::at(instance.address()).product("MUG").await["name"], "Stoneware mug");
    }
}

#[tokio::test]
async fn neither_release_starts_on_a_migrated_database() {
    for release in RELEASES {
        let shop = Fixture::of(release).restore_postgres().await;
        shop.run_sql(OLD_START).await;
        shop.run_sql(OLD_CURRENCY_CHECK).await;

        shop.run(&["migrate"]).await.success();

        let old = old_session(&shop).await;
        let refusal = old.batch_execute(OLD_START).await.unwrap_err();
        let message = refusal.as_db_error().unwrap().message();
        assert!(message.contains("needs Rushcart 0.3 or later"), "{message}");
        assert!(old.batch_execute(OLD_CURRENCY_CHECK).await.is_err());
    }
}

#[tokio::test]
async fn a_database_that_a_later_version_has_migrated_is_refused() {
    let app = TestApp::start().await;
    app.run_sql("INSERT INTO applied_migrations (version) VALUES ('29990101000000')").await;

    for args in [&["migrate"][..], &["serve"], &["key", "create", "late"]] {
        let refusal = app.run(args).await.failure();
        assert!(refusal.contains("migration 29990101000000"), "{refusal}");
    }
    super::check::assert_must_fix(&app.run(&["check"]).await, &["migration 29990101000000"]);
}

#[tokio::test]
async fn a_migration_that_was_interrupted_while_it_built_an_index_carries_on() {
    let shop = Fixture::of("0.1").restore_postgres().await;
    // An index build waits for every older snapshot, and is cut off there.
    let reader = shop.postgres().await;
    reader.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").await.unwrap();
    let migration = Process::spawn(&mut shop.command(&["migrate"]));
    let interrupt = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_progress_create_index
                     WHERE datname = current_database() AND phase = 'waiting for old snapshots'";
    eventually_eq(async || shop.count(interrupt).await, 1).await;
    migration.output().await.failure();
    drop(reader);
    let invalid = "SELECT count(*) FROM pg_index WHERE NOT indisvalid";
    assert_eq!(shop.count(invalid).await, 1);

    shop.run(&["migrate"]).await.success();

    assert_eq!(shop.count(invalid).await, 0);
}

#[tokio::test]
async fn an_instance_refuses_connections_while_it_migrates() {
    let shop = Fixture::of("0.1").restore_postgres().await;
    let report = shop.postgres().await;
    report.batch_execute("BEGIN; SELECT count(*) FROM orders").await.unwrap();

    let address = format!("127.0.0.1:{}", free_ports::<1>()[0]);
    let instance = Process::spawn(shop.command(&["serve"]).env("RUSHCART_LISTEN", &address));
    shop.until_blocked().await;
    assert!(TcpStream::connect(&address).await.is_err());

    drop(report);
    assert_eq!(instance.listening_address().await.to_string(), address);
}
