//! Requests that are short, and would still cost the servers much.

use super::assert_rejected;
use crate::support::*;

#[tokio::test]
async fn readers_of_a_sale_share_their_scripts_and_many_pages_of_sales_are_refused() {
    let redis = OwnRedis::start().await;
    let app = TestApp::builder().set("REDIS_URL", &redis.url()).start().await;
    let admin = app.admin().await;
    let customer = app.customer();
    admin.create_product("MUG", "1", 10).await;
    let sale = admin.create_seckill("MUG", 10).await;
    customer.win(sale.id()).await;

    let page = "seckills(first: 100) { nodes { stock { total } myTicket { id } } }";
    assert_rejected(&customer.send(&aliased(vec![page.into(); 14]), json!({})).await, "over 10000");
    let storefront = format!(
        "{{ seckills(first: 100) {{ pageInfo {{ hasNextPage endCursor }} nodes {{
            id name startsAt endsAt perCustomerLimit paymentWindowSeconds
            price {{ amount currencyCode }} product {{ sku name price {{ amount currencyCode }} }}
            stock {{ state total available held sold waitlistLength }} myTicket {{ {TICKET} }} }} }} }}"
    );
    assert_eq!(customer.call(&storefront, json!({})).await["nodes"][0]["stock"]["held"], 1);

    redis.run("CONFIG RESETSTAT").await;
    let one = format!(r#"seckill(id: "{}") {{ stock {{ held }} myTicket {{ id }} }}"#, sale.id());
    let document = aliased(vec![one; 50]);
    for answer in in_parallel((0..20).map(|_| customer.send(&document, json!({})))).await {
        assert_eq!(answer.body["data"]["a49"]["stock"]["held"], 1);
    }
    let calls = redis.info("cmdstat_evalsha").await;
    let scripts: u32 = calls.split(['=', ',']).nth(1).unwrap().parse().unwrap();
    assert!(scripts < 500, "{scripts} scripts for 2,000 fields");
}

#[tokio::test]
async fn a_page_of_orders_shares_a_query_for_its_timelines_and_its_size_is_bounded() {
    let app = TestApp::builder().set("RUSHCART_MAX_UNPAID_ORDERS", "30").start().await;
    let admin = app.admin().await;
    let customer = app.customer();
    let skus = numbered_skus(250);
    admin.create_products(&skus).await;
    let attribute = |key: u32| json!({ "key": key.to_string(), "value": "x".repeat(2_000) });
    let attributes = Vec::from_iter((0..50).map(attribute));
    customer.fill_cart(&[("P-0000", 1)]).await;
    let input = json!({ "idempotencyKey": "first", "attributes": attributes });
    let oldest = customer.checkout_with(input).await.accepted()["order"].take();
    customer.order_cancel(oldest.id()).await.accepted();
    for _ in 1..20 {
        customer.place_order(&[("P-0000", 1)]).await;
    }

    let before = app.statements("FROM \"order_timeline\"").await;
    let page = customer.call("{ orders { nodes { timeline { event } } } }", json!({})).await;
    let queries = app.statements("FROM \"order_timeline\"").await - before;
    assert!((1..10).contains(&queries), "{queries} queries for 20 orders");
    let created = json!({ "event": "CREATED" });
    let cancelled = json!({ "event": "CANCELLED" });
    assert_eq!(page["nodes"][0]["timeline"], json!([created]));
    assert_eq!(page["nodes"][19]["timeline"], json!([created, cancelled]));

    app.run_sql(
        "INSERT INTO order_lines (order_id, position, sku, name, unit_price, quantity)
         SELECT id, n, 'P-' || to_char(n, 'FM0000'), 'A product', 0, 1
         FROM orders, generate_series(1, 249) AS n",
    )
    .await;
    let ordinary =
        customer.call(&format!("{{ orders {{ nodes {{ {ORDER} }} }} }}"), json!({})).await;
    assert_eq!(ordinary["nodes"][19]["lines"].list().len(), 250);

    let many = |field: &str, count| aliased(vec![field.to_owned(); count]);
    let names = format!("nodes {{ lines {} }}", many("name", 21));
    let values = format!("attributes {}", many("value", 49));
    for document in [
        format!("{{ orders {{ {names} }} }}"),
        format!(
            "{{ orders {{ nodes {{ lines {{ sku name quantity total {{ amount }} }} {values} }} }} }}"
        ),
        many("orders { nodes { id } }", 20),
    ] {
        let refused = customer.send(&document, json!({})).await;
        assert_eq!(refused.error_code(), Some("BAD_REQUEST"), "{document}");
        assert!(refused.body["errors"][0]["message"].text().contains("over 100000 values"));
    }
    let all = admin.call(&format!("{{ allOrders {{ {names} }} }}"), json!({})).await;
    assert_eq!(all["nodes"].list().len(), 20);
}

#[tokio::test]
async fn lists_that_hang_do_not_keep_a_cache_load_waiting() {
    let app = TestApp::builder().unset("RUSHCART_POOL_SIZE").start().await;
    let admin = app.admin().await;
    let customer = app.customer();
    admin.create_product("MUG", "1", 10).await;
    customer.place_order(&[("MUG", 1)]).await;
    let postgres = app.postgres().await;
    postgres.batch_execute("BEGIN; LOCK order_lines").await.unwrap();
    // Pages share batches, and these fill more batches than can run at once.
    let lists = aliased(vec!["orders(first: 100) { nodes { id } }".into(); 21]);

    let shop_meanwhile = async {
        app.until_blocked_at_least(4).await;
        let other = app.customer();
        assert_eq!(other.cart().await["totalQuantity"], 0);
        other.fill_cart(&[("MUG", 1)]).await;
        postgres.batch_execute("COMMIT").await.unwrap();
    };
    let (answer, ()) = tokio::join!(customer.send(&lists, json!({})), shop_meanwhile);

    assert_eq!(answer.error_code(), None);
}
