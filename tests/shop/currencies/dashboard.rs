//! Pages and files show each amount in its currency, and sum each currency by itself.

use std::collections::HashMap;

use super::*;

#[tokio::test]
async fn unpaid_orders_are_summed_by_currency_and_exported_in_their_own() {
    let sale = sale_in_several_currencies(5, json!({})).await;
    for currency in ["JPY", "EUR", "USD", "JPY"] {
        order_in(&sale, currency).await;
    }
    let dashboard = sale.app.dashboard().await;

    let list = dashboard.open("/admin/orders").await;
    let file = dashboard.fill_in("/admin/orders/export", &[]).await;

    assert_eq!(list.figure("Money due"), "$100.00");
    assert_eq!(list.texts("#figures .sum"), ["+ 90.50 EUR", "+ 30,000 JPY"]);
    let overview = dashboard.open("/admin").await.text("main");
    assert!(overview.contains("$100.00 + 90.50 EUR + 30,000 JPY held"), "{overview}");
    assert_eq!(list.figure("Unpaid"), "4");
    assert_eq!(
        list.texts("#list td.lead.number"),
        ["15,000 JPY", "90.50 EUR", "$100.00", "15,000 JPY"]
    );
    let total = |row: csv::Result<HashMap<String, String>>| {
        let row = row.unwrap();
        format!("{} {}", row["total"], row["currency"])
    };
    let totals =
        Vec::from_iter(csv::Reader::from_reader(file.body.as_bytes()).deserialize().map(total));
    assert_eq!(totals, ["15000 JPY", "90.50 EUR", "100.00 USD", "15000 JPY"]);
}

#[tokio::test]
async fn an_order_is_marked_paid_in_its_currency() {
    let sale = sale_in_several_currencies(5, json!({})).await;
    let order = order_in(&sale, "KWD").await;
    let dashboard = sale.app.dashboard().await;
    let page = dashboard.open(&format!("/admin/orders/{}", order.id())).await;
    assert_eq!(page.text("tfoot .number"), "30.125 KWD");

    let form = page.attribute("#mark-paid", "href");
    assert_eq!(dashboard.open(&form).await.text("#about-amount"), "In KWD.");
    dashboard.fill_in(&form, &[("reference", "bank")]).await;

    let paid = sale
        .admin
        .by_id("order", order.id(), &format!("status payments {{ amount {MONEY} }}"))
        .await;
    assert_eq!(paid["status"], "PAID");
    assert_eq!(in_words(&paid["payments"][0]["amount"]), "30.125 KWD");
}

#[tokio::test]
async fn the_sale_form_edits_price_lists_and_shows_a_fault_beside_its_list() {
    let app = TestApp::start().await;
    app.admin().await.create_products(&["MUG", "CUP", "JUG"]).await;
    let dashboard = app.dashboard().await;
    let new_sale = "/admin/seckills/new?sku=MUG&price=1&quantity=2&startsAt=2036-11-11T20:00";

    for (typed, fault) in [("0,90 EUR", "Enter prices such as"), ("1.5 JPY", "too many decimals")] {
        let form = dashboard.fill_in(new_sale, &[("prices", typed)]).await;
        assert!(form.text("#about-prices").contains(fault), "{}", form.text("main"));
    }
    let fields =
        [("prices", "0.9 eur, 150 JPY"), ("sku2", "CUP"), ("sku3", "JUG"), ("price3", "0.50")];
    let page = dashboard.fill_in(new_sale, &fields).await;
    assert_eq!(
        page.texts("#items .line .quiet"),
        ["MUG · $1.00 or 0.90 EUR or 150 JPY", "CUP · $1.00 or 0.90 EUR or 150 JPY", "JUG · $0.50"]
    );

    let changes = [("prices", ""), ("prices3", "0.40 GBP")];
    let page = dashboard.fill_in(&page.attribute("#edit", "href"), &changes).await;
    assert_eq!(
        page.texts("#items .line .quiet"),
        ["MUG · $1.00", "CUP · $1.00", "JUG · $0.50 or 0.40 GBP"]
    );
    let log = dashboard.open("/admin/audit").await.text("main");
    assert!(log.contains("2 of JUG at 0.50 (0.40 GBP)"), "{log}");
}

#[tokio::test]
async fn the_sale_form_warns_of_a_price_above_the_usual_one_in_its_currency() {
    let app = TestApp::start().await;
    let prices = price_list(&["1400 JPY", "9 EUR"]);
    let mug = json!({ "sku": "MUG", "name": "Mug", "price": "9.50", "prices": prices, "initialStock": 5 });
    app.admin().await.products_upsert(json!([mug])).await.accepted();
    let new_sale = "/admin/seckills/new?sku=MUG&price=5&quantity=2";

    let typed = [("prices", "7000 JPY, 4.50 EUR, 99 GBP")];
    let form = app.dashboard().await.fill_in(new_sale, &typed).await;

    let warnings = form.texts(".warnings p");
    assert_eq!(warnings[0], "7000 is above the usual 1,400 JPY of MUG.");
    assert!(warnings[1].starts_with("Nothing has changed yet."), "{warnings:?}");
}
