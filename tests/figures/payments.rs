//! Payments by signed webhook, which count until the shop has each `order.paid`.

use crate::cases::sku;
use crate::checkouts::assert_stored;
use crate::deployment::{Deployment, conclude};
use crate::load::{self, CONNECTIONS, SECONDS};
use crate::outcome::Outcome;
use crate::receiver::Behaviour;
use crate::request::Request;
use crate::rounds::against_the_floor;
use crate::size::scaled;
use crate::support::*;

const ORDERS: usize = 6_000;

pub async fn of_one_product() {
    let shop = Deployment::on_loopback().await;
    against_the_floor(&shop.app, &["Payments"], async |_| {
        let payments = about_to_pay(&shop.app, &sku(0), scaled(ORDERS)).await;
        until_announced(&shop, load::once_within(&shop.app, &payments, CONNECTIONS, SECONDS)).await
    })
    .await;
    conclude(&shop.app).await;
}

/// Counts a run in which each right answer pays an order, until the last `order.paid` is delivered.
pub async fn until_announced(shop: &Deployment, run: impl Future<Output = Outcome>) -> Outcome {
    let paid = async || shop.app.count("SELECT count(*) FROM orders WHERE status = 'PAID'").await;
    shop.receiver.reset(Behaviour::TakesAll);
    let before = paid().await;

    let outcome = run.await;

    let stored = paid().await - before;
    assert_stored(&outcome, stored);
    let last = shop.receiver.paid_orders(stored as usize).await.into_values().max();
    shop.settle().await;
    outcome.ending_at(last.expect("an order was paid"))
}

/// Writes orders straight into Postgres, without events, and returns their ids.
pub async fn unpaid_orders(app: &TestApp, sku: &str, count: usize) -> Vec<String> {
    let postgres = app.postgres().await;
    let rows = postgres.query(include_str!("orders.sql"), &[&sku, &(count as i32)]).await;
    rows.unwrap().iter().map(|row| row.get(0)).collect()
}

/// Writes `count` unpaid orders, and returns the webhooks that pay them.
pub async fn about_to_pay(app: &TestApp, sku: &str, count: usize) -> Vec<Request> {
    unpaid_orders(app, sku, count).await.iter().map(|id| Request::payment(id)).collect()
}
