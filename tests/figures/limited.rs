//! What a limit per customer costs a checkout.

use std::time::Instant;

use crate::cases::sku;
use crate::checkouts::{about_to_check_out, assert_stored};
use crate::deployment::{Deployment, conclude, drop_backlog};
use crate::load::{self, CONNECTIONS, SECONDS};
use crate::rounds::against_the_floor;
use crate::size::scaled;
use crate::support::*;
use crate::timings::Timings;

const SHOPPERS: usize = 10_000;
/// This many fit into the rate limit on one customer's orders.
const TIMED_CHECKOUTS: usize = 15;

#[derive(Clone, Copy, Debug)]
enum Product {
    Unlimited,
    Limited,
}

pub async fn beside_an_unlimited_product() {
    let Deployment { app, .. } = Deployment::on_loopback().await;
    let admin = app.admin().await;
    for size in 1..=10 {
        admin.change_product(&sku(size), json!({ "group": "shoe", "maxPerCustomer": 2 })).await;
    }

    let medians =
        against_the_floor(&app, &[Product::Unlimited, Product::Limited], async |product| {
            let skus = (0..scaled(SHOPPERS)).map(|_| sku(product as usize));
            let checkouts = about_to_check_out(&app, skus).await;
            let orders = async || app.count("SELECT count(*) FROM orders").await;

            let before = orders().await;
            let outcome = load::once_within(&app, &checkouts, CONNECTIONS, SECONDS).await;

            assert_stored(&outcome, orders().await - before);
            drop_backlog(&app).await;
            outcome
        })
        .await;
    let share = medians.outcomes[1].rate() / medians.outcomes[0].rate();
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
