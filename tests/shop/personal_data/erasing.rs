//! What erasing removes, and what it keeps.

use std::collections::BTreeSet;

use reqwest::StatusCode;

use super::{traces::traces, *};
use crate::{
    audit::{assert_clean, complaints},
    drops::{TestSale, draw_terms, published},
    events::Receiver,
    guest_checkout::ON,
    orders::{act, make_overdue, mark_paid, shop_with_mugs},
};

/// The timeline and the audit log quote a payment's reference.
const REFERENCE: &str = "typed by an admin";

#[tokio::test]
async fn nothing_of_the_person_is_left_anywhere_and_the_books_are() {
    let (app, admin) = shop_with_mugs(&[ON]).await;
    let customer = ann(&app);
    let guest = app.guest();
    let other = app.customer_named("bystander");
    let id = customer.viewer().await.id().to_owned();
    let orders = [order_with_address(&customer).await, order_with_address(&guest).await];
    for order in &orders {
        mark_paid(&admin, order, "9.50", order).await.accepted();
    }
    let left_unpaid = order_with_address(&customer).await;
    let page = format!("input: {{ reference: {REFERENCE:?} }}");
    act(&admin, "orderPaymentBegin", &left_unpaid, &page).await.accepted();
    act(&admin, "orderPaymentAbort", &left_unpaid, &format!("reference: {REFERENCE:?}"))
        .await
        .accepted();
    make_overdue(&app, &left_unpaid).await;
    let sale = admin.create_seckill("MUG", 1).await;
    customer.order_pay_sandbox(customer.win(sale.id()).await["order"].id()).await.accepted();
    admin.act_on("seckillEnd", sale.id(), "").await.accepted();
    customer.fill_cart(&[("MUG", 2)]).await;
    guest.fill_cart(&[("MUG", 1)]).await;
    let merging = customer.with_guest_token(&guest.guest_token().unwrap());
    merging.call("mutation { cartMergeStart { __typename } }", json!({})).await;
    let garbled = json!({ "customer": id, "subject": ANNS_SUBJECT });
    app.run_sql(&format!(
        "INSERT INTO outbox (route, is_event, body) VALUES ('merges', false, '{garbled}')"
    ))
    .await;
    eventually_eq(async || app.count("SELECT count(*) FROM dead_letters").await, 1).await;
    export(&admin, &id).await;
    let others_order = other.buy(&[("MUG", 1)]).await;
    let books =
        async || admin.call(&format!("{{ allOrders {{ nodes {{ {ORDER} }} }} }}"), json!({})).await;
    let books_before = books().await;
    let places = traces(&app, &[ANNS_EMAIL, ANNS_SUBJECT, ANNS_STREET, REFERENCE]).await;
    for place in
        ["customers", "orders", "events", "order_timeline", "audit_log", "dead_letters", ":tickets"]
    {
        assert!(places.iter().any(|found| found.ends_with(place)), "{place} in {places:?}");
    }

    let as_guest = customer_of(&admin, &orders[1]).await;
    let refusals = async || erase_with(&admin, &id, &[&as_guest]).await["userErrors"].take();
    eventually_eq(refusals, json!([])).await;

    assert_eq!(traces(&app, &ANN).await, BTreeSet::new());
    assert_eq!(traces(&app, &[REFERENCE]).await, BTreeSet::from(["payment_links".into()]));
    // The id is a hash of the subject. Messages that name it may still fill the cache with an empty cart.
    let by_id = async || {
        Vec::from_iter(
            traces(&app, &[&id]).await.into_iter().filter(|place| !place.contains("{cart:")),
        )
    };
    eventually_eq(by_id, [""; 0]).await;
    let origins = "SELECT (SELECT count(*) FROM guest_checkouts) + count(*) FROM idempotency_keys";
    assert_eq!(app.count(origins).await, 1, "only the other customer's key stays");
    assert_eq!(books().await, books_before);
    assert_eq!(other.order(others_order.id()).await["status"], "PAID");
    assert_clean(&app).await;

    assert_eq!(erase(&admin, &id).await.user_error_codes(), ["NOT_FOUND"]);
    assert_eq!(customer.call("{ orders { nodes { id } } }", json!({})).await["nodes"], json!([]));
    assert_eq!(customer.cart().await.quantities(), []);
    customer.fill_cart(&[("MUG", 1)]).await;
    assert_eq!(customer.cart().await.quantities(), [("MUG", 1)]);
}

