//! The attributes of an order's lines, and the guest of a claimed order.

use std::collections::BTreeSet;

use super::{traces::traces, *};
use crate::{
    audit::{assert_clean, complaints},
    guest_checkout::{ON, check_out, claims::claim},
    order_lines::{buy_prints, shop_with_hoodies, with_lines},
    orders::shop_with_mugs,
    refunds::record,
};

#[tokio::test]
async fn a_lines_attributes_are_exported_and_erased_and_its_refunds_still_match() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let customer = ann(&app);
    let id = customer.viewer().await.id().to_owned();
    let order = buy_prints(&customer, &[(ANNS_NAME, 1), (ANNS_GIFT_NOTE, 1)]).await;
    let refund = async |reference, line: &Value| {
        let lines = json!([{ "lineId": line["id"], "quantity": 1 }]);
        record(&admin, &order["payments"][0], reference, "40", lines).await
    };
    refund("before", &order["lines"][0]).await.accepted();
    let exported = export(&admin, &id).await;
    assert_eq!(exported["orders"][0]["lines"][0]["attributes"][0]["value"], ANNS_NAME);

    erase_once_possible(&admin, &id).await;

    let told = [ANNS_NAME, ANNS_GIFT_NOTE, order["lines"][0].id(), order["lines"][1].id()];
    eventually_eq(async || traces(&app, &told).await, BTreeSet::new()).await;
    let kept = with_lines(&admin, order.id()).await;
    assert_eq!(kept["refunds"][0]["lines"][0]["lineId"], kept["lines"][0]["id"]);
    assert_eq!(refund("again", &kept["lines"][0]).await.user_error_codes(), ["INVALID_INPUT"]);
    refund("after", &kept["lines"][1]).await.accepted();
    assert_clean(&app).await;
    app.run_sql(r#"UPDATE order_lines SET attributes = '[{"key": "a", "value": "b"}]'"#).await;
    assert_eq!(complaints(&app).await.0, "erased");
}

#[tokio::test]
async fn the_guest_of_a_claimed_order_is_exported_and_erased_with_the_account() {
    let (app, admin) = shop_with_mugs(&[ON]).await;
    let guest = app.guest();
    guest.fill_cart(&[("MUG", 1)]).await;
    let placed = check_out(&guest, "k").await.accepted();
    let email = placed["order"]["customer"]["email"].text();
    let customer = ann(&app);
    let id = customer.viewer().await.id().to_owned();
    claim(&customer, &placed).await.accepted();
    customer.order_cancel(placed["order"].id()).await.accepted();

    let exported = export(&admin, &id).await;
    erase_once_possible(&admin, &id).await;

    assert_eq!(exported["orders"][0]["customer"]["email"], email);
    assert_eq!(exported["guestCheckouts"].list().len(), 1);
    assert_eq!(traces(&app, &[email]).await, BTreeSet::new());
    assert_eq!(app.count("SELECT count(*) FROM guest_checkouts").await, 0);
    assert_eq!(claim(&customer, &placed).await.user_error_codes(), ["NOT_FOUND"]);
    assert_clean(&app).await;
}
