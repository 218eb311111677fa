//! Measures the dashboard's page of root fields, which reads more statistics than any other.

use std::time::Instant;

use crate::support::*;

const TRIES: usize = 9;

pub async fn page_after_a_busy_week() {
    let app = TestApp::start().await;
    let dashboard = app.dashboard().await;
    app.run_sql(include_str!("operations.sql")).await;
    println!("{} rows of statistics", app.count("SELECT count(*) FROM stats").await);
    for range in ["5m", "15m", "24h", "7d"] {
        let path = format!("/admin/load/operations?field=checkout&range={range}");
        let mut times = Vec::new();
        for _ in 0..TRIES {
            let began = Instant::now();
            let page = dashboard.open(&path).await;
            times.push(began.elapsed());
            assert_eq!(page.texts("#fields tbody tr").len(), 20);
        }
        times.sort();
        println!("{range:3}: median {:.0?}, worst {:.0?}", times[TRIES / 2], times[TRIES - 1]);
    }
}