#[tokio::test]
async fn a_password_account_is_signed_out_and_another_account_with_its_email_stays() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let account = app.password_customer(ANNS_EMAIL).await;
    let namesake = ann(&app);
    namesake.fill_cart(&[("MUG", 1)]).await;
    let id = account.viewer().await.id().to_owned();
    let mut socket = account.socket().await;

    erase(&admin, &id).await.accepted();

    assert_eq!(socket.receive().await, Err(4403));
    assert_eq!(traces(&app, &[ANNS_EMAIL, "$argon2"]).await, BTreeSet::from(["customers".into()]));
    assert_eq!(app.guest().sign_in(ANNS_EMAIL).await.user_error_codes(), ["INVALID_CREDENTIALS"]);
    assert_eq!(namesake.cart().await.quantities(), [("MUG", 1)]);
    assert_ne!(app.password_customer(ANNS_EMAIL).await.viewer().await.id(), id);
}

#[tokio::test]
async fn a_draw_still_verifies_without_its_winner_and_its_waiters() {
    let mut terms = draw_terms();
    terms["passRequired"] = true.into();
    let sale = TestSale::start(&[1], terms).await;
    let take_part = async |mutation| {
        let customer = sale.app.customer();
        let pass = sale.pass(&customer, json!({ "person": unique("person") })).await;
        sale.ask(&customer, mutation, json!({ "pass": pass })).await.accepted();
        customer.viewer().await
    };
    let first = take_part("seckillEnter").await;
    let second = take_part("seckillEnter").await;
    sale.draw().await;
    eventually_eq(async || sale.read("stock { state }").await["stock"]["state"].take(), "SOLD_OUT")
        .await;
    let latecomer = take_part("seckillWaitlistJoin").await;
    let order = async || {
        sale.admin.call("{ allOrders { nodes { id } } }", json!({})).await["nodes"].get(0).cloned()
    };
    sale.admin
        .order_pay_sandbox(eventually_some("the winner's order", order).await.id())
        .await
        .accepted();
    sale.manage("seckillEnd").await;
    let entries = published(&sale.admin, &sale.id).await;
    let persons = "SELECT count(person) FROM (SELECT person FROM seckill_wins
        UNION ALL SELECT person FROM seckill_waiters UNION ALL SELECT person FROM seckill_entries) AS tickets";
    eventually_eq(async || sale.app.count(persons).await, 4).await;
    assert_eq!(export(&sale.admin, latecomer.id()).await["tickets"][0]["kind"], "WAITLIST");

    for customer in [first, second, latecomer] {
        erase_once_possible(&sale.admin, customer.id()).await;
    }

    assert_eq!(sale.app.count(persons).await, 0);
    assert_eq!(published(&sale.admin, &sale.id).await, entries);
    crate::verify_draw::verify_sale(&sale, &[]).await.success();
    assert_clean(&sale.app).await;
    sale.app.run_sql("UPDATE seckill_waiters SET person = 'somebody'").await;
    assert_eq!(complaints(&sale.app).await.0, "erased");
}

#[tokio::test]
async fn waiting_events_are_delivered_without_the_person() {
    let receiver = Receiver::start(Some(StatusCode::BAD_GATEWAY)).await;
    let (app, admin) = receiver.shop().await;
    let customer = ann(&app);
    let other = app.customer_named("bystander");
    let id = customer.viewer().await.id().to_owned();
    customer.order_cancel(&order_with_address(&customer).await).await.accepted();
    other.fill_cart(&[("MUG", 1)]).await;
    let quoting = json!([{ "key": "id", "value": format!(r#""id":"{id}""#) }]);
    other.checkout_with(json!({ "idempotencyKey": "k", "attributes": quoting })).await.accepted();
    assert!(traces(&app, &ANN).await.contains("events"));

    erase(&admin, &id).await.accepted();

    assert_eq!(traces(&app, &ANN).await, BTreeSet::new());
    assert!(traces(&app, &["bystander"]).await.contains("events"));
    let is_blank = |body: &String| body.contains("order.cancelled") && !body.contains(ANNS_EMAIL);
    eventually("the event to be posted again", async || receiver.bodies().iter().any(is_blank))
        .await;

    assert_clean(&app).await;
    app.run_sql(r#"UPDATE events SET body = replace(body, '"subject": null', '"subject": "a"')"#)
        .await;
    assert_eq!(complaints(&app).await.0, "erased");
}
