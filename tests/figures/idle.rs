//! What an instance with nothing to do costs, alone and with many live sales.

use std::time::{Duration, Instant};

use crate::cases::sku;
use crate::machine::{processor_time, redis_info, redis_scripts};
use crate::support::*;

const SECONDS: u64 = 10;
const SALES: usize = 2_000;

pub async fn statements_a_second() {
    let app = TestApp::start().await;
    app.admin().await.create_product("MUG", "1", 1).await;
    eventually_eq(async || app.count("SELECT count(*) FROM outbox").await, 0).await;
    let before = app.statements("").await;
    tokio::time::sleep(Duration::from_secs(SECONDS)).await;
    let rate = (app.statements("").await - before) as f64 / SECONDS as f64;
    println!("an idle instance runs {rate:.1} statements a second, besides its watchdog's three");
    assert!(rate <= 5.0);
}

/// Then Redis loses them all, and a buyer comes to the sale that was created last.
pub async fn two_thousand_live_sales() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let create = async |sku: String| {
        admin.create_product(&sku, "10", 1).await;
        admin.create_seckill(&sku, 1).await
    };
    let sales = in_parallel((0..SALES).map(sku).map(create)).await;
    let pending =
        "SELECT (SELECT count(*) FROM outbox) + count(*) FROM seckills WHERE NOT start_announced";
    eventually_eq(async || app.count(pending).await, 0).await;
    // The last sales' messages and first checks are not part of being idle.
    tokio::time::sleep(Duration::from_secs(3)).await;

    let in_rushcart = || processor_time(app.instance.process().pid()).as_secs_f64();
    let in_redis =
        async || redis_info(&app, "used_cpu_user").await + redis_info(&app, "used_cpu_sys").await;
    let statements_before = app.statements("").await;
    let scripts_before = redis_scripts(&app).await;
    let rushcart_before = in_rushcart();
    let redis_before = in_redis().await;
    tokio::time::sleep(Duration::from_secs(SECONDS)).await;
    let rushcart = (in_rushcart() - rushcart_before) / SECONDS as f64;
    let redis = (in_redis().await - redis_before) / SECONDS as f64;
    let scripts = (redis_scripts(&app).await - scripts_before) / SECONDS;
    let statements = (app.statements("").await - statements_before) as u64 / SECONDS;
    println!("{SALES} idle sales: {rushcart:.3} of a core in Rushcart, and {redis:.3} in Redis");
    println!("{statements} statements and {scripts} scripts a second");

    app.flush_redis().await;
    let lost_at = Instant::now();
    app.customer().seckill_buy(sales[SALES - 1].id()).await.accepted();
    let admitted_after = lost_at.elapsed();
    eventually_eq(async || app.redis_keys("*seckill*:state").await.len(), SALES).await;
    println!(
        "after a flush, a buyer is admitted in {admitted_after:.0?}, and all are rebuilt in {:.1?}",
        lost_at.elapsed()
    );
    assert!(rushcart + redis <= 0.05);
}
