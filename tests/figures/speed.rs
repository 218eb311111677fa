//! Measures top rates, latency at half of them, memory and start-up.

use std::time::{Duration, Instant};

use crate::cases::{BUYERS, Bench, Case, sku};
use crate::deployment::{ACROSS_ZONES, Deployment, conclude};
use crate::load;
use crate::machine::resident_mebibytes;
use crate::outcome::Outcome;
use crate::rounds::against_the_floor;
use crate::size::{rounds, scaled};
use crate::support::*;

pub async fn top_rates(bench: &Bench, cases: &[Case]) -> Vec<Outcome> {
    against_the_floor(&bench.app, cases, async |case| bench.run(case).await).await
}

pub async fn with_default_settings() {
    let bench = Bench::with_carts(Deployment::on_loopback().await.app, 5).await;
    bench.app.instance.terminate().await;
    let began = Instant::now();
    bench.app.instance.restart().await;
    eventually("readiness", async || bench.admin.get("/readyz").await.status() == 200).await;
    let ready = began.elapsed();
    tokio::time::sleep(Duration::from_secs(3)).await;
    let idle = resident_mebibytes(bench.app.instance.process().pid());
    println!("ready in {ready:.0?}, and {idle} MiB when idle");
    top_cases(&bench).await;
}

pub async fn with_all_servers_a_zone_away() {
    let shop = Deployment::away_from(&Server::ALL, ACROSS_ZONES).await;
    top_cases(&Bench::with_carts(shop.app, 5).await).await;
}

pub async fn without_limits_or_webhook() {
    top_cases(&Bench::start(TestApp::builder(), 5).await).await;
}

async fn top_cases(bench: &Bench) {
    top_rates(bench, Case::TOP).await;
    conclude(&bench.app).await;
    let orders = bench.app.count("SELECT count(*) FROM orders").await;
    let units = bench.app.count("SELECT sum(total) FROM seckill_items").await;
    assert_eq!(orders, units, "each unit on sale has one order");
}

pub async fn at_half_of_each_top_rate() {
    let bench = Bench::with_carts(Deployment::on_loopback().await.app, 5).await;
    for &case in Case::TOP {
        let rate = bench.run(case).await.rate() / 2.0;
        let mut runs = Vec::new();
        for _ in 0..rounds() {
            let requests = bench.requests(case).await;
            let count = requests.len().max(scaled(20_000));
            runs.push(load::paced(&bench.app, &requests, rate, count).await);
            bench.settle(case).await;
        }
        println!("{:16} {}", format!("{case:?}"), Outcome::median_by_p99(runs));
    }
}

/// Measures only the cases of a first-come sale.
pub async fn attempts_and_orders() {
    let bench = Bench::start(TestApp::builder(), 5).await;
    top_rates(&bench, &[Case::SeckillAttempts, Case::SeckillOrders]).await;
}

pub async fn entries() {
    let bench = Bench::start(TestApp::builder(), 5).await;
    top_rates(&bench, &[Case::DrawEntries]).await;
    let stored = bench.app.count("SELECT count(*) FROM seckill_entries").await;
    assert_eq!(stored as usize, rounds() * scaled(BUYERS));
}

/// There are so many products that an instance's own memory holds none of them until it is read again.
pub async fn with_and_without_the_cache() {
    const PRODUCTS: usize = 50_000;
    let mut bench = Bench::start(TestApp::builder(), 5).await;
    let row = |number| format!("{0},Product {0},10,1000000\n", sku(number));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "sku,name,price,stock\n".to_owned() + &String::from_iter((0..PRODUCTS).map(row)),
    )
    .unwrap();
    bench.app.run(&["import", file.path().to_str().unwrap()]).await.success();
    let reads = [
        ("products", bench.product_reads(PRODUCTS)),
        ("carts", bench.requests(Case::CartRead).await),
    ];
    load::once(&bench.app, &reads[0].1).await;

    // This listener accepts connections and never answers, like a Redis that hangs.
    let dead = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for source in ["Redis", "Postgres"] {
        for (name, requests) in &reads {
            let mut runs = Vec::new();
            for _ in 0..3 {
                runs.push(load::repeatedly(&bench.app, requests).await);
            }
            println!("{name:8} from {source:8}: {}", Outcome::median(runs));
        }
        let url = format!("redis://{}", dead.local_addr().unwrap());
        let without_redis = [("REDIS_URL", &*url), ("RUSHCART_SERVER_TIMEOUT", "1500ms")];
        bench.app.instance = bench.app.start_instance_with(&without_redis).await;
    }
}

pub async fn carts_of_growing_length() {
    for lines in [5, 50, 250] {
        let bench = Bench::start(TestApp::builder(), lines).await;
        for case in [Case::CartRead, Case::CartWrite] {
            println!("{case:?} of {lines:3} lines: {}", bench.run(case).await);
        }
    }
}
