//! Floods of five times as many requests at once as an instance takes on, with payments beside them.

use std::iter::repeat_n;

use futures_util::FutureExt;
use tokio::time::Instant;

use crate::cases::sku;
use crate::checkouts::about_to_check_out;
use crate::deployment::{Deployment, conclude};
use crate::load;
use crate::machine::{floor, peak_mebibytes};
use crate::outcome::Outcome;
use crate::payments::about_to_pay;
use crate::request::Request;
use crate::size::scaled;
use crate::support::*;

/// This is five times the default of `RUSHCART_MAX_REQUESTS`.
const CONNECTIONS: usize = 5 * 2_048;
const SHOPPERS: usize = 150_000;
const SECONDS: u64 = 10;
const PAYMENTS_A_SECOND: u32 = 20;

pub async fn checkouts_that_never_wait() {
    let Deployment { app, .. } = Deployment::on_loopback().await;
    let checkouts = about_to_check_out(&app, repeat_n(sku(0), scaled(SHOPPERS))).await;
    pay_beside(&app, load::once_within(&app, &checkouts, CONNECTIONS, SECONDS)).await;
}

pub async fn checkouts_that_wait_a_second() {
    let Deployment { app, .. } = Deployment::on_loopback().await;
    let checkouts = about_to_check_out(&app, repeat_n(sku(0), scaled(SHOPPERS))).await;
    pay_beside(&app, load::politely(&app, &checkouts, CONNECTIONS, SECONDS)).await;
}

/// These reads need only the processor.
pub async fn reads_of_a_product() {
    let query = "query($sku: String!) { product(sku: $sku) { sku } }";
    let answer = json!({ "product": { "sku": sku(0) } });
    flood_of_reads(query, json!({ "sku": sku(0) }), answer).await;
}

/// Each of these reads needs a connection to Postgres.
pub async fn reads_of_orders() {
    let query = "query($id: ID!) { order(id: $id) { status } }";
    flood_of_reads(query, json!({ "id": uuid::Uuid::nil() }), json!({ "order": null })).await;
}

async fn flood_of_reads(query: &str, variables: Value, answer: Value) {
    let Deployment { app, .. } = Deployment::on_loopback().await;
    let answer = answer.to_string();
    let read = |_| Request::new(&app.customer(), query, variables.clone(), &[&answer]);
    let reads = Vec::from_iter((0..CONNECTIONS).map(read));
    pay_beside(&app, load::repeatedly_within(&app, &reads, CONNECTIONS, SECONDS)).await;
}

/// Runs a flood while a provider reports payments for the product that the flood wants.
async fn pay_beside(app: &TestApp, flood: impl Future<Output = Outcome>) {
    let payment_count = PAYMENTS_A_SECOND as usize * (SECONDS as usize + 5);
    let payments = about_to_pay(app, &sku(0), payment_count).await;
    let floor = floor(app).await;

    let flood = flood.shared();
    let payments = load::steadily(app, &payments, PAYMENTS_A_SECOND, flood.clone());
    let (flood, payments) = tokio::join!(flood, payments);

    let ended = Instant::now();
    app.customer().place_order(&[(&sku(0), 1)]).await;
    println!("a new shopper had an order {:.0?} after the load ended", ended.elapsed());
    let share = flood.rate() / floor;
    println!("the flood: {:.0}/s, {share:.3} of the floor; {}", flood.rate(), flood.waits());
    println!("payment webhooks: {}", payments.waits());
    println!("{} MiB at the peak", peak_mebibytes(app.instance.process().pid()));
    assert_eq!(flood.unanswered, 0);
    assert_eq!(payments.wrong, 0, "payments were refused");
    conclude(app).await;
}
