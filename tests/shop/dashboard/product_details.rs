//! A product's optional fields in its forms, in the list, in an import and in the audit log.

use super::catalog_files::upload;
use super::{BackOffice, start};
use crate::catalog_files::{assert_says, exported};
use crate::products::save;
use crate::support::*;

const EDIT_MUG: &str = "/admin/products/edit?sku=MUG";

#[tokio::test]
async fn the_form_sets_every_field_and_the_list_and_the_log_show_them() {
    let BackOffice { app: _app, dashboard, .. } = start().await;
    let fields = [
        ("prices", "8.50 EUR, 1400 JPY"),
        ("compareAtPrice", "12"),
        ("imageUrl", "/mug.jpg"),
        ("url", "https://shop.example/mug"),
        ("group", "<i>mugs</i>"),
        ("options", "Size: Tall"),
        ("tracksStock", "false"),
        ("visibleFrom", "2090-01-01T10:00"),
        ("maxPerCustomer", "2"),
        ("limitFrom", "2020-01-01T10:00"),
    ];

    let list = dashboard.fill_in(EDIT_MUG, &fields).await;

    let shown = [
        "8.50 EUR",
        "1,400 JPY",
        "$12.00",
        "<i>mugs</i>",
        "Size: Tall",
        "Not tracked",
        "Limit 2",
        "Hidden until 1 Jan 2090",
    ];
    assert_says(&list.text("#product-MUG"), &shown);
    let form = dashboard.open(EDIT_MUG).await;
    assert_eq!(form.attribute("#field-limitFrom", "value"), "2020-01-01T10:00");
    let again = dashboard.submit(&form, "form.dialog", &[]).await;
    assert_says(&again.text("#notice"), &["is as you saved it"]);
    let log = dashboard.open("/admin/audit").await.text("main");
    assert_says(
        &log,
        &["EUR price none → 8.50", "tracks stock true → false", "picture none → /mug.jpg"],
    );
}

#[tokio::test]
async fn the_form_clears_what_was_emptied_and_keeps_what_a_colleague_changed() {
    let BackOffice { app, dashboard, admin } = start().await;
    save(&admin, "MUG", json!({ "group": "mugs", "url": "/old" })).await.accepted();
    let form = dashboard.open(EDIT_MUG).await;
    save(&admin, "MUG", json!({ "url": "/new" })).await.accepted();

    let mistakes = [("imageUrl", "javascript:alert(1)"), ("prices", "1.5 JPY")];
    let refused = dashboard.submit(&form, "form.dialog", &mistakes).await;
    dashboard.submit(&form, "form.dialog", &[("group", "")]).await;

    assert_says(&refused.text("#about-imageUrl.error"), &["Picture must be an http or https"]);
    assert_says(&refused.text("#about-prices.error"), &["too many decimals"]);
    assert_eq!(exported(&app, &["group", "url"]).await, [",/new"]);
}

#[tokio::test]
async fn an_upload_takes_a_currency_and_switches_tracking_when_asked() {
    let BackOffice { app, dashboard, .. } = start().await;
    let preview = upload(&dashboard, "sku,price,tracks_stock\nMUG,8,no\n").await;
    assert_says(&preview.text("#notes"), &["tracked for 1 existing product"]);
    let id = preview.attribute("#reading [name=id]", "value");

    let path = format!("/admin/products/import?id={id}&priceCurrency=eur&tracking=set");
    dashboard.submit(&dashboard.open(&path).await, "#import form", &[]).await;

    assert_eq!(exported(&app, &["price", "price_EUR", "tracks_stock"]).await, ["9.50,8.00,false"]);
}

#[tokio::test]
async fn a_form_warns_before_it_replaces_a_colleagues_edit_of_the_same_field() {
    let BackOffice { app, dashboard, .. } = start().await;
    let colleague = app.dashboard_with("catalog").await;
    let path = "/admin/products/edit?sku=MUG";
    let outdated = dashboard.open(path).await;
    colleague.fill_in(path, &[("prices", "9 EUR"), ("maxPerCustomer", "2")]).await;

    let warned = dashboard.submit(&outdated, "form.dialog", &[("prices", "1450 JPY")]).await;
    assert_eq!(
        warned.text(".warnings p"),
        "Since this form was opened, somebody has set Other currencies to “9.00 EUR”. Yours replaces that."
    );

    let saved = dashboard.submit(&warned, "form.dialog", &[("prices", "9 EUR, 1450 JPY")]).await;
    assert_eq!(
        saved.text("#notice.good"),
        "Saved MUG: Product MUG at 9.50 USD, 9.00 EUR, 1450 JPY, limited to 2 per customer."
    );
}
