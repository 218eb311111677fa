//! What 10,000 open subscriptions cost.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::time::sleep;

use crate::machine::{redis_info, resident_mebibytes};
use crate::support::*;
use crate::timings::Timings;

const SOCKETS: usize = 10_000;
const CHANGES: i64 = 20;
const WATCH_FOR: Duration = Duration::from_secs(10);

/// The shop's sockets are not pinged, since nobody reads them while the crowd gathers.
async fn shop_with_a_sale() -> (TestApp, Value) {
    let app = TestApp::builder().set("RUSHCART_IDLE_TIMEOUT", "1h").start().await;
    let admin = app.admin().await;
    admin.create_product("CONSOLE", "499", SOCKETS as i64).await;
    let sale = admin.create_seckill("CONSOLE", SOCKETS as i64).await;
    (app, sale)
}

/// A delay runs from just before the purchase is sent.
pub async fn ten_thousand_watch_one_sale() {
    let (app, sale) = shop_with_a_sale().await;
    let watch = async || {
        let query = "subscription($id: ID!) { seckillStock(id: $id) { state available } }";
        let mut stock = app.customer().subscribe(query, json!({ "id": sale.id() })).await;
        stock.next().await.unwrap();
        stock
    };
    let mut watchers = Vec::new();
    while watchers.len() < SOCKETS {
        watchers.extend(futures_util::future::join_all((0..1_000).map(|_| watch())).await);
    }

    let mut delays = Vec::new();
    for bought in 1..=CHANGES {
        let hearing = FuturesUnordered::from_iter(watchers.iter_mut().map(async |watcher| {
            watcher.until(|stock| stock["available"] == SOCKETS as i64 - bought).await;
            Instant::now()
        }));
        let buy = async {
            sleep(Duration::from_secs(1)).await;
            let began = Instant::now();
            app.customer().seckill_buy(sale.id()).await.accepted();
            began
        };
        let (heard, began) = tokio::join!(hearing.collect::<Vec<_>>(), buy);
        delays.extend(heard.iter().map(|at| *at - began));
    }

    let memory = resident_mebibytes(app.instance.process().pid());
    println!("{SOCKETS} sockets, {CHANGES} changes: {}, {memory} MiB", Timings::from(delays));
}

pub async fn ten_thousand_countdowns() {
    let (app, sale) = shop_with_a_sale().await;
    let winners = Vec::from_iter((0..SOCKETS).map(|_| app.customer()));
    let tickets = in_parallel(winners.iter().map(|winner| winner.seckill_buy(sale.id()))).await;
    eventually_eq(async || app.count("SELECT count(*) FROM orders").await, SOCKETS as i64).await;
    let print_load = async |countdowns| {
        let all_statements = async || app.statements("").await as f64;
        let all_commands = async || redis_info(&app, "total_commands_processed").await;
        sleep(Duration::from_secs(3)).await;
        let statements_before = all_statements().await;
        let commands_before = all_commands().await;
        sleep(WATCH_FOR).await;
        let statements = (all_statements().await - statements_before) / WATCH_FOR.as_secs_f64();
        let commands = (all_commands().await - commands_before) / WATCH_FOR.as_secs_f64();
        println!(
            "{countdowns} countdowns: {statements} statements and {commands} Redis commands a second"
        );
    };
    print_load(0).await;

    let watch = async |(winner, answer): (&Client, &Value)| {
        let query = "subscription($id: ID!) { orderCountdown(id: $id) { remainingSeconds } }";
        let order = winner.settled_ticket(answer["ticket"].id()).await["order"].take();
        let mut ticks = winner.subscribe(query, json!({ "id": order.id() })).await;
        ticks.next().await.unwrap();
        ticks
    };
    let countdowns = in_parallel(winners.iter().zip(&tickets).map(watch)).await;
    print_load(countdowns.len()).await;
    println!("{} MiB", resident_mebibytes(app.instance.process().pid()));
}
