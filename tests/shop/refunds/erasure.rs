//! A report of a refund that meets the erasure of its customer.

use super::{WEBHOOK, payment_event, post, record, refund_event};
use crate::{
    audit::assert_clean,
    order_lines::{order_prints, shop_with_hoodies, with_lines},
    personal_data::{customer_of, erase_once_possible, traces::traces},
    support::*,
};

#[tokio::test]
async fn a_report_that_waits_for_an_erasure_does_not_write_the_erased_line_ids_back() {
    let (app, admin) = shop_with_hoodies(&[WEBHOOK]).await;
    let placed = order_prints(&app.customer(), &[("Ann", 2)]).await;
    post(&admin, &payment_event(placed.id(), "pay", "80")).await;
    let order = with_lines(&admin, placed.id()).await;
    let old_line_id = order["lines"][0].id();
    let lines = json!([{ "lineId": old_line_id, "quantity": 1 }]);
    record(&admin, &order["payments"][0], "back", "40", lines).await.accepted();
    let customer = customer_of(&admin, order.id()).await;
    let gate = app.postgres().await;
    gate.batch_execute("BEGIN; SELECT FROM refunds FOR UPDATE").await.unwrap();

    let report = async {
        app.until_blocked().await;
        post(&admin, &refund_event("pay", "back", "40")).await
    };
    let open_gate = async {
        app.until_blocked_at_least(2).await;
        gate.batch_execute("COMMIT").await.unwrap();
    };
    let (_, (status, _), ()) =
        tokio::join!(erase_once_possible(&admin, &customer), report, open_gate);

    assert_eq!(status, 200);
    assert_eq!(app.count("SELECT count(reported_at) FROM refunds").await, 1);
    assert_eq!(traces(&app, &[old_line_id]).await, [].into());
    assert_clean(&app).await;
}
