//! Time and errors by root field.

use crate::orders::shop_with_mugs;
use crate::support::*;

const ORDERS: &str = "orders { nodes { id } }";

#[tokio::test]
async fn each_root_field_of_a_request_has_its_own_time_and_errors() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 1)]).await;
    app.at_each_orders_commit("dawdle", "PERFORM pg_sleep(0.3);").await;

    // Each alias is the name of another field.
    let mutation = r#"mutation {
        cartClear: checkout(input: { idempotencyKey: "a" }) { order { id } }
        checkout: signOut { userErrors { code } } }"#;
    assert_eq!(customer.send(mutation, json!({})).await.error_code(), None);
    // This error makes only the price null, and not its root field.
    let query = r#"{
        serverTime: product(sku: "MUG") { priceIn(currencyCode: "no code") { amount } }
        product: serverTime
        again: serverTime }"#;
    assert_eq!(app.guest().send(query, json!({})).await.error_code(), Some("BAD_REQUEST"));
    app.guest()
        .subscribe(&format!("{{ {ORDERS} }}"), json!({}))
        .await
        .socket
        .receive()
        .await
        .unwrap();

    let of = async |series: &str, field: &str| {
        admin.metric(&format!(r#"field_seconds_{series}{{field="{field}"}}"#)).await
    };
    assert!(of("sum", "checkout").await >= 0.3);
    assert!(of("sum", "signOut").await < of("sum", "checkout").await);
    assert_eq!(of("count", "checkout").await, 1.0);
    assert_eq!(of("count", "serverTime").await, 2.0);
    let metrics = admin.get("/metrics").await.text().await.unwrap();
    let errors =
        metrics.lines().filter_map(|line| line.strip_prefix("rushcart_field_errors_total"));
    assert_eq!(
        Vec::from_iter(errors.filter(|series| !series.ends_with(" 0"))),
        [
            r#"{field="orders",code="UNAUTHENTICATED"} 1"#,
            r#"{field="product",code="BAD_REQUEST"} 1"#,
        ]
    );
    assert!(metrics.contains(r#"field_errors_total{field="cartClear",code="INTERNAL"} 0"#));
    assert!(!metrics.contains(r#"field_seconds_count{field="cartClear"}"#));
}

#[tokio::test]
async fn the_dashboard_adds_up_all_instances_and_puts_the_slowest_field_first() {
    let app = TestApp::start().await;
    let dashboard = app.dashboard_with("read").await;
    let link = dashboard.open("/admin").await.attribute("#figures a[href*=operations]", "href");
    assert!(dashboard.open(&link).await.text("#fields .empty").starts_with("No query or mutation"));
    let second = app.start_instance().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;
    let customer = app.customer();
    customer.place_order(&[("MUG", 1)]).await;
    customer.fill_cart(&[("MUG", 1)]).await;
    app.at_each_orders_commit("refuse", "RAISE 'no';").await;
    let checkout = r#"mutation { checkout(input: { idempotencyKey: "a" }) { order { id } } }"#;
    customer.on(&second).send(checkout, json!({})).await;
    for instance in [&app.instance, &second] {
        app.guest().on(instance).send(&format!("{{ {ORDERS} }}"), json!({})).await;
    }
    // One call of `viewer` took two minutes, which is longer than any call of a test can take.
    app.run_sql(
        "INSERT INTO stats (metric, label, at, value) VALUES
             ('field.seconds.viewer', '300.0', now(), 1),
             ('field.seconds.viewer', 'sum.300.0', now(), 120e6)",
    )
    .await;

    let figures = async |field: &str| {
        dashboard.open(&link).await.texts(&format!("#field-{field} :is(.calls, .failed, .refused)"))
    };
    eventually_eq(async || figures("checkout").await, ["2", "1 (50%)", "0"]).await;
    eventually_eq(async || figures("orders").await, ["2", "0", "2"]).await;
    let page = dashboard.open(&link).await;
    assert_eq!([page.text("#fields td a"), page.text("#fields .p99")], ["viewer", "2 min"]);

    let charted = dashboard.open(&page.attribute("#field-checkout a", "href")).await;
    assert!(charted.text("#charts").contains("Latency of checkout"));
    assert_eq!(charted.texts("#errors td"), ["INTERNAL", "1"]);
    let unknown = dashboard.open("/admin/load/operations?field=nothing").await;
    assert!(unknown.status.is_success() && unknown.texts("#charts").is_empty());
}
