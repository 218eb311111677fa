//! Finding out from the audit log what happened.

use super::{BackOffice, catalog_files::upload, start};
use crate::{orders::mark_paid, support::*};

#[tokio::test]
async fn a_price_is_found_by_its_product_whichever_way_it_was_changed() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let mug = |price| json!({ "sku": "MUG", "name": "Product MUG", "price": price });
    let cup = json!({ "sku": "CUP", "name": "Cup", "price": "3" });

    dashboard.fill_in("/admin/products/edit?sku=MUG", &[("price", "10")]).await;
    admin.products_upsert(json!([mug("11"), cup])).await.accepted();
    let preview = upload(&dashboard, "sku,price\nMUG,12\nCUP,3\n").await;
    dashboard.submit(&preview, "#import form", &[]).await;
    let sale = admin.seckill_create(json!({ "sku": "MUG", "price": "5", "quantity": 1 })).await;

    let expected = [
        format!("MUG: price 12.00 → 5.00, in the sale {}", sale.accepted()["seckill"].id()),
        "MUG: price 11.00 → 12.00, by an import".into(),
        "MUG: price 10.00 → 11.00".into(),
        "MUG: price 9.50 → 10.00".into(),
        "MUG: new, Product MUG at 9.50, stock 10".into(),
    ];
    for subject in ["MUG", "mug", "product"] {
        let log = dashboard.open(&format!("/admin/audit?subject={subject}")).await;
        assert_eq!(log.texts(".name small"), expected, "{subject}");
    }
}

#[tokio::test]
async fn an_order_is_found_by_its_id_and_a_failed_sign_in_by_its_email_in_any_case() {
    let BackOffice { app, dashboard, admin } = start().await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    mark_paid(&admin, order.id(), "1", "too little").await;
    let guesser = Dashboard(app.browser());
    guesser.sign_in("a wrong guess").await;
    guesser.sign_in_as("a password in the wrong field", "").await;

    let log = async |filter: &str| dashboard.open(&format!("/admin/audit?{filter}")).await;

    let of_order = log(&format!("subject={}", order.id())).await;
    assert_eq!(of_order.texts(".name b"), ["Stray payment recorded"]);
    let of_admin = log(&format!("actor={}", ADMIN.to_uppercase())).await;
    assert_eq!(of_admin.texts(".name b"), ["Sign in failed", "Signed in"]);
    assert_eq!(log("action=SIGN_IN_FAILED").await.texts("#list .clip"), ["unknown login", ADMIN]);
}
