//! What each kind of data takes in Redis, for `docs/redis-memory.md`.

use crate::support::*;

const GUESTS: usize = 20;
const BUYERS: usize = 1_000;

pub async fn each_kind_of_data() {
    let app = TestApp::builder().set("RUSHCART_RATE_LIMITS", "true").start().await;
    let admin = app.admin().await;
    let skus = Vec::from_iter((0..250).map(|number| format!("SHOE-{number:011}")));
    let product =
        |sku| json!({ "sku": sku, "name": "n".repeat(40), "price": "99.90", "initialStock": 9 });
    admin.products_upsert(skus.iter().map(product).collect()).await.accepted();

    for lines in [3, 20, 250] {
        let stored = bytes(&app, "guest-cart:*}").await;
        let counted = counted_bytes(&admin).await;
        let fill = async |_| app.guest().fill_cart_with_each(&skus[..lines], 1).await;
        in_parallel((0..GUESTS).map(fill)).await;
        let stored = (bytes(&app, "guest-cart:*}").await - stored) / GUESTS;
        let counted = (counted_bytes(&admin).await - counted) / GUESTS as f64;
        println!(
            "a guest cart of {lines} lines: {stored} B; with its receipt, counted as {counted:.0}"
        );
    }
    print_each(&app, "a guest's receipt", "guest-cart:*:receipt:*").await;
    print_each(&app, "a cached product", "cache:{product:*").await;
    app.password_customer("ann@example.com").await.fill_cart_with_each(&skus[..3], 1).await;
    print_each(&app, "a customer's cached cart of 3 lines", "cache:{cart:*").await;
    print_each(&app, "a cached session", "cache:{session:*").await;
    print_each(&app, "a rate limit's counter", "limit:*").await;

    admin.create_product("MUG", "1", BUYERS as i64).await;
    let sale = admin.create_seckill("MUG", BUYERS as i64).await;
    in_parallel((0..BUYERS).map(async |_| app.customer().win(sale.id()).await)).await;
    let winners = bytes(&app, "seckill:*").await + bytes(&app, "order-deadlines").await;
    println!("a winner: {} B", winners / BUYERS);

    let before = bytes(&app, "seckill:*").await;
    let join =
        async |_| app.customer().act_on("seckillWaitlistJoin", sale.id(), "").await.accepted();
    in_parallel((0..BUYERS).map(join)).await;
    eventually_eq(async || app.count("SELECT count(*) FROM seckill_waiters").await, BUYERS as i64)
        .await;
    println!("a waiter: {} B", (bytes(&app, "seckill:*").await - before) / BUYERS);
}

async fn sizes(app: &TestApp, pattern: &str) -> Vec<usize> {
    let mut usage = redis::pipe();
    for key in app.redis_keys(&format!("v1:{pattern}")).await {
        usage.cmd("MEMORY").arg(("USAGE", key, "SAMPLES", 0));
    }
    if usage.is_empty() {
        return Vec::new();
    }
    let sizes: Vec<Option<usize>> = usage.query_async(&mut app.redis().await).await.unwrap();
    sizes.into_iter().flatten().collect()
}

async fn bytes(app: &TestApp, pattern: &str) -> usize {
    sizes(app, pattern).await.iter().sum()
}

async fn print_each(app: &TestApp, what: &str, pattern: &str) {
    let sizes = sizes(app, pattern).await;
    println!("{what}: {} B", sizes.iter().sum::<usize>() / sizes.len());
}

async fn counted_bytes(admin: &Client) -> f64 {
    let metrics = admin.get("/metrics").await.text().await.unwrap();
    metrics
        .lines()
        .find_map(|line| line.strip_prefix("rushcart_guest_bytes "))
        .unwrap()
        .parse()
        .unwrap()
}
