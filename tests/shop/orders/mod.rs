//! Orders: checkout, changes while they wait, and the deadline.

pub mod batches;
mod caps;
mod changes;
mod checkout;
mod deadline;
mod following;
pub mod payment_step;
mod races;
mod shared_changes;
mod shared_reads;

use crate::support::*;

/// The fields that the payment step adds to an order.
pub const PRICING: &str = "version updatedAt paidAt adjustmentsStale paymentAttempt { reference }
    adjustments { kind included amount { amount } } shippingAddress { countryCode }";

pub fn address_in(country: &str) -> String {
    format!(r#"address: {{ name: "A", lines: ["B"], city: "C", countryCode: "{country}" }}"#)
}

/// A shop that has ten mugs at 9.50, and its admin.
pub async fn shop_with_mugs(settings: &[(&str, &str)]) -> (TestApp, Client) {
    let builder =
        settings.iter().fold(TestApp::builder(), |app, (name, value)| app.set(name, value));
    let app = builder.start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    (app, admin)
}

/// Returns a product's units on hand, and then how many of them are reserved.
pub async fn stock(admin: &Client, sku: &str) -> (i64, i64) {
    let level = admin.stock_level(sku).await;
    (level["onHand"].int(), level["reserved"].int())
}

/// Calls a mutation that takes an id and these further arguments, and that returns an order.
pub async fn act(caller: &Client, mutation: &str, id: &str, arguments: &str) -> Value {
    let document = format!(
        "mutation($id: ID!) {{ {mutation}(id: $id, {arguments}) {{
            order {{ {ORDER} }} {USER_ERRORS} }} }}"
    );
    caller.call(&document, json!({ "id": id })).await
}

pub async fn mark_paid(admin: &Client, id: &str, amount: &str, reference: &str) -> Value {
    act(admin, "orderMarkPaid", id, &format!("amount: {amount:?}, reference: {reference:?}")).await
}

pub async fn timeline(caller: &Client, id: &str) -> Vec<String> {
    let order = caller.by_id("order", id, "timeline { event }").await;
    order["timeline"].list().iter().map(|entry| entry["event"].text().into()).collect()
}

/// The events that the shop has sent since `next_event` was last asked.
pub async fn events_so_far(
    app: &TestApp,
    next_event: &mut impl AsyncFnMut() -> Value,
) -> Vec<Value> {
    // Events reach RabbitMQ in order, so a new order's marks the end.
    let marker = app.customer().place_order(&[("MUG", 1)]).await;
    let mut events = Vec::new();
    loop {
        let event = next_event().await;
        if event["data"]["order"]["id"] == marker["id"] {
            return events;
        }
        events.push(event);
    }
}

/// Moves an order's deadline to now, and keeps the expiry worker away from it. The next request
/// that locks the order is then the first to find it overdue.
pub async fn make_overdue(app: &TestApp, id: &str) {
    let both = format!(
        "INSERT INTO stuck_orders VALUES ('{id}', 'a test', now() + '1 hour');
         UPDATE orders SET expires_at = now() WHERE id = '{id}'"
    );
    app.postgres().await.batch_execute(&both).await.unwrap();
}

/// The code and the dotted field of each user error.
pub fn faults(payload: &Value) -> Vec<String> {
    let fault = |error: &Value| {
        let path: Vec<_> = error["field"].list().iter().map(Json::text).collect();
        format!("{} {}", error["code"].text(), path.join("."))
    };
    payload["userErrors"].list().iter().map(fault).collect()
}
