//! Lines with attributes: how they are told apart, named, limited and ordered.

use super::both_kinds;
use crate::audit::{assert_clean, complaints};
use crate::orders::{faults, shop_with_mugs};
use crate::support::*;

pub const FULL_CART: &str = "id version guestToken updatedAt attributes { key value }
    lines { id sku quantity selected problems attributes { key value }
            unitPrice { amount currencyCode } priceWhenAdded { amount } }";

/// Runs a cart mutation that is given with its arguments, and returns its payload.
pub async fn change(shopper: &Client, mutation: &str) -> Value {
    let document = format!("mutation {{ {mutation} {{ cart {{ {FULL_CART} }} {USER_ERRORS} }} }}");
    shopper.call(&document, json!({})).await
}

pub async fn read(shopper: &Client) -> Value {
    shopper.call(&format!("{{ cart {{ {FULL_CART} }} }}"), json!({})).await
}

/// Writes attributes as a GraphQL value.
pub fn attributes(pairs: &[(&str, &str)]) -> String {
    let one = |(key, value): &(&str, &str)| format!("{{ key: {key:?}, value: {value:?} }}");
    format!("[{}]", Vec::from_iter(pairs.iter().map(one)).join(", "))
}

pub async fn add(shopper: &Client, sku: &str, quantity: i64, pairs: &[(&str, &str)]) -> Value {
    let line =
        format!("{{ sku: {sku:?}, quantity: {quantity}, attributes: {} }}", attributes(pairs));
    change(shopper, &format!("cartLinesAdd(lines: [{line}])")).await
}

/// Adds units with one attribute, and returns the cart.
pub async fn add_print(shopper: &Client, sku: &str, quantity: i64, print: &str) -> Value {
    add(shopper, sku, quantity, &[("Print", print)]).await.accepted()["cart"].take()
}

/// Describes each line of a cart as in `2 MUG Ada`, with the values of its attributes.
pub fn described(cart: &Value) -> Vec<String> {
    let describe = |line: &Value| {
        let values =
            line["attributes"].list().iter().map(|pair| format!(" {}", pair["value"].text()));
        format!("{} {}{}", line["quantity"], line["sku"].text(), String::from_iter(values))
    };
    cart["lines"].list().iter().map(describe).collect()
}

async fn update(shopper: &Client, fields: &str) -> Value {
    change(shopper, &format!("cartLinesUpdate(lines: [{{ {fields} }}])")).await
}

