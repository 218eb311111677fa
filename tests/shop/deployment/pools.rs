//! Requests, workers and health checks each have connections to Postgres of their own.

use std::time::Duration;

use futures_util::future::join_all;

use crate::{
    orders::{make_overdue, shop_with_mugs},
    support::*,
};

#[tokio::test]
async fn orders_expire_and_probes_answer_while_requests_hold_all_their_connections() {
    let (app, _) = shop_with_mugs(&[("RUSHCART_POOL_SIZE", "10")]).await;
    let customer = app.customer();
    let locked = customer.place_order(&[("MUG", 1)]).await;
    let overdue = customer.place_order(&[("MUG", 1)]).await;
    // Whoever reads an overdue order waits for its lock, on a connection of their own.
    make_overdue(&app, locked.id()).await;
    let locker = app.postgres().await;
    let lock = format!("BEGIN; SELECT FROM orders WHERE id = '{}' FOR UPDATE", locked.id());
    locker.batch_execute(&lock).await.unwrap();

    let meanwhile = async {
        app.until_blocked_at_least(6).await;
        let due = format!("UPDATE orders SET expires_at = now() WHERE id = '{}'", overdue.id());
        app.postgres().await.batch_execute(&due).await.unwrap();
        let expired = "SELECT count(*) FROM orders WHERE status = 'EXPIRED'";
        eventually_eq(async || app.count(expired).await, 1).await;
        assert_eq!(app.guest().get("/readyz").await.status(), 200);
        let waiting = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        assert_eq!(app.count(waiting).await, 6, "requests get three fifths of the pool");
        locker.batch_execute("COMMIT").await.unwrap();
    };
    tokio::join!(join_all((0..8).map(|_| customer.order(locked.id()))), meanwhile);
}

#[tokio::test]
async fn shoppers_are_served_while_many_edits_wait_for_an_import() {
    let (app, admin) = shop_with_mugs(&[("RUSHCART_POOL_SIZE", "10")]).await;
    let import = app.postgres().await;
    import.batch_execute("BEGIN; SELECT FROM catalog_generation FOR UPDATE").await.unwrap();

    let create = async |number| admin.create_product(&format!("PEN-{number}"), "1", 5).await;
    let meanwhile = async {
        app.until_blocked_at_least(3).await;
        app.customer().place_order(&[("MUG", 1)]).await;
        let waiting = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        assert_eq!(app.count(waiting).await, 3, "edits get half of the requests' connections");
        import.batch_execute("COMMIT").await.unwrap();
    };
    tokio::join!(join_all((0..8).map(create)), meanwhile);

    assert_eq!(app.count("SELECT count(*) FROM products WHERE sku LIKE 'PEN-%'").await, 8);
}

/// Opening a connection takes several round trips, which together exceed a request's timeout here.
#[tokio::test]
async fn an_instance_starts_although_its_first_connections_are_slow() {
    let app = TestApp::builder().proxy(Server::Postgres).start().await;
    app.instance.terminate().await;
    app.proxy(Server::Postgres).delay_replies(Duration::from_millis(350));
    let instance = app.start_instance_with(&[("RUSHCART_SERVER_TIMEOUT", "1s")]).await;

    app.proxy(Server::Postgres).delay_replies(Duration::ZERO);
    let guest = app.guest().on(&instance);
    eventually_eq(async || guest.get("/readyz").await.status().as_u16(), 200).await;
}

/// After five runs of a prepared statement, Postgres keeps one plan until the table is next analysed.
#[tokio::test]
async fn a_plan_that_scans_a_small_table_is_dropped_once_a_rush_has_filled_it() {
    // One customer checks out far more often here than a limit allows.
    let (app, admin) = shop_with_mugs(&[("RUSHCART_RATE_LIMITS", "false")]).await;
    admin.create_product("PEN", "1", 10_000).await;
    let customer = app.customer();
    let order_and_cancel = async || {
        let order = customer.place_order(&[("PEN", 1)]).await;
        customer.order_cancel(order.id()).await;
    };
    let watch_a_small_table = "ALTER TABLE customers SET (autovacuum_enabled = off);
        ANALYZE customers;
        CREATE TABLE scans (id serial, rows_read bigint)";
    app.run_sql(watch_a_small_table).await;
    let note_scans = "INSERT INTO scans (rows_read) VALUES (pg_stat_get_xact_tuples_returned('customers'::regclass));";
    app.at_each_orders_commit("note_scans", note_scans).await;
    for _ in 0..20 {
        order_and_cancel().await;
    }
    let last_scans =
        "SELECT sum(rows_read)::bigint FROM (TABLE scans ORDER BY id DESC LIMIT 5) AS last";
    assert!(app.count(last_scans).await > 0, "a small table is scanned");

    app.run_sql(
        "INSERT INTO customers (id) SELECT gen_random_uuid() FROM generate_series(1, 10000)",
    )
    .await;

    let scans_of_a_checkout = async || {
        order_and_cancel().await;
        app.count(last_scans).await
    };
    eventually_eq(scans_of_a_checkout, 0).await;
}
