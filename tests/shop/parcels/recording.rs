//! `fulfillmentRecord`: the shop's word that a parcel has gone out.

use super::{due, mugs, record, shipping, tracked};
use crate::{
    audit::assert_clean,
    events::bind,
    order_lines::{buy_prints, shop_with_hoodies},
    orders::{events_so_far, faults, shop_with_mugs, timeline},
    refunds::paid_order,
    support::*,
};

#[tokio::test]
async fn an_order_is_due_from_its_payment_until_its_last_parcel() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let mut next_event = bind(&app).await;
    let buyer = app.customer();
    let order = buy_prints(&buyer, &[("Ann", 2), ("Bob", 1)]).await;
    let anns = &order["lines"][0]["id"];
    let bobs = &order["lines"][1]["id"];
    assert_eq!(due(&admin, order.id()).await, "DUE [2, 1]");

    let one = json!({ "lines": [{ "lineId": anns, "quantity": 1 }] });
    record(&admin, order.id(), "first", one.clone()).await.accepted();
    assert_eq!(due(&admin, order.id()).await, "DUE [1, 1]");
    let answer = record(&admin, order.id(), "rest", tracked()).await.accepted();

    assert_eq!(due(&admin, order.id()).await, "FULFILLED [0, 0]");
    let shown = shipping(&buyer, order.id()).await;
    assert_eq!(shown, answer["order"]);
    assert_eq!(shown["fulfillments"][0]["lines"], one["lines"]);
    let mut rest = tracked();
    rest["reference"] = "rest".into();
    rest["lines"] = json!([{ "lineId": anns, "quantity": 1 }, { "lineId": bobs, "quantity": 1 }]);
    assert_eq!(shown["fulfillments"][1], rest);
    assert_eq!(timeline(&buyer, order.id()).await, ["CREATED", "PAID", "FULFILLED", "FULFILLED"]);

    let events = events_so_far(&app, &mut next_event).await;
    let summary = |event: &Value| {
        let order = &event["data"]["order"];
        let status = order["fulfillmentStatus"].text();
        format!("{} {status} {}", event["type"].text(), order["lines"][0]["quantityDue"])
    };
    assert_eq!(
        Vec::from_iter(events.iter().map(summary)),
        [
            "order.created NOT_DUE 0",
            "order.paid DUE 2",
            "order.fulfilled DUE 1",
            "order.fulfilled FULFILLED 0",
        ]
    );
    let last = &events[3]["data"];
    assert_eq!(last["fulfillment"], last["order"]["fulfillments"][1]);
    assert_eq!(last["fulfillment"]["trackingUrl"], rest["trackingUrl"]);
    assert_eq!(
        last["fulfillment"]["lines"][1],
        json!({ "lineId": bobs, "sku": "HOOD", "quantity": 1 })
    );
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_reference_again_is_a_repeat_with_the_same_content_and_refused_with_any_other() {
    let (_app, admin, order) = paid_order().await;
    record(&admin, order.id(), "two", mugs(2)).await.accepted();
    let before = record(&admin, order.id(), "rest", tracked()).await.accepted()["order"].take();
    let one_mug = json!({ "lineId": "MUG", "quantity": 1 });
    let mut spelled_out = tracked();
    spelled_out["lines"] = json!([one_mug]);

    for (reference, input) in [
        ("two", mugs(2)),
        ("two", json!({ "lines": [one_mug, one_mug], "carrier": " " })),
        ("rest", tracked()),
        ("rest", spelled_out),
    ] {
        assert_eq!(record(&admin, order.id(), reference, input).await.accepted()["order"], before);
    }
    for (reference, input) in [("two", mugs(1)), ("two", json!({})), ("rest", json!({}))] {
        let refused = record(&admin, order.id(), reference, input).await;
        assert_eq!(faults(&refused), ["IDEMPOTENCY_KEY_REUSED input.reference"]);
    }
    let another = record(&admin, order.id(), "another", json!({})).await;
    assert_eq!(faults(&another), ["INVALID_STATE input.orderId"]);
    assert_eq!(shipping(&admin, order.id()).await, before);
}

