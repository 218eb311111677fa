//! How soon a huge draw is sealed and its winners have their orders, how long checking it takes, and
//! what all that costs everybody else. `speed` measures the rate of entries.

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
const VERIFIERS: usize = 200;
const SEAL_SECONDS: u32 = 10;
const READ_EVERY: Duration = Duration::from_millis(10);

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
    let read_product = async || {
        let product = guest.call(r#"{ product(sku: "MUG") { available } }"#, json!({})).await;
        assert_eq!(product["available"], 10);
    };
    let quiet = sleep((starts_at - Utc::now()).to_std().unwrap());
    println!("{ENTRIES} entries for {UNITS} units in {SIZES} sizes");
    let reads = timings::meanwhile(quiet, READ_EVERY, &read_product).await;
    println!("product reads beforehand: {reads}");

    let draw = async {
        let sealed =
            millis_until(&app, "SELECT FROM seckills WHERE sealed_at IS NOT NULL", starts_at).await;
        println!("sealed {sealed} ms after the start (target: 5000)");
        let beacon = guest.by_id("seckill", &sale, "draw { beacon { dueAt } }").await;
        let due_at = beacon["draw"]["beacon"]["dueAt"].text().parse().unwrap();
        let orders = |count| format!("SELECT FROM seckill_items HAVING sum(ordered) >= {count}");
        let first = millis_until(&app, &orders(1), due_at).await;
        let last = millis_until(&app, &orders(UNITS), due_at).await;
        println!(
            "first order {first} ms after the round (target: 3000), last {last} ms (target: 10000)"
        );
        println!("an entrant reads their ticket: {}", read_tickets(&readers, &sale).await);
    };
    let reads = timings::meanwhile(draw, READ_EVERY, &read_product).await;
    println!("product reads during the seal and the draw: {reads}");

    let began = Instant::now();
    let (shop_url, relay_url) = (app.instance.url(""), shared_beacon().url());
    app.run(&["verify-draw", "--url", &shop_url, "--beacon", &relay_url, &sale]).await.success();
    println!("verify-draw took {:.1?} (target: 15 s)", began.elapsed());

    let began = Instant::now();
    let crowd = fetch_as_a_crowd(format!("{shop_url}/draws/{sale}"));
    let reads = timings::meanwhile(crowd, READ_EVERY, &read_product).await;
    println!("{VERIFIERS} people fetched the list and the winners in {:.1?}", began.elapsed());
    println!("product reads meanwhile: {reads} (target: as beforehand)");
    println!("{} MiB at the peak (target: 250)", peak_mebibytes(app.instance.process().pid()));
    assert_eq!(
        guest.by_id("seckill", &sale, "draw { entryCount }").await["draw"]["entryCount"],
        ENTRIES
    );
    assert_eq!(app.count("SELECT count(*) FROM orders").await, UNITS as i64);
    app.run(&["audit"]).await.success();
}

/// Adds the other entries, and returns the draw's new start, which the API would not change.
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
    let change = move_start_of_draw(sale, &format!("'{starts_at}'"), SEAL_SECONDS);
    postgres.batch_execute(&change).await.unwrap();
    starts_at.parse().unwrap()
}

/// Fetches what `VERIFIERS` people would, all at once. Their hashing is left out, since it would run
/// on their own machines. They get a thread of their own, so that they delay no timed read.
async fn fetch_as_a_crowd(draw_url: String) {
    let crowd = async move {
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let verify = async |_| {
            for ending in [".txt", "/winners.txt"] {
                let request = http.get(format!("{draw_url}{ending}"));
                let mut response = request.send().await.unwrap().error_for_status().unwrap();
                while response.chunk().await.unwrap().is_some() {}
            }
        };
        futures_util::future::join_all((0..VERIFIERS).map(verify)).await;
    };
    let run = move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(crowd);
    };
    tokio::task::spawn_blocking(run).await.unwrap();
}

/// Looks every 10 ms, and returns how many milliseconds after `start` the query found a row.
async fn millis_until(app: &TestApp, query: &str, start: DateTime<Utc>) -> i64 {
    let postgres = app.postgres().await;
    let enough = postgres.prepare(query).await.unwrap();
    in_time(query, async {
        while postgres.query(&enough, &[]).await.unwrap().is_empty() {
            sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
    (Utc::now() - start).num_milliseconds()
}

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
