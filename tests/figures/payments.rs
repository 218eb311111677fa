//! Payments by signed webhook, and whole purchases. Both count until the shop has `order.paid`.

use std::time::{Duration, Instant, SystemTime};

use futures_util::future::join_all;

use crate::cases::sku;
use crate::checkouts::{add_to_cart, assert_stored};
use crate::deployment::{Deployment, conclude};
use crate::load::{self, CONNECTIONS, SECONDS};
use crate::outcome::Outcome;
use crate::receiver::Behaviour;
use crate::request::{Connection, Request};
use crate::rounds::against_the_floor;
use crate::size::scaled;
use crate::support::*;

const ORDERS: usize = 6_000;

#[derive(Clone, Copy, Debug)]
enum Case {
    Payments,
    Purchases,
}

pub async fn of_one_product() {
    measure(Case::Payments).await;
}

pub async fn whole_purchases() {
    measure(Case::Purchases).await;
}

async fn measure(case: Case) {
    let shop = Deployment::on_loopback().await;
    let paid = async || shop.app.count("SELECT count(*) FROM orders WHERE status = 'PAID'").await;
    against_the_floor(&shop.app, &[case], async |case| {
        shop.receiver.reset(Behaviour::TakesAll);
        let before = paid().await;
        let outcome = match case {
            Case::Payments => pay(&shop.app).await,
            Case::Purchases => purchase(&shop.app).await,
        };

        let stored = paid().await - before;
        assert_stored(&outcome, stored);
        let last = shop.receiver.paid_orders(stored as usize).await.into_values().max();
        shop.settle().await;
        outcome.ending_at(last.expect("an order was paid"))
    })
    .await;
    conclude(&shop.app).await;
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

async fn pay(app: &TestApp) -> Outcome {
    let payments = about_to_pay(app, &sku(0), scaled(ORDERS)).await;
    load::once_within(app, &payments, CONNECTIONS, SECONDS).await
}

/// wrk cannot do this, since a payment is signed over the id that its checkout answered.
async fn purchase(app: &TestApp) -> Outcome {
    let query = r#"mutation { checkout(input: { idempotencyKey: "key" }) { order { id } } }"#;
    let shoppers = Vec::from_iter((0..scaled(ORDERS)).map(|_| {
        let customer = app.customer();
        (add_to_cart(&customer, &sku(0)), Request::new(&customer, query, json!({}), &[]))
    }));
    let began = SystemTime::now();
    let end = Instant::now() + Duration::from_secs(SECONDS);
    let serve_share = async |first: usize| {
        let mut connection = Connection::open(app).await;
        let mut results = Vec::new();
        let share = shoppers.iter().skip(first).step_by(CONNECTIONS);
        for (add, checkout) in share.take_while(|_| Instant::now() < end) {
            let sent = Instant::now();
            let result = buy(&mut connection, add, checkout).await;
            results.push((sent.elapsed(), result));
        }
        results
    };
    Outcome::of(began, join_all((0..CONNECTIONS).map(serve_share)).await.concat())
}

async fn buy(connection: &mut Connection, add: &Request, checkout: &Request) -> Result<(), String> {
    connection.check(add).await?;
    let answer = connection.send(checkout).await;
    let id = (answer.strip_prefix(r#"{"data":{"checkout":{"order":{"id":""#))
        .and_then(|rest| rest.strip_suffix(r#""}}}}"#))
        .ok_or_else(|| answer.clone())?;
    connection.check(&Request::payment(id)).await
}
