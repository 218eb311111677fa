//! How soon the winners of a huge draw have their orders, and what the draw costs everybody else.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use tokio::time::sleep;

use crate::cases::{create_draw, sku};
use crate::machine::peak_mebibytes;
use crate::support::*;
use crate::timings::{self, Timings};

const ENTRIES: usize = 1_000_000;
const UNITS: usize = 10_000;
const SIZES: usize = 10;
/// So many entrants enter through the API, and read their tickets afterwards.
const READERS: usize = 20;

const COUNT_ENTRIES: &str = "UPDATE seckill_items SET entry_count =
    (SELECT count(*) FROM seckill_entries WHERE item = seckill_items.item)";

pub async fn a_million_entries_for_ten_thousand_units() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let guest = app.guest();
    admin.create_product("MUG", "9.50", 10).await;
    let sale = create_draw(&admin, &Vec::from_iter((0..SIZES).map(sku)), UNITS / SIZES).await;
    let readers = Vec::from_iter((0..READERS).map(|_| app.customer()));
    for (number, reader) in readers.iter().enumerate() {
        let enter = "mutation($id: ID!, $sku: String) { seckillEnter(id: $id, sku: $sku) { userErrors { code } } }";
        reader.call(enter, json!({ "id": sale, "sku": sku(number % SIZES) })).await.accepted();
    }
    let starts_at = fill_and_bring_forward(&app, &sale).await;
    sleep((starts_at - Utc::now()).to_std().unwrap()).await;

    let draw = async {
        let first = orders_after(&app, 1, starts_at).await;
        let last = orders_after(&app, UNITS, starts_at).await;
        println!(
            "{ENTRIES} entries for {UNITS} units: first order after {first} ms, last after {last} ms"
        );
        println!("an entrant reads their ticket: {}", read_tickets(&readers, &sale).await);
    };
    let read_product = async || {
        let product = guest.call(r#"{ product(sku: "MUG") { available } }"#, json!({})).await;
        assert_eq!(product["available"], 10);
    };
    let reads = timings::meanwhile(draw, Duration::from_millis(10), read_product).await;

    println!("product reads meanwhile: {reads}");
    println!("{} MiB at the peak", peak_mebibytes(app.instance.process().pid()));
    assert_eq!(
        guest.by_id("seckill", &sale, "draw { entryCount }").await["draw"]["entryCount"],
        ENTRIES
    );
    assert_eq!(app.count("SELECT count(*) FROM orders").await, UNITS as i64);
    app.run(&["audit"]).await.success();
}

/// Adds the other entries, and returns the new time of the draw, which the API would not change.
async fn fill_and_bring_forward(app: &TestApp, sale: &str) -> DateTime<Utc> {
    let postgres = app.postgres().await;
    let others = (ENTRIES - READERS) as i32;
    // The foreign keys hold by construction, and checking them would take most of the time.
    postgres.batch_execute("SET session_replication_role = replica").await.unwrap();
    postgres.execute(include_str!("draw.sql"), &[&sale, &others]).await.unwrap();
    app.run_sql(COUNT_ENTRIES).await;
    for statement in ["VACUUM ANALYZE customers, seckill_entries", "CHECKPOINT"] {
        postgres.batch_execute(statement).await.unwrap();
    }
    // This is far enough ahead for the worker to learn of it from Postgres.
    let starts_at = seconds_from_now(5);
    let change = format!("UPDATE seckills SET starts_at = '{starts_at}', version = version + 1");
    postgres.batch_execute(&change).await.unwrap();
    starts_at.parse().unwrap()
}

/// Looks every 10 ms, and returns how many milliseconds after `start` there were this many orders.
async fn orders_after(app: &TestApp, orders: usize, start: DateTime<Utc>) -> i64 {
    let postgres = app.postgres().await;
    let query = format!("SELECT FROM seckill_items HAVING sum(ordered) >= {orders}");
    let enough = postgres.prepare(&query).await.unwrap();
    in_time("the winners' orders", async {
        while postgres.query(&enough, &[]).await.unwrap().is_empty() {
            sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
    (Utc::now() - start).num_milliseconds()
}

/// The first waiter to ask for their place makes the instance load every rank.
async fn read_tickets(readers: &[Client], sale: &str) -> Timings {
    let mut times = Vec::new();
    let mut waiters = 0;
    for reader in readers {
        let began = Instant::now();
        let seen = reader.by_id("seckill", sale, "myTicket { waitlistPosition }").await;
        times.push(began.elapsed());
        waiters += usize::from(seen["myTicket"]["waitlistPosition"].is_i64());
    }
    assert!(waiters > 0, "no reader was on the waitlist");
    Timings::from(times)
}
