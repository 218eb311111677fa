//! Finding, exporting and erasing customers in a shop of a million orders, entries and events,
//! and exporting one customer with very many orders.

use std::time::Instant;

use crate::books::{fill, run_unchecked, time};
use crate::machine::{peak_mebibytes, resident_mebibytes};
use crate::release::{self, RELEASE_0_2};
use crate::support::*;

/// The customers of the loaded data have ten orders and ten entries each.
const FIND: &str = "query($email: String) { customers(email: $email) { id } }";
const EXPORT: &str = "query($id: ID!) { customerExport(id: $id) }";

/// Gives each order an event of a usual size.
const EVENTS: &str = "
    INSERT INTO events (id, event_type, occurred_at, order_id, body)
    SELECT id, 'order.created', now(), id,
           json_build_object('data', json_build_object('order', json_build_object('lines', repeat(id::text, 28))))
    FROM orders;
    ANALYZE events";

/// Makes every event wait, as if the webhook were down.
const BACKLOG: &str = "
    INSERT INTO event_webhook DEFAULT VALUES;
    INSERT INTO webhook_deliveries (event_id) SELECT id FROM events";

const ROWS_SCANNED: &str = "
    SELECT coalesce(sum(seq_tup_read), 0)::bigint FROM pg_stat_user_tables WHERE n_live_tup > 5000";

pub async fn among_a_million_orders() {
    let app = RELEASE_0_2.stopped_shop().await;
    fill(&app).await;
    run_unchecked(&app, include_str!("erasing.sql")).await;
    release::upgrade(&app).await;
    release::until_indexed(&app).await;
    app.run_sql(EVENTS).await;
    let admin = app.admin().await;

    let mut emails = (1..).map(|number| json!({ "email": format!("{number}@example.com") }));
    let mut next_customer = async || admin.call(FIND, emails.next().unwrap()).await[0].take();
    let scanned = app.count(ROWS_SCANNED).await;
    time("find by email", async || assert!(next_customer().await.is_object())).await;
    time("find and export", async || {
        assert!(admin.call(EXPORT, next_customer().await).await.is_string())
    })
    .await;
    let mut erase = async || {
        admin.act_on("customerErase", next_customer().await.id(), "").await.accepted();
    };
    time("find and erase", &mut erase).await;
    // A connection reports its statistics at the latest when it closes.
    app.instance.terminate().await;
    app.instance.restart().await;
    println!(
        "rows of big tables read without an index: {}",
        app.count(ROWS_SCANNED).await - scanned
    );

    app.run_sql(BACKLOG).await;
    time("find and erase, while every event waits for the webhook", &mut erase).await;
}

pub async fn one_customer_with_twenty_thousand_orders() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    let customer = app.password_customer("ann@example.com").await.viewer().await;
    app.run_sql(include_str!("regular.sql")).await;
    // A new process has no peak from hashing the password.
    app.instance.restart().await;
    admin.call("{ serverTime }", json!({})).await;
    let pid = app.instance.process().pid();
    let before = resident_mebibytes(pid);

    let began = Instant::now();
    let answer = admin.call(EXPORT, customer).await;
    let took = began.elapsed();

    let file: Value = serde_json::from_str(answer.text()).unwrap();
    println!(
        "{} orders in {took:.1?}: the answer has {} MiB, and the instance grew by at most {} MiB",
        file["orders"].list().len(),
        answer.to_string().len() >> 20,
        peak_mebibytes(pid) - before
    );
}
