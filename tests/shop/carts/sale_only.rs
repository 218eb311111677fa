//! Products that are sold in seckills and in no other way.

use crate::catalog_files::import;
use crate::orders::{faults, make_overdue, mark_paid, shop_with_mugs};
use crate::support::*;

async fn set_sale_only(admin: &Client, sale_only: bool) {
    let mug = json!([{ "sku": "MUG", "name": "Mug", "price": "9.50", "saleOnly": sale_only }]);
    admin.products_upsert(mug).await.accepted();
}

async fn is_sale_only(caller: &Client) -> Value {
    caller.call(r#"{ product(sku: "MUG") { saleOnly } }"#, json!({})).await["saleOnly"].take()
}

#[tokio::test]
async fn it_cannot_be_added_or_checked_out_and_can_be_won() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 1)]).await;

    set_sale_only(&admin, true).await;

    let added = app.guest().cart_lines_add(&[("MUG", 1)]).await;
    assert_eq!(faults(&added), ["PRODUCT_UNAVAILABLE lines.0.sku"]);
    let checkout = customer.checkout().await;
    assert_eq!(checkout.user_error_codes(), ["PRODUCT_UNAVAILABLE"]);
    assert_eq!(checkout["cart"]["lines"][0]["problems"], json!(["PRODUCT_UNAVAILABLE"]));
    assert_eq!(checkout["cart"]["subtotal"]["amount"], "0.00");
    let ticket = customer.win(admin.create_seckill("MUG", 2).await.id()).await;
    let paid = customer.order_pay_sandbox(ticket["order"].id()).await.accepted();
    assert_eq!(paid["order"]["status"], "PAID");

    set_sale_only(&admin, false).await;
    customer.checkout().await.accepted();
}

#[tokio::test]
async fn a_late_payment_does_not_take_its_units() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    make_overdue(&app, order.id()).await;
    set_sale_only(&admin, true).await;

    let late = mark_paid(&admin, order.id(), "9.50", "late").await;

    assert_eq!(late["order"]["paymentStatus"], "REFUND_DUE");
}

#[tokio::test]
async fn it_stays_so_through_an_upsert_an_import_and_a_form_that_was_opened_before() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let dashboard = app.dashboard().await;
    let form = dashboard.open("/admin/products/edit?sku=MUG").await;
    assert_eq!(is_sale_only(&admin).await, false);

    let list = dashboard.fill_in("/admin/products/edit?sku=MUG", &[("saleOnly", "true")]).await;
    admin.create_product("MUG", "10", 10).await;
    import(&app, "sku,name,price\nMUG,Product MUG,11\n", &[]).await.success();
    let saved = dashboard.submit(&form, "form.dialog", &[("name", "Big mug")]).await;

    assert_eq!(list.texts("#product-MUG .badge"), ["Seckills only"]);
    assert_eq!(saved.text("#notice"), "Saved MUG: Big mug at 11.00 USD, in seckills only.");
    assert_eq!(is_sale_only(&app.guest()).await, true);
}
