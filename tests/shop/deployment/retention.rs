//! Rows that have served their purpose go away.

use crate::support::*;

const ROWS: &str =
    "SELECT (SELECT count(*) FROM idempotency_keys) + (SELECT count(*) FROM sessions)
    + (SELECT count(*) FROM cart_merges) + (SELECT count(*) FROM stats WHERE metric = 'test')
    + (SELECT count(*) FROM outbox) + (SELECT count(*) FROM audit_log WHERE action = 'SIGN_IN_FAILED')";

#[tokio::test]
async fn old_keys_sessions_merges_and_statistics_are_pruned_and_orders_stay() {
    let app = TestApp::start().await;
    app.admin().await.create_product("MUG", "1", 10).await;
    let postgres = app.postgres().await;
    let leave_one_of_each = async |email| {
        let shopper = app.guest();
        shopper.fill_cart(&[("MUG", 1)]).await;
        shopper.sign_up(email).await.accepted();
        let unfinished = "SELECT count(resend_at) FROM cart_merges";
        eventually_eq(async || app.count(unfinished).await, 0).await;
        shopper.checkout().await.accepted();
        Dashboard(app.browser()).sign_in("a wrong password").await;
        let count = "INSERT INTO stats VALUES ('test', '', clock_timestamp(), 1)";
        postgres.batch_execute(count).await.unwrap();
    };
    leave_one_of_each("old@example.com").await;
    let age = "UPDATE idempotency_keys SET created_at = now() - interval '25 hours';
               UPDATE audit_log SET at = now() - interval '31 days';
               UPDATE sessions SET expires_at = now();
               UPDATE cart_merges SET created_at = now() - interval '91 days';
               UPDATE stats SET at = at - interval '9 days' WHERE metric = 'test'";
    postgres.batch_execute(age).await.unwrap();
    leave_one_of_each("new@example.com").await;

    app.instance.restart().await;
    eventually_eq(async || app.count(ROWS).await, 5).await;
    assert_eq!(app.count("SELECT count(*) FROM orders").await, 2);
}

#[tokio::test]
async fn an_imports_entries_for_products_go_after_ninety_days_and_the_rest_of_the_log_stays() {
    let app = TestApp::start().await;
    app.admin().await.create_products(&["MUG", "TEA"]).await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("prices.csv");
    let reprice_days_ago = async |price: u32, days: u32| {
        std::fs::write(&file, format!("sku,price\nMUG,{price}\nTEA,{price}\n")).unwrap();
        app.run(&["import", file.to_str().unwrap()]).await.success();
        app.run_sql(&format!("UPDATE audit_log SET at = at - interval '{days} days'")).await;
    };
    let entries_of = async |kind: &str| {
        app.count(&format!("SELECT count(*) FROM audit_log WHERE detail ->> 'kind' = '{kind}'"))
            .await
    };
    reprice_days_ago(2, 2).await;
    reprice_days_ago(3, 89).await;
    assert_eq!(entries_of("productImported").await, 4);

    app.instance.restart().await;

    eventually_eq(async || entries_of("productImported").await, 2).await;
    assert_eq!(entries_of("catalogImported").await, 2);
    assert_eq!(entries_of("productSaved").await, 2);
}
