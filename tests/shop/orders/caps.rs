//! What one buyer can hold without paying, and how many orders they can leave behind.

use redis::AsyncTypedCommands;

use super::{make_overdue, shop_with_mugs, stock};
use crate::{
    guest_checkout::{ON, check_out},
    support::*,
};

const FIVE_UNITS: (&str, &str) = ("RUSHCART_MAX_UNPAID_UNITS", "5");

#[track_caller]
fn assert_capped(payload: &Value, reason: &str) {
    assert_eq!(payload.user_error_codes(), ["LIMIT_EXCEEDED"]);
    let message = payload["userErrors"][0]["message"].text();
    assert!(message.contains(reason), "{message}");
}

#[tokio::test]
async fn by_default_a_customer_holds_a_thousand_units_and_no_more() {
    let app = TestApp::start().await;
    app.admin().await.create_products(&["MUG", "TEA"]).await;
    let customer = app.customer();

    customer.fill_cart(&[("MUG", 999), ("TEA", 2)]).await;
    assert_capped(&customer.checkout().await, "An order can have at most 1000 units");
    let one_less = r#"cartLinesUpdate(lines: [{ sku: "TEA", quantity: 1 }])"#;
    customer.change_cart(one_less).await.accepted();
    customer.checkout().await.accepted();

    customer.fill_cart(&[("TEA", 1)]).await;
    let refused = customer.checkout().await;
    assert_capped(&refused, "yours hold 1000");
    assert_eq!(refused["cart"].quantities(), [("TEA", 1)]);
    app.customer().place_order(&[("TEA", 1)]).await;
}

#[tokio::test]
async fn units_stop_counting_once_their_order_is_paid_cancelled_or_overdue() {
    let (app, admin) = shop_with_mugs(&[FIVE_UNITS]).await;
    admin.adjust_stock_by("MUG", 100).await.accepted();
    let customer = app.customer();

    customer.buy(&[("MUG", 5)]).await;
    let cancelled = customer.place_order(&[("MUG", 5)]).await;
    customer.order_cancel(cancelled.id()).await.accepted();
    let overdue = customer.place_order(&[("MUG", 5)]).await;
    make_overdue(&app, overdue.id()).await;

    customer.place_order(&[("MUG", 5)]).await;
}

#[tokio::test]
async fn tabs_on_two_instances_cannot_race_past_the_cap_on_units() {
    let (app, admin) = shop_with_mugs(&[FIVE_UNITS]).await;
    admin.adjust_stock_by("MUG", 100).await.accepted();
    let other = app.start_instance().await;
    let customer = app.customer();
    customer.place_order(&[("MUG", 1)]).await;
    let tabs = [customer.on(&other), customer];

    in_parallel(tabs.iter().cycle().take(40).map(async |tab| {
        // An add is refused only for lack of stock, and there is plenty.
        tab.fill_cart(&[("MUG", 1)]).await;
        if !tab.checkout().await.user_error_codes().is_empty() {
            tab.change_cart("cartClear").await.accepted();
        }
    }))
    .await;
    tabs[0].change_cart("cartClear").await.accepted();
    for _ in 0..5 {
        tabs[0].fill_cart(&[("MUG", 1)]).await;
        tabs[0].checkout().await;
    }

    assert_eq!(stock(&admin, "MUG").await, (110, 5));
}

#[tokio::test]
async fn signing_out_does_not_lift_the_cap_on_units() {
    let (app, _admin) = shop_with_mugs(&[ON, FIVE_UNITS]).await;
    let order_as_guest = async |units| {
        let guest = app.guest().at_address("192.0.2.1");
        guest.fill_cart(&[("MUG", units)]).await;
        check_out(&guest, "key").await
    };

    assert_capped(&order_as_guest(6).await, "An order can have at most 5 units");
    order_as_guest(3).await.accepted();
    assert_capped(&order_as_guest(3).await, "Guests on this network");
}

async fn error_of_checking_out(buyer: &Client) -> Option<String> {
    let document = r#"mutation($key: String!) {
        checkout(input: { idempotencyKey: $key, email: "guest@example.com" }) { __typename } }"#;
    buyer.send(document, json!({ "key": unique("key") })).await.error_code().map(Into::into)
}

#[tokio::test]
async fn ordering_and_cancelling_stops_at_sixty_a_minute_and_refusals_and_retries_are_free() {
    let (app, _admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let retried = json!({ "idempotencyKey": "retried" });
    customer.fill_cart(&[("MUG", 1)]).await;
    for _ in 0..35 {
        customer.checkout_with(retried.clone()).await.accepted();
        assert_eq!(customer.checkout().await.user_error_codes(), ["CART_EMPTY"]);
    }
    let order_and_cancel = async || {
        let order = customer.place_order(&[("MUG", 1)]).await;
        customer.order_cancel(order.id()).await.accepted();
    };

    // After three orders, the test adds 54 more to their count in Redis.
    for _ in 0..2 {
        order_and_cancel().await;
    }
    let window = app.redis_keys("*:limit:checkout:*").await.remove(0);
    app.redis().await.incr(window, 54).await.unwrap();
    for _ in 0..3 {
        order_and_cancel().await;
    }

    customer.fill_cart(&[("MUG", 1)]).await;
    assert_eq!(error_of_checking_out(&customer).await.unwrap(), "RATE_LIMITED");
    assert_eq!(app.count("SELECT count(*) FROM orders").await, 6);
    app.customer().place_order(&[("MUG", 1)]).await;
}

#[tokio::test]
async fn new_guests_and_accounts_at_one_address_share_its_limit_on_orders() {
    let (app, admin) = shop_with_mugs(&[ON, ("RUSHCART_GUEST_MAX_UNPAID_ORDERS", "50")]).await;
    admin.adjust_stock_by("MUG", 100).await.accepted();
    let window = format!("{}:v1:limit:checkout:192.0.2.1", app.namespace);
    app.redis().await.set_ex(window, 600, 60).await.unwrap();
    let error_of = async |buyer: Client| {
        buyer.fill_cart(&[("MUG", 1)]).await;
        error_of_checking_out(&buyer.at_address("192.0.2.1")).await
    };

    // The instance learns of the others' orders when it reports its own first 30.
    in_parallel((0..30).map(|_| error_of(app.guest()))).await;

    assert_eq!(error_of(app.guest()).await.unwrap(), "RATE_LIMITED");
    assert_eq!(error_of(app.customer()).await.unwrap(), "RATE_LIMITED");
}
