//! Uploading, previewing and importing a catalog file.

use super::{BackOffice, start};
use crate::catalog_files::{assert_says, exported, import, sample};
use crate::support::*;

/// Sends a file with the upload form, and returns its preview or the form with its error.
pub async fn upload(dashboard: &Dashboard, file: &str) -> Page {
    dashboard.upload("/admin/products/upload", file).await
}

#[tokio::test]
async fn an_uploaded_file_changes_nothing_until_its_preview_is_confirmed() {
    let BackOffice { app: _app, dashboard, admin } = start().await;

    let bad = upload(&dashboard, "sku,name,price\nLAMP,Lamp,free\n").await;
    assert!(bad.text(".problems").contains("Line 2, column price"), "{}", bad.text(".problems"));
    assert!(bad.texts("#import").is_empty());

    let preview =
        upload(&dashboard, "sku;name;price;stock\nLAMP;Lamp;12,50;3\nMUG;Mug;9,50;1\n").await;
    assert_eq!(["New", "Changed", "Stock kept"].map(|tile| preview.figure(tile)), ["1"; 3]);
    assert!(admin.stock_level("LAMP").await.is_null());

    let list = dashboard.submit(&preview, "#import form", &[]).await;
    assert_eq!(list.text("#product-LAMP .number"), "$12.50");
    let again = dashboard.submit(&preview, "#import form", &[]).await;
    assert!(again.text("#notice.plain").starts_with("This form was sent before"));
}

#[tokio::test]
async fn the_preview_has_changes_to_existing_products_first_and_all_the_others_in_pages() {
    let BackOffice { app: _app, dashboard, .. } = start().await;
    let new = String::from_iter((0..150).map(|number| format!("A{number:03},New,1\n")));

    let first = upload(&dashboard, &format!("sku,name,price\n{new}MUG,Product MUG,0.18\n")).await;
    let second = dashboard.open(&first.attribute("[rel=next]", "href")).await;

    assert_eq!(first.text("#changes li"), "MUG: price 9.50 → 0.18");
    assert_eq!([&first, &second].map(|page| page.texts("#changes li").len()), [100, 51]);
    assert!(second.text("#changes li:last-child").starts_with("A149: new"));
    assert!(second.texts("[rel=next]").is_empty());
}

#[tokio::test]
async fn a_file_that_cannot_be_loaded_gets_advice_for_the_form_and_no_flags() {
    let BackOffice { app: _app, dashboard, .. } = start().await;

    for (file, place, advice) in [
        ("PK\x03\x04".into(), "#about-file", "not an .xlsx workbook"),
        ("x".repeat((16 << 20) + 1), "#about-file", "over 16 MiB"),
        (sample("own-headers.csv"), ".problems", "Choose the columns below."),
        (sample("stock-only.csv"), ".problems", "Choose below to set the stock"),
    ] {
        let message = upload(&dashboard, &file).await.text(place);
        assert!(message.contains(advice) && !message.contains("--"), "{message}");
    }
}

#[tokio::test]
async fn an_import_whose_preview_is_out_of_date_changes_nothing_and_shows_a_new_one() {
    let BackOffice { app, dashboard, .. } = start().await;
    let file = "sku,name,price,max_per_customer\nMUG,Product MUG,9.50,\nLAMP,Lamp,12,2\n";
    let preview = upload(&dashboard, file).await;
    assert_eq!(preview.figure("Unchanged"), "1");
    import(&app, "sku,price\nMUG,11\n", &[]).await.success();

    let renewed = dashboard.submit(&preview, "#import form", &[]).await;

    assert_says(&renewed.text("#notice"), &["has changed since the preview"]);
    assert_eq!(renewed.text("#changes li"), "MUG: price 11.00 → 9.50");
    assert_eq!(exported(&app, &["sku", "price"]).await, ["MUG,11.00"]);
    dashboard.submit(&renewed, "#import form", &[]).await;
    assert_eq!(exported(&app, &["sku", "price"]).await, ["LAMP,12.00", "MUG,9.50"]);
}

#[tokio::test]
async fn a_change_just_before_the_import_locks_its_product_stops_it_too() {
    let BackOffice { app, dashboard, .. } = start().await;
    let preview = upload(&dashboard, "sku,name,price\nMUG,Product MUG,8\n").await;
    let other = app.postgres().await;
    other
        .batch_execute("BEGIN; UPDATE products SET name = 'Beaker', version = version + 1")
        .await
        .unwrap();
    let commit_meanwhile = async {
        app.until_blocked().await;
        other.batch_execute("COMMIT").await.unwrap();
    };

    let (renewed, ()) =
        tokio::join!(dashboard.submit(&preview, "#import form", &[]), commit_meanwhile);

    assert_says(&renewed.text("#changes li"), &["name Beaker → Product MUG"]);
    assert_eq!(exported(&app, &["name", "price"]).await, ["Beaker,9.50"]);
}

#[tokio::test]
async fn a_change_between_two_pages_of_a_preview_leads_back_to_the_first() {
    let BackOffice { app, dashboard, .. } = start().await;
    let new = String::from_iter((0..150).map(|number| format!("A{number:03},New,1\n")));
    let first = upload(&dashboard, &format!("sku,name,price\n{new}MUG,Product MUG,9.50\n")).await;
    import(&app, "sku,price\nMUG,11\n", &[]).await.success();

    let page = dashboard.open(&first.attribute("[rel=next]", "href")).await;

    assert_says(&page.text("#notice"), &["has changed since the preview"]);
    assert_eq!(page.text("#changes li"), "MUG: price 11.00 → 9.50");
}

#[tokio::test]
async fn stock_that_moves_outdates_only_a_preview_that_would_overwrite_it() {
    let BackOffice { app, dashboard, .. } = start().await;
    let kept = upload(&dashboard, "sku,price,stock\nMUG,8,50\n").await;
    let path =
        format!("/admin/products/import?id={}", kept.attribute("#reading [name=id]", "value"));
    let set = dashboard.open(&format!("{path}&existing=set")).await;
    import(&app, "sku,stock\nMUG,3\n", &["--set-stock"]).await.success();

    let renewed = dashboard.submit(&set, "#import form", &[]).await;
    dashboard.submit(&kept, "#import form", &[]).await;

    assert_says(&renewed.text("#changes li"), &["stock 3 → 50"]);
    assert_eq!(exported(&app, &["price", "stock"]).await, ["8.00,3"]);
}

#[tokio::test]
async fn the_preview_of_a_count_stays_valid_while_the_stock_moves() {
    let BackOffice { app, dashboard, admin } = start().await;
    let preview = upload(&dashboard, "sku,stock\nMUG,50\n").await;
    let id = preview.attribute("#reading [name=id]", "value");
    let this_minute = &app.now().await[..16];
    let path = format!("/admin/products/import?id={id}&existing=set&asOf={this_minute}");
    let preview = dashboard.open(&path).await;
    assert_eq!(preview.text("#changes li"), "MUG: stock 10 → 50");
    admin.adjust_stock_by("MUG", -2).await.accepted();

    dashboard.submit(&preview, "#import form", &[]).await;

    assert_eq!(exported(&app, &["stock"]).await, ["48"]);
}
