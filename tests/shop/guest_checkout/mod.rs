//! Checkout without an account.

mod caps;
pub mod claims;
mod once;
mod ordering;
mod token;

use crate::orders::shop_with_mugs;
use crate::support::*;

pub const ON: (&str, &str) = ("RUSHCART_GUEST_CHECKOUT", "true");
const EMAIL: &str = "guest@example.com";

async fn start() -> (TestApp, Client) {
    shop_with_mugs(&[ON]).await
}

async fn guest_with(app: &TestApp, lines: &[(&str, i64)]) -> Client {
    let guest = app.guest();
    guest.fill_cart(lines).await;
    guest
}

pub async fn check_out(guest: &Client, key: &str) -> Value {
    check_out_with(guest, json!({ "idempotencyKey": key, "email": EMAIL })).await
}

async fn check_out_with(caller: &Client, input: Value) -> Value {
    let document = format!(
        "mutation($input: CheckoutInput!) {{ checkout(input: $input) {{
            order {{ {ORDER} customer {{ id email subject }} }} orderToken cart {{ {CART} }} {USER_ERRORS} }} }}"
    );
    caller.call(&document, json!({ "input": input })).await
}

/// A caller who has nothing but the order token in this payload.
fn holder(app: &TestApp, payload: &Value) -> Client {
    app.guest().with_bearer(payload["orderToken"].text())
}
