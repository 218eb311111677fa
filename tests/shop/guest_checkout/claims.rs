//! An account claims a guest's order.

use super::{EMAIL, ON, check_out, guest_with, holder, start};
use crate::{
    audit::{assert_clean, complaints},
    orders::{faults, shop_with_mugs, timeline},
    support::*,
};

pub const CLAIM: &str = "mutation($token: String!) { orderClaim(orderToken: $token) {
    order { id version status customer { id email } } userErrors { code field message } } }";

/// Claims the order of this checkout's payload.
pub async fn claim(customer: &Client, placed: &Value) -> Value {
    customer.call(CLAIM, json!({ "token": placed["orderToken"] })).await
}

async fn order_as_guest(app: &TestApp, mugs: i64) -> Value {
    check_out(&guest_with(app, &[("MUG", mugs)]).await, "k").await.accepted()
}

#[tokio::test]
async fn a_claimed_order_is_the_accounts_keeps_its_email_and_is_announced_once() {
    let (app, admin) = start().await;
    let placed = order_as_guest(&app, 1).await;
    let id = placed["order"].id();
    let customer = app.password_customer("ann@example.com").await;
    let mut followed = customer.subscribe("subscription { ordersUpdated { id } }", json!({})).await;
    assert_eq!(followed.next().await, Some(json!([])));

    let claimed = claim(&customer, &placed).await.accepted();

    let owner = json!({ "id": customer.viewer().await["id"], "email": EMAIL });
    assert_eq!(claimed["order"]["customer"], owner);
    assert_eq!(claim(&customer, &placed).await, claimed);
    assert_eq!(followed.next().await, Some(json!([{ "id": id }])));
    assert_eq!(timeline(&customer, id).await, ["CREATED", "CLAIMED"]);
    let updates = format!(
        "SELECT count(*) FROM events WHERE event_type = 'order.updated'
         AND body::jsonb #> '{{data,order,customer}}' @> '{owner}'"
    );
    assert_eq!(app.count(&updates).await, 1);
    assert_eq!(admin.by_id("order", id, "customer { id email }").await["customer"], owner);
    let found = app.dashboard().await.open(&format!("/admin/orders/all?q={EMAIL}")).await;
    assert!(found.body.contains(id));
    customer.order_pay_sandbox(id).await.accepted();
    assert_clean(&app).await;
}

#[tokio::test]
async fn the_token_its_socket_and_a_retry_of_the_checkout_stop_reaching_the_order() {
    let (app, _) = start().await;
    let guest = guest_with(&app, &[("MUG", 1)]).await;
    let placed = check_out(&guest, "k").await.accepted();
    let holder = holder(&app, &placed);
    let mut socket = holder.socket().await;

    claim(&app.customer(), &placed).await.accepted();

    let read = format!("{{ order(id: {}) {{ id }} }}", placed["order"]["id"]);
    assert_eq!(holder.send(&read, json!({})).await.error_code(), Some("UNAUTHENTICATED"));
    assert_eq!(socket.receive().await, Err(4403));
    let retried = check_out(&guest, "k").await;
    assert_eq!(retried.user_error_codes(), ["INVALID_STATE"]);
    assert!(retried["order"].is_null() && retried["orderToken"].is_null());
    guest.fill_cart(&[("MUG", 2)]).await;
    assert_eq!(check_out(&guest, "next").await.accepted()["order"].quantities(), [("MUG", 2)]);
}

#[tokio::test]
async fn of_many_accounts_that_claim_at_once_one_gets_the_order() {
    let (app, _) = start().await;
    let placed = order_as_guest(&app, 1).await;
    let customers = [(); 6].map(|()| app.customer());

    let answers = in_parallel(customers.iter().map(|customer| claim(customer, &placed))).await;

    let refusals = Vec::from_iter(answers.iter().flat_map(faults));
    assert_eq!(refusals, ["NOT_FOUND orderToken"; 5]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_token_that_is_damaged_or_expired_claims_nothing() {
    let (app, admin) = start().await;
    let placed = order_as_guest(&app, 1).await;
    let token = placed["orderToken"].text();
    let customer = app.customer();
    app.run_sql("UPDATE customers SET created_at = now() - interval '91 days'").await;

    for token in ["", &token[..token.len() - 4], token] {
        let refused = claim(&customer, &json!({ "orderToken": token })).await;
        assert_eq!(faults(&refused), ["NOT_FOUND orderToken"], "{token}");
    }
    assert_eq!(timeline(&admin, placed["order"].id()).await, ["CREATED"]);
    assert!(customer.order(placed["order"].id()).await.is_null());
}

#[tokio::test]
async fn only_an_unpaid_order_must_fit_the_accounts_caps() {
    let (app, _) = shop_with_mugs(&[ON, ("RUSHCART_MAX_UNPAID_UNITS", "3")]).await;
    let placed = order_as_guest(&app, 2).await;
    let customer = app.customer();
    customer.place_order(&[("MUG", 2)]).await;

    assert_eq!(faults(&claim(&customer, &placed).await), ["LIMIT_EXCEEDED orderToken"]);

    holder(&app, &placed).order_pay_sandbox(placed["order"].id()).await.accepted();
    assert_eq!(claim(&customer, &placed).await.accepted()["order"]["status"], "PAID");
}

#[tokio::test]
async fn claimed_units_count_towards_a_limit_even_past_it() {
    let (app, admin) = start().await;
    let placed = order_as_guest(&app, 3).await;
    let limit = json!({ "maxPerCustomer": 2, "limitFrom": seconds_from_now(-3600) });
    admin.change_product("MUG", limit).await;
    let customer = app.customer();

    claim(&customer, &placed).await.accepted();

    customer.fill_cart(&[("MUG", 1)]).await;
    assert_eq!(customer.checkout().await.user_error_codes(), ["LIMIT_EXCEEDED"]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn the_audit_names_a_claimed_order_whose_token_would_still_work() {
    let (app, _) = start().await;
    let placed = order_as_guest(&app, 1).await;
    claim(&app.customer(), &placed).await.accepted();

    app.run_sql("INSERT INTO customers (id, email) SELECT claimed_from, guest_email FROM orders")
        .await;

    let (checks, printed) = complaints(&app).await;
    assert_eq!(checks, "guest");
    assert!(printed.contains(placed["order"].id()), "{printed}");
}
