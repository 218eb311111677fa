//! The same cases, and the dashboard, with 100,000 and with a million products, carts and orders.

use std::time::Instant;

use strum::VariantArray;

use crate::cases::{Bench, Case};
use crate::rounds::Medians;
use crate::speed::top_rates;
use crate::support::*;

const TRIES: usize = 11;

pub async fn ten_times_the_data() {
    let bench = Bench::start(TestApp::builder(), 5).await;
    let dashboard = bench.app.dashboard().await;
    let mut shares = Vec::new();
    for (first, last) in [(1, 100_000), (100_001, 1_000_000)] {
        fill(&bench.app, &dashboard, first, last).await;
        println!("{last} of each");
        let Medians { floor, outcomes } = top_rates(&bench, Case::VARIANTS).await;
        shares.push(Vec::from_iter(outcomes.iter().map(|outcome| outcome.rate() / floor)));
    }
    for (index, case) in Case::VARIANTS.iter().enumerate() {
        println!("{case:?}: {:+.0}%", 100.0 * (shares[1][index] / shares[0][index] - 1.0));
    }
}

async fn fill(app: &TestApp, dashboard: &Dashboard, first: i32, last: i32) {
    let postgres = app.postgres().await;
    // The foreign keys hold by construction, and checking them would take most of the time.
    postgres.batch_execute("SET session_replication_role = replica").await.unwrap();
    postgres.execute(include_str!("scale.sql"), &[&first, &last]).await.unwrap();
    for statement in ["VACUUM ANALYZE", "CHECKPOINT"] {
        postgres.batch_execute(statement).await.unwrap();
    }
    let cache = dashboard.open("/admin/cache").await;
    dashboard.submit(&cache, "form[action$=rebuild-filter]", &[]).await;
}

pub async fn dashboard_pages() {
    let app = TestApp::start().await;
    let dashboard = app.dashboard().await;
    fill(&app, &dashboard, 1, 1_000_000).await;
    let list = dashboard.open("/admin/orders/all").await;
    let links =
        [".orders td a", ".orders .clip", "[rel=next]"].map(|link| list.attribute(link, "href"));
    let paths = "?range=7d /seckills /orders /orders/all /orders/all?q=old-7 /orders/refunds \
        /orders/all?status=PENDING_PAYMENT /orders/all?status=EXPIRED /orders/all?status=CANCELLED \
        /merges /products /products?q=OLD-77777 /products?q=product /cache?range=7d /queues /audit \
        /orders/refunds?q=old-7 /orders/disputes /audit?subject=OLD-77777 /audit?subject=product \
        /audit?subject=100777 /audit?actor=shop";
    for path in paths.split(' ').map(|path| format!("/admin{path}")).chain(links) {
        let mut times = Vec::new();
        for _ in 0..TRIES {
            let began = Instant::now();
            dashboard.0.get(&path).await.error_for_status().unwrap().text().await.unwrap();
            times.push(began.elapsed());
        }
        times.sort();
        println!("{path:.40}: median {:.0?}, worst {:.0?}", times[TRIES / 2], times[TRIES - 1]);
    }
}
