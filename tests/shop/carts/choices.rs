//! What belongs to a cart as a whole: its attributes, its currency and the time of its last change.

use super::attributes::{add, add_print, attributes, change, described, read};
use super::both_kinds;
use crate::audit::assert_clean;
use crate::orders::{faults, shop_with_mugs};
use crate::support::*;

const GUEST_CHECKOUT: (&str, &str) = ("RUSHCART_GUEST_CHECKOUT", "true");

async fn set_attributes(shopper: &Client, pairs: &[(&str, &str)]) -> Value {
    let mutation = format!("cartAttributesSet(attributes: {})", attributes(pairs));
    change(shopper, &mutation).await.accepted()["cart"].take()
}

async fn set_currency(shopper: &Client, code: &str) -> Value {
    let mutation = format!("cartCurrencySet(currencyCode: {code:?})");
    change(shopper, &mutation).await.accepted()["cart"].take()
}

async fn check_out(shopper: &Client, pairs: &[(&str, &str)]) -> Value {
    let document = format!(
        r#"mutation {{ checkout(input: {{ idempotencyKey: "k", email: "a@example.com", attributes: {} }}) {{
            order {{ attributes {{ key value }} }} {USER_ERRORS} }} }}"#,
        attributes(pairs)
    );
    shopper.call(&document, json!({})).await
}

#[tokio::test]
async fn attributes_follow_the_cart_and_only_a_change_moves_its_time() {
    let (app, _admin) = shop_with_mugs(&[]).await;
    let second = app.start_instance().await;
    for shopper in both_kinds(&app) {
        assert_eq!(read(&shopper).await["updatedAt"], Value::Null);
        let cart = set_attributes(&shopper, &[("Note", "For Ada")]).await;
        assert_eq!(cart["attributes"], json!([{ "key": "Note", "value": "For Ada" }]));
        assert!(cart["updatedAt"].is_string());

        assert_eq!(read(&shopper.on(&second)).await, cart);
        assert_eq!(set_attributes(&shopper, &[("Note", "For Ada")]).await, cart);
        let stale = change(&shopper, "cartAttributesSet(attributes: [], expectedVersion: 0)").await;
        assert_eq!(faults(&stale), ["VERSION_CONFLICT expectedVersion"]);
    }
    assert_clean(&app).await;
}

#[tokio::test]
async fn checkout_takes_the_selected_lines_and_the_attributes_and_its_input_wins() {
    let (app, _admin) = shop_with_mugs(&[GUEST_CHECKOUT]).await;
    for shopper in both_kinds(&app) {
        let ada = add_print(&shopper, "MUG", 1, "Ada").await["lines"][0]["id"].take();
        add_print(&shopper, "MUG", 2, "Grace").await;
        let leave_ada = format!("cartLinesUpdate(lines: [{{ id: {ada}, selected: false }}])");
        change(&shopper, &leave_ada).await.accepted();
        set_attributes(&shopper, &[("Note", "Hello"), ("Wrap", "Red")]).await;

        let keys = Vec::from_iter((0..49).map(|number| number.to_string()));
        let many = Vec::from_iter(keys.iter().map(|key| (key.as_str(), "")));
        assert_eq!(faults(&check_out(&shopper, &many).await), ["LIMIT_EXCEEDED input.attributes"]);
        let placed = check_out(&shopper, &[("Wrap", "Blue")]).await.accepted();

        let expected =
            json!([{ "key": "Note", "value": "Hello" }, { "key": "Wrap", "value": "Blue" }]);
        assert_eq!(placed["order"]["attributes"], expected);
        let left = read(&shopper).await;
        assert_eq!(described(&left), ["1 MUG Ada"]);
        assert_eq!(left["attributes"], json!([]));
    }
    assert_clean(&app).await;
}

