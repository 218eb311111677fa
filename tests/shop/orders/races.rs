//! Requests that race, on two instances.

use std::collections::HashSet;

use super::{make_overdue, mark_paid, shop_with_mugs, stock, timeline};
use crate::{audit::assert_clean, support::*};

/// Makes a customer for each of these carts. Every second one uses the other instance.
async fn ready(app: &TestApp, other: &Instance, carts: &[&[(&str, i64)]]) -> Vec<Client> {
    let fill = async |(number, lines): (usize, &&[(&str, i64)])| {
        let customer = app.customer().on([&app.instance, other][number % 2]);
        customer.fill_cart(lines).await;
        customer
    };
    in_parallel(carts.iter().enumerate().map(fill)).await
}

#[tokio::test]
async fn checkouts_neither_oversell_the_last_unit_nor_deadlock() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let other = app.start_instance().await;
    for (sku, units) in [("LAST", 1), ("A", 100), ("B", 100)] {
        admin.create_product(sku, "1", units).await;
    }

    let rivals = ready(&app, &other, &[&[("LAST", 1)][..]; 20]).await;
    let answers = in_parallel(rivals.iter().map(Client::checkout)).await;
    let codes: Vec<_> = answers.iter().flat_map(Json::user_error_codes).collect();
    assert_eq!(codes, ["INSUFFICIENT_STOCK"; 19]);
    assert_eq!(stock(&admin, "LAST").await, (1, 1));

    // A deadlock would be an UNAVAILABLE error, which fails the call.
    let both_ways = [&[("A", 1), ("B", 1)][..], &[("B", 1), ("A", 1)]].repeat(20);
    let buy_and_cancel = async |customer: &Client| {
        let placed = customer.checkout().await.accepted();
        customer.order_cancel(placed["order"].id()).await.accepted();
    };
    in_parallel(ready(&app, &other, &both_ways).await.iter().map(buy_and_cancel)).await;
    assert_eq!([stock(&admin, "A").await, stock(&admin, "B").await], [(100, 0); 2]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn place_order_clicked_many_times_gives_one_order_and_unpaid_orders_are_capped() {
    let (app, admin) = shop_with_mugs(&[("RUSHCART_MAX_UNPAID_ORDERS", "2")]).await;
    let customer = app.customer();
    let input = json!({ "idempotencyKey": "click" });
    customer.fill_cart(&[("MUG", 2)]).await;

    let clicks = in_parallel((0..10).map(|_| customer.checkout_with(input.clone()))).await;

    let ids: HashSet<_> = clicks.iter().map(|click| click["order"].id()).collect();
    assert_eq!(ids.len(), 1);
    assert_eq!(stock(&admin, "MUG").await, (10, 2));
    let other_input = json!({ "idempotencyKey": "click", "expectedTotal": "19" });
    assert_eq!(
        customer.checkout_with(other_input).await.user_error_codes(),
        ["IDEMPOTENCY_KEY_REUSED"]
    );
    let stranger = app.customer().checkout_with(input.clone()).await;
    assert_eq!(stranger.user_error_codes(), ["CART_EMPTY"], "a key belongs to one caller");

    let second = customer.place_order(&[("MUG", 1)]).await;
    customer.fill_cart(&[("MUG", 1)]).await;
    assert_eq!(customer.checkout().await.user_error_codes(), ["LIMIT_EXCEEDED"]);
    let retry = customer.checkout_with(input).await.accepted();
    assert!(ids.contains(retry["order"].id()), "a retry is no new order");
    make_overdue(&app, second.id()).await;
    customer.checkout().await.accepted();
}

#[tokio::test]
async fn payment_cancel_and_expiry_race_to_exactly_one_outcome() {
    let (app, admin) = shop_with_mugs(&[("RUSHCART_ORDER_TTL", "1s")]).await;
    let other = app.start_instance().await;
    admin.create_product("TEA", "4", 40).await;
    let customers = ready(&app, &other, &[&[("TEA", 1)][..]; 40]).await;

    let race = async |(number, customer): (i64, &Client)| {
        let order = customer.checkout().await.accepted()["order"].take();
        // The races are spread from just before the deadline to just after it.
        let deadline: chrono::DateTime<chrono::Utc> = order["expiresAt"].text().parse().unwrap();
        let wait =
            deadline + chrono::TimeDelta::milliseconds(10 * number - 300) - chrono::Utc::now();
        tokio::time::sleep(wait.to_std().unwrap_or_default()).await;
        let id = order.id();
        let (paid, cancelled) =
            tokio::join!(mark_paid(&admin, id, "4", id), customer.order_cancel(id));

        // The stock is always there, so only a cancel can stop the payment.
        let paid = paid.accepted()["order"].take();
        let outcome = (paid["status"].text(), paid["paymentStatus"].text());
        let events = timeline(customer, id).await.join(" ");
        if cancelled.user_error_codes().is_empty() {
            assert_eq!(outcome, ("CANCELLED", "REFUND_DUE"));
            assert_eq!(events, "CREATED CANCELLED REFUND_DUE");
        } else {
            assert_eq!(
                (outcome, cancelled.user_error_codes()),
                (("PAID", "PAID"), vec!["INVALID_STATE"])
            );
            assert!(["CREATED PAID", "CREATED EXPIRED PAID"].contains(&&*events), "{events}");
        }
        i64::from(outcome.0 == "PAID")
    };
    let sold: i64 = in_parallel((0..).zip(&customers).map(race)).await.iter().sum();

    assert_eq!(stock(&admin, "TEA").await, (40 - sold, 0));
    assert_clean(&app).await;
}
