//! Creating and editing every kind of sale.

use super::BackOffice;
use crate::{drops::PASS_SECRET, support::*};

pub const NEW_SALE: &str = "/admin/seckills/new?sku=MUG&price=1&quantity=2";
pub const LATER: (&str, &str) = ("startsAt", "2036-11-11T20:00");

/// Starts a shop that takes passes, with ten mugs and ten cups at 9.50.
pub async fn start() -> BackOffice {
    let app = TestApp::builder().set("RUSHCART_PASS_SECRET", PASS_SECRET).start().await;
    let dashboard = app.dashboard().await;
    let admin = app.admin().await;
    for sku in ["MUG", "CUP"] {
        admin.create_product(sku, "9.50", 10).await;
    }
    BackOffice { app, dashboard, admin }
}

/// Reads, through the API, the sale whose page this is.
pub async fn terms(admin: &Client, page: &Page, selection: &str) -> Value {
    admin.by_id("seckill", page.path.rsplit('/').next().unwrap(), selection).await
}

pub async fn edit_form(dashboard: &Dashboard, sale: &Page) -> Page {
    dashboard.open(&sale.attribute("#edit", "href")).await
}

#[tokio::test]
async fn a_hidden_sale_for_pass_holders_is_created_as_typed_and_marked_in_the_list() {
    let BackOffice { app: _app, dashboard, admin } = start().await;

    let fields = [
        ("name", "<b>Drop</b>"),
        ("sku7", "CUP"),
        ("quantity7", "3"),
        ("zone", "America/Los_Angeles"),
        ("visibleFrom", "2036-11-11T18:00"),
        ("earlyAccessAt", "2036-11-11T19:00"),
        ("passRequired", "true"),
        LATER,
    ];
    let page = dashboard.fill_in(NEW_SALE, &fields).await;

    let times = terms(&admin, &page, "visibleFrom earlyAccessAt startsAt endsAt").await;
    let at = |hour| format!("2036-11-12T0{hour}:00:00.000Z");
    assert_eq!(
        times,
        json!({ "visibleFrom": at(2), "earlyAccessAt": at(3), "startsAt": at(4), "endsAt": at(5) })
    );
    assert!(page.text("#notice").ends_with("20:00 PST and ending 11 Nov 2036, 21:00 PST."));
    assert_eq!(page.texts("#items .line .quiet"), ["MUG · $1.00", "CUP · $1.00"]);
    assert_eq!(page.texts("#items .total"), ["of 2", "of 3"]);
    let list = dashboard.open("/admin/seckills").await;
    assert_eq!(list.text("#open .line a"), "<b>Drop</b>");
    assert_eq!(list.texts("#open .mark"), ["Hidden", "Early access", "Pass only"]);

    dashboard.fill_in(&format!("{}/end", page.path), &[]).await;
    assert_eq!(dashboard.open(&page.path).await.text("h1 small"), "2 items at $1.00 · called off");
}

#[tokio::test]
async fn the_form_takes_fifty_items() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let skus = Vec::from_iter((2..=50).map(|row| format!("SIZE-{row}")));
    let product = |sku| json!({ "sku": sku, "name": sku, "price": "5", "initialStock": 2 });
    admin.products_upsert(skus.iter().map(product).collect()).await.accepted();

    let names = Vec::from_iter((2..=50).map(|row| format!("sku{row}")));
    let fields = Vec::from_iter(names.iter().zip(&skus).map(|(name, sku)| (&**name, &**sku)));
    let page = dashboard.fill_in(NEW_SALE, &fields).await;

    assert_eq!(page.texts("#items .bar").len(), 50);
    assert_eq!(page.text("#stock .total"), "of 100");
}