#[tokio::test]
async fn another_currency_reprices_every_line_without_a_changed_price() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let price_tea = async |dollars: &str, yen: &str| {
        let prices = json!([{ "amount": yen, "currencyCode": "JPY" }]);
        let tea = json!({ "sku": "TEA", "name": "Tea", "price": dollars, "prices": prices, "initialStock": 9 });
        admin.products_upsert(json!([tea])).await.accepted();
    };
    let problems = |cart: &Value| {
        Value::from_iter(cart["lines"].list().iter().map(|line| line["problems"].clone()))
    };
    for shopper in both_kinds(&app) {
        price_tea("4", "600").await;
        shopper.fill_cart(&[("TEA", 1), ("MUG", 1)]).await;
        price_tea("5", "700").await;
        assert_eq!(problems(&set_currency(&shopper, "USD").await), json!([["PRICE_CHANGED"], []]));

        let in_yen = set_currency(&shopper, "jpy").await;
        assert_eq!(problems(&in_yen), json!([[], ["PRODUCT_UNAVAILABLE"]]));
        assert_eq!(
            in_yen["lines"][0]["unitPrice"],
            json!({ "amount": "700", "currencyCode": "JPY" })
        );
        assert_eq!(in_yen["lines"][1]["priceWhenAdded"]["amount"], "0");
        assert_eq!(
            faults(&add(&shopper, "MUG", 1, &[]).await),
            ["PRODUCT_UNAVAILABLE lines.0.sku"]
        );

        price_tea("6", "800").await;
        assert_eq!(problems(&read(&shopper).await)[0], json!(["PRICE_CHANGED"]));
        assert_eq!(problems(&set_currency(&shopper, "USD").await), json!([[], []]));
    }
}

#[tokio::test]
async fn what_a_guest_chooses_during_their_checkout_stays_in_the_cart() {
    let (app, _admin) = shop_with_mugs(&[GUEST_CHECKOUT]).await;
    let guest = app.guest();
    add_print(&guest, "MUG", 1, "Ada").await;
    set_attributes(&guest, &[("Note", "Hello"), ("Wrap", "Red")]).await;
    let mut postgres = app.postgres().await;
    let lock = postgres.transaction().await.unwrap();
    lock.batch_execute("SELECT FROM products FOR UPDATE").await.unwrap();

    let other_tab = async {
        let waiting = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("the checkout to wait", async || app.count(waiting).await > 0).await;
        add_print(&guest, "MUG", 1, "Grace").await;
        set_attributes(&guest, &[("Note", "Goodbye"), ("Wrap", "Red")]).await;
        lock.commit().await.unwrap();
    };
    let (placed, ()) = tokio::join!(check_out(&guest, &[]), other_tab);

    assert_eq!(placed.accepted()["order"]["attributes"][0]["value"], "Hello");
    let left = read(&guest).await;
    assert_eq!(described(&left), ["1 MUG Grace"]);
    assert_eq!(left["attributes"], json!([{ "key": "Note", "value": "Goodbye" }]));
}

#[tokio::test]
async fn attributes_count_towards_the_budget_for_guests() {
    let redis = OwnRedis::start().await;
    let url = redis.url();
    let (app, _admin) =
        shop_with_mugs(&[("REDIS_URL", &url), ("RUSHCART_GUEST_BUDGET_MIB", "1")]).await;
    let keys = Vec::from_iter((0..16).map(|number| number.to_string()));
    let text = "x".repeat(2_000);
    let notes = attributes(&Vec::from_iter(keys.iter().map(|key| (key.as_str(), text.as_str()))));
    let set_notes =
        format!("mutation {{ cartAttributesSet(attributes: {notes}) {{ __typename }} }}");
    let first = app.guest();
    set_attributes(&first, &[("Note", "Hello")]).await;

    // A mebibyte holds 32 such carts at most.
    let mut refused = 0;
    for _ in 0..33 {
        let answer = app.guest().send(&set_notes, json!({})).await;
        refused += usize::from(answer.error_code() == Some("UNAVAILABLE"));
    }

    assert!((1..33).contains(&refused), "{refused}");
    set_attributes(&first, &[]).await;
}
