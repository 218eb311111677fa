//! Tracking details are hidden by scope, exported and erased, and an erasure ends what is due.

use super::{due, mugs, record, shipping, tracked};
use crate::{
    audit::{assert_clean, complaints},
    order_lines::{buy_prints, shop_with_hoodies},
    orders::faults,
    personal_data::{customer_of, erase_once_possible, export, traces::traces},
    refunds::paid_order,
    support::*,
};

const TRACKING: [&str; 3] = ["Swiftpost", "SW0042GB", "track.example"];

#[tokio::test]
async fn tracking_details_are_exported_and_hidden_from_a_reader() {
    let (app, admin, order) = paid_order().await;
    record(&admin, order.id(), "box", tracked()).await.accepted();

    let file = export(&admin, &customer_of(&admin, order.id()).await).await;
    let by_key = shipping(&app.admin_with("read").await, order.id()).await;
    let reader = app.dashboard_with("read").await;
    let page = reader.open(&format!("/admin/orders/{}", order.id())).await;

    assert_eq!(file["orders"][0]["fulfillments"][0]["trackingNumber"], "SW0042GB");
    assert_eq!(by_key["fulfillments"][0]["reference"], "box");
    assert_eq!(page.text("#parcel-0 .destination"), "Hidden from this login");
    let shown = format!("{by_key} {}", page.body);
    assert!(TRACKING.iter().all(|detail| !shown.contains(detail)), "{shown}");
}

#[tokio::test]
async fn an_erasure_warns_of_what_is_due_ends_it_and_leaves_no_tracking() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let buyer = app.customer();
    let partly_sent = buy_prints(&buyer, &[("Ann", 3)]).await;
    let unsent = buyer.buy(&[("MUG", 1)]).await;
    let old_line_id = &partly_sent["lines"][0]["id"];
    let mut parcel = tracked();
    parcel["lines"] = json!([{ "lineId": old_line_id, "quantity": 1 }]);
    record(&admin, partly_sent.id(), "box", parcel).await.accepted();
    let customer = customer_of(&admin, unsent.id()).await;
    assert!(traces(&app, &TRACKING).await.contains("events"));

    let dialog = app.dashboard().await.open(&format!("/admin/customers/{customer}/erase")).await;
    let warnings = dialog.texts(".warnings p");
    erase_once_possible(&admin, &customer).await;

    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].contains("has 2 units to ship"), "{warnings:?}");
    assert!(warnings[1].starts_with(&format!("Order {} has 1 unit", unsent["number"].text())));
    assert_eq!(due(&admin, partly_sent.id()).await, "FULFILLED [0]");
    assert_eq!(due(&admin, unsent.id()).await, "NOT_DUE [0]");
    let kept = shipping(&admin, partly_sent.id()).await;
    assert_eq!(kept["fulfillments"][0]["lines"][0]["lineId"], kept["lines"][0]["id"]);
    assert_eq!(traces(&app, &TRACKING).await, [].into());
    assert_eq!(traces(&app, &[old_line_id.text()]).await, [].into());
    let refused = record(&admin, unsent.id(), "box", mugs(1)).await;
    assert_eq!(faults(&refused), ["INVALID_STATE input.orderId"]);
    assert_clean(&app).await;

    app.run_sql(
        r#"UPDATE fulfillments SET tracking = '{"number": "1"}';
           UPDATE events SET body = jsonb_set(body::jsonb, '{data,fulfillment,carrier}', '"A"')"#,
    )
    .await;
    let (checks, printed) = complaints(&app).await;
    assert_eq!(checks, "erased");
    assert!(printed.contains("has tracking details") && printed.contains("still describes them"));
}
