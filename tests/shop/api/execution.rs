//! Where async-graphql alone would depart from the GraphQL specification, and what errors show.

use super::{answer, assert_rejected, post};
use crate::support::*;

async fn shop_with_a_mug() -> TestApp {
    let app = TestApp::start().await;
    app.admin().await.create_product("MUG", "9.50", 100).await;
    app
}

#[tokio::test]
async fn a_mutation_field_runs_once_for_each_response_key() {
    let app = shop_with_a_mug().await;
    let customer = app.customer();
    let add = r#"cartLinesAdd(lines: [{ sku: "MUG" }])"#;

    let repeated = format!(
        "mutation {{ {add} {{ cart {{ version }} }} ...Again ... {{ {add} {{ userErrors {{ code }} }} }} }}
         fragment Again on Mutation {{ {add} {{ cart {{ totalQuantity }} }} }}"
    );
    let merged = json!({ "cart": { "version": 1, "totalQuantity": 1 }, "userErrors": [] });
    assert_eq!(customer.call(&repeated, json!({})).await, merged);

    let total = "{ cart { totalQuantity } }";
    let aliased = format!("mutation {{ b: {add} {total} a: {add} {total} b: {add} {total} }}");
    let data = customer.send(&aliased, json!({})).await.body["data"].take();
    assert_eq!(data["b"]["cart"]["totalQuantity"], 2);
    assert_eq!(data["a"]["cart"]["totalQuantity"], 3);

    let conflicting = format!(
        r#"mutation {{ {add} {total} ...More }}
           fragment More on Mutation {{ cartLinesAdd(lines: [{{ sku: "MUG", quantity: 5 }}]) {total} }}"#
    );
    assert_rejected(&customer.send(&conflicting, json!({})).await, "selected twice");
    assert_eq!(customer.cart().await["totalQuantity"], 3);
}

#[tokio::test]
async fn a_failed_field_is_null_or_else_its_parent_is() {
    let app = TestApp::start().await;

    let nullable = r#"{ __typename stockLevel(sku: "MUG") { onHand } }"#;
    let response = app.guest().send(nullable, json!({})).await;
    assert_eq!(response.body["data"], json!({ "__typename": "Query", "stockLevel": null }));
    assert_eq!(response.body["errors"][0]["path"], json!(["stockLevel"]));

    let response = app.guest().send("{ __typename orders { nodes { id } } }", json!({})).await;
    assert_eq!(response.body.get("data"), Some(&Value::Null));
    assert_eq!(response.error_code(), Some("UNAUTHENTICATED"));
}

#[tokio::test]
async fn variables_may_be_omitted_or_take_their_defaults() {
    let app = shop_with_a_mug().await;
    let guest = app.guest();

    let paged = "query($first: Int, $after: String) {
        products(first: $first, after: $after) { nodes { sku } } }";
    assert_eq!(guest.call(paged, json!({})).await["nodes"], json!([{ "sku": "MUG" }]));

    let add = r#"mutation($quantity: Int) {
        cartLinesAdd(lines: [{ sku: "MUG", quantity: $quantity }]) { cart { totalQuantity } } }"#;
    assert_eq!(guest.call(add, json!({})).await["cart"]["totalQuantity"], 1);

    let conditional = r#"query($brief: Boolean = true) { product(sku: "MUG") {
        sku @include(if: $brief) name @skip(if: $brief) ... @skip(if: $brief) { available } } }"#;
    assert_eq!(guest.call(conditional, json!({})).await, json!({ "sku": "MUG" }));
    let full = json!({ "name": "Product MUG", "available": 100 });
    assert_eq!(guest.call(conditional, json!({ "brief": false })).await, full);
}

#[tokio::test]
async fn an_invalid_document_is_rejected_even_for_a_part_that_would_not_run() {
    let app = TestApp::start().await;
    for (document, reason) in [
        ("{ cart { id }", "expected"),
        ("{ nothing @skip(if: true) }", "Unknown field \"nothing\""),
        ("{ ... @include(if: false) { nothing } }", "Unknown field \"nothing\""),
        ("{ ... on Cart { __typename } }", "can never be of type \"Cart\""),
        ("{ serverTime @often }", "Unknown directive"),
        ("{ ...Missing }", "no fragment named Missing"),
        ("{ serverTime } fragment Spare on Query { serverTime }", "Spare is never used"),
        ("{ ...Loop } fragment Loop on Query { ...Loop }", "Loop spreads itself"),
        ("{ product(sku: $sku) { id } }", "$sku is not declared"),
        ("query($spare: Int) { serverTime }", "$spare is never used"),
        ("query($sku: String!) { product(sku: $sku) { id } }", "$sku of type String! needs"),
        ("query($n: [Nothing] = [1]) { products(first: $n) { nodes { id } } }", "Unknown type"),
        ("query($id: ID = 1, $id: ID = 2) { seckill(id: $id) { id } }", "$id is declared twice"),
        ("query A { serverTime } query B { serverTime }", "send operationName"),
    ] {
        assert_rejected(&app.guest().send(document, json!({})).await, reason);
    }
}

