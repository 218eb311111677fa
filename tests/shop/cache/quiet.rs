//! What ordinary reads cost Postgres.

use super::*;

#[tokio::test]
async fn two_thousand_reads_of_a_cached_cart_cost_next_to_nothing() {
    // One customer reads more often than their limit of 1,200 requests a minute allows.
    let app = settled(TestApp::builder().without_rate_limits().start().await).await;
    let second = app.start_instance().await;
    warmed_up(&app, 2).await;
    app.admin().await.create_products(&["MUG", "TEA"]).await;
    let token = app.guest().fill_cart(&[("TEA", 1)]).await["guestToken"].take();
    let customer = app.customer().with_guest_token(token.text());
    customer.fill_cart(&[("MUG", 2)]).await;
    customer.change_cart("cartMergeStart").await.accepted();
    let tabs = [customer.on(&second), customer];
    let read = "{ cart { subtotal { amount } mergeOffer { status } } }";
    let expected =
        json!({ "subtotal": { "amount": "2.00" }, "mergeOffer": { "status": "OFFERED" } });
    let statement_counts = async || {
        let carts = app.statements(r#"FROM "carts""#).await;
        let offers = app.statements(r#""cart_merges"."customer_id" = ANY"#).await;
        [carts, offers, app.statements("customers").await, loads(&app).await]
    };
    eventually_eq(async || app.count("SELECT count(*) FROM outbox").await, 0).await;
    let before = statement_counts().await;

    let reads = tabs.iter().cycle().take(2000).map(|tab| tab.call(read, json!({})));
    assert!(in_parallel(reads).await.iter().all(|cart| *cart == expected));
    // The messages that followed the changes above may have been worked on meanwhile.
    let after = statement_counts().await;
    assert!(
        after.iter().zip(before).all(|(after, before)| after - before <= 10),
        "{before:?}, then {after:?}"
    );
    let hits = async || app.counted("cache.hit", "cart").await >= 1990;
    eventually("the hits to be counted", hits).await;
}

#[tokio::test]
async fn a_cart_of_250_lines_loads_its_products_with_one_statement() {
    let (app, second) = two_instances().await;
    let skus = numbered_skus(250);
    let customer = app.customer();
    create_expired(&app, &skus).await;

    customer.fill_cart_with_each(&skus, 1).await;
    assert_eq!(loads(&app).await, 1);

    redis::Cmd::del(entry_keys(&app, "*").await).exec_async(&mut app.redis().await).await.unwrap();
    assert_eq!(customer.on(&second).cart().await["subtotal"]["amount"], "250.00");
    assert_eq!(loads(&app).await, 2);
}
