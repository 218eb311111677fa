//! How soon stock is back after a deadline.

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::support::*;

/// Looks every 5 ms, and returns how long after `deadline` no unit was reserved any more.
async fn stock_back_after(app: &TestApp, deadline: DateTime<Utc>) -> i64 {
    let postgres = app.postgres().await;
    in_time("the stock to be back", async {
        while !postgres
            .query("SELECT FROM products WHERE reserved > 0", &[])
            .await
            .unwrap()
            .is_empty()
        {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
    (Utc::now() - deadline).num_milliseconds()
}

pub async fn one_order_with_and_without_redis() {
    let app = TestApp::builder().set("RUSHCART_ORDER_TTL", "1s").proxy(Server::Redis).start().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;

    for case in ["with Redis", "without Redis"] {
        let mut lags = Vec::new();
        for _ in 0..11 {
            let order = app.customer().place_order(&[("MUG", 1)]).await;
            lags.push(stock_back_after(&app, order["expiresAt"].text().parse().unwrap()).await);
        }
        lags.sort();
        println!(
            "stock back after the deadline, {case}: median {} ms, worst {} ms",
            lags[5], lags[10]
        );
        app.proxy(Server::Redis).cut();
    }
}

pub async fn ten_thousand_orders_due_at_once() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let skus: Vec<_> = (0..20).map(|number| format!("SKU-{number}")).collect();
    in_parallel(skus.iter().map(|sku| admin.create_product(sku, "1", 500))).await;
    let place = async |sku: &String| drop(app.customer().place_order(&[(sku, 1)]).await);
    in_parallel(skus.iter().cycle().take(10_000).map(place)).await;
    eventually_eq(async || app.count("SELECT count(*) FROM outbox").await, 0).await;

    // This is far enough ahead for the worker to learn of it from Postgres.
    let deadline = Utc::now() + Duration::from_secs(5);
    let all_due = format!("UPDATE orders SET expires_at = '{}'", deadline.to_rfc3339());
    app.postgres().await.batch_execute(&all_due).await.unwrap();

    let lag = stock_back_after(&app, deadline).await;
    println!("10,000 orders due at once: all stock back after {lag} ms");
    app.run(&["audit"]).await.success();
}