#[tokio::test]
async fn an_integer_beyond_32_bits_is_a_bad_request() {
    let app = shop_with_a_mug().await;
    let document = r#"mutation($quantity: Int!) {
        cartLinesAdd(lines: [{ sku: "MUG", quantity: $quantity }]) { cart { id } } }"#;
    let customer = app.customer();
    let response = customer.send(document, json!({ "quantity": (1_i64 << 32) + 1 })).await;
    assert_eq!(response.error_code(), Some("BAD_REQUEST"));
    assert_eq!(customer.cart().await["totalQuantity"], 0);
}

#[tokio::test]
async fn a_database_error_is_logged_under_the_request_id_and_not_shown() {
    let app = TestApp::start().await;
    let rename = "ALTER TABLE orders RENAME TO misplaced";
    app.postgres().await.batch_execute(rename).await.unwrap();

    let response = app.customer().send("{ orders { nodes { id } } }", json!({})).await;
    assert_eq!(response.error_code(), Some("INTERNAL"));
    let error = &response.body["errors"][0];
    assert_eq!(error["message"], "Something went wrong on our side.");
    let id = error["extensions"]["requestId"].text();
    assert_eq!(response.headers["x-request-id"], id);
    eventually("the cause in the log", async || {
        let log = app.instance.log();
        log.lines().any(|line| line.contains(id) && line.contains("does not exist"))
    })
    .await;
}

#[tokio::test]
async fn a_bad_value_in_a_later_mutation_is_refused_before_the_first_runs() {
    let app = shop_with_a_mug().await;
    let customer = app.customer();
    // The `*` in `field` stands for `value`.
    let document = |declared: &str, field: &str, value: &str| {
        let first = r#"cartLinesAdd(lines: [{ sku: "MUG" }])"#;
        let later = field.replace('*', value);
        format!("mutation{declared} {{ {first} {{ __typename }} later: {later} {{ __typename }} }}")
    };
    let refuse = async |document: &str, variables: Value, reason: &str| {
        let before = customer.cart().await["totalQuantity"].take();
        assert_rejected(&customer.send(document, variables).await, reason);
        assert_eq!(customer.cart().await["totalQuantity"], before, "{document}");
    };
    let pass = async |document: &str, variables: Value| {
        let body = customer.send(document, variables).await.body;
        assert!(body.get("data").is_some(), "{document}: {body}");
    };

    let total = r#"checkout(input: { idempotencyKey: "k", expectedTotal: * })"#;
    let start = r#"seckillCreate(input: {
        sku: "MUG", price: "1", quantity: 1, startsAt: *, endsAt: "2031-01-01T00:00:00Z" })"#;
    let nested = r#"cartLinesAdd(lines: [{ sku: "MUG", quantity: * }])"#;
    let time = json!("2030-01-01T00:00:00Z");
    let huge = json!(1_i64 << 31);
    let range = "to 2147483647";
    for (field, ty, good, bad, reason) in [
        (total, "Decimal", json!("0.01"), json!("abc"), "such as \"19.90\""),
        (total, "String", json!("0.01"), json!("abc"), "such as \"19.90\""),
        (start, "DateTime!", time, json!("2030-01-01T00:00:00"), "a time with an offset"),
        ("cartClear(expectedVersion: *)", "Int", json!(i32::MAX), huge.clone(), range),
        (nested, "Int", json!(1), huge.clone(), range),
        (
            "cartLinesAdd(lines: [*])",
            "CartLineInput!",
            json!({ "sku": "MUG" }),
            json!(5),
            "Expected CartLineInput",
        ),
        ("cartMergeStart(mode: *)", "String", json!(null), json!("NONSENSE"), "NONSENSE"),
        ("cartClear @skip(if: *)", "Boolean", json!(true), json!("yes"), "Boolean"),
    ] {
        refuse(&document("", field, &bad.to_string()), json!({}), reason).await;
        let variable = document(&format!("($v: {ty})"), field, "$v");
        let default = document(&format!("($v: {ty} = {bad})"), field, "$v");
        // The second round meets operations that have passed validation.
        for _ in 0..2 {
            refuse(&variable, json!({ "v": bad }), reason).await;
            refuse(&default, json!({}), reason).await;
            pass(&variable, json!({ "v": good })).await;
            pass(&default, json!({ "v": good })).await;
        }
    }

    let keyed = r#"cartLinesAdd(lines: [{ sku: "MUG" }], idempotencyKey: *)"#;
    for unset in [json!({}), json!({ "v": null })] {
        refuse(&document("($v: Int)", keyed, "$v"), unset.clone(), "Int is used as String").await;
        refuse(&document("($v: Boolean)", total, "$v"), unset.clone(), "is used as Decimal").await;
        pass(&document("($v: ID)", keyed, "$v"), unset).await;
    }

    let lines = document("($v: [CartLineInput!]!)", "cartLinesAdd(lines: *)", "$v");
    let id = document("($v: ID)", "orderCancel(id: *)", "$v");
    for _ in 0..2 {
        refuse(&lines, json!({ "v": [{ "sku": "MUG", "quantity": huge }] }), range).await;
        refuse(&lines, json!({ "v": [{ "quantity": 1 }] }), "is required").await;
        refuse(&id, json!({}), "is required").await;
        pass(&lines, json!({ "v": [{ "sku": "MUG" }] })).await;
        pass(&id, json!({ "v": "1" })).await;
    }
}