#[tokio::test]
async fn a_line_is_its_sku_and_its_attributes_in_any_order() {
    let (app, _admin) = shop_with_mugs(&[]).await;
    for shopper in both_kinds(&app) {
        add(&shopper, "MUG", 1, &[("Front", "A"), ("Back", "B")]).await.accepted();
        add(&shopper, "MUG", 1, &[("Front", "B"), ("Back", "A")]).await.accepted();
        add(&shopper, "MUG", 1, &[]).await.accepted();
        add(&shopper, "MUG", 2, &[("Back", "B"), ("Front", "A")]).await.accepted();

        let cart = read(&shopper).await;
        assert_eq!(described(&cart), ["3 MUG A B", "1 MUG B A", "1 MUG"]);
        assert_eq!(cart["lines"][2].id(), format!("{}:MUG", cart.id()));
        assert_ne!(cart["lines"][0].id(), cart["lines"][1].id());
    }
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_sku_names_the_plain_line_or_the_only_one_and_an_id_names_any() {
    let (app, _admin) = shop_with_mugs(&[]).await;
    for shopper in both_kinds(&app) {
        add_print(&shopper, "MUG", 1, "Ada").await;
        update(&shopper, r#"sku: "MUG", quantity: 2"#).await.accepted();
        let cart = add_print(&shopper, "MUG", 1, "Grace").await;
        let ambiguous = update(&shopper, r#"sku: "MUG", quantity: 0"#).await;
        assert_eq!(faults(&ambiguous), ["INVALID_INPUT lines.0.sku"]);
        assert_eq!(ambiguous["cart"], cart);

        shopper.fill_cart(&[("MUG", 1)]).await;
        update(&shopper, r#"sku: "MUG", quantity: 3"#).await.accepted();
        update(&shopper, &format!("id: {}, quantity: 4", cart["lines"][1]["id"])).await.accepted();
        assert_eq!(described(&read(&shopper).await), ["2 MUG Ada", "4 MUG Grace", "3 MUG"]);

        let remove_ada = format!("cartLinesRemove(ids: [{}])", cart["lines"][0]["id"]);
        for _ in 0..2 {
            let removed = change(&shopper, &remove_ada).await.accepted();
            assert_eq!(described(&removed["cart"]), ["4 MUG Grace", "3 MUG"]);
        }
        let emptied = change(&shopper, r#"cartLinesRemove(skus: ["MUG"])"#).await.accepted();
        assert_eq!(emptied["cart"]["lines"], json!([]));
    }
}

#[tokio::test]
async fn new_attributes_keep_a_line_in_its_place_or_join_it_to_their_line_once() {
    let (app, _admin) = shop_with_mugs(&[]).await;
    for shopper in both_kinds(&app) {
        add_print(&shopper, "MUG", 1, "Ade").await;
        let mut cart = add_print(&shopper, "MUG", 2, "Grace").await;

        for (print, expected) in
            [("Ada", &["1 MUG Ada", "2 MUG Grace"][..]), ("Grace", &["3 MUG Grace"])]
        {
            let new = attributes(&[("Print", print)]);
            let fields = format!("id: {}, attributes: {new}", cart["lines"][0]["id"]);
            cart = update(&shopper, &fields).await.accepted()["cart"].take();
            assert_eq!(described(&cart), expected);
            assert_eq!(update(&shopper, &fields).await.accepted()["cart"], cart);
        }
    }
}

#[tokio::test]
async fn a_join_by_sku_cannot_set_a_quantity_which_its_retry_would_give_the_joined_line() {
    let (app, _admin) = shop_with_mugs(&[]).await;
    let shopper = app.customer();
    add(&shopper, "MUG", 1, &[]).await.accepted();
    add_print(&shopper, "MUG", 3, "Ada").await;
    let join = format!(r#"sku: "MUG", attributes: {}"#, attributes(&[("Print", "Ada")]));

    let refused = update(&shopper, &format!("{join}, quantity: 1")).await;

    assert_eq!(faults(&refused), ["INVALID_INPUT lines.0.sku"]);
    for _ in 0..2 {
        assert_eq!(described(&update(&shopper, &join).await.accepted()["cart"]), ["4 MUG Ada"]);
    }
}

#[tokio::test]
async fn stock_and_the_999_count_all_lines_of_a_sku() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.create_products(&["PIN"]).await;
    for shopper in both_kinds(&app) {
        add_print(&shopper, "MUG", 6, "Ada").await;
        let short = add(&shopper, "MUG", 5, &[("Print", "Grace")]).await;
        assert_eq!(faults(&short), ["INSUFFICIENT_STOCK lines.0.quantity"]);
        assert_eq!(short["userErrors"][0]["availableQuantity"], 10);

        let lines = add_print(&shopper, "MUG", 4, "Grace").await["lines"].take();
        let raise = format!("id: {}, quantity: 7", lines[0]["id"]);
        assert_eq!(
            faults(&update(&shopper, &raise).await),
            ["INSUFFICIENT_STOCK lines.0.quantity"]
        );
        let and_lower = format!("{raise} }}, {{ id: {}, quantity: 3", lines[1]["id"]);
        update(&shopper, &and_lower).await.accepted();

        add_print(&shopper, "PIN", 998, "Ada").await;
        assert_eq!(
            faults(&add(&shopper, "PIN", 2, &[]).await),
            ["LIMIT_EXCEEDED lines.0.quantity"]
        );
    }
}

#[tokio::test]
async fn a_cart_that_alone_passes_the_limit_of_a_group_is_refused_at_once() {
    let app = TestApp::start().await;
    let size = |sku| json!({ "sku": sku, "name": sku, "price": "1", "initialStock": 9, "group": "tee", "maxPerCustomer": 3 });
    let mut unlimited = size("L");
    unlimited["maxPerCustomer"].take();
    app.admin().await.products_upsert(json!([size("S"), size("M"), unlimited])).await.accepted();
    for shopper in both_kinds(&app) {
        add_print(&shopper, "S", 1, "Ada").await;
        add_print(&shopper, "S", 1, "Grace").await;

        let refused = add(&shopper, "M", 2, &[]).await;

        assert_eq!(faults(&refused), ["LIMIT_EXCEEDED lines.0.quantity"]);
        assert_eq!(refused["userErrors"][0]["availableQuantity"], 1);
        add(&shopper, "M", 1, &[]).await.accepted();
        let raised = update(&shopper, r#"sku: "M", quantity: 2"#).await;
        assert_eq!(faults(&raised), ["LIMIT_EXCEEDED lines.0.quantity"]);
        let sibling = add(&shopper, "L", 1, &[]).await;
        assert_eq!(faults(&sibling), ["LIMIT_EXCEEDED lines.0.quantity"]);
    }
}

#[tokio::test]
async fn bad_input_names_its_field_and_changes_nothing() {
    let (app, _admin) = shop_with_mugs(&[]).await;
    let foreign = add_print(&app.customer(), "MUG", 1, "Ada").await["lines"][0]["id"].take();
    let adding = |pairs: &[(&str, &str)]| {
        format!(r#"cartLinesAdd(lines: [{{ sku: "MUG", attributes: {} }}])"#, attributes(pairs))
    };
    let updating = |fields: String| format!("cartLinesUpdate(lines: [{{ {fields} }}])");
    let keys = Vec::from_iter((0..11).map(|number| number.to_string()));
    let eleven = Vec::from_iter(keys.iter().map(|key| (key.as_str(), "")));
    let twice = attributes(&[("a", "1"), ("a", "2")]);
    let cases = [
        (adding(&[("a", "1"), ("a", "2")]), "INVALID_INPUT lines.0.attributes.1.key"),
        (adding(&[(" ", "1")]), "INVALID_INPUT lines.0.attributes.0.key"),
        (adding(&[(&"k".repeat(65), "")]), "INVALID_INPUT lines.0.attributes.0.key"),
        (adding(&[("a", &"v".repeat(501))]), "INVALID_INPUT lines.0.attributes.0.value"),
        (adding(&eleven), "LIMIT_EXCEEDED lines.0.attributes"),
        (
            updating(format!(r#"sku: "MUG", attributes: {twice}"#)),
            "INVALID_INPUT lines.0.attributes.1.key",
        ),
        (updating(format!("id: {foreign}, quantity: 0")), "NOT_FOUND lines.0.id"),
        (updating(format!(r#"id: {foreign}, sku: "MUG""#)), "INVALID_INPUT lines.0.id"),
        (updating("quantity: 2".into()), "INVALID_INPUT lines.0.id"),
        (format!("cartLinesRemove(ids: [{foreign}])"), "NOT_FOUND ids.0"),
        ("cartLinesRemove".into(), "INVALID_INPUT ids"),
        (format!("cartAttributesSet(attributes: {twice})"), "INVALID_INPUT attributes.1.key"),
        (r#"cartCurrencySet(currencyCode: "DOGE")"#.into(), "INVALID_INPUT currencyCode"),
    ];
    for shopper in both_kinds(&app) {
        let cart = add_print(&shopper, "MUG", 1, "Ada").await;
        for (mutation, fault) in &cases {
            let refused = change(&shopper, mutation).await;
            assert_eq!(faults(&refused), [*fault], "{mutation}");
            assert_eq!(refused["cart"], cart, "{mutation}");
        }
    }
}

#[tokio::test]
async fn the_attributes_of_a_cart_and_its_lines_share_32_kib() {
    let (app, _admin) = shop_with_mugs(&[]).await;
    let keys = Vec::from_iter((10..26).map(|number| number.to_string()));
    let text = "x".repeat(2_000);
    let notes = attributes(&Vec::from_iter(keys.iter().map(|key| (key.as_str(), text.as_str()))));
    let set_notes = format!("cartAttributesSet(attributes: {notes})");
    for shopper in both_kinds(&app) {
        // The notes leave 736 bytes, and each of these characters takes two.
        change(&shopper, &set_notes).await.accepted();
        let too_long = add(&shopper, "MUG", 1, &[("ab", &"é".repeat(368))]).await;
        assert_eq!(faults(&too_long), ["LIMIT_EXCEEDED lines.0.attributes"]);
        add(&shopper, "MUG", 1, &[("ab", &"é".repeat(367))]).await.accepted();

        let longer = attributes(&[("abc", &"é".repeat(367))]);
        let grown = update(&shopper, &format!(r#"sku: "MUG", attributes: {longer}"#)).await;
        assert_eq!(faults(&grown), ["LIMIT_EXCEEDED lines.0.attributes"]);
        let one_more = set_notes.replace(r#""10""#, r#""100""#);
        assert_eq!(faults(&change(&shopper, &one_more).await), ["LIMIT_EXCEEDED attributes"]);
    }
}

#[tokio::test]
async fn a_retried_add_may_reorder_its_attributes_but_not_change_them() {
    let (app, _admin) = shop_with_mugs(&[]).await;
    let keyed = |pairs: &[(&str, &str)]| {
        let line = format!(r#"{{ sku: "MUG", attributes: {} }}"#, attributes(pairs));
        format!(r#"cartLinesAdd(lines: [{line}], idempotencyKey: "k")"#)
    };
    for shopper in both_kinds(&app) {
        let first = change(&shopper, &keyed(&[("a", "1"), ("b", "2")])).await.accepted();
        assert_eq!(change(&shopper, &keyed(&[("b", "2"), ("a", "1")])).await, first);
        let other = change(&shopper, &keyed(&[("a", "2"), ("b", "1")])).await;
        assert_eq!(other.user_error_codes(), ["IDEMPOTENCY_KEY_REUSED"]);
    }
}

#[tokio::test]
async fn the_audit_finds_a_line_that_is_in_a_cart_twice_and_too_many_units_of_a_sku() {
    let (app, _admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    add(&customer, "MUG", 1, &[("a", "1"), ("b", "2")]).await.accepted();
    add(&customer, "MUG", 1, &[("b", "3"), ("a", "1")]).await.accepted();
    app.instance.terminate().await;
    app.flush_redis().await;

    for (path, damaged, repaired) in
        [("{1,attributes,0,value}", r#""2""#, r#""3""#), ("{1,quantity}", "999", "1")]
    {
        let set = |value| format!("UPDATE carts SET lines = jsonb_set(lines, '{path}', '{value}')");
        app.run_sql(&set(damaged)).await;
        assert_eq!(complaints(&app).await.0, "cart", "{path}");
        app.run_sql(&set(repaired)).await;
        assert_eq!(complaints(&app).await.0, "");
    }
}
