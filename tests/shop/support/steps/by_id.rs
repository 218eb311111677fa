//! Any query or mutation whose only argument is an id.

use serde_json::{Value, json};

use crate::support::Client;

pub const USER_ERRORS: &str = "userErrors { code field message sku availableQuantity }";

impl Client {
    /// Runs a query such as `cartMerge(id: …) { selection }`.
    pub async fn by_id(&self, field: &str, id: &str, selection: &str) -> Value {
        let document = format!("query($id: ID!) {{ {field}(id: $id) {{ {selection} }} }}");
        self.call(&document, json!({ "id": id })).await
    }

    /// Runs a mutation such as `seckillPause(id: …) { selection userErrors }`.
    pub async fn act_on(&self, mutation: &str, id: &str, selection: &str) -> Value {
        let document =
            format!("mutation($id: ID!) {{ {mutation}(id: $id) {{ {selection} {USER_ERRORS} }} }}");
        self.call(&document, json!({ "id": id })).await
    }
}
