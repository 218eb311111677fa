//! What refunds and disputes do to the units that are due.

use super::{due, mugs, record};
use crate::{
    audit::assert_clean,
    order_lines::{buy_prints, shop_with_hoodies},
    orders::{faults, shop_with_mugs},
    refunds::{
        self, WEBHOOK, dispute_event, paid_order, payment_event, post, refund_event,
        restocked_mugs,
        stripe::{self, STRIPE},
        written_off_mugs,
    },
    support::*,
};

#[tokio::test]
async fn a_restocked_refund_names_sent_units_first_and_any_other_unsent_ones() {
    let (app, admin, order) = paid_order().await;
    let payment = &order["payments"][0];
    record(&admin, order.id(), "box", mugs(1)).await.accepted();

    refunds::record(&admin, payment, "return", "1", restocked_mugs(1)).await.accepted();
    assert_eq!(due(&admin, order.id()).await, "DUE [2]");
    refunds::record(&admin, payment, "broken", "1", written_off_mugs(1)).await.accepted();
    assert_eq!(due(&admin, order.id()).await, "DUE [1]");
    let refused = record(&admin, order.id(), "too much", mugs(2)).await;
    assert_eq!(faults(&refused), ["INVALID_INPUT input.lines.0.quantity"]);
    refunds::record(&admin, payment, "unwanted", "1", restocked_mugs(1)).await.accepted();
    assert_eq!(due(&admin, order.id()).await, "FULFILLED [0]");
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_restock_before_a_parcel_does_not_become_a_return_of_that_parcel() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let order = buy_prints(&app.customer(), &[("Ann", 3), ("Bob", 1)]).await;
    let lines = json!([{ "lineId": order["lines"][0]["id"], "quantity": 1, "restock": true }]);
    refunds::record(&admin, &order["payments"][0], "back", "40", lines).await.accepted();
    assert_eq!(due(&admin, order.id()).await, "DUE [2, 1]");

    record(&admin, order.id(), "box", json!({})).await.accepted();

    assert_eq!(due(&admin, order.id()).await, "FULFILLED [0, 0]");
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_refund_counts_from_when_it_gets_its_units() {
    let (_app, admin, order) = paid_order().await;
    post(&admin, &refund_event("pay", "back", "9.50")).await;
    assert_eq!(due(&admin, order.id()).await, "DUE [3]");
    record(&admin, order.id(), "box", mugs(1)).await.accepted();

    let payment = &order["payments"][0];
    refunds::record(&admin, payment, "back", "9.50", restocked_mugs(1)).await.accepted();

    assert_eq!(due(&admin, order.id()).await, "DUE [2]");
}

#[tokio::test]
async fn a_pending_refund_counts_and_one_that_fails_makes_its_units_due_again() {
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;
    let placed = app.customer().place_order(&[("MUG", 3)]).await;
    stripe::send(&admin, &stripe::intent("pi", 2850, Some(placed.id()))).await;
    let order = admin.order(placed.id()).await;
    let report = async |reference, cents, status, second| {
        stripe::send(&admin, &stripe::refund("pi", reference, cents, status, second)).await;
        due(&admin, order.id()).await
    };

    assert_eq!(report("all", 2850, "pending", 1).await, "NOT_DUE [0]");
    assert_eq!(report("all", 2850, "failed", 2).await, "DUE [3]");

    assert_eq!(report("one", 950, "pending", 3).await, "DUE [3]");
    let payment = &order["payments"][0];
    refunds::record(&admin, payment, "one", "9.50", written_off_mugs(1)).await.accepted();
    assert_eq!(due(&admin, order.id()).await, "DUE [2]");
    record(&admin, order.id(), "box", json!({})).await.accepted();
    assert_eq!(due(&admin, order.id()).await, "FULFILLED [0]");
    assert_eq!(report("one", 950, "failed", 4).await, "DUE [1]");
    assert_clean(&app).await;
}

#[tokio::test]
async fn nothing_is_due_once_all_the_money_is_back_even_if_the_refund_came_first() {
    let (app, admin) = shop_with_mugs(&[WEBHOOK]).await;
    let order = app.customer().place_order(&[("MUG", 2)]).await;
    post(&admin, &refund_event("pay", "early", "10")).await;
    post(&admin, &refund_event("pay", "earlier", "9")).await;

    post(&admin, &payment_event(order.id(), "pay", "19")).await;

    assert_eq!(admin.order(order.id()).await["status"], "PAID");
    assert_eq!(due(&admin, order.id()).await, "NOT_DUE [0]");
    let refused = record(&admin, order.id(), "box", mugs(1)).await;
    assert_eq!(faults(&refused), ["INVALID_STATE input.orderId"]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn only_a_lost_dispute_of_the_payment_that_paid_ends_what_is_due() {
    let (app, admin, order) = paid_order().await;
    let dispute = async |payment, verdict, year: i32| {
        let mut event = dispute_event(payment, &format!("of {payment}"), "1", verdict);
        event["timestamp"] = format!("{year}-01-01T00:00:00Z").into();
        post(&admin, &event).await;
        due(&admin, order.id()).await
    };
    post(&admin, &payment_event(order.id(), "second", "28.50")).await;
    post(&admin, &refund_event("second", "back", "28.50")).await;

    assert_eq!(dispute("second", Some("lost"), 2030).await, "DUE [3]");
    assert_eq!(dispute("pay", None, 2030).await, "DUE [3]");
    assert_eq!(dispute("pay", Some("lost"), 2031).await, "NOT_DUE [0]");
    assert_eq!(dispute("pay", Some("won"), 2032).await, "DUE [3]");
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_free_order_is_due() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.create_product("GIFT", "0", 5).await;

    let order = app.customer().buy(&[("GIFT", 2)]).await;

    assert_eq!(due(&admin, order.id()).await, "DUE [2]");
}
