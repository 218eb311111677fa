//! A sale before its start: hidden, corrected, and created only once.

use super::*;
use crate::orders::stock;

fn tomorrow() -> Value {
    json!({ "startsAt": seconds_from_now(86_400), "endsAt": seconds_from_now(90_000) })
}

fn with(mut terms: Value, name: &str, value: impl Into<Value>) -> Value {
    terms[name] = value.into();
    terms
}

#[tokio::test]
async fn until_it_is_visible_a_sale_answers_everybody_but_admins_as_one_that_does_not_exist() {
    let terms = with(tomorrow(), "visibleFrom", seconds_from_now(600));
    let terms = with(terms, "entriesOpenAt", seconds_from_now(900));
    let sale = TestSale::start(&[1], terms).await;
    let customer = sale.app.customer();
    let unknown_id = uuid::Uuid::new_v4().to_string();
    let listed = async |caller: &Client| {
        caller.call("{ seckills { nodes { id } } }", json!({})).await["nodes"].list().len()
    };
    let watch = "subscription($id: ID!) { seckillStock(id: $id) { total } }";

    assert_eq!([listed(&sale.admin).await, listed(&customer).await], [1, 0]);
    assert_eq!(sale.admin.seckill(&sale.id).await.id(), sale.id);
    assert_eq!(sale.read("id").await, Value::Null);
    let mut admins_view = sale.admin.subscribe(watch, json!({ "id": sale.id })).await;
    assert_eq!(admins_view.next().await.unwrap()["total"], 1);
    for id in [&sale.id, &unknown_id] {
        assert_eq!(
            customer.subscribe(watch, json!({ "id": id })).await.error_code().await,
            "NOT_FOUND"
        );
    }
    for mutation in [
        "seckillBuy",
        "seckillWaitlistJoin",
        "seckillWaitlistLeave",
        "seckillEnter",
        "seckillWithdraw",
    ] {
        let answer = customer.act_on(mutation, &sale.id, "").await;
        assert_eq!(answer.user_error_codes(), ["NOT_FOUND"], "{mutation}");
        assert_eq!(answer, customer.act_on(mutation, &unknown_id, "").await, "{mutation}");
    }

    sale.update(json!({ "visibleFrom": null })).await.accepted();
    assert_eq!(listed(&customer).await, 1);
    assert_eq!(customer.seckill_buy(&sale.id).await.user_error_codes(), ["NOT_STARTED"]);
}

#[tokio::test]
async fn anything_can_be_corrected_until_the_sale_opens_and_little_afterwards() {
    let sale = TestSale::start(&[5, 5], tomorrow()).await;
    let corrected = json!([{ "sku": "SHOE-1", "price": "80", "quantity": ON_HAND }]);

    sale.update(json!({ "items": corrected, "perCustomerLimit": 2 })).await.accepted();

    assert_eq!(
        [stock(&sale.admin, "SHOE-0").await.1, stock(&sale.admin, "SHOE-1").await.1],
        [0, ON_HAND]
    );
    sale.update(json!({ "startsAt": seconds_from_now(-1) })).await.accepted();
    let buyer = sale.app.customer();
    let ticket = sale.ask(&buyer, "seckillBuy", json!({ "quantity": 2 })).await.accepted();
    let order = buyer.settled_ticket(ticket["ticket"].id()).await["order"].take();
    assert_eq!(buyer.order(order.id()).await["total"]["amount"], "160.00");

    let too_late = json!({ "name": "Runner", "items": items(&[1]), "passRequired": true });
    assert_eq!(
        faults(&sale.update(too_late).await),
        ["INVALID_STATE input.passRequired", "INVALID_STATE input.items"]
    );
    assert_eq!(sale.read("name").await["name"], Value::Null);
    // A term that is sent again as it stands is no change.
    let allowed = json!({
        "name": "Runner",
        "items": corrected,
        "endsAt": seconds_from_now(600),
        "paymentWindowSeconds": 90,
    });
    sale.update(allowed).await.accepted();
    assert_eq!(
        sale.read("name paymentWindowSeconds").await,
        json!({ "name": "Runner", "paymentWindowSeconds": 90 })
    );
    assert_eq!(sale.each_item("held").await, [2]);
    assert_clean(&sale.app).await;

    sale.manage("seckillEnd").await;
    assert_eq!(faults(&sale.update(json!({ "name": "Gone" })).await), ["INVALID_STATE id"]);
}

#[tokio::test]
async fn times_out_of_order_are_named_and_change_nothing() {
    let sale = TestSale::start(&[1], tomorrow()).await;
    let before = sale.admin.seckill(&sale.id).await;
    let [soon, later, after_the_start] = [600, 900, 87_000].map(seconds_from_now);

    for (input, field) in [
        (json!({ "endsAt": soon }), "endsAt"),
        (json!({ "endsAt": null }), "endsAt"),
        (json!({ "visibleFrom": after_the_start }), "visibleFrom"),
        (json!({ "visibleFrom": later, "earlyAccessAt": soon }), "visibleFrom"),
        (json!({ "visibleFrom": later, "entriesOpenAt": soon }), "visibleFrom"),
        (json!({ "earlyAccessAt": after_the_start }), "earlyAccessAt"),
        (json!({ "earlyAccessAt": soon, "entriesOpenAt": soon }), "earlyAccessAt"),
        (json!({ "entriesOpenAt": after_the_start }), "entriesOpenAt"),
        (
            json!({ "entriesOpenAt": seconds_from_now(-9), "startsAt": seconds_from_now(-1) }),
            "startsAt",
        ),
    ] {
        assert_eq!(
            faults(&sale.update(input.clone()).await),
            [format!("INVALID_INPUT input.{field}")],
            "{input}"
        );
    }
    assert_eq!(sale.admin.seckill(&sale.id).await, before);
}

#[tokio::test]
async fn creating_a_sale_or_adding_stock_again_with_the_same_key_sets_units_aside_once() {
    let sale = TestSale::start(&[1], json!({})).await;
    let input = with(with(tomorrow(), "items", items(&[10])), "idempotencyKey", "k");

    let created = in_parallel((0..5).map(|_| sale.admin.seckill_create(input.clone()))).await;
    let added =
        in_parallel((0..5).map(|_| sale.add_stock(json!({ "quantity": 100, "key": "k" })))).await;

    assert!(created.iter().all(|answer| answer.clone().accepted() == created[0]));
    assert!(added.iter().all(|answer| answer.user_error_codes().is_empty()));
    let other_terms = sale.admin.seckill_create(with(input, "name", "Other")).await;
    assert_eq!(other_terms.user_error_codes(), ["IDEMPOTENCY_KEY_REUSED"]);
    let other_units = sale.add_stock(json!({ "quantity": 1, "key": "k" })).await;
    assert_eq!(other_units.user_error_codes(), ["IDEMPOTENCY_KEY_REUSED"]);
    assert_eq!(stock(&sale.admin, "SHOE-0").await, (ON_HAND, 111));
}

#[tokio::test]
async fn a_sale_with_an_order_has_opened_whatever_the_clock_of_postgres_says() {
    let sale = TestSale::start(&[2], json!({})).await;
    sale.app.customer().win(&sale.id).await;
    // The sale now looks as it would if Redis's clock were ahead of Postgres's.
    sale.app.run_sql("UPDATE seckills SET starts_at = ends_at - interval '1 second'").await;

    let answer = sale.update(json!({ "items": items(&[5]) })).await;

    assert_eq!(faults(&answer), ["INVALID_STATE input.items"]);
    assert_eq!(sale.app.count("SELECT ordered FROM seckill_items").await, 1);
}
