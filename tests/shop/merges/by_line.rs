//! Merges of lines with attributes, and of a cart's own attributes, currency and code.

use super::{TwoCarts, with_products};
use crate::carts::attributes::{add_print, attributes, change, described, read};
use crate::orders::faults;
use crate::support::*;

/// Both carts have the print Ada, and each has a print of its own.
async fn with_prints(app: &TestApp) -> TwoCarts<'_> {
    let carts = TwoCarts::new(app, &[], &[("B", 1)]).await;
    add_print(&carts.customer, "A", 1, "Ada").await;
    add_print(&carts.customer, "A", 1, "Emmy").await;
    add_print(&carts.guest, "A", 2, "Ada").await;
    add_print(&carts.guest, "A", 3, "<Grace>").await;
    carts
}

async fn choose(shopper: &Client, currency: &str, code: &str, pairs: &[(&str, &str)]) {
    for mutation in [
        format!("cartCurrencySet(currencyCode: {currency:?})"),
        format!("cartDiscountCodeSet(code: {code})"),
        format!("cartAttributesSet(attributes: {})", attributes(pairs)),
    ] {
        change(shopper, &mutation).await.accepted();
    }
}

/// Describes a cart's choices as in `EUR TEN Hello`, with the values of its attributes.
async fn choices(shopper: &Client) -> String {
    let query = "{ cart { currencyCode discountCode { code } attributes { value } } }";
    let cart = shopper.call(query, json!({})).await;
    let mut words = vec![cart["currencyCode"].text()];
    words.extend(cart["discountCode"]["code"].as_str());
    words.extend(cart["attributes"].list().iter().map(|attribute| attribute["value"].text()));
    words.join(" ")
}