#[tokio::test]
async fn an_operation_that_has_passed_validation_is_still_refused_other_kinds_of_variable() {
    let app = TestApp::start().await;
    app.admin().await.create_product("MUG", "1", 100).await;
    let customer = app.customer();
    let add_twice = r#"mutation($sku: String!, $quantity: Int, $more: CartLineInput! = { sku: "MUG" }) {
        a: cartLinesAdd(lines: [{ sku: "MUG" }]) { __typename }
        b: cartLinesAdd(lines: [{ sku: $sku, quantity: $quantity }, $more]) { __typename } }"#;
    let plain =
        add_twice.replace(r#", $more: CartLineInput! = { sku: "MUG" }"#, "").replace(", $more", "");
    let page = "query($first: Int) { products(first: $first) { nodes { FIELDS } } }";
    let page = page.replace(
        "FIELDS",
        &String::from_iter((0..40).map(|n| format!("a{n}: price {{ amount currencyCode }} "))),
    );

    for (document, good, bad) in [
        (&*plain, json!({ "sku": "MUG", "quantity": 1 }), json!({ "sku": 1, "quantity": 1 })),
        (&plain, json!({ "sku": "MUG", "quantity": 1 }), json!({ "sku": "MUG", "quantity": 1.5 })),
        (&plain, json!({ "sku": "MUG" }), json!({ "sku": "MUG", "quantity": null })),
        (
            add_twice,
            json!({ "sku": "MUG" }),
            json!({ "sku": "MUG", "more": { "sku": "MUG", "x": 1 } }),
        ),
        (&page, json!({ "first": 1 }), json!({ "first": 100 })),
    ] {
        for _ in 0..2 {
            assert_eq!(customer.send(document, good.clone()).await.error_code(), None);
        }
        let version = customer.cart().await["version"].take();
        for _ in 0..2 {
            let refused = customer.send(document, bad.clone()).await;
            assert_eq!(refused.error_code(), Some("BAD_REQUEST"), "{bad}");
        }
        assert_eq!(customer.cart().await["version"], version, "{bad}");
    }
}

#[tokio::test]
async fn what_other_graphql_libraries_send_is_accepted() {
    let app = shop_with_a_mug().await;
    let guest = app.guest();

    let add = "mutation($version: Int, $lines: [CartLineInput!]!) {
        cartLinesUpdate(lines: [], expectedVersion: $version) { __typename }
        cartLinesAdd(lines: $lines) { cart { totalQuantity } } }";
    let variables = json!({ "version": 0.0, "lines": [{ "sku": "MUG", "quantity": 2.0 }] });
    let data = guest.send(add, variables).await.body["data"].take();
    assert_eq!(data["cartLinesAdd"]["cart"]["totalQuantity"], 2);
    let page = "query($first: Int) { products(first: $first) { nodes { sku } } }";
    assert_rejected(&guest.send(page, json!({ "first": 1.5 })).await, "first");
    assert_rejected(&guest.send(page, json!({ "first": 1e10 })).await, "to 2147483647");

    let unnamed = json!({ "query": "{ __typename }", "operationName": "" });
    assert_eq!(answer(post(&guest).json(&unnamed)).await.field(), "Query");

    let admin = app.admin().await;
    let name_product = async |literal: &str| {
        let document = format!(
            r#"mutation {{ # " is no string here
                productsUpsert(products: [{{ sku: "A", price: "1", name: {literal} }}]) {{ products {{ name }} }} }}"#
        );
        admin.send(&document, json!({})).await
    };
    for (literal, name) in [
        (r#""\uD83D\uDE00 \ud83d\ude00 \u{1F600} 😀""#, "😀 😀 😀 😀"),
        (r#""\u{22}\u{5c}\u00e9\u00e9\"\u{0000e9}""#, r#""\éé"é"#),
        (r#""\\u{41}""#, r"\u{41}"),
        (r#""""a " \u{41}""""#, r#"a " \u{41}"#),
    ] {
        assert_eq!(name_product(literal).await.field()["products"][0]["name"], name);
    }
    for literal in
        [r#""\uD83D""#, r#""\uDE00\uD83D""#, r#""\u{D83D}""#, r#""\u{110000}""#, r#""\u{}""#]
    {
        assert_rejected(&name_product(literal).await, "expected");
    }
}
