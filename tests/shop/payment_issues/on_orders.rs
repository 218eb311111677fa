//! Money that belongs to an order, and still needs a person.

use super::{dismiss, issues, open_issues};
use crate::{
    audit::assert_clean,
    orders::{act, mark_paid, payment_step::move_to, shop_with_mugs},
    refunds::{
        dispute_event, paid_order, payment_event, post, record, refund_event,
        stripe::{self, STRIPE},
    },
    support::*,
};

#[tokio::test]
async fn a_reference_that_comes_again_for_another_order_or_amount_gets_409_and_needs_attention() {
    let (app, admin, first) = paid_order().await;
    let second = app.customer().place_order(&[("MUG", 3)]).await;
    post(&admin, &refund_event("pay", "back", "1")).await;
    post(&admin, &dispute_event("pay", "dp", "2", None)).await;
    let before = admin.by_id("order", first.id(), "version").await;

    for event in [
        payment_event(second.id(), "pay", "28.50"),
        payment_event(first.id(), "pay", "9.50"),
        refund_event("pay", "back", "3"),
        refund_event("other", "back", "1"),
        dispute_event("other", "dp", "2", Some("lost")),
    ] {
        for _ in 0..2 {
            let (status, answer) = post(&admin, &event).await;
            assert!(status == 409 && answer["error"].text().contains("reference"), "{answer}");
        }
    }

    assert_eq!(post(&admin, &payment_event(first.id(), "pay", "28.5")).await.0, 200);
    assert_eq!(
        open_issues(&admin).await,
        [
            "CONFLICTING_PAYMENT pay 28.50",
            "CONFLICTING_PAYMENT pay 9.50",
            "CONFLICTING_REFUND back 3.00",
            "CONFLICTING_REFUND back 1.00",
            "CONFLICTING_DISPUTE dp 2.00",
        ]
    );
    assert_eq!(issues(&admin, false).await.last().unwrap()["orderId"], second["id"]);
    assert_eq!(admin.by_id("order", first.id(), "version").await, before);
    assert_eq!(admin.order(second.id()).await["status"], "PENDING_PAYMENT");
    let overview = app.dashboard().await.open("/admin").await;
    assert!(overview.text("#attention").contains("5 payment issues must be looked at."));
    let metrics = admin.get("/metrics").await.text().await.unwrap();
    assert!(metrics.contains("\nrushcart_payment_issues 5\n"), "{metrics}");
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_paid_orders_failed_refund_needs_attention_until_it_is_refunded_again_or_dismissed() {
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;
    let order = app.customer().place_order(&[("MUG", 3)]).await;
    stripe::send(&admin, &stripe::intent("pi", 2850, Some(order.id()))).await;
    let report = async |reference, status, second| {
        stripe::send(&admin, &stripe::refund("pi", reference, 950, status, second)).await;
        open_issues(&admin).await
    };

    report("re_other", "succeeded", 1).await;
    assert!(report("re_1", "succeeded", 2).await.is_empty());
    assert_eq!(report("re_1", "failed", 3).await, ["FAILED_REFUND re_1 9.50"]);
    // A refund that was made before the failure does not make up for it.
    assert_eq!(report("re_other", "succeeded", 4).await, ["FAILED_REFUND re_1 9.50"]);
    assert!(report("re_2", "pending", 5).await.is_empty());
    assert_eq!(report("re_2", "failed", 6).await, ["FAILED_REFUND re_2 9.50"]);

    dismiss(&admin, &issues(&admin, false).await[0]).await;
    assert!(report("re_2", "failed", 6).await.is_empty());

    assert_eq!(report("re_other", "failed", 7).await, ["FAILED_REFUND re_other 9.50"]);
    let payment = admin.order(order.id()).await["payments"][0].take();
    record(&admin, &payment, "by bank", "9.50", Value::Null).await.accepted();
    assert!(open_issues(&admin).await.is_empty());
}

#[tokio::test]
async fn an_order_that_is_paid_with_stale_adjustments_needs_attention() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let dashboard = app.dashboard().await;
    let stale = app.customer().place_order(&[("MUG", 1)]).await;
    let fresh = app.customer().place_order(&[("MUG", 1)]).await;
    for order in [&stale, &fresh] {
        act(&admin, "orderAdjustmentsSet", order.id(), "adjustments: []").await.accepted();
    }
    move_to(&admin, stale.id(), "AU").await.accepted();

    mark_paid(&admin, stale.id(), "9.50", "stale").await.accepted();
    mark_paid(&admin, fresh.id(), "9.50", "fresh").await.accepted();

    let overview = dashboard.open("/admin").await;
    let list = dashboard.open(&overview.attribute("#attention a", "href")).await;
    assert_eq!(list.texts(".payments .badge"), ["Stale adjustments"]);
    assert_eq!(list.text(".payments td a"), "Order 100001");
    let dismissed = dashboard.fill_in(&list.attribute(".dismiss", "href"), &[]).await;
    assert_eq!(dismissed.text("#notice.good"), "Dismissed the issue with 9.50 USD (stale).");
    assert!(open_issues(&admin).await.is_empty());
}