#[tokio::test]
async fn lines_are_accepted_by_id_or_by_sku_and_an_undo_gives_each_back() {
    let app = with_products(TestApp::start().await).await;
    let carts = with_prints(&app).await;
    let offer = carts.start().await;
    let preview = "lines { id attributes { value } accountQuantity resultQuantity }";
    let lines = carts.customer.by_id("cartMerge", offer.id(), preview).await["lines"].take();
    assert_eq!(lines[1]["attributes"], json!([{ "value": "Ada" }]));
    assert_eq!([&lines[1]["resultQuantity"], &lines[2]["resultQuantity"]], [3, 3]);

    let own_line = read(&carts.customer).await["lines"][0]["id"].take();
    for (ids, fault) in
        [(json!([own_line]), "NOT_FOUND lineIds.0"), (json!([]), "INVALID_INPUT lineIds")]
    {
        let refused =
            carts.call(&format!("cartMergeAccept(id: {}, lineIds: {ids})", offer["id"])).await;
        assert_eq!(faults(&refused), [fault]);
    }
    carts.accept(&offer, &format!("lineIds: [{}]", lines[1]["id"])).await;
    assert_eq!(described(&read(&carts.customer).await), ["3 A Ada", "1 A Emmy"]);
    assert_eq!(described(&read(&carts.guest).await), ["1 B", "3 A <Grace>"]);

    carts.undo(&offer).await;
    assert_eq!(described(&read(&carts.customer).await), ["1 A Ada", "1 A Emmy"]);
    assert_eq!(described(&read(&carts.guest).await), ["1 B", "2 A Ada", "3 A <Grace>"]);

    let carts = with_prints(&app).await;
    carts.accept(&carts.start().await, r#"skus: ["A"]"#).await;
    assert_eq!(described(&read(&carts.customer).await), ["3 A Ada", "1 A Emmy", "3 A <Grace>"]);
}

#[tokio::test]
async fn an_order_of_another_print_does_not_stop_an_undo() {
    let app = with_products(TestApp::start().await).await;
    let carts = with_prints(&app).await;
    let merge = carts.accept(&carts.start().await, "").await;
    change(&carts.customer, "cartClear").await.accepted();

    for (print, is_undoable) in [("Emmy", true), ("Ada", false)] {
        add_print(&carts.customer, "A", 1, print).await;
        carts.customer.checkout().await.accepted();
        let now = carts.customer.by_id("cartMerge", merge.id(), "undoableUntil").await;
        assert_eq!(now["undoableUntil"].is_string(), is_undoable, "{print}");
    }
}

#[tokio::test]
async fn an_empty_cart_takes_the_guests_currency_and_code_and_an_undo_gives_both_theirs_back() {
    let app = with_products(TestApp::start().await).await;
    let codes = r#"mutation { discountCodesUpsert(codes: [
        { code: "MINE", percent: "10" }, { code: "THEIRS", percent: "20" }]) { userErrors { code } } }"#;
    app.admin().await.call(codes, json!({})).await.accepted();

    for (account_lines, account_code, merged) in [
        (&[][..], r#""MINE""#, "EUR THEIRS Blue Hello"),
        (&[("A", 1)], r#""MINE""#, "JPY MINE Blue Hello"),
        (&[("A", 1)], "null", "JPY THEIRS Blue Hello"),
    ] {
        let carts = TwoCarts::new(&app, account_lines, &[("B", 1)]).await;
        choose(&carts.customer, "JPY", account_code, &[("Wrap", "Blue")]).await;
        choose(&carts.guest, "EUR", r#""THEIRS""#, &[("Wrap", "Red"), ("Note", "Hello")]).await;
        let before = choices(&carts.customer).await;

        let merge = carts.finish("cartMergeStart(mode: AUTO)").await;
        assert_eq!(choices(&carts.customer).await, merged);
        assert_eq!(choices(&carts.guest).await, "EUR");

        carts.undo(&merge).await;
        assert_eq!(choices(&carts.customer).await, before);
        assert_eq!(choices(&carts.guest).await, "EUR THEIRS Red Hello");
    }
}

#[tokio::test]
async fn attributes_are_shown_as_text_to_those_who_may_see_them_and_are_exported_and_erased() {
    let app = with_products(TestApp::start().await).await;
    let carts = with_prints(&app).await;
    let note = format!("cartAttributesSet(attributes: {})", attributes(&[("Note", "For Grace")]));
    change(&carts.guest, &note).await.accepted();
    let merge = carts.accept(&carts.start().await, "").await;
    let customer_id = read(&carts.customer).await["id"].take();
    let pages = [
        format!("/admin/merges/{}", merge.id()),
        format!("/admin/customers/{}", customer_id.text()),
    ];

    let dashboard = app.dashboard().await;
    for page in &pages {
        let details = dashboard.open(page).await.texts(".lines .detail");
        for expected in ["Print: <Grace>", "Note: For Grace"] {
            assert!(details.iter().any(|detail| detail == expected), "{page}: {details:?}");
        }
    }
    let restricted = app.dashboard_with("read").await.open(&pages[0]).await;
    assert!(restricted.text("#result").contains("hidden from this login"));
    assert!(!restricted.text("main").contains("Grace"));

    let admin = app.admin().await;
    let export = admin
        .call("query($id: ID!) { customerExport(id: $id) }", json!({ "id": customer_id }))
        .await;
    let export: Value = serde_json::from_str(export.text()).unwrap();
    assert_eq!(export["cart"][0]["attributes"], json!([{ "key": "Print", "value": "Ada" }]));
    assert_eq!(export["cartChoices"]["attributes"][0]["value"], "For Grace");
    assert_eq!(export["merges"][0]["guestChoices"]["attributes"][0]["value"], "For Grace");

    admin.act_on("customerErase", customer_id.text(), "").await.accepted();
    let rows = "SELECT (SELECT count(*) FROM carts) + count(*) FROM cart_merges";
    assert_eq!(app.count(rows).await, 0);
    assert!(!read(&carts.guest).await.to_string().contains("Grace"));
}

#[tokio::test]
async fn the_dashboard_tells_an_empty_filter_from_no_merges_and_calls_no_expired_merge_accepted() {
    let app = with_products(TestApp::start().await).await;
    let carts = with_prints(&app).await;
    let offer = carts.start().await;
    add_print(&carts.guest, "A", 1, "Late").await;
    assert_eq!(carts.accept(&offer, "").await["status"], "EXPIRED");
    let dashboard = app.dashboard().await;

    let filtered = dashboard.open("/admin/merges?status=UNDONE").await;
    assert!(filtered.text("#list .empty").starts_with("No merge matches"));
    let facts = dashboard.open(&format!("/admin/merges/{}", offer.id())).await.texts(".facts dt");
    assert!(facts.contains(&"Expired".into()) && !facts.contains(&"Accepted".into()), "{facts:?}");
}
