//! What arrives during or after an erasure.

use std::collections::BTreeSet;

use super::{traces::traces, *};
use crate::{
    audit::assert_clean,
    drops::draw_terms,
    orders::{act, address_in, make_overdue, mark_paid, shop_with_mugs},
};

#[tokio::test]
async fn an_erased_order_takes_no_address_and_a_late_payment_is_owed_back() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = ann(&app);
    let paid = order_with_address(&customer).await;
    let expired = order_with_address(&customer).await;
    customer.order_pay_sandbox(&paid).await.accepted();
    make_overdue(&app, &expired).await;
    erase_once_possible(&admin, customer.viewer().await.id()).await;

    let addressed = act(&admin, "orderShippingAddressSet", &paid, &address_in("DE")).await;
    let late = mark_paid(&admin, &expired, "9.50", "late").await;

    assert_eq!(addressed.user_error_codes(), ["INVALID_STATE"]);
    assert_eq!(late["order"]["paymentStatus"], "REFUND_DUE");
    assert_clean(&app).await;
}

/// Runs `write` so that it meets the locks of the customer's erasure.
async fn during_erasure<T>(app: &TestApp, id: &str, write: impl Future<Output = T>) -> T {
    let admin = app.admin().await;
    let postgres = app.postgres().await;
    postgres.batch_execute("BEGIN; LOCK dead_letters").await.unwrap();
    let write_meanwhile = async {
        app.until_blocked().await;
        let release = async {
            app.until_blocked_at_least(2).await;
            postgres.batch_execute("COMMIT").await.unwrap();
        };
        tokio::join!(write, release).0
    };
    let (erased, written) = tokio::join!(erase(&admin, id), write_meanwhile);
    erased.accepted();
    written
}

#[tokio::test]
async fn a_write_that_races_the_erasure_starts_afresh_or_finds_the_account_gone() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = ann(&app);
    let id = customer.viewer().await.id().to_owned();
    customer.fill_cart(&[("MUG", 3)]).await;

    let cart = during_erasure(&app, &id, customer.fill_cart(&[("MUG", 1)])).await;
    assert_eq!(cart.quantities(), [("MUG", 1)]);
    assert_eq!(export(&admin, &id).await["cart"][0]["quantity"], 1);

    // A customer who has only taken part in sales has no cart yet.
    app.run_sql("DELETE FROM carts").await;
    let cart = during_erasure(&app, &id, customer.fill_cart(&[("MUG", 2)])).await;
    assert_eq!(cart.quantities(), [("MUG", 2)]);

    let guest = app.guest();
    guest.fill_cart(&[("MUG", 1)]).await;
    let merging = customer.with_guest_token(&guest.guest_token().unwrap());
    let merge = merging.call("mutation { cartMergeStart { cartMerge { id } } }", json!({}));
    assert_eq!(during_erasure(&app, &id, merge).await["cartMerge"], Value::Null);

    let member = app.password_customer("member@example.com").await;
    let id = member.viewer().await.id().to_owned();
    let add = member
        .send(r#"mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { __typename } }"#, json!({}));
    assert_eq!(during_erasure(&app, &id, add).await.error_code(), Some("UNAUTHENTICATED"));

    let id = ann(&app).viewer().await.id().to_owned();
    customer.fill_cart(&[("MUG", 1)]).await;
    let checkout = customer.checkout_with(json!({ "idempotencyKey": "key" }));
    assert_eq!(during_erasure(&app, &id, checkout).await.user_error_codes(), ["CART_EMPTY"]);

    let mut terms = draw_terms();
    terms["items"] = json!([{ "sku": "MUG", "price": "1", "quantity": 1 }]);
    let draw = json!({ "id": admin.seckill_create(terms).await.accepted()["seckill"].id() });
    let enter = "mutation($id: ID!) { seckillEnter(id: $id) { ticket { status } } }";
    customer.fill_cart(&[("MUG", 1)]).await;
    let entered = during_erasure(&app, &id, customer.call(enter, draw.clone())).await;
    assert_eq!(entered["ticket"]["status"], "ENTERED");
    let member = app.password_customer("member@example.com").await;
    let id = member.viewer().await.id().to_owned();
    let refused = during_erasure(&app, &id, member.send(enter, draw)).await;
    assert_eq!(refused.error_code(), Some("UNAUTHENTICATED"));
    assert_clean(&app).await;
}

#[tokio::test]
async fn what_redis_held_during_an_outage_goes_when_it_is_back() {
    let app = TestApp::builder().proxy(Server::Redis).start().await;
    let admin = app.admin().await;
    let customer = app.password_customer(ANNS_EMAIL).await;
    admin.create_product("MUG", "9.50", 10).await;
    customer.fill_cart(&[("MUG", 1)]).await;
    let id = customer.viewer().await.id().to_owned();
    assert_eq!(app.redis_keys("*{cart:*}").await.len(), 1);
    app.proxy(Server::Redis).cut();

    erase(&admin, &id).await.accepted();
    app.proxy(Server::Redis).restore();

    let has_cached_lines =
        async || traces(&app, &["Product MUG"]).await.iter().any(|place| place.contains("{cart:"));
    eventually_eq(has_cached_lines, false).await;
    assert_eq!(traces(&app, &ANN).await, BTreeSet::new());
}
