//! Finding, exporting and erasing a customer.

mod afterwards;
mod entries;
mod erasing;
mod exporting;
mod guests;
mod orders;
mod refusals;
pub mod traces;

use crate::support::*;

pub const ANNS_EMAIL: &str = "ann.q@example.com";
pub const ANNS_SUBJECT: &str = "member-4711";
const ANNS_NAME: &str = "Ann Quillfeather";
const ANNS_STREET: &str = "9 Larkspur Row";
const ANNS_CITY: &str = "Annsville";
const ANNS_GIFT_NOTE: &str = "Love from Annie";

/// This is all that the shop learns about Ann, and all that an erasure must remove.
pub const ANN: [&str; 6] =
    [ANNS_EMAIL, ANNS_SUBJECT, ANNS_NAME, ANNS_STREET, ANNS_CITY, ANNS_GIFT_NOTE];

/// Returns Ann, signed in with the shop's own JWT.
pub fn ann(app: &TestApp) -> Client {
    let in_an_hour = chrono::Utc::now().timestamp() + 3600;
    app.guest()
        .with_bearer(&jwt(&json!({ "email": ANNS_EMAIL, "sub": ANNS_SUBJECT, "exp": in_an_hour })))
}

/// Orders a mug with Ann's details, also as a guest. Returns the order's id.
pub async fn order_with_address(buyer: &Client) -> String {
    buyer.fill_cart(&[("MUG", 1)]).await;
    let input = json!({
        "idempotencyKey": unique("key"),
        "email": ANNS_EMAIL,
        "shippingAddress": {
            "name": ANNS_NAME, "lines": [ANNS_STREET], "city": ANNS_CITY, "countryCode": "GB"
        },
        "attributes": [{ "key": "note", "value": ANNS_GIFT_NOTE }],
    });
    buyer.checkout_with(input).await.accepted()["order"].id().into()
}

async fn erase(admin: &Client, customer: &str) -> Value {
    erase_with(admin, customer, &[]).await
}

async fn erase_with(admin: &Client, customer: &str, guests: &[&str]) -> Value {
    let document = format!(
        "mutation($id: ID!, $guests: [ID!]) {{
            customerErase(id: $id, withGuests: $guests) {{ {USER_ERRORS} }} }}"
    );
    admin.call(&document, json!({ "id": customer, "guests": guests })).await
}

/// Erasing is refused until the outbox has sent the last `order.paid`, and until a sale has closed.
pub async fn erase_once_possible(admin: &Client, customer: &str) {
    eventually_eq(async || erase(admin, customer).await["userErrors"].take(), json!([])).await;
}

const EXPORT: &str =
    "query($id: ID!, $guests: [ID!]) { customerExport(id: $id, withGuests: $guests) }";

pub async fn export(admin: &Client, customer: &str) -> Value {
    export_with(admin, customer, &[]).await
}

async fn export_with(admin: &Client, customer: &str, guests: &[&str]) -> Value {
    let text = admin.call(EXPORT, json!({ "id": customer, "guests": guests })).await;
    text.as_str().map_or(Value::Null, |text| serde_json::from_str(text).unwrap())
}

pub async fn customer_of(admin: &Client, order: &str) -> String {
    admin.by_id("order", order, "customer { id }").await["customer"].id().into()
}
