//! A product's optional fields: what a storefront shows, when it appears, and whether it has stock.

mod fields;
mod hidden;
mod untracked;

use crate::support::*;

/// Saves a product that costs 10.00 and starts with ten units, with these further `fields`.
/// Returns the payload.
pub async fn save(admin: &Client, sku: &str, mut fields: Value) -> Value {
    let basics = json!({ "sku": sku, "name": sku, "price": "10", "initialStock": 10 });
    for (name, value) in basics.as_object().unwrap() {
        fields.as_object_mut().unwrap().entry(name).or_insert(value.clone());
    }
    admin.products_upsert(json!([fields])).await
}

pub async fn read(client: &Client, sku: &str, selection: &str) -> Value {
    let document = format!("query($sku: String!) {{ product(sku: $sku) {{ {selection} }} }}");
    client.call(&document, json!({ "sku": sku })).await
}

/// The SKUs that `products` lists with these arguments.
async fn listed(client: &Client, arguments: &str) -> Vec<String> {
    let document = format!("{{ products(first: 100 {arguments}) {{ nodes {{ sku }} }} }}");
    let page = client.call(&document, json!({})).await;
    crate::catalog::skus(&page).into_iter().map(String::from).collect()
}

/// The field of a payload's only user error, as a dotted path.
#[track_caller]
fn field_at_fault(payload: &Value) -> String {
    let [error] = payload["userErrors"].list() else { panic!("not one error: {payload}") };
    Vec::from_iter(error["field"].list().iter().map(Json::text)).join(".")
}
