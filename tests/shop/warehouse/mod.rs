//! Keeping in step with a warehouse.

mod counts;
mod dashboard;
mod files;
mod races;
mod reading;
mod shortfalls;

use crate::support::*;

#[derive(Debug, PartialEq)]
struct Stock {
    on_hand: i64,
    reserved: i64,
    shortfall: i64,
}

async fn stock_of_mugs(admin: &Client) -> Stock {
    let level = r#"{ stockLevel(sku: "MUG") { onHand reserved shortfall } }"#;
    let level = admin.call(level, json!({})).await;
    Stock {
        on_hand: level["onHand"].int(),
        reserved: level["reserved"].int(),
        shortfall: level["shortfall"].int(),
    }
}

/// Sends a count of MUG, and returns its result.
async fn count_mugs(admin: &Client, quantity: i64, as_of: Option<&str>) -> Value {
    admin.stock_set(&[("MUG", quantity)], as_of).await.accepted()["results"][0].take()
}
