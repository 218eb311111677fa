//! One cart, used through two instances at once.

use std::collections::BTreeSet;

use super::both_kinds;
use crate::support::*;

const UPDATES: &str = "subscription { cartUpdated { totalQuantity lines { sku quantity } } }";

#[tokio::test]
async fn a_write_is_read_at_once_on_another_instance_and_reaches_every_tab() {
    let app = TestApp::start().await;
    let second = app.start_instance().await;
    app.admin().await.create_products(&["MUG"]).await;
    for here in both_kinds(&app) {
        let there = here.on(&second);
        here.change_cart("cartCreate").await.accepted();
        let mut tabs =
            [here.subscribe(UPDATES, json!({})).await, there.subscribe(UPDATES, json!({})).await];
        for tab in &mut tabs {
            assert_eq!(tab.next().await.unwrap()["totalQuantity"], 0);
        }

        for (writer, reader) in [(&here, &there), (&there, &here)].repeat(10) {
            let written = writer.fill_cart(&[("MUG", 1)]).await;
            assert_eq!(reader.cart().await, written);
        }

        tabs[0].until(|cart| cart["totalQuantity"] == 20).await;
        tabs[1].until(|cart| cart["totalQuantity"] == 20).await;
        let mut late = there.subscribe(UPDATES, json!({})).await;
        assert_eq!(late.next().await.unwrap().quantities(), [("MUG", 20)]);
        here.change_cart("cartClear").await.accepted();
        assert_eq!(late.next().await.unwrap().quantities(), []);
    }
}

#[tokio::test]
async fn fifty_parallel_adds_give_fifty_and_one_expected_version_has_one_winner() {
    let app = TestApp::start().await;
    let second = app.start_instance().await;
    app.admin().await.create_products(&["MUG"]).await;
    for shopper in both_kinds(&app) {
        shopper.change_cart("cartCreate").await.accepted();
        let tabs = [shopper.on(&second), shopper.clone()];
        let crowd = || tabs.iter().cycle().take(50);

        let carts = in_parallel(crowd().map(|tab| tab.fill_cart(&[("MUG", 1)]))).await;
        let seen: BTreeSet<_> = carts.iter().map(|cart| cart["totalQuantity"].int()).collect();
        assert_eq!(seen, (1..=50).collect());

        let add = r#"cartLinesAdd(lines: [{ sku: "MUG" }], expectedVersion: 50)"#;
        let answers = in_parallel(crowd().map(|tab| tab.change_cart(add))).await;
        assert_eq!(answers.iter().filter(|answer| answer.user_error_codes().is_empty()).count(), 1);
        assert_eq!(shopper.cart().await.quantities(), [("MUG", 51)]);
    }
}

#[tokio::test]
async fn a_locked_cart_delays_no_other_and_a_customers_cart_outlives_redis() {
    let app = TestApp::start().await;
    app.admin().await.create_products(&["MUG"]).await;
    let busy = app.customer();
    let other = app.customer();
    busy.fill_cart(&[("MUG", 1)]).await;
    let locker = app.postgres().await;
    locker.batch_execute("BEGIN; SELECT FROM carts FOR UPDATE").await.unwrap();

    let meanwhile = async {
        let waiting = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually_eq(async || app.count(waiting).await, 1).await;
        other.fill_cart(&[("MUG", 7)]).await;
        locker.batch_execute("COMMIT").await.unwrap();
    };
    let (cart, ()) = tokio::join!(busy.fill_cart(&[("MUG", 1)]), meanwhile);
    assert_eq!(cart.quantities(), [("MUG", 2)]);

    app.flush_redis().await;
    assert_eq!(busy.cart().await, cart);
}

#[tokio::test]
async fn tabs_that_load_one_cart_together_while_redis_is_down_all_see_its_lines() {
    let app = TestApp::builder().proxy(Server::Redis).start().await;
    app.admin().await.create_products(&["MUG"]).await;
    let customer = app.customer();
    let cart = customer.fill_cart(&[("MUG", 2)]).await;
    app.proxy(Server::Redis).cut();

    let shown = in_parallel((0..30).map(|_| customer.cart())).await;

    assert_eq!(shown, vec![cart; 30]);
}
