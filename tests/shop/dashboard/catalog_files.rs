//! Uploading, previewing and importing a catalog file.

use reqwest::Method;

use super::{BackOffice, start};
use crate::catalog_files::sample;
use crate::support::*;

/// Sends a file with the upload form, and returns its preview or the form with its error.
pub async fn upload(dashboard: &Dashboard, file: &str) -> Page {
    let form = dashboard.open("/admin/products/upload").await;
    let part = |name: &str, value: &str| {
        format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    };
    let body =
        part("token", &form.attribute("[name=token]", "value")) + &part("file", file) + "--x--";
    let request = dashboard.0.request(Method::POST, "/admin/products/upload");
    dashboard
        .follow(request.header("content-type", "multipart/form-data; boundary=x").body(body))
        .await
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
        ("PK\x03\x04".into(), "#about-file", "Save the sheet as CSV"),
        ("x".repeat((16 << 20) + 1), "#about-file", "over 16 MiB"),
        (sample("own-headers.csv"), ".problems", "Choose the columns below."),
        (sample("stock-only.csv"), ".problems", "Choose below to set the stock"),
    ] {
        let message = upload(&dashboard, &file).await.text(place);
        assert!(message.contains(advice) && !message.contains("--"), "{message}");
    }
}
