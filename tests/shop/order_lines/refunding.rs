//! Refunds of an order that has several lines of one product.

use super::{buy_prints, shop_with_hoodies, use_code, with_lines};
use crate::{
    audit::assert_clean,
    orders::{faults, stock},
    refunds::record,
    support::*,
};

#[tokio::test]
async fn each_line_is_refunded_up_to_its_own_quantity() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let order = buy_prints(&app.customer(), &[("Ann", 1), ("Bob", 2)]).await;
    let refund = async |reference, line: usize| {
        let lines =
            json!([{ "lineId": order["lines"][line]["id"], "quantity": 1, "restock": true }]);
        record(&admin, &order["payments"][0], reference, "40", lines).await
    };

    refund("first", 0).await.accepted();
    refund("first", 0).await.accepted();

    assert_eq!(faults(&refund("again", 0).await), ["INVALID_INPUT input.lines.0.quantity"]);
    assert_eq!(refund("first", 1).await.user_error_codes(), ["IDEMPOTENCY_KEY_REUSED"]);
    refund("second", 1).await.accepted();
    let refunds = with_lines(&admin, order.id()).await["refunds"].take();
    assert_eq!(refunds[1]["lines"][0]["lineId"], order["lines"][1]["id"]);
    assert_eq!(stock(&admin, "HOOD").await, (9, 0));
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_key_without_personal_data_gets_stand_ins_that_still_match_refunds_to_lines() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let order = buy_prints(&app.customer(), &[("Ann", 1), ("", 1)]).await;
    let lines = json!([{ "lineId": order["lines"][0]["id"], "quantity": 1 }]);
    record(&admin, &order["payments"][0], "back", "40", lines).await.accepted();

    let shown = with_lines(&app.admin_with("read").await, order.id()).await;

    assert_ne!(shown["lines"][0].id(), order["lines"][0].id());
    assert_eq!(shown["lines"][1].id(), "HOOD");
    assert_eq!(shown["refunds"][0]["lines"][0]["lineId"], shown["lines"][0]["id"]);
}

#[tokio::test]
async fn a_sku_names_its_line_without_attributes_or_else_its_only_line() {
    let (app, admin) = shop_with_hoodies(&[]).await;

    for (prints, named) in [(&[("Ann", 1), ("", 1)][..], 1), (&[("Ann", 1)], 0)] {
        let order = buy_prints(&app.customer(), prints).await;
        let lines = json!([{ "sku": "HOOD", "quantity": 1 }]);
        record(&admin, &order["payments"][0], order.id(), "40", lines).await.accepted();

        let refunds = with_lines(&admin, order.id()).await["refunds"].take();
        assert_eq!(refunds[0]["lines"][0]["lineId"], order["lines"][named]["id"]);
    }
}

#[tokio::test]
async fn a_line_that_is_not_named_clearly_is_refused_at_its_field() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let order = buy_prints(&app.customer(), &[("Ann", 1), ("Bob", 1)]).await;
    let other = buy_prints(&app.customer(), &[("Cy", 1)]).await;
    let lines = json!([
        { "sku": "HOOD", "quantity": 1 },
        { "lineId": other["lines"][0]["id"], "quantity": 1 },
        { "lineId": order["lines"][0]["id"], "sku": "HOOD", "quantity": 1 },
        { "quantity": 1 },
    ]);

    let refused = record(&admin, &order["payments"][0], "back", "40", lines).await;

    let fields = ["0.sku", "1.lineId", "2.lineId", "3.lineId"];
    assert_eq!(faults(&refused), fields.map(|field| format!("INVALID_INPUT input.lines.{field}")));
    assert_eq!(with_lines(&admin, order.id()).await, order);
}

#[tokio::test]
async fn the_form_tells_lines_apart_and_suggests_amounts_that_add_up_to_what_was_paid() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let customer = app.customer();
    use_code(&admin, &customer).await;
    let order = buy_prints(&customer, &[("Ann", 3)]).await;
    let dashboard = app.dashboard().await;
    let path = format!("/admin/orders/payments/{}/refund", order["payments"][0].id());

    let form = dashboard.open(&path).await;
    assert_eq!(form.texts(".dialog h2"), ["Hoodie (HOOD), Size: M, Print: Ann"]);
    assert_eq!(
        form.text("#about-refunded-0"),
        "Up to 3, for which 110.00 USD was paid after the discount."
    );
    let too_much = [("reference", "r"), ("amount", "40"), ("refunded-0", "1")];
    assert_eq!(
        dashboard.submit(&form, "form.dialog", &too_much).await.texts(".warnings p")[0],
        "36.66 USD was paid for these units, but the refund is 40.00 USD."
    );

    for (reference, amount) in [("a", "36.66"), ("b", "36.67"), ("c", "36.67")] {
        let asked =
            dashboard.fill_in(&path, &[("reference", reference), ("refunded-0", "1")]).await;
        assert!(asked.text(".warnings").contains(&format!("The refund will be {amount} USD.")));
        let done = dashboard.submit(&asked, "form.dialog", &[]).await;
        assert_eq!(done.text("#notice"), format!("Recorded refund {reference}, of {amount} USD."));
    }
    assert_eq!(admin.order(order.id()).await["paymentStatus"], "REFUNDED");
    let page = dashboard.open(&format!("/admin/orders/{}", order.id())).await;
    assert!(page.texts("#refund").is_empty());
}
