//! Products and their stock. Every step but [`Client::product`] needs an API key.

use serde_json::{Value, json};

use super::USER_ERRORS;
use crate::support::{Client, Json};

impl Client {
    /// Creates a product named `Product <sku>`.
    pub async fn create_product(&self, sku: &str, price: &str, stock: i64) -> Value {
        let name = format!("Product {sku}");
        let product = json!({ "sku": sku, "name": name, "price": price, "initialStock": stock });
        self.products_upsert(json!([product])).await.accepted()["products"][0].take()
    }

    /// Creates products that cost 1.00, with more stock than a cart line can hold.
    pub async fn create_products(&self, skus: &[impl AsRef<str>]) {
        let product = |sku| json!({ "sku": sku, "name": sku, "price": "1", "initialStock": 5000 });
        for skus in skus.chunks(1000) {
            let products = skus.iter().map(|sku| product(sku.as_ref())).collect();
            self.products_upsert(products).await.accepted();
        }
    }

    pub async fn products_upsert(&self, products: Value) -> Value {
        let document = format!(
            "mutation($products: [ProductInput!]!) {{ productsUpsert(products: $products) {{
                products {{ id sku name price {{ amount }} available }} {USER_ERRORS} }} }}"
        );
        self.call(&document, json!({ "products": products })).await
    }

    /// Changes these fields of a product, and keeps its name and price.
    pub async fn change_product(&self, sku: &str, mut fields: Value) {
        let product = self.product(sku).await;
        fields["sku"] = sku.into();
        fields["name"] = product["name"].clone();
        fields["price"] = product["price"]["amount"].clone();
        self.products_upsert(json!([fields])).await.accepted();
    }

    pub async fn delete_product(&self, sku: &str) -> Value {
        let document =
            format!("mutation($sku: String!) {{ productDelete(sku: $sku) {{ {USER_ERRORS} }} }}");
        self.call(&document, json!({ "sku": sku })).await
    }

    pub async fn product(&self, sku: &str) -> Value {
        let document = "query($sku: String!) {
            product(sku: $sku) { id sku name price { amount currencyCode } available } }";
        self.call(document, json!({ "sku": sku })).await
    }

    /// Returns `{ onHand, reserved, available }`.
    pub async fn stock_level(&self, sku: &str) -> Value {
        let document =
            "query($sku: String!) { stockLevel(sku: $sku) { onHand reserved available } }";
        self.call(document, json!({ "sku": sku })).await
    }

    pub async fn adjust_stock_by(&self, sku: &str, delta: i64) -> Value {
        let document = format!(
            "mutation($sku: String!, $delta: Int!) {{
                stockAdjust(sku: $sku, delta: $delta) {{ {USER_ERRORS} }} }}"
        );
        self.call(&document, json!({ "sku": sku, "delta": delta })).await
    }

    pub async fn stock_set(&self, counts: &[(&str, i64)], as_of: Option<&str>) -> Value {
        let document = format!(
            "mutation($counts: [StockCountInput!]!, $asOf: DateTime) {{
                stockSet(counts: $counts, asOf: $asOf) {{ {USER_ERRORS}
                    results {{ sku applied shortfall stockLevel {{ onHand reserved available }} }} }} }}"
        );
        let counts: Value = counts
            .iter()
            .map(|(sku, quantity)| json!({ "sku": sku, "quantity": quantity }))
            .collect();
        self.call(&document, json!({ "counts": counts, "asOf": as_of })).await
    }
}
