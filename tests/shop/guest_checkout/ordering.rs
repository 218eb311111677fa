//! What a guest's checkout takes, and whose order it makes.

use super::{EMAIL, check_out, check_out_with, guest_with, holder, start};
use crate::audit::assert_clean;
use crate::orders::{faults, stock};
use crate::support::*;

#[tokio::test]
async fn a_guest_orders_the_selected_lines_and_pays() {
    let (app, admin) = start().await;
    admin.create_product("TEA", "4", 10).await;
    let guest = guest_with(&app, &[("MUG", 2), ("TEA", 1)]).await;
    guest.change_cart(r#"cartLinesUpdate(lines: [{ sku: "TEA", selected: false }])"#).await;

    let input =
        json!({ "idempotencyKey": "k", "email": " Guest@Example.com ", "expectedTotal": "19" });
    let placed = check_out_with(&guest, input).await.accepted();

    let order = &placed["order"];
    assert_eq!(order.quantities(), [("MUG", 2)]);
    assert_eq!(placed["cart"].quantities(), [("TEA", 1)]);
    assert_eq!(order["customer"]["email"], EMAIL);
    assert_eq!(stock(&admin, "MUG").await, (10, 2));
    holder(&app, &placed).order_pay_sandbox(order.id()).await.accepted();
    assert_eq!(stock(&admin, "MUG").await, (8, 0));
    assert_clean(&app).await;
}

#[tokio::test]
async fn the_email_links_an_order_to_no_account_and_to_no_other_order() {
    let (app, _) = start().await;
    let first = check_out(&guest_with(&app, &[("MUG", 1)]).await, "k").await.accepted();
    let account = app.password_customer(EMAIL).await;
    let second = check_out(&guest_with(&app, &[("MUG", 1)]).await, "k").await.accepted();

    assert_ne!(first["order"]["customer"].id(), second["order"]["customer"].id());
    assert_eq!(account.call("{ orders { nodes { id } } }", json!({})).await["nodes"], json!([]));
    assert!(account.order(second["order"].id()).await.is_null());
    app.guest().sign_in(EMAIL).await.accepted();
    let found = app.dashboard().await.open(&format!("/admin/orders/all?q={EMAIL}")).await;
    assert_eq!(found.texts(".orders tbody tr").len(), 2);
}

#[tokio::test]
async fn a_refusal_names_its_field_and_leaves_the_cart_and_the_key() {
    let (app, _) = start().await;
    let guest = guest_with(&app, &[("MUG", 1)]).await;

    for (input, fault) in [
        (json!({ "idempotencyKey": "k" }), "INVALID_INPUT input.email"),
        (json!({ "idempotencyKey": "k", "email": "nobody" }), "INVALID_INPUT input.email"),
        (
            json!({ "idempotencyKey": "k", "email": EMAIL, "expectedTotal": "1" }),
            "TOTAL_CHANGED input.expectedTotal",
        ),
    ] {
        let refused = check_out_with(&guest, input).await;
        assert_eq!(faults(&refused), [fault]);
        assert_eq!(
            (refused["cart"].quantities(), &refused["orderToken"]),
            (vec![("MUG", 1)], &Value::Null)
        );
    }

    assert_eq!(check_out(&app.guest(), "k").await.user_error_codes(), ["CART_EMPTY"]);
    assert_eq!(app.count("SELECT count(*) FROM customers").await, 0);
    check_out(&guest, "k").await.accepted();
}

#[tokio::test]
async fn guest_checkout_is_off_unless_the_shop_asks_for_it() {
    let app = TestApp::start().await;
    let checkout = r#"mutation { checkout(input: { idempotencyKey: "k", email: "a@example.com" }) { orderToken } }"#;
    assert_eq!(app.guest().send(checkout, json!({})).await.error_code(), Some("UNAUTHENTICATED"));
}

#[tokio::test]
async fn a_customer_keeps_their_own_identity_and_gets_no_order_token() {
    let (app, _) = start().await;
    let customer = app.customer_named("ann");
    customer.fill_cart(&[("MUG", 1)]).await;

    let placed = check_out(&customer, "k").await.accepted();

    let buyer = &placed["order"]["customer"];
    assert_eq!(
        json!([buyer["subject"], buyer["email"], placed["orderToken"]]),
        json!(["ann", null, null])
    );
}

#[tokio::test]
async fn where_an_order_came_from_is_forgotten_after_a_week_unless_it_is_unpaid() {
    let (app, _) = start().await;
    check_out(&guest_with(&app, &[("MUG", 1)]).await, "k").await.accepted();
    let paid = check_out(&guest_with(&app, &[("MUG", 1)]).await, "k").await.accepted();
    holder(&app, &paid).order_pay_sandbox(paid["order"].id()).await.accepted();

    app.run_sql("UPDATE guest_checkouts SET created_at = now() - interval '8 days'").await;
    app.instance.restart().await;

    eventually_eq(async || app.count("SELECT count(*) FROM guest_checkouts").await, 1).await;
    assert_eq!(holder(&app, &paid).order(paid["order"].id()).await["status"], "PAID");
}