#[tokio::test]
async fn each_mistake_stands_beside_its_field_and_nothing_is_created() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let opening = ("entriesOpenAt", "2036-11-11T18:00");
    let early = ("earlyAccessAt", "2036-11-11T19:00");

    for (fields, field, message) in [
        (&[("sku12", "MUG")][..], "sku12", "This SKU is in the list twice."),
        (&[("sku3", "NONE")], "sku3", "No active product has this SKU."),
        (&[("price4", "2")], "sku4", "Enter a SKU, or clear this row."),
        (&[("sku5", "CUP"), ("quantity5", "0")], "quantity5", "Units must be from 1 to"),
        (&[LATER, ("endsAt", "2036-11-11T19:00")], "endsAt", "End must be after Start"),
        (&[("isDraw", "true")], "startsAt", "Enter a date and a time."),
        (
            &[LATER, ("visibleFrom", "2036-11-11T21:00")],
            "visibleFrom",
            "Hidden until must be no later than Start",
        ),
        (&[("entriesOpenAt", "2036-11-11T19:00")], "entriesOpenAt", "Only a draw has entries."),
        (
            &[LATER, ("isDraw", "true"), opening, ("sealSeconds", "2s")],
            "sealSeconds",
            "Only a draw has this, and it is from 3",
        ),
        (
            &[LATER, ("isDraw", "true"), opening, ("entriesCloseAt", "2036-11-11T21:00")],
            "entriesCloseAt",
            "Entries close must be after Entries open",
        ),
        (
            &[LATER, ("isDraw", "true"), opening, early],
            "earlyAccessAt",
            "A draw has no early access.",
        ),
        (&[("paymentWindowSeconds", "0s")], "paymentWindowSeconds", "Enter a time from one second"),
    ] {
        let page = dashboard.fill_in(NEW_SALE, fields).await;
        let shown = page.text(&format!(".error#about-{field}"));
        assert!(shown.starts_with(message), "{shown}");
        assert!(page.texts("details:not([open]) .error").is_empty(), "{field} is folded away");
    }
    assert_eq!(admin.stock_level("MUG").await["available"], 10);
}

#[tokio::test]
async fn a_high_price_a_start_long_ago_and_switching_the_product_off_are_asked_about_once() {
    let BackOffice { app: _app, dashboard, admin } = start().await;

    let fields =
        [("price", "950"), ("startsAt", "2020-01-01T00:00"), ("endsAt", "2036-01-01T00:00")];
    let asked = dashboard.fill_in(NEW_SALE, &fields).await;
    assert_eq!(
        asked.texts(".warnings p")[..2],
        [
            "950 is above the usual $9.50 of MUG.",
            "The start, 1 Jan 2020, 00:00:00 UTC, is in the past."
        ]
    );

    let created = dashboard.submit(&asked, "form.dialog", &[]).await;
    assert_eq!(terms(&admin, &created, "price { amount }").await["price"]["amount"], "950.00");

    let inherits = dashboard.fill_in(NEW_SALE, &[("price", "80"), ("sku2", "CUP")]).await;
    assert_eq!(inherits.texts(".warnings p")[1], "80 is above the usual $9.50 of CUP.");

    let asked = dashboard.fill_in("/admin/products/edit?sku=MUG", &[("active", "false")]).await;
    assert!(asked.text(".warnings").starts_with("This product is in a seckill"));
}

#[tokio::test]
async fn a_form_that_is_sent_twice_creates_one_sale_and_adds_stock_once() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let send_twice = async |path: &str, fields| {
        let form = dashboard.open(path).await;
        let first = dashboard.submit(&form, "form.dialog", fields).await;
        let second = dashboard.submit(&form, "form.dialog", fields).await;
        assert_eq!(second.path, first.path);
        second
    };

    let sale = send_twice(NEW_SALE, &[("sku2", "CUP")][..]).await;
    send_twice(&format!("{}/add-stock", sale.path), &[("sku", "CUP"), ("quantity", "3")]).await;

    assert_eq!(admin.stock_level("MUG").await["available"], 8);
    assert_eq!(admin.stock_level("CUP").await["available"], 5);
}

#[tokio::test]
async fn an_edit_leaves_alone_what_another_admin_changed_meanwhile() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let sale = dashboard.fill_in(NEW_SALE, &[("startsAt", "2036-11-11T20:00:30")]).await;
    let mine = edit_form(&dashboard, &sale).await;
    let theirs = edit_form(&dashboard, &sale).await;

    let their_changes =
        [("name", "Theirs"), ("quantity", "4"), ("sku2", "CUP"), ("perCustomerLimit", "2")];
    dashboard.submit(&theirs, "form.dialog", &their_changes).await;
    let mistaken = dashboard.submit(&mine, "form.dialog", &[("price", "two")]).await;
    let saved = dashboard.submit(&mistaken, "form.dialog", &[("price", "2")]).await;

    assert_eq!(saved.texts("#items .line .quiet"), ["MUG · $2.00", "CUP · $1.00"]);
    assert_eq!(saved.texts("#items .total"), ["of 4", "of 4"]);
    assert_eq!(
        terms(&admin, &sale, "name startsAt perCustomerLimit").await,
        json!({ "name": "Theirs", "startsAt": "2036-11-11T20:00:30.000Z", "perCustomerLimit": 2 })
    );
}

