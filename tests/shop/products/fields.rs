//! Saving and reading pictures, links, groups, options, price lists and limits.

use super::{field_at_fault, listed, read, save};
use crate::support::*;

const DETAILS: &str = "imageUrl url group options { key value } compareAtPrice { amount }
    prices { amount currencyCode } visibleFrom tracksStock maxPerCustomer limitFrom";

fn money(amount: &str, code: &str) -> Value {
    json!({ "amount": amount, "currencyCode": code })
}

#[tokio::test]
async fn a_field_that_is_left_out_stays_and_null_clears_it() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let details = async || read(&admin, "HOOD", DETAILS).await;
    save(&admin, "HOOD", json!({})).await.accepted();
    let bare = details().await;
    let mut fields = json!({
        "imageUrl": "https://cdn.shop.example/hood.jpg?w=1,2",
        "url": "/products/hood#m",
        "group": "hoodie",
        "options": [{ "key": "Size", "value": "M" }, { "key": "Colour", "value": "Moss" }],
        "compareAtPrice": "12.50",
        "prices": [money("1500", "JPY"), money("9.5", "eur")],
        "visibleFrom": "2020-01-01T00:00:00.000Z",
        "tracksStock": false,
        "maxPerCustomer": 2,
        "limitFrom": "2021-01-01T00:00:00.000Z",
    });
    let mut shown = fields.clone();
    shown["compareAtPrice"] = json!({ "amount": "12.50" });
    shown["prices"] = json!([money("10.00", "USD"), money("9.50", "EUR"), money("1500", "JPY")]);

    save(&admin, "HOOD", fields.clone()).await.accepted();
    save(&admin, "HOOD", json!({ "name": "Hoodie" })).await.accepted();

    eventually_eq(async || read(&admin, "HOOD", "name").await["name"].take(), "Hoodie").await;
    assert_eq!(details().await, shown);
    let prices = r#"yen: priceIn(currencyCode: "JPY") { amount } pounds: priceIn(currencyCode: "GBP") { amount }"#;
    assert_eq!(
        read(&admin, "HOOD", prices).await,
        json!({ "yen": { "amount": "1500" }, "pounds": null })
    );
    let unknown = r#"{ product(sku: "HOOD") { priceIn(currencyCode: "EURO") { amount } } }"#;
    assert_eq!(admin.send(unknown, json!({})).await.error_code(), Some("BAD_REQUEST"));

    fields.as_object_mut().unwrap().values_mut().for_each(|value| *value = Value::Null);
    save(&admin, "HOOD", fields).await.accepted();
    eventually_eq(details, bare).await;
}

#[tokio::test]
async fn bad_input_is_refused_at_its_field_and_changes_nothing() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let size = json!({ "key": "Size", "value": "M" });
    let bad_links = [
        "javascript:alert(1)",
        " JavaScript:alert(1)//http://shop.example",
        "data:image/png;base64,AAAA",
        "//other.example/a.jpg",
        "/\\other.example/a.jpg",
        "/\t/other.example",
        "/a.jpg\" onerror=\"x",
        "https://",
        "mug.jpg",
        "",
        &format!("/{}", "a".repeat(2_048)),
    ]
    .map(|link| (json!({ "imageUrl": link }), "imageUrl"));
    let others = [
        (json!({ "url": "ftp://shop.example/a" }), "url"),
        (json!({ "group": " " }), "group"),
        (json!({ "group": "g".repeat(256) }), "group"),
        (json!({ "options": [size, size] }), "options.1.key"),
        (json!({ "compareAtPrice": "1.999" }), "compareAtPrice"),
        (json!({ "maxPerCustomer": 0 }), "maxPerCustomer"),
        (json!({ "prices": [money("1", "USD")] }), "prices.0.currencyCode"),
        (json!({ "prices": [money("1", "EURO")] }), "prices.0.currencyCode"),
        (json!({ "prices": [money("1", "EUR"), money("2", "EUR")] }), "prices.1.currencyCode"),
        (json!({ "prices": [money("1.5", "JPY")] }), "prices.0.amount"),
    ];

    for (fields, field) in bad_links.into_iter().chain(others) {
        let refused = save(&admin, "MUG", fields.clone()).await;
        assert_eq!(field_at_fault(&refused), format!("products.0.{field}"), "{fields}");
    }
    assert_eq!(admin.stock_level("MUG").await, Value::Null);
}

#[tokio::test]
async fn a_limit_counts_from_when_the_product_got_it_unless_a_time_is_given() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let limit_from_after = async |fields: Value| {
        save(&admin, "MUG", fields).await.accepted();
        let document = "{ products { nodes { limitFrom } } }";
        admin.call(document, json!({})).await["nodes"][0]["limitFrom"].take()
    };
    let long_ago = "2020-01-01T00:00:00.000Z";

    let got_limit = limit_from_after(json!({ "maxPerCustomer": 2 })).await;

    assert!(got_limit.text() > long_ago);
    assert_eq!(limit_from_after(json!({ "maxPerCustomer": 3 })).await, got_limit);
    assert_eq!(limit_from_after(json!({ "limitFrom": long_ago })).await, long_ago);
    assert_eq!(limit_from_after(json!({ "limitFrom": null })).await, got_limit);
    assert_eq!(limit_from_after(json!({ "maxPerCustomer": null })).await, Value::Null);
    assert!(limit_from_after(json!({ "maxPerCustomer": 1 })).await.text() > got_limit.text());
}

#[tokio::test]
async fn a_group_lists_its_products_and_narrows_a_search() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let guest = app.guest();
    for (sku, group) in [("HOOD-S", "hoodie"), ("HOOD-XL", "hoodie"), ("CAP-XL", "Hoodie")] {
        save(&admin, sku, json!({ "group": group })).await.accepted();
    }

    assert_eq!(listed(&guest, r#"group: "hoodie""#).await, ["HOOD-S", "HOOD-XL"]);
    assert_eq!(listed(&guest, r#"group: "hoodie" search: "xl""#).await, ["HOOD-XL"]);
    assert!(listed(&guest, r#"group: "hood""#).await.is_empty());
    let with_nul =
        guest.send(r#"{ products(group: "\u0000") { nodes { sku } } }"#, json!({})).await;
    assert_eq!(with_nul.error_code(), Some("BAD_REQUEST"));
}
