//! What a limit per customer costs a checkout.

use std::time::Instant;

use crate::cases::sku;
use crate::checkouts::rush;
use crate::deployment::{Deployment, conclude};
use crate::rounds::against_the_floor;
use crate::support::*;
use crate::timings::Timings;

/// This many fit into the rate limit on one customer's orders.
const TIMED_CHECKOUTS: usize = 15;

/// Each has the number of its SKU.
#[derive(Clone, Copy, Debug)]
enum Product {
    Unlimited = 0,
    Limited = 1,
}

pub async fn beside_an_unlimited_product() {
    let Deployment { app, .. } = Deployment::on_loopback().await;
    let admin = app.admin().await;
    for size in 1..=10 {
        admin.change_product(&sku(size), json!({ "group": "shoe", "maxPerCustomer": 2 })).await;
    }

    let run = async |product: Product| rush(&app, |_| sku(product as usize)).await;
    let medians = against_the_floor(&app, &[Product::Unlimited, Product::Limited], run).await;
    let share = medians[1].rate() / medians[0].rate();
    println!("a limited product has {share:.2} of the rate (target: 0.67)");
    conclude(&app).await;
}

pub async fn for_a_customer_with_twenty_thousand_orders() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_products(&["MUG", "SHOE"]).await;
    let regular = app.customer();
    regular.fill_cart(&[("SHOE", 1)]).await;
    regular.change_cart("cartClear").await;
    app.postgres().await.batch_execute(include_str!("regular.sql")).await.unwrap();
    app.run_sql("UPDATE orders SET status = 'PAID'").await;
    app.run_sql("ANALYZE").await;

    for (case, limit) in [
        ("no limit", json!({})),
        ("a limit from after those orders", json!({ "maxPerCustomer": 2 })),
        ("a limit from before them", json!({ "limitFrom": seconds_from_now(-3600) })),
    ] {
        admin.change_product("SHOE", limit).await;
        let mut times = Vec::new();
        for _ in 0..TIMED_CHECKOUTS {
            regular.fill_cart(&[("SHOE", 1)]).await;
            let began = Instant::now();
            let placed = regular.checkout().await.accepted();
            times.push(began.elapsed());
            regular.order_cancel(placed["order"].id()).await.accepted();
        }
        println!("a checkout with {case}: {}", Timings::from(times));
    }
}
