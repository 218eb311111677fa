//! `refundRecord`: an admin's word that money went back.

use super::{money, paid_order, record, restocked_mugs, written_off_mugs};
use crate::{
    audit::assert_clean,
    events::bind,
    orders::{act, events_so_far, faults, mark_paid, shop_with_mugs, stock, timeline},
    support::*,
};

#[tokio::test]
async fn partial_refunds_add_up_and_the_order_stays_paid() {
    let (app, admin, order) = paid_order().await;
    let payment = &order["payments"][0];
    let brief = |order: &Value| {
        let refunded = &order["refundedTotal"]["amount"];
        json!([order["status"], order["payments"][0]["status"], order["paymentStatus"], refunded])
    };
    assert_eq!(brief(&order), json!(["PAID", "PAID", "PAID", "0.00"]));

    for _ in 0..2 {
        let first = record(&admin, payment, "first", "9.5", restocked_mugs(1)).await.accepted();
        assert_eq!(brief(&first["order"]), json!(["PAID", "PAID", "PAID", "9.50"]));
        assert_eq!(first["order"]["version"], order["version"].int() + 1);
    }
    let rest = record(&admin, payment, "rest", "19", written_off_mugs(2)).await.accepted();

    assert_eq!(brief(&rest["order"]), json!(["PAID", "PAID", "REFUNDED", "28.50"]));
    assert_eq!(rest["order"], money(&admin, order.id()).await);
    assert_eq!(stock(&admin, "MUG").await, (8, 0));
    assert_eq!(
        app.count("SELECT count(*) FROM audit_log WHERE action = 'REFUND_RECORDED'").await,
        2
    );
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_refund_that_cannot_be_is_refused_and_changes_nothing() {
    let (_app, admin, order) = paid_order().await;
    let payment = &order["payments"][0];
    let before =
        record(&admin, payment, "first", "10", restocked_mugs(1)).await.accepted()["order"].take();
    let twice = json!([restocked_mugs(2)[0], written_off_mugs(1)[0]]);

    for (reference, amount, lines, fault) in [
        ("next", "18.51", Value::Null, "INVALID_INPUT input.amount"),
        ("next", "0", Value::Null, "INVALID_INPUT input.amount"),
        ("next", "-1", Value::Null, "INVALID_INPUT input.amount"),
        ("next", "1.001", Value::Null, "INVALID_INPUT input.amount"),
        (" ", "1", Value::Null, "INVALID_INPUT input.reference"),
        ("next", "1", restocked_mugs(0), "INVALID_INPUT input.lines.0.quantity"),
        ("next", "1", twice, "INVALID_INPUT input.lines.1.quantity"),
        ("next", "1", json!([{ "sku": "TEA", "quantity": 1 }]), "INVALID_INPUT input.lines.0.sku"),
        ("first", "11", restocked_mugs(1), "IDEMPOTENCY_KEY_REUSED input.reference"),
        ("first", "10", restocked_mugs(2), "IDEMPOTENCY_KEY_REUSED input.reference"),
    ] {
        assert_eq!(faults(&record(&admin, payment, reference, amount, lines).await), [fault]);
    }
    let unknown = record(&admin, &json!({ "id": "none" }), "next", "1", Value::Null).await;

    assert_eq!(faults(&unknown), ["NOT_FOUND input.paymentId"]);
    assert_eq!(money(&admin, order.id()).await, before);
    assert_eq!(stock(&admin, "MUG").await, (8, 0));
}

#[tokio::test]
async fn units_that_come_back_later_are_restocked_once_however_the_calls_repeat() {
    let (app, admin, order) = paid_order().await;
    let payment = &order["payments"][0];
    let with_restocked = async |units: i64| {
        let lines = json!([restocked_mugs(units)[0], written_off_mugs(3 - units)[0]]);
        record(&admin, payment, "back", "28.50", lines).await.accepted()["order"].take()
    };
    with_restocked(1).await;

    in_parallel([2, 1, 2, 2].map(&with_restocked)).await;
    let after_a_late_repeat = with_restocked(1).await;

    assert_eq!(
        after_a_late_repeat["refunds"][0]["lines"],
        json!([
            { "sku": "MUG", "quantity": 2, "restocked": true },
            { "sku": "MUG", "quantity": 1, "restocked": false },
        ])
    );
    assert_eq!(after_a_late_repeat["refundedTotal"]["amount"], "28.50");
    assert_eq!(stock(&admin, "MUG").await, (9, 0));
    let quiet_events = "SELECT count(*) FROM events WHERE event_type = 'order.refunded'
        AND body::jsonb -> 'data' @> '{\"moneyMoved\": false, \"linesAdded\": false}'";
    assert_eq!(app.count(quiet_events).await, 1);
    assert_clean(&app).await;
}

#[tokio::test]
async fn the_units_of_a_failed_refund_are_not_restocked_later() {
    let (app, admin, order) = paid_order().await;
    let payment = &order["payments"][0];
    record(&admin, payment, "back", "9.50", written_off_mugs(1)).await.accepted();
    app.run_sql("UPDATE refunds SET status = 'FAILED', reported_at = now()").await;

    let refused = record(&admin, payment, "back", "9.50", restocked_mugs(1)).await;

    assert_eq!(faults(&refused), ["INVALID_STATE input.reference"]);
    assert_eq!(stock(&admin, "MUG").await, (7, 0));
}

#[tokio::test]
async fn refunds_that_race_restock_each_unit_once_and_give_back_no_more_than_was_paid() {
    let (app, admin, order) = paid_order().await;
    let payment = &order["payments"][0];
    let references = Vec::from_iter((0..24).map(|n| format!("refund {}", n % 8)));

    in_parallel(references.iter().map(|one| record(&admin, payment, one, "1", restocked_mugs(1))))
        .await;
    assert_eq!(stock(&admin, "MUG").await, (10, 0));
    in_parallel(references.iter().map(|one| record(&admin, payment, one, "10", Value::Null))).await;

    assert_eq!(money(&admin, order.id()).await["refundedTotal"]["amount"], "23.00");
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_full_refund_closes_a_refund_due_and_counts_once_beside_marking_it_in_either_order() {
    let (app, admin) = shop_with_mugs(&[]).await;
    for mark_first in [false, true] {
        let order = app.customer().place_order(&[("MUG", 1)]).await;
        admin.order_cancel(order.id()).await.accepted();
        let late = mark_paid(&admin, order.id(), "9.50", order.id()).await.accepted();
        let payment = &late["order"]["payments"][0];
        let mark = async || act(&admin, "paymentMarkRefunded", payment.id(), "").await.accepted();
        let with_lines = record(&admin, payment, order.id(), "9.50", restocked_mugs(1)).await;
        assert_eq!(faults(&with_lines), ["INVALID_INPUT input.lines"]);

        if mark_first {
            mark().await;
        }
        let closed = record(&admin, payment, order.id(), "9.50", Value::Null).await.accepted();
        mark().await;

        assert_eq!(closed["order"]["paymentStatus"], "REFUNDED");
        let entries = timeline(&admin, order.id()).await;
        assert_eq!(entries.iter().filter(|entry| *entry == "REFUNDED").count(), 1, "{entries:?}");
    }
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_seckills_unit_goes_back_to_the_product_and_the_shop_hears_of_the_refund_once() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let mut next_event = bind(&app).await;
    let customer = app.customer();
    let sale = admin.create_seckill("MUG", 2).await;
    let id = &customer.win(sale.id()).await["order"].id().to_owned();
    let paid = customer.order_pay_sandbox(id).await.accepted();

    for _ in 0..2 {
        record(&admin, &paid["order"]["payments"][0], "back", "1", restocked_mugs(1))
            .await
            .accepted();
    }

    assert_eq!(stock(&admin, "MUG").await, (10, 1), "the sale keeps only its unsold unit");
    let mut events = events_so_far(&app, &mut next_event).await;
    events.retain(|event| event["type"] == "order.refunded");
    let [event] = &events[..] else { panic!("{events:?}") };
    assert_eq!(event["data"]["refund"], event["data"]["order"]["refunds"][0]);
    assert_eq!(
        event["data"]["refund"]["lines"],
        json!([{ "lineId": "MUG", "sku": "MUG", "quantity": 1, "restocked": true, "restockedEarlier": 0 }])
    );
    assert_eq!(event["data"]["order"]["refundedTotal"], "1.00");
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_count_that_is_older_than_a_restock_keeps_the_restocked_units() {
    let (app, admin, order) = paid_order().await;
    let counted_at = app.now().await;
    record(&admin, &order["payments"][0], "back", "19", restocked_mugs(2)).await.accepted();

    admin.stock_set(&[("MUG", 5)], Some(&counted_at)).await.accepted();

    assert_eq!(stock(&admin, "MUG").await, (7, 0));
    assert_clean(&app).await;
}
