//! Sales to which nobody comes cost almost nothing, and are still mended and served.

use futures_util::StreamExt;
use redis::AsyncTypedCommands;

use super::*;
use crate::audit::assert_clean;

/// Several times as many as are checked in one second.
const SALE_COUNT: i64 = 300;
const IDLE_CHECKS_PER_TICK: i64 = 50;
/// Only the reconciler's reading of the sales' versions contains this.
const READ_VERSIONS: &str = r#""seckills"."version" FROM "seckills""#;

/// Copies the shop's only sale until it has `SALE_COUNT`, and waits until Redis has them all.
async fn add_idle_sales(app: &TestApp) {
    let copies = SALE_COUNT - 1;
    app.run_sql(&format!(
        "WITH copies AS (
             INSERT INTO seckills (id, epoch, starts_at, ends_at, per_customer_limit,
                                   payment_window_seconds, start_announced)
             SELECT gen_random_uuid(), epoch, starts_at, ends_at, 1, 600, true
             FROM seckills, generate_series(1, {copies}) RETURNING id
         )
         INSERT INTO seckill_items (seckill_id, item, sku, price, total)
         SELECT id, 0, 'CONSOLE', 100, 1 FROM copies;
         UPDATE products SET reserved = reserved + {copies}"
    ))
    .await;
    until_redis_has_every_sale(app).await;
}

async fn until_redis_has_every_sale(app: &TestApp) {
    let states = async || app.redis_keys("*seckill*:state").await.len() as i64;
    eventually_eq(states, SALE_COUNT).await;
}

/// How many times the sales have been synced, all together.
async fn syncs(app: &TestApp) -> i64 {
    let mut read = redis::pipe();
    for key in app.redis_keys("*seckill*:state").await {
        read.hget(key, "syncs");
    }
    let counts: Vec<i64> = read.query_async(&mut app.redis().await).await.unwrap();
    counts.iter().sum()
}

/// Waits until the reconciler has begun this many more rounds.
async fn let_rounds_pass(app: &TestApp, rounds: i64) {
    let target = app.statements(READ_VERSIONS).await + rounds;
    eventually("the rounds", async || app.statements(READ_VERSIONS).await >= target).await;
}

#[tokio::test]
async fn a_round_loads_no_idle_sale_and_checks_only_a_few() {
    let ShopWithSale { app, .. } = shop_with_sale(1, json!({})).await;
    add_idle_sales(&app).await;
    let_rounds_pass(&app, 3).await;
    let rounds_before = app.statements(READ_VERSIONS).await;
    let loads_before = app.statements("seckill_items").await;
    let syncs_before = syncs(&app).await;

    let_rounds_pass(&app, 2).await;

    let new_syncs = syncs(&app).await - syncs_before;
    // One more round may have been under way at the first reading.
    let rounds = app.statements(READ_VERSIONS).await - rounds_before + 1;
    assert!((1..=rounds * IDLE_CHECKS_PER_TICK).contains(&new_syncs), "{new_syncs} in {rounds}");
    assert_eq!(app.statements("seckill_items").await, loads_before);
}

#[tokio::test]
async fn among_idle_sales_one_that_is_lost_is_rebuilt_for_its_waiter_and_a_flush_rebuilds_all() {
    let ShopWithSale { app, sale, .. } = shop_with_sale(1, json!({})).await;
    let [winner, waiter] = [(); 2].map(|()| app.customer());
    let won = winner.win(&sale).await;
    let waiting = ask(&waiter, "seckillWaitlistJoin", &sale, "").await.accepted()["ticket"].take();
    assert_clean(&app).await;
    add_idle_sales(&app).await;
    let lose_the_sale = async || {
        let keys = app.redis_keys(&format!("*seckill:{{{sale}}}:*")).await;
        app.redis().await.del(keys).await.unwrap();
    };

    lose_the_sale().await;
    assert_eq!(waiter.ticket(waiting.id()).await["waitlistPosition"], 1);

    lose_the_sale().await;
    winner.order_cancel(won["order"].id()).await.accepted();
    eventually_eq(async || app.count("SELECT count(*) FROM orders").await, 2).await;

    app.flush_redis().await;
    until_redis_has_every_sale(&app).await;
}

#[tokio::test]
async fn redis_itself_announces_an_admission_to_an_idle_sale() {
    let ShopWithSale { app, sale, .. } = shop_with_sale(1, json!({})).await;
    let client = redis::Client::open(app.url(Server::Redis).as_str()).unwrap();
    let mut channel = client.get_async_pubsub().await.unwrap();
    channel.subscribe(format!("{}:v1:live", app.namespace)).await.unwrap();

    app.customer().seckill_buy(&sale).await.accepted();

    // An instance's own messages begin with its id, and are lost if it dies before it sends them.
    let from_the_script = format!("\nadmissions:{sale}");
    let mut announcements = channel.on_message().filter(|message| {
        std::future::ready(message.get_payload_bytes() == from_the_script.as_bytes())
    });
    assert!(in_time("the announcement", announcements.next()).await.is_some());
}
