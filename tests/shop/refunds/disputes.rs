//! What a dispute does to its payment.

use super::{
    dispute_event, paid_order, payment_event, post,
    stripe::{self, STRIPE},
};
use crate::{audit::assert_clean, orders::shop_with_mugs, support::*};

async fn payments(admin: &Client, order: &Value) -> Value {
    let fields = "payments { id status dispute chargedBackTotal { amount } }";
    admin.by_id("order", order.id(), fields).await["payments"].take()
}

#[tokio::test]
async fn a_lost_dispute_settles_a_second_payment_and_an_overturned_one_makes_it_due_again() {
    let (app, admin, order) = paid_order().await;
    let dashboard = app.dashboard().await;
    post(&admin, &payment_event(order.id(), "second", "28.50")).await;
    let decide = async |verdict, timestamp: &str| {
        let mut event = dispute_event("second", "dp", "28.50", Some(verdict));
        event["timestamp"] = timestamp.into();
        assert_eq!(post(&admin, &event).await, (200, json!({ "recorded": true })));
        payments(&admin, &order).await[1].take()
    };

    let lost = decide("lost", "2030-01-01T00:00:00Z").await;
    assert_eq!([&lost["status"], &lost["chargedBackTotal"]["amount"]], ["REFUNDED", "28.50"]);
    assert!(dashboard.open("/admin/orders/refunds").await.texts(".payments").is_empty());
    assert_clean(&app).await;

    assert_eq!(decide("won", "2030-02-01T00:00:00Z").await["status"], "REFUND_DUE");
    assert_eq!(decide("lost", "2030-01-01T00:00:00Z").await["dispute"], "WON");
    assert_clean(&app).await;
}

#[tokio::test]
async fn both_refund_forms_name_a_dispute_and_the_mark_is_for_what_it_has_left() {
    let (app, admin, order) = paid_order().await;
    let dashboard = app.dashboard().await;
    post(&admin, &payment_event(order.id(), "second", "28.50")).await;
    post(&admin, &dispute_event("second", "dp_1", "8.50", Some("lost"))).await;
    post(&admin, &dispute_event("second", "dp_2", "20", None)).await;

    let forms =
        dashboard.open("/admin/orders/refunds").await.attributes(".payments .button", "href");

    assert_eq!(forms.len(), 2);
    for form in &forms {
        assert_eq!(
            dashboard.open(form).await.texts(".warnings p"),
            [
                "The dispute dp_1 of 8.50 USD was lost, so the customer has that money already.",
                "The dispute dp_2 of 20.00 USD is open. If it is lost, a refund pays the customer twice.",
            ]
        );
    }
    let marked = dashboard.fill_in(&forms[0], &[]).await;
    assert_eq!(marked.text("#notice.good"), "Marked 20.00 USD (second) refunded.");
}

#[tokio::test]
async fn a_dispute_that_cannot_be_read_gets_400() {
    let (_app, admin, order) = paid_order().await;
    let mut badly_dated = dispute_event("pay", "dp", "1", Some("lost"));
    badly_dated["timestamp"] = "yesterday".into();

    for (event, cause) in [
        (dispute_event("pay", "dp", "1", Some("pending")), "status"),
        (dispute_event("pay", "", "1", None), "reference"),
        (dispute_event("pay", "dp", "-1", None), "amount"),
        (badly_dated, "timestamp"),
    ] {
        let (status, answer) = post(&admin, &event).await;
        assert!(status == 400 && answer["error"].text().contains(cause), "{status} {answer}");
    }

    assert_eq!(payments(&admin, &order).await[0]["dispute"], Value::Null);
}

#[tokio::test]
async fn a_dispute_that_stripe_prevents_by_returning_the_money_is_lost_and_a_blocked_one_is_won() {
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;

    for (case_type, expected) in [("resolution", "LOST"), ("block", "WON")] {
        let order = app.customer().place_order(&[("MUG", 1)]).await;
        stripe::send(&admin, &stripe::intent(case_type, 950, Some(order.id()))).await;
        let mut event = stripe::dispute(case_type, 950, "prevented", 1);
        event["data"]["object"]["payment_method_details"] =
            json!({ "card": { "case_type": case_type } });
        stripe::send(&admin, &event).await;

        assert_eq!(payments(&admin, &order).await[0]["dispute"], expected);
    }
}
