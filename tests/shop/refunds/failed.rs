//! The units of a refund that fails, and of the refund that replaces it.

use super::{
    record, restocked_mugs,
    stripe::{self, STRIPE},
    written_off_mugs,
};
use crate::{
    audit::assert_clean,
    orders::{faults, shop_with_mugs, stock},
    parcels::{self, due, mugs},
    support::*,
};

/// A shop with ten mugs. An order has bought three, of which two are sent.
struct Shop {
    app: TestApp,
    admin: Client,
    order: Value,
}

impl Shop {
    async fn start() -> Self {
        let (app, admin) = shop_with_mugs(&[STRIPE]).await;
        let placed = app.customer().place_order(&[("MUG", 3)]).await;
        stripe::send(&admin, &stripe::intent("pi", 2850, Some(placed.id()))).await;
        let order = admin.order(placed.id()).await;
        parcels::record(&admin, order.id(), "box", mugs(2)).await.accepted();
        Self { app, admin, order }
    }

    async fn refund(&self, reference: &str, lines: Value) -> Value {
        record(&self.admin, &self.order["payments"][0], reference, "5", lines).await
    }

    async fn fail(&self, reference: &str) {
        stripe::send(&self.admin, &stripe::refund("pi", reference, 500, "failed", 1)).await;
    }

    async fn assert_on_hand(&self, mugs: i64) {
        assert_eq!(stock(&self.admin, "MUG").await, (mugs, 0));
    }
}

#[tokio::test]
async fn the_replacement_of_a_return_is_a_return_and_leaves_the_unsent_unit_due() {
    let shop = Shop::start().await;
    shop.refund("first", restocked_mugs(2)).await.accepted();
    shop.fail("first").await;

    for _ in 0..2 {
        shop.refund("second", restocked_mugs(2)).await.accepted();
    }

    assert_eq!(due(&shop.admin, shop.order.id()).await, "DUE [1]");
    shop.assert_on_hand(9).await;
    assert_clean(&shop.app).await;
}

#[tokio::test]
async fn a_unit_is_restocked_once_however_many_of_its_refunds_fail() {
    let shop = Shop::start().await;
    for reference in ["first", "second"] {
        shop.refund(reference, restocked_mugs(1)).await.accepted();
        shop.fail(reference).await;
        shop.assert_on_hand(8).await;
    }

    shop.refund("third", json!([restocked_mugs(1)[0], restocked_mugs(1)[0]])).await.accepted();
    shop.assert_on_hand(9).await;
    shop.refund("unsent", restocked_mugs(1)).await.accepted();

    shop.assert_on_hand(10).await;
    assert_eq!(shop.app.count("SELECT count(*) FROM stock_adjustments").await, 3);
    assert_clean(&shop.app).await;
}

#[tokio::test]
async fn a_restock_that_stands_is_not_taken_for_the_replacement_of_one_that_fails_later() {
    let shop = Shop::start().await;
    shop.refund("first", restocked_mugs(1)).await.accepted();
    shop.refund("other", restocked_mugs(1)).await.accepted();
    shop.fail("first").await;

    shop.refund("second", restocked_mugs(1)).await.accepted();

    shop.assert_on_hand(9).await;
}

#[tokio::test]
async fn the_forms_ask_for_the_units_that_a_failed_refund_put_back() {
    let shop = Shop::start().await;
    shop.refund("first", restocked_mugs(1)).await.accepted();
    shop.fail("first").await;
    shop.refund("second", written_off_mugs(2)).await.accepted();
    let dashboard = shop.app.dashboard().await;
    let payment = format!("/admin/orders/payments/{}", shop.order["payments"][0].id());
    let restock = format!("{payment}/restock?refund=second");
    for form in [&format!("{payment}/refund"), &restock] {
        let hint = dashboard.open(form).await.text("#about-restocked-0");
        assert!(hint.contains("Include the 1 that a failed refund put back."), "{hint}");
    }

    let done = dashboard.fill_in(&restock, &[("restocked-0", "1")]).await;

    let notice = "Counted 1 × MUG as back in stock. A failed refund had added 1 already.";
    assert_eq!(done.text("#notice"), notice);
    shop.assert_on_hand(8).await;
    shop.refund("second", restocked_mugs(2)).await.accepted();
    shop.assert_on_hand(9).await;
    assert_eq!(due(&shop.admin, shop.order.id()).await, "DUE [1]");
    assert_clean(&shop.app).await;
}

#[tokio::test]
async fn a_refund_that_fails_before_it_is_recorded_gets_its_lines_and_restocks_no_more_later() {
    let shop = Shop::start().await;
    let one_of_two = || json!([restocked_mugs(1)[0], written_off_mugs(1)[0]]);

    for reference in ["first", "second"] {
        shop.fail(reference).await;
        shop.refund(reference, one_of_two()).await.accepted();
        shop.refund(reference, one_of_two()).await.accepted();
        let refused = shop.refund(reference, restocked_mugs(2)).await;

        assert_eq!(faults(&refused), ["INVALID_STATE input.reference"]);
        shop.assert_on_hand(8).await;
    }
    assert_clean(&shop.app).await;
}
