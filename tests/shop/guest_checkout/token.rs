//! What an order token allows.

use super::{check_out, guest_with, holder, start};
use crate::audit::complaints;
use crate::orders::act;
use crate::support::*;

const ADDRESS: &str =
    r#"address: { name: "A", lines: ["1 High St"], city: "Leeds", countryCode: "GB" }"#;

#[tokio::test]
async fn an_order_token_reads_follows_addresses_and_cancels_its_order() {
    let (app, _) = start().await;
    let placed = check_out(&guest_with(&app, &[("MUG", 1)]).await, "k").await.accepted();
    let holder = holder(&app, &placed);
    let id = placed["order"].id();
    let countdown = "subscription($id: ID!) { orderCountdown(id: $id) { status } }";

    let mut ticks = holder.subscribe(countdown, json!({ "id": id })).await;
    assert_eq!(ticks.next().await.unwrap()["status"], "PENDING_PAYMENT");
    app.customer().place_order(&[("MUG", 1)]).await;
    let mut orders = holder.subscribe("subscription { ordersUpdated { id } }", json!({})).await;
    assert_eq!(orders.next().await, Some(json!([{ "id": id }])));
    act(&holder, "orderShippingAddressSet", id, ADDRESS).await.accepted();
    holder.order_cancel(id).await.accepted();

    assert_eq!(holder.order(id).await["status"], "CANCELLED");
    assert_eq!(ticks.rest().await.pop().unwrap()["status"], "CANCELLED");
}

#[tokio::test]
async fn an_order_token_reaches_no_other_order_and_is_no_customer() {
    let (app, admin) = start().await;
    let sale = admin.create_seckill("MUG", 1).await;
    let guest = guest_with(&app, &[("MUG", 1)]).await;
    let first = check_out(&guest, "first").await.accepted();
    // A storefront may go on sending the token, and the guest shops as before.
    let guest = guest.with_bearer(first["orderToken"].text());
    guest.fill_cart(&[("MUG", 1)]).await;
    let second = check_out(&guest, "second").await.accepted();

    assert!(guest.order(second["order"].id()).await.is_null());
    assert_eq!(guest.order_cancel(second["order"].id()).await.user_error_codes(), ["NOT_FOUND"]);
    assert!(guest.viewer().await.is_null());
    let buy = format!("mutation {{ seckillBuy(id: {}) {{ ticket {{ id }} }} }}", sale["id"]);
    for (document, code) in [
        ("{ orders { nodes { id } } }", "UNAUTHENTICATED"),
        (&buy, "UNAUTHENTICATED"),
        ("{ allOrders { nodes { id } } }", "FORBIDDEN"),
    ] {
        assert_eq!(guest.send(document, json!({})).await.error_code(), Some(code), "{document}");
    }
}

#[tokio::test]
async fn neither_a_damaged_order_token_nor_the_guest_token_reads_the_order() {
    let (app, _) = start().await;
    let guest = guest_with(&app, &[("MUG", 1)]).await;
    let placed = check_out(&guest, "k").await.accepted();
    let token = placed["orderToken"].text();
    let relabelled = guest.guest_token().unwrap().replace("rcg_", "rco_");
    let read = format!("{{ order(id: {}) {{ id }} }}", placed["order"]["id"]);

    for caller in
        [guest.with_bearer(&token[..token.len() - 4]), guest.with_bearer(&relabelled), guest]
    {
        assert_eq!(caller.send(&read, json!({})).await.error_code(), Some("UNAUTHENTICATED"));
    }
}

#[tokio::test]
async fn an_order_token_and_its_socket_end_ninety_days_after_the_checkout() {
    let (app, _) = start().await;
    let placed = check_out(&guest_with(&app, &[("MUG", 1)]).await, "k").await.accepted();
    let holder = holder(&app, &placed);
    let read = format!("{{ order(id: {}) {{ id }} }}", placed["order"]["id"]);
    app.run_sql(
        "UPDATE customers SET created_at = now() - interval '2160 hours' + interval '5 seconds'",
    )
    .await;

    assert!(holder.call(&read, json!({})).await.is_object());
    assert_eq!(holder.socket().await.receive().await, Err(4403));
    let refusal = async || holder.send(&read, json!({})).await.body["errors"][0]["message"].take();
    eventually_eq(refusal, "This order token has expired.").await;
}

#[tokio::test]
async fn the_audit_names_a_guest_whose_token_would_reach_two_orders() {
    let (app, _) = start().await;
    let placed = check_out(&guest_with(&app, &[("MUG", 1)]).await, "k").await.accepted();
    let guest = placed["order"]["customer"].id();
    app.customer().place_order(&[("MUG", 1)]).await;
    app.instance.terminate().await;
    app.flush_redis().await;

    app.run_sql(&format!("UPDATE orders SET customer_id = '{guest}'")).await;

    let (checks, printed) = complaints(&app).await;
    assert_eq!(checks, "guest");
    assert!(printed.contains(guest), "{printed}");
}
