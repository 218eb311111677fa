//! Checkouts outside a seckill, where each order takes its unit from the product's row.

use crate::cases::{PRODUCTS, sku};
use crate::deployment::{ACROSS_ZONES, Deployment, conclude, drop_backlog};
use crate::load::{self, CONNECTIONS, SECONDS};
use crate::outcome::Outcome;
use crate::request::Request;
use crate::rounds::against_the_floor;
use crate::size::scaled;
use crate::support::*;

const SHOPPERS: usize = 10_000;

#[derive(Clone, Copy, Debug)]
enum Spread {
    OneProduct,
    AllProducts,
}

pub async fn on_loopback() {
    measure(Deployment::on_loopback().await, &[Spread::OneProduct, Spread::AllProducts]).await;
}

pub async fn with_postgres_a_zone_away() {
    let shop = Deployment::away_from(&[Server::Postgres], ACROSS_ZONES).await;
    measure(shop, &[Spread::OneProduct]).await;
}

async fn measure(Deployment { app, .. }: Deployment, spreads: &[Spread]) {
    against_the_floor(&app, spreads, async |spread| {
        let products = match spread {
            Spread::OneProduct => 1,
            Spread::AllProducts => PRODUCTS,
        };
        rush(&app, |shopper| sku(shopper % products)).await
    })
    .await;
    conclude(&app).await;
}

/// Has new customers check out as fast as the shop answers. `sku_of` gives each one's product.
pub async fn rush(app: &TestApp, sku_of: impl Fn(usize) -> String) -> Outcome {
    let checkouts = about_to_check_out(app, (0..scaled(SHOPPERS)).map(sku_of)).await;
    let orders = async || app.count("SELECT count(*) FROM orders").await;

    let before = orders().await;
    let outcome = load::once_within(app, &checkouts, CONNECTIONS, SECONDS).await;

    assert_stored(&outcome, orders().await - before);
    drop_backlog(app).await;
    outcome
}

/// Each success must have been stored. A request that timed out may have been, too.
pub fn assert_stored(Outcome { right, wrong, .. }: &Outcome, stored: i64) {
    let possible = *right..=right + wrong;
    assert!(possible.contains(&(stored as usize)), "{stored} stored, and not {possible:?}");
}

pub fn add_to_cart(customer: &Client, sku: &str) -> Request {
    let query = "mutation($sku: String!) { cartLinesAdd(lines: [{ sku: $sku }]) { cart { totalQuantity } } }";
    let added = r#"{"cartLinesAdd":{"cart":{"totalQuantity":1}}}"#;
    Request::new(customer, query, json!({ "sku": sku }), &[added])
}

/// For each SKU, gives a new customer a cart with one unit of it. Returns their checkouts.
pub async fn about_to_check_out(app: &TestApp, skus: impl Iterator<Item = String>) -> Vec<Request> {
    let query = r#"mutation { checkout(input: { idempotencyKey: "key" }) { order { status } } }"#;
    let placed = r#"{"checkout":{"order":{"status":"PENDING_PAYMENT"}}}"#;
    let steps = |sku: String| {
        let customer = app.customer();
        (add_to_cart(&customer, &sku), Request::new(&customer, query, json!({}), &[placed]))
    };
    let (additions, checkouts): (Vec<_>, _) = skus.map(steps).unzip();
    assert_eq!(load::once(app, &additions).await.wrong, 0, "some carts were not filled");
    checkouts
}
