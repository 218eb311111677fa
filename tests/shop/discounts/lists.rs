//! Uploading lists of single-use codes.

use super::*;

async fn upload(dashboard: &Dashboard, file: impl AsRef<[u8]>) -> Page {
    dashboard.upload("/admin/discounts/upload", file).await
}

async fn create_list(dashboard: &Dashboard, name: &str, file: &str) -> Page {
    let form = upload(dashboard, file).await;
    dashboard.submit(&form, "form.dialog", &[("name", name), ("percent", "10")]).await
}

#[tokio::test]
async fn each_code_of_a_list_works_once_and_an_existing_code_keeps_its_terms() {
    let (app, admin) = shop().await;
    let dashboard = app.dashboard().await;
    save(&admin, json!({ "code": "AB3", "percent": "50" })).await;
    let [first, second] = [(); 2].map(|()| app.customer());
    assert_eq!(try_code(&first, Some("AB1")).await.field().user_error_codes(), ["NOT_FOUND"]);

    let list = create_list(&dashboard, "Mail & more", "ab1\nAB2\nAB1\nAB3\n").await;

    let notice = "Created 2 single-use codes. 1 existed already, and kept their own terms.";
    assert_eq!(list.text("#notice"), notice);
    assert_eq!(list.texts("#list .name a"), ["AB1", "AB2"]);
    assert_eq!(read_code(&admin, "AB3").await["percent"], "50");
    order_with_code(&first, "AB1").await;
    mug_with_code(&second, "AB1").await;
    assert_eq!(second.checkout().await.user_error_codes(), ["DISCOUNT_NOT_APPLICABLE"]);
    let list = dashboard.open("/admin/discounts/list?name=Mail+%26+more").await;
    assert_eq!(list.texts("#sums-USD .number")[..2], ["1", "$0.95"]);

    let same_name = create_list(&dashboard, "Mail & more", "CD1\n").await;
    assert_eq!(same_name.text("#about-name"), "A list already has this name.");
}

#[tokio::test]
async fn a_long_list_is_searched_by_beginnings_and_switched_off_as_a_whole() {
    let (app, admin) = shop().await;
    let dashboard = app.dashboard().await;
    let file = String::from_iter((0..2_500).map(|number| format!("X{number:04}\n")));
    let list = create_list(&dashboard, "Mail", &file).await;
    let shopper = app.customer();
    mug_with_code(&shopper, "X2499").await;

    assert!(dashboard.open("/admin/discounts").await.texts("#list .name a").is_empty());
    let found = dashboard.open("/admin/discounts?q=x249").await.texts("#list .name a");
    assert_eq!(found, Vec::from_iter((0..10).map(|digit| format!("X249{digit}"))));

    let off = dashboard.fill_in(&list.attribute("#switch", "href"), &[]).await;
    assert_eq!(off.text("#notice"), "Switched 2,500 codes off.");
    assert_eq!(problem_of(&shopper).await, "ENDED");
    dashboard.fill_in(&off.attribute("#switch", "href"), &[]).await;
    assert_eq!(read_code(&admin, "X2499").await["active"], true);
}

#[tokio::test]
async fn a_file_gives_the_same_codes_however_it_was_saved() {
    let (app, _admin) = shop().await;
    let dashboard = app.dashboard().await;
    let utf_16 = "\u{feff}Code\r\nAB1\r\n007\r\n".encode_utf16().flat_map(u16::to_le_bytes);

    for file in [
        b"AB1\n007".to_vec(),
        "\u{feff} ab1 \r\n\r\n\"007\"\r\n".into(),
        b"AB1;;\r007;;\r".to_vec(),
        b"Spring mailing, 2031\n\nEmail;Coupon Code\n\"a;b\";AB1\nc;007\n".to_vec(),
        b"code\tdiscount_code\nMUG\tAB1\nTEA\t007\n".to_vec(),
        utf_16.collect(),
    ] {
        let about = upload(&dashboard, &file).await.text("form.dialog .quiet");
        assert!(about.starts_with("The file has 2 codes: 007, AB1."), "{file:?}: {about}");
    }
}

#[tokio::test]
async fn a_line_that_may_be_no_code_is_refused_or_pointed_out() {
    let (app, _admin) = shop().await;
    let dashboard = app.dashboard().await;

    for (file, expected) in [
        (&b""[..], "The file has no codes."),
        (b"code\n", "The file has no codes."),
        (b"AB1,AB2\n", "Line 1: This line has several cells."),
        (b"Spring mailing\nAB1\n", "Line 1: \"Spring mailing\" has a space"),
        (b"code,email\nAB1,a\n,b\n", "Line 3: The code must not be blank."),
        (b"code\n----\nAB1\n", "Line 2: \"----\" has no letter or digit."),
        (b"AB1\n4.00638E+12\n", "Line 2: A spreadsheet has shortened"),
        (b"AB1\n\"AB2\n", "Line 2: A cell starts with a quote"),
        (b"AB1\nT\xd6PFE\n", "Line 2: This is not UTF-8 text."),
        (b"PK\x03\x04", "Save the sheet as CSV"),
    ] {
        let page = upload(&dashboard, file).await;
        let said = page.texts(".error, .problems").join(" ");
        assert!(said.contains(expected), "{expected} is not in: {said}");
    }
    let warned = upload(&dashboard, "Gutschein\nAB12\nCDEF\nGH34\n").await;
    assert!(warned.text(".warnings").ends_with("upload again: GUTSCHEIN."));
}
