//! How fast a seckill admits a crowd and writes its orders.

use std::time::{Duration, Instant};

use crate::support::*;

pub async fn two_thousand_buyers_for_a_hundred_units() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("CONSOLE", "499", 100).await;
    let sale = admin.create_seckill("CONSOLE", 100).await;
    let buyers: Vec<_> = (0..2_000).map(|_| app.customer()).collect();
    let postgres = app.postgres().await;

    let began = Instant::now();
    let rush = async {
        in_parallel(buyers.iter().map(|buyer| buyer.seckill_buy(sale.id()))).await;
        buyers.len() as f64 / began.elapsed().as_secs_f64()
    };
    let last_order = in_time("the last order", async {
        while postgres
            .query("SELECT FROM seckill_items WHERE ordered = 100", &[])
            .await
            .unwrap()
            .is_empty()
        {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        began.elapsed().as_millis()
    });
    let (rate, last_order) = tokio::join!(rush, last_order);

    println!(
        "2,000 buyers, 100 units: {rate:.0} attempts a second, last order after {last_order} ms"
    );
    assert_eq!(app.count("SELECT count(*) FROM orders").await, 100);
}

pub async fn twenty_thousand_buyers_for_a_thousand_units_on_two_instances() {
    let app = TestApp::start().await;
    let second = app.start_instance().await;

    let first = app.instance.url("");
    let second = second.url("");
    let plan = format!("rehearse --yes --shoppers 20000 --units 1000 --url {first} --url {second}");
    let rehearsal = Process::spawn(&mut app.command(&Vec::from_iter(plan.split(' '))));
    // This may outlast the harness's timeout. It gives up by itself if it is stuck.
    while rehearsal.status().is_none() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }

    println!("{}", rehearsal.output().await.success());
    let paid = "SELECT count(*) FROM orders WHERE status = 'PAID' AND seckill_id IS NOT NULL";
    assert_eq!(app.count(paid).await, 1_000);
}
