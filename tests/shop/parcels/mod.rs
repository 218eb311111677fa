//! Parcels, and what is still due of an order.

mod audit;
mod dashboard;
mod due;
mod export;
mod personal_data;
mod recording;

use crate::support::*;

pub const SHIPPING: &str = "id number version fulfillmentStatus lines { id quantityDue }
    fulfillments { reference carrier trackingNumber trackingUrl lines { lineId quantity } }";

/// Calls `fulfillmentRecord` for the order, with the further fields of `input`.
pub async fn record(admin: &Client, order: &str, reference: &str, mut input: Value) -> Value {
    let document = format!(
        "mutation($input: FulfillmentInput!) {{
            fulfillmentRecord(input: $input) {{ order {{ {SHIPPING} }} {USER_ERRORS} }} }}"
    );
    input["orderId"] = order.into();
    input["reference"] = reference.into();
    admin.call(&document, json!({ "input": input })).await
}

/// The input of a parcel with this many mugs.
pub fn mugs(quantity: i64) -> Value {
    json!({ "lines": [{ "lineId": "MUG", "quantity": quantity }] })
}

/// The input of a parcel with all that is due, and every tracking detail.
fn tracked() -> Value {
    json!({ "carrier": "Swiftpost", "trackingNumber": "SW0042GB", "trackingUrl": "https://track.example/SW0042GB" })
}

async fn shipping(caller: &Client, order: &str) -> Value {
    caller.by_id("order", order, SHIPPING).await
}

/// The order's fulfillment status and each line's due units, as in `DUE [2, 0]`. It also checks that
/// `allOrders` lists the order under that status, and under no other.
pub async fn due(admin: &Client, order: &str) -> String {
    let shown = shipping(admin, order).await;
    for status in ["NOT_DUE", "DUE", "FULFILLED"] {
        let query = format!(
            "{{ allOrders(first: 100, fulfillmentStatus: {status}) {{ nodes {{ id }} }} }}"
        );
        let page = admin.call(&query, json!({})).await;
        let is_listed = page["nodes"].list().iter().any(|listed| listed.id() == order);
        assert_eq!(is_listed, shown["fulfillmentStatus"] == status, "{status}: {shown}");
    }
    let units = shown["lines"].list().iter().map(|line| line["quantityDue"].int());
    format!("{} {:?}", shown["fulfillmentStatus"].text(), Vec::from_iter(units))
}
