//! The rehearsal's own products.
//!
//! They are numbered from 0. The ordinary products come first, and the seckill's items follow.

use anyhow::{Context, Result};
use serde_json::json;

use super::{Rehearsal, plan::Plan};

const ORDINARY_PRODUCTS: usize = 20;
/// An ordinary product has more stock than any crowd can buy.
const ORDINARY_STOCK: u32 = 1_000_000;
const UPSERT: &str = "mutation($products: [ProductInput!]!) {
    productsUpsert(products: $products) { userErrors { code } } }";

pub(super) async fn create(rehearsal: &Rehearsal) -> Result<()> {
    let product = |number: usize| {
        let stock = match number.checked_sub(ORDINARY_PRODUCTS) {
            Some(item) => rehearsal.plan.units_of(item),
            None => ORDINARY_STOCK,
        };
        json!({
            "sku": sku(&rehearsal.name, number),
            "name": format!("Rehearsal product {number}"),
            "price": "10",
            "initialStock": stock,
        })
    };
    let products = Vec::from_iter((0..count(&rehearsal.plan)).map(product));
    let variables = json!({ "products": products });
    let created = rehearsal.api.call("productsUpsert", &rehearsal.admin, UPSERT, variables).await;
    created.map(drop).context("cannot create the rehearsal's products")
}

pub fn random_ordinary_sku(rehearsal_name: &str) -> String {
    sku(rehearsal_name, rand::random_range(0..ORDINARY_PRODUCTS))
}

/// The SKU of the seckill's item at this position.
pub fn item_sku(rehearsal_name: &str, item: usize) -> String {
    sku(rehearsal_name, ORDINARY_PRODUCTS + item)
}

pub fn all_skus(rehearsal_name: &str, plan: &Plan) -> Vec<String> {
    (0..count(plan)).map(|number| sku(rehearsal_name, number)).collect()
}

fn count(plan: &Plan) -> usize {
    ORDINARY_PRODUCTS + usize::from(plan.items)
}

fn sku(rehearsal_name: &str, number: usize) -> String {
    format!("{rehearsal_name}-{number:02}")
}
