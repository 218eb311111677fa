//! A sale's audience on one instance with default settings: what it costs, and what it does to
//! those who buy and pay. A figure fails if anything is refused or ends, or a state never arrives.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::{sleep, sleep_until};

use crate::cases::sku;
use crate::deployment::{Deployment, conclude};
use crate::machine::{processor_time, resident_mebibytes};
use crate::request::{Connection, Request};
use crate::size::scaled;
use crate::spectators::{CART, MY_TICKET, ORDERS, STOCK, Spectator, Spectators};
use crate::support::*;
use crate::timings::Timings;

const BUYS_PER_SECOND: u32 = 30;
const BUYS: usize = 450;
/// The time over which a crowd gathers, where its gathering is not what is measured.
const GATHERING: Duration = Duration::from_secs(8);

const BUY: &str = "mutation($id: ID!, $sku: String) {
    seckillBuy(id: $id, sku: $sku) { userErrors { code } } }";

/// Returns the id of a live sale, whose every item costs 10.00 and has enough units.
async fn sale_of(app: &TestApp, items: usize) -> String {
    let item = |number| json!({ "sku": sku(number), "price": "10", "quantity": BUYS });
    let terms = json!({ "items": Vec::from_iter((0..items).map(item)) });
    app.admin().await.seckill_create(terms).await.accepted()["seckill"].id().to_owned()
}

pub async fn seventeen_thousand_watch_twelve_sizes() {
    buy_and_pay_beside(scaled(17_000), 12).await;
}

pub async fn eighteen_thousand_watch_fifty_items() {
    buy_and_pay_beside(scaled(18_000), 50).await;
}

/// How long each step of one purchase took.
struct Purchase {
    buy: Duration,
    /// This runs from the buy until the winner's socket shows their order.
    ticket: Duration,
    payment: Duration,
}

/// Some of the watchers buy, and each pays by webhook as soon as their ticket shows an order.
async fn buy_and_pay_beside(watchers: usize, items: usize) {
    let shop = Deployment::on_loopback().await;
    let app = &shop.app;
    let sale_id = sale_of(app, items).await;
    let crowd = Spectators::new();
    let (spectators, _) =
        crowd.gather(app, watchers, GATHERING, &sale_id, &[STOCK, MY_TICKET]).await;

    let pid = app.instance.process().pid();
    let processor_before = processor_time(pid);
    let began = Instant::now();
    let purchase = async |(number, spectator): (usize, Spectator)| {
        let due = began + Duration::from_secs(number as u64) / BUYS_PER_SECOND;
        sleep_until(due.into()).await;
        let variables = json!({ "id": sale_id, "sku": sku(number % items) });
        let accepted = [r#"{"seckillBuy":{"userErrors":[]}}"#];
        let request = Request::new(&spectator.client, BUY, variables, &accepted);
        crowd.seen.buys.lock().push(due);
        Connection::open(app).await.check(&request).await.expect("a buy");
        let buy = due.elapsed();

        let order_id = in_time("a winner's order", spectator.order_id).await.unwrap();
        let ticket = due.elapsed();
        Connection::open(app).await.check(&Request::payment(&order_id)).await.expect("a payment");
        Purchase { buy, ticket, payment: due.elapsed() - ticket }
    };
    let buyers = spectators.into_iter().step_by((watchers / BUYS).max(1)).take(BUYS);
    let purchases = join_all(buyers.enumerate().map(purchase)).await;
    let cores = (processor_time(pid) - processor_before).div_duration_f64(began.elapsed());
    let heard_of = async || crowd.seen.buys_heard_of.load(Relaxed);
    eventually_eq(heard_of, watchers * purchases.len()).await;
    crowd.assert_none_ended();

    let timings =
        |step: fn(&Purchase) -> Duration| Timings::from(Vec::from_iter(purchases.iter().map(step)));
    let payments = timings(|purchase| purchase.payment);
    println!(
        "{watchers} watchers of {items} items, {BUYS_PER_SECOND} buys a second: {cores:.2} cores"
    );
    println!("payment webhooks: none refused, p95 {:.1?}, {payments}", payments.p95());
    println!("buys: none refused, {}", timings(|purchase| purchase.buy));
    println!("from a buy to its order on the socket: {}", timings(|purchase| purchase.ticket));
    println!("from a buy to each watcher: {}", Timings::from(crowd.seen.delays.lock().clone()));
    drop(crowd);
    conclude(app).await;
}

/// This is what an instance meets when another has died.
pub async fn ten_thousand_connect_within_two_seconds() {
    let shop = Deployment::on_loopback().await;
    let app = &shop.app;
    let sale_id = sale_of(app, 12).await;
    let sockets = scaled(10_000);
    let pid = app.instance.process().pid();
    let processor_before = processor_time(pid);
    let statements_before = app.statements("").await;

    let crowd = Spectators::new();
    let documents = [STOCK, MY_TICKET, CART, ORDERS];
    let (_, took) = crowd.gather(app, sockets, Duration::from_secs(2), &sale_id, &documents).await;

    let processor = processor_time(pid) - processor_before;
    let statements = app.statements("").await - statements_before;
    println!("{sockets} sockets with four subscriptions: none ended, all answered in {took:.1?}");
    println!("that took {processor:.1?} of Rushcart's processor time, and {statements} statements");
}

/// The memory is what the instance holds resident, without the kernel's buffers for its sockets.
pub async fn memory_for_two_subscriptions() {
    let shop = Deployment::on_loopback().await;
    let app = &shop.app;
    let sale_id = sale_of(app, 12).await;
    let sockets = scaled(17_000);
    let pid = app.instance.process().pid();
    let before = resident_mebibytes(pid);

    let crowd = Spectators::new();
    crowd.gather(app, sockets, GATHERING, &sale_id, &[STOCK, MY_TICKET]).await;
    sleep(Duration::from_secs(3)).await;
    crowd.assert_none_ended();

    let after = resident_mebibytes(pid);
    let kibibytes = (after - before) as f64 * 1024.0 / sockets as f64;
    println!("{sockets} sockets: from {before} to {after} MiB, or {kibibytes:.1} KiB for each");
}
