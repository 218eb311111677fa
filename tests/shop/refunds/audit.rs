//! The audit's checks of refunds, disputes, restocks and included adjustments.

use super::{dispute_event, paid_order, payment_event, post, record, refund_event, restocked_mugs};
use crate::{audit::complaints, support::*};

#[tokio::test]
async fn each_kind_of_damage_to_an_orders_money_is_named() {
    let (app, admin, order) = paid_order().await;
    record(&admin, &order["payments"][0], "back", "28.50", restocked_mugs(3)).await.accepted();
    app.instance.terminate().await;
    app.flush_redis().await;
    let postgres = app.postgres().await;
    let tax = |included| {
        format!(
            r#"orders SET adjustments = '[{{"label": "Tax", "amount": 5, "included": {included}}}]'"#
        )
    };

    for (check, damage, repair) in [
        ("refund", "refunds SET amount = '28.51'", "refunds SET amount = '28.50'"),
        ("refund", "refunds SET currency = 'EUR'", "refunds SET currency = 'USD'"),
        ("restock", "refunds SET lines = lines || lines", "refunds SET lines = lines - 1"),
        ("order-units", "orders SET units = 4", "orders SET units = 3"),
        ("order-total", &tax(false), &tax(true)),
    ] {
        postgres.batch_execute(&format!("UPDATE {damage}")).await.unwrap();
        let (checks, printed) = complaints(&app).await;
        assert_eq!(checks, check, "{damage}: {printed}");
        assert!(printed.contains(order.id()), "{damage}: {printed}");
        postgres.batch_execute(&format!("UPDATE {repair}")).await.unwrap();
    }
    assert_eq!(complaints(&app).await.0, "");
}

#[tokio::test]
async fn money_that_is_owed_wrongly_or_is_on_no_list_is_named() {
    let (app, admin, order) = paid_order().await;
    post(&admin, &payment_event(order.id(), "second", "28.50")).await;
    post(&admin, &dispute_event("second", "dp", "28.50", Some("lost"))).await;
    post(&admin, &refund_event("unknown", "stray", "1")).await;
    app.instance.terminate().await;
    app.flush_redis().await;

    for (check, damage, repair) in [
        ("refund-due", "disputes SET status = 'WON'", "disputes SET status = 'LOST'"),
        (
            "refund-due",
            "payments SET status = 'REFUND_DUE' WHERE flag = 'SECOND'",
            "payments SET status = 'REFUNDED' WHERE flag = 'SECOND'",
        ),
        (
            "unmatched",
            "payment_issues SET reference = 'x'",
            "payment_issues SET reference = 'stray'",
        ),
        (
            "unmatched",
            "payments SET reference = 'unknown' WHERE flag IS NULL",
            "payments SET reference = 'pay' WHERE flag IS NULL",
        ),
    ] {
        app.run_sql(&format!("UPDATE {damage}")).await;
        let (checks, printed) = complaints(&app).await;
        assert_eq!(checks, check, "{damage}: {printed}");
        app.run_sql(&format!("UPDATE {repair}")).await;
    }
    assert_eq!(complaints(&app).await.0, "");
}