#[tokio::test]
async fn bad_input_names_its_field_and_changes_nothing() {
    let (app, admin, order) = paid_order().await;
    let before = shipping(&admin, order.id()).await;
    let two = json!({ "lineId": "MUG", "quantity": 2 });
    let long = "x".repeat(256);
    let link = |url: &str| (json!({ "trackingUrl": url }), "INVALID_INPUT input.trackingUrl");

    for (input, fault) in [
        (mugs(4), "INVALID_INPUT input.lines.0.quantity"),
        (mugs(0), "INVALID_INPUT input.lines.0.quantity"),
        (mugs(-1), "INVALID_INPUT input.lines.0.quantity"),
        (json!({ "lines": [two, two] }), "INVALID_INPUT input.lines.1.quantity"),
        (json!({ "lines": [] }), "INVALID_INPUT input.lines"),
        (json!({ "lines": vec![&two; 501] }), "LIMIT_EXCEEDED input.lines"),
        (
            json!({ "lines": [{ "lineId": "TEA", "quantity": 1 }] }),
            "INVALID_INPUT input.lines.0.lineId",
        ),
        (json!({ "carrier": long }), "INVALID_INPUT input.carrier"),
        (json!({ "trackingNumber": "1\n2" }), "INVALID_INPUT input.trackingNumber"),
        link("javascript:alert(1)"),
        link("ftp://track.example/1"),
        link("/track/1"),
        link("track.example/1"),
        link("https://track.example/a b"),
        link(&format!("https://track.example/{}", long.repeat(8))),
    ] {
        assert_eq!(
            faults(&record(&admin, order.id(), "box", input.clone()).await),
            [fault],
            "{input}"
        );
    }
    for reference in [" ", &long] {
        let refused = record(&admin, order.id(), reference, mugs(1)).await;
        assert_eq!(faults(&refused), ["INVALID_INPUT input.reference"]);
    }
    assert_eq!(
        faults(&record(&admin, "nothing", "box", mugs(1)).await),
        ["NOT_FOUND input.orderId"]
    );
    let too_many = record(&admin, order.id(), "box", mugs(4)).await;
    assert_eq!(too_many["userErrors"][0]["message"], "Of MUG, 3 can still be sent, and not 4.");

    assert_eq!(shipping(&admin, order.id()).await, before);
    assert_eq!(
        app.count("SELECT count(*) FROM audit_log WHERE action = 'PARCEL_RECORDED'").await,
        0
    );
}

#[tokio::test]
async fn an_order_that_is_not_paid_takes_no_parcel() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    let refusal = async |input| {
        let refused = record(&admin, order.id(), "box", input).await;
        assert_eq!(faults(&refused), ["INVALID_STATE input.orderId"]);
        assert_eq!(due(&admin, order.id()).await, "NOT_DUE [0]");
        refused["userErrors"][0]["message"].text().to_owned()
    };

    assert!(refusal(json!({})).await.ends_with("this one is PENDING_PAYMENT."));
    admin.order_cancel(order.id()).await.accepted();
    assert!(refusal(mugs(1)).await.ends_with("this one is CANCELLED."));
}

#[tokio::test]
async fn packers_on_two_instances_send_each_unit_once() {
    let (app, admin, order) = paid_order().await;
    let second = app.start_instance().await;
    let packers = [admin.clone(), admin.on(&second)];
    let pack = async |number: usize| {
        record(&packers[number % 2], order.id(), &format!("box {}", number / 2), mugs(1)).await
    };

    let answers = in_parallel((0..16).map(pack)).await;

    // Each of the three parcels was acknowledged to both packers.
    assert_eq!(answers.iter().filter(|answer| faults(answer).is_empty()).count(), 6);
    assert_eq!(shipping(&admin, order.id()).await["fulfillments"].list().len(), 3);
    assert_eq!(due(&admin, order.id()).await, "FULFILLED [0]");
    assert_clean(&app).await;
}

#[tokio::test]
async fn an_order_has_at_most_250_parcels() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.adjust_stock_by("MUG", 300).await.accepted();
    let order = app.customer().buy(&[("MUG", 251)]).await;
    record(&admin, order.id(), "0", mugs(1)).await.accepted();
    app.run_sql(
        "INSERT INTO fulfillments
         SELECT order_id, n, n, lines, tracking, took_all_due, earlier_refunds, created_at
         FROM fulfillments, generate_series(1, 248) AS n",
    )
    .await;

    record(&admin, order.id(), "249", mugs(1)).await.accepted();
    let refused = record(&admin, order.id(), "250", mugs(1)).await;

    assert_eq!(faults(&refused), ["LIMIT_EXCEEDED input.orderId"]);
}
