//! What it costs to find, announce and show idle carts.

use std::time::{Duration, Instant};

use crate::books::{run_unchecked, time};
use crate::support::*;

const CARTS: i64 = 100_000;
const ANNOUNCED: &str = "SELECT count(*) FROM carts WHERE idle_announced";

/// Carts of one line each, which were left at some time in the last four weeks.
const LEFT_CARTS: &str = "
    WITH new AS (
        INSERT INTO customers (id, issuer, subject)
        SELECT gen_random_uuid(), '', 'leaver-' || n FROM generate_series(1, $count) AS n
        RETURNING id
    )
    INSERT INTO carts (customer_id, version, changed_at, lines)
    SELECT id, 1, now() - interval '2 hours' - random() * interval '28 days',
        '[{\"sku\": \"MUG\", \"name\": \"Mug\", \"price\": 950, \"quantity\": 1, \"selected\": true, \"position\": 0}]'
    FROM new;
    ANALYZE";

pub async fn a_hundred_thousand_become_due_at_once() {
    let app = TestApp::builder().set("RUSHCART_CART_ABANDONED_AFTER", "1h").start().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;
    app.instance.terminate().await;
    run_unchecked(&app, &LEFT_CARTS.replace("$count", &CARTS.to_string())).await;

    let began = Instant::now();
    app.instance.restart().await;
    while app.count(ANNOUNCED).await < CARTS {
        assert!(began.elapsed() < Duration::from_secs(300), "the carts are still not announced");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    println!("{CARTS} carts priced and announced in {:.1?}", began.elapsed());

    let dashboard = app.dashboard().await;
    time("the Merges page", async || drop(dashboard.open("/admin/merges").await)).await;
}