#[tokio::test]
async fn an_edit_warns_before_it_replaces_a_colleagues_even_if_the_item_has_moved_up() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let sale = dashboard.fill_in(NEW_SALE, &[LATER, ("sku2", "CUP"), ("price2", "3")]).await;
    let mine = edit_form(&dashboard, &sale).await;
    let theirs = edit_form(&dashboard, &sale).await;
    let their_changes = [("name", "Theirs"), ("sku", ""), ("price2", "4")];
    dashboard.submit(&theirs, "form.dialog", &their_changes).await;

    let warned = dashboard.submit(&mine, "form.dialog", &[("name", "Mine"), ("price2", "2")]).await;

    let warnings = warned.text(".warnings");
    assert!(warnings.contains("somebody has set Name to “Theirs”"), "{warnings}");
    assert!(warnings.contains("somebody has set Price 2 to “4.00”"), "{warnings}");
    assert_eq!(terms(&admin, &sale, "name").await, json!({ "name": "Theirs" }));
    dashboard.submit(&warned, "form.dialog", &[]).await;
    assert_eq!(
        terms(&admin, &sale, "name items { sku price { amount } }").await,
        json!({ "name": "Mine", "items": [{ "sku": "CUP", "price": { "amount": "2.00" } }] })
    );
}

#[tokio::test]
async fn clearing_a_field_removes_its_item_or_its_term() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let hidden = ("visibleFrom", "2036-11-11T18:00");
    let sale =
        dashboard.fill_in(NEW_SALE, &[LATER, hidden, ("sku2", "CUP"), ("isDraw", "true")]).await;

    let cleared = [("sku", ""), ("visibleFrom", ""), ("isDraw", "false")];
    dashboard.submit(&edit_form(&dashboard, &sale).await, "form.dialog", &cleared).await;

    assert_eq!(
        terms(&admin, &sale, "items { sku } visibleFrom draw { seed }").await,
        json!({ "items": [{ "sku": "CUP" }], "visibleFrom": null, "draw": null })
    );
    assert_eq!(admin.stock_level("MUG").await["available"], 10);
}

#[tokio::test]
async fn once_a_sale_has_opened_the_form_offers_only_what_may_change() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let sale = dashboard.fill_in(NEW_SALE, &[LATER]).await;
    let before = edit_form(&dashboard, &sale).await;
    let asked = dashboard.submit(&before, "form.dialog", &[("isDraw", "true")]).await;
    dashboard.submit(&asked, "form.dialog", &[]).await;

    let late = dashboard.submit(&before, "form.dialog", &[("perCustomerLimit", "2")]).await;
    assert_eq!(
        late.text("#about-perCustomerLimit"),
        "Units per customer cannot change once the sale has opened."
    );

    let form = edit_form(&dashboard, &sale).await;
    assert_eq!(
        form.texts("form.dialog label"),
        ["Name", "End", "Time zone", "Time to pay", "Keep the clock times in a new zone"]
    );
    let shorter = dashboard.submit(&form, "form.dialog", &[("paymentWindowSeconds", "90s")]).await;
    assert!(
        shorter.text(".error#about-paymentWindowSeconds").starts_with("Time to pay can only grow")
    );
    dashboard.submit(&form, "form.dialog", &[("paymentWindowSeconds", "2h")]).await;
    assert_eq!(terms(&admin, &sale, "paymentWindowSeconds").await["paymentWindowSeconds"], 7_200);
}

#[tokio::test]
async fn a_draw_is_given_a_time_for_review_and_a_time_sealed_and_keeps_them_through_an_edit() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let fields = [
        LATER,
        ("zone", "UTC"),
        ("isDraw", "true"),
        ("entriesOpenAt", "2036-11-11T18:00"),
        ("entriesCloseAt", "2036-11-11T19:00"),
        ("sealSeconds", "5m"),
    ];

    let sale = dashboard.fill_in(NEW_SALE, &fields).await;
    dashboard.submit(&edit_form(&dashboard, &sale).await, "form.dialog", &[("name", "Drop")]).await;

    let saved =
        terms(&admin, &sale, "name draw { entriesCloseAt sealSeconds beacon { dueAt } }").await;
    let draw = json!({
        "entriesCloseAt": "2036-11-11T19:00:00.000Z",
        "sealSeconds": 300,
        "beacon": { "dueAt": "2036-11-11T20:05:00.000Z" },
    });
    assert_eq!(saved, json!({ "name": "Drop", "draw": draw }));
}
