//! The figures are real, cover every instance, and outlive them.

use super::{BackOffice, start};
use crate::support::*;

#[tokio::test]
async fn hit_rates_add_up_over_instances_and_survive_a_restart() {
    let BackOffice { app, dashboard, .. } = start().await;
    let second = app.start_instance().await;
    let customer = app.customer();
    for _ in 0..5 {
        customer.cart().await;
        customer.on(&second).cart().await;
    }
    assert_eq!(dashboard.open("/admin").await.status, 200);
    eventually_eq(async || dashboard.open("/admin").await.texts("#instances tbody tr").len(), 2)
        .await;

    second.terminate().await;
    app.instance.terminate().await;
    app.instance.restart().await;

    for range in ["15m", "24h", "7d"] {
        let page = dashboard.open(&format!("/admin/cache?range={range}")).await;
        assert_eq!(page.text("#cache-cart .reads"), "10", "{range}");
        assert_eq!(page.text("#cache-cart .hit-rate"), "90%", "{range}");
    }
    // The eleventh request is the one that created the product.
    assert_eq!(dashboard.open("/admin").await.figure("Requests"), "11");
}

#[tokio::test]
async fn old_statistics_are_folded_together_and_then_forgotten() {
    let BackOffice { app, dashboard, .. } = start().await;
    app.run_sql(
        "INSERT INTO stats (metric, label, at, value)
         SELECT 'merge', 'undone', date_trunc('hour', now()) - age + n * interval '10 seconds', 1
         FROM unnest('{2 hours, 2 days, 20 days}'::interval[]) age, generate_series(1, 5) n",
    )
    .await;

    app.instance.restart().await;

    eventually_eq(async || app.count("SELECT count(*) FROM stats WHERE label = 'undone'").await, 2)
        .await;
    for (range, undone) in [("15m", "0"), ("24h", "5"), ("7d", "10")] {
        let page = dashboard.open(&format!("/admin/merges?range={range}")).await;
        assert_eq!(page.figure("Undone"), undone, "{range}");
    }
}

#[tokio::test]
async fn a_merge_shows_carts_that_add_up_to_its_result_and_an_offer_that_lapses_is_counted() {
    let BackOffice { app, dashboard, .. } = start().await;
    let owner = app.password_customer("owner@shop.example").await;
    owner.fill_cart(&[("MUG", 2)]).await;
    let browser = app.guest();
    browser.fill_cart(&[("MUG", 3)]).await;
    let offer = browser.sign_in("owner@shop.example").await["cartMerge"].take();
    owner.fill_cart(&[("MUG", 4)]).await;
    let offered = dashboard.open(&format!("/admin/merges/{}", offer.id())).await;
    assert_eq!(offered.texts(".cart li > b"), ["× 3", "× 6", "× 9"]);
    browser.act_on("cartMergeAccept", offer.id(), "").await.accepted();
    eventually_eq(async || dashboard.open("/admin/merges").await.figure("Accepted"), "1").await;

    let found = dashboard.open("/admin/merges?q=Owner@shop.example").await;
    let merge = dashboard.open(&found.attribute(".merges td a", "href")).await;
    let customer = dashboard.open(&found.attribute(".found a", "href")).await;

    assert_eq!(merge.texts(".cart li > b"), ["× 3", "× 6", "× 9"]);
    assert_eq!(customer.texts("#cart li > b"), ["× 9"]);
    assert!(dashboard.open("/admin/merges?q=nobody").await.texts(".merges").is_empty());

    let passer_by = app.guest();
    passer_by.fill_cart(&[("MUG", 1)]).await;
    passer_by.sign_in("owner@shop.example").await.accepted();
    app.run_sql("UPDATE cart_merges SET created_at = now() - interval '8 days'").await;
    let _pruning = app.start_instance().await;
    eventually_eq(async || dashboard.open("/admin/merges").await.figure("Expired"), "1").await;
}

#[tokio::test]
async fn metrics_need_a_key_and_have_no_label_that_a_client_chose() {
    let BackOffice { app, admin, .. } = start().await;
    let sale = admin.create_seckill("MUG", 1).await;
    app.customer().win(sale.id()).await;
    app.customer().seckill_buy(sale.id()).await;
    let customer = app.customer();
    customer.order_pay_sandbox(customer.place_order(&[("MUG", 1)]).await.id()).await.accepted();
    app.guest().send(r#"query CHOSEN { product(sku: "CHOSEN") { CHOSEN } }"#, json!({})).await;
    app.guest().product("CHOSEN").await;
    app.guest().get("/CHOSEN").await;

    assert_eq!(app.customer().get("/metrics").await.status(), 401);
    let metrics = admin.get("/metrics").await.text().await.unwrap();

    assert!(!metrics.contains("CHOSEN"), "{metrics}");
    for line in [
        r#"rushcart_seckill_attempt_total{outcome="ADMITTED"} 1"#,
        r#"rushcart_seckill_attempt_total{outcome="SOLD_OUT"} 1"#,
        r#"rushcart_graphql_errors_total{code="BAD_REQUEST"} 1"#,
        r#"rushcart_payment_total{outcome="PAID"} 1"#,
        r#"rushcart_request_seconds_bucket{le="+Inf"}"#,
        r#"rushcart_cache_miss_total{cache="product"}"#,
        r#"rushcart_queue_depth{queue="seckill-orders"}"#,
        r#"rushcart_queue_age_seconds{queue="outbox"}"#,
        r#"rushcart_server_up{server="rabbitmq"} 1"#,
        "rushcart_expiry_lag_seconds_count 0",
    ] {
        assert!(metrics.contains(line), "no {line} in {metrics}");
    }
}

#[tokio::test]
async fn metrics_on_an_address_of_their_own_need_no_key_and_what_alerts_watch_starts_at_zero() {
    let app = TestApp::builder().set("RUSHCART_METRICS_LISTEN", "127.0.0.1:0").start().await;
    let log = app.instance.log();
    let line = log.lines().find(|line| line.contains("serving metrics")).unwrap();
    let address = serde_json::from_str::<Value>(line).unwrap()["address"].text().parse().unwrap();
    let prometheus = Client::at(address);

    let metrics = prometheus.get("/metrics").await.text().await.unwrap();
    assert!(metrics.ends_with("# EOF\n"));
    for series in [
        r#"queue_depth{queue="set-aside"}"#,
        r#"queue_age_seconds{queue="overdue-orders"}"#,
        r#"graphql_errors_total{code="INTERNAL"}"#,
        r#"graphql_errors_total{code="UNAVAILABLE"}"#,
        r#"cache_shed_total{cache="product"}"#,
        r#"payment_total{outcome="WRONG_AMOUNT"}"#,
        r#"ignored_provider_events_total{reason="TEST_MODE"}"#,
    ] {
        assert!(metrics.contains(&format!("rushcart_{series} 0")), "no {series} in {metrics}");
    }
    assert_eq!(prometheus.get("/graphql").await.status(), 404);
}

#[tokio::test]
async fn the_cache_page_measures_the_filter_and_names_the_hottest_key() {
    let BackOffice { app, dashboard, .. } = start().await;
    eventually("the filter to refuse a SKU", async || {
        app.guest().product(&unique("absent")).await;
        dashboard.open("/admin/cache").await.text("#filter").contains("% of unknown SKUs")
    })
    .await;

    eventually("the mug to be the hottest", async || {
        in_parallel((0..100).map(async |_| app.guest().product("MUG").await)).await;
        let hottest = dashboard.open("/admin/cache").await.texts("#hottest a.clip");
        hottest.first().is_some_and(|sku| sku == "MUG")
    })
    .await;
}
