//! Guests cannot fill Redis, and a Redis that is full anyway does not look healthy.

use redis::AsyncTypedCommands;

use crate::{deployment::check::to_fix, support::*};

/// Returns the code of the error with which adding these products fails, if it does.
async fn error_of_adding(guest: &Client, skus: &[String], key: Option<&str>) -> Option<String> {
    let document = "mutation($lines: [CartLineInput!]!, $key: String) {
        cartLinesAdd(lines: $lines, idempotencyKey: $key) { cart { guestToken } } }";
    let lines = Vec::from_iter(skus.iter().map(|sku| json!({ "sku": sku })));
    guest.send(document, json!({ "lines": lines, "key": key })).await.error_code().map(Into::into)
}

/// A shop with a hundred products, whose long SKUs make a cart large.
struct ShopOnOwnRedis {
    app: TestApp,
    admin: Client,
    skus: Vec<String>,
}

async fn shop_on(redis: &OwnRedis) -> ShopOnOwnRedis {
    let app = TestApp::builder().set("REDIS_URL", &redis.url()).start().await;
    let admin = app.admin().await;
    let skus = Vec::from_iter((0..100).map(|number| format!("{number:064}")));
    admin.create_products(&skus).await;
    ShopOnOwnRedis { app, admin, skus }
}

#[tokio::test]
async fn guests_stop_at_their_budget_after_a_warning_also_where_redis_refuses_info() {
    let redis = OwnRedis::start().await;
    let ShopOnOwnRedis { app, admin, skus } = shop_on(&redis).await;
    let sale = admin.create_seckill(&skus[0], 1).await;
    let url = redis.restricted_url().await;
    let settings =
        [("REDIS_URL", &*url), ("RUSHCART_ROLE", "api"), ("RUSHCART_GUEST_BUDGET_MIB", "1")];
    let hosted = app.start_instance_with(&settings).await;
    let guest = || app.guest().on(&hosted);
    let hosted_admin = admin.on(&hosted);
    let dashboard = Dashboard(app.dashboard().await.0.on(&hosted));
    let attention = async || dashboard.open("/admin").await.texts("#attention li").concat();

    let first = guest();
    assert_eq!(error_of_adding(&first, &skus, None).await, None);
    while hosted_admin.metric("guest_budget_used_ratio").await < 0.78 {
        assert_eq!(error_of_adding(&guest(), &skus, None).await, None);
    }
    assert!(attention().await.contains("RUSHCART_GUEST_BUDGET_MIB"));
    let shown = dashboard.open("/admin").await.text("#guest-budget");
    assert!(
        (shown.contains("0.7") || shown.contains("0.8")) && shown.contains("MiB of 1 MiB"),
        "{shown}"
    );
    eventually("large carts to stop", async || {
        error_of_adding(&guest(), &skus, None).await.is_some()
    })
    .await;
    assert_eq!(error_of_adding(&guest(), &skus[..20], None).await, None);
    eventually("all carts to stop", async || {
        error_of_adding(&guest(), &skus[..20], None).await.is_some()
    })
    .await;

    let is_named = |line: &&str| line.contains("% of their 1 MiB");
    let is_reported = async || to_fix(&app.run(&["check"]).await).iter().any(is_named);
    eventually("check to name the budget", is_reported).await;

    // The receipts of the first writes may be expiring by now, and each makes a little room.
    let create = async || guest().send("mutation { cartCreate { __typename } }", json!({})).await;
    eventually("empty carts to stop", async || create().await.error_code() == Some("UNAVAILABLE"))
        .await;
    assert_eq!(error_of_adding(&first, &skus[..1], Some("key")).await.unwrap(), "UNAVAILABLE");
    assert_eq!(error_of_adding(&app.customer().on(&hosted), &skus, None).await, None);
    app.customer().win(sale.id()).await;
    eventually("the other instance to hear of the bytes", async || {
        admin.metric("guest_bytes").await > 900_000.0
    })
    .await;
    first.change_cart("cartClear").await.accepted();
    assert_eq!(error_of_adding(&guest(), &skus[..1], None).await, None);

    let status =
        async || guest().get("/readyz").await.json::<Value>().await.unwrap()["status"].take();
    redis.run("CONFIG SET maxmemory 1").await;
    eventually_eq(status, "degraded").await;
    assert_eq!(hosted_admin.metric(r#"server_up{server="redis"}"#).await, 0.0);
    eventually("the dashboard to say so", async || attention().await.contains("Redis is full"))
        .await;
    redis.run("CONFIG SET maxmemory 0").await;
    eventually_eq(status, "ready").await;
}

#[tokio::test]
async fn the_budget_follows_the_size_of_redis_and_expired_carts_leave_it() {
    let redis = OwnRedis::start().await;
    redis.run("CONFIG SET maxmemory 100000000").await;
    let ShopOnOwnRedis { app, admin, skus } = shop_on(&redis).await;
    let sale = admin.create_seckill(&skus[0], 1).await;
    eventually_eq(async || admin.metric("guest_budget_bytes").await, 50_000_000.0).await;

    // The hash counts bytes by the time at which they expire. Of these two counts, one has expired.
    let counts = format!("{}:v1:guest-cart:bytes", app.namespace);
    let now = chrono::Utc::now().timestamp();
    redis.run(&format!("HSET {counts} {} 5000 {} 700", now - 1, now + 3600)).await;
    eventually_eq(async || admin.metric("guest_bytes").await, 700.0).await;

    redis.run("SETRANGE something-else 80000000 x").await;
    eventually("guests to stop", async || {
        error_of_adding(&app.guest(), &skus[..1], None).await.is_some()
    })
    .await;
    app.customer().win(sale.id()).await;
    // A Redis that evicts keys is always nearly full, and never refuses a write.
    redis.run("CONFIG SET maxmemory-policy allkeys-lru").await;
    eventually_eq(async || error_of_adding(&app.guest(), &skus[..1], None).await, None::<String>)
        .await;
}

const SCRIPT: &str = "203.0.113.9";

/// A shop whose guests have 1 MiB, of which a cart of all its `skus` takes a fiftieth.
async fn shop_with_small_budget() -> (TestApp, Client, Vec<String>) {
    let app = TestApp::builder().set("RUSHCART_GUEST_BUDGET_MIB", "1").start().await;
    let admin = app.admin().await;
    let skus = Vec::from_iter((0..60).map(|number| format!("{number:064}")));
    admin.create_products(&skus).await;
    (app, admin, skus)
}

#[tokio::test]
async fn one_address_stops_at_half_of_the_budget_on_every_instance_and_leaves_the_rest_to_others() {
    let (app, admin, skus) = shop_with_small_budget().await;
    let other = app.start_instance().await;
    let mut carts = Vec::new();
    loop {
        let guest = app.guest().at_address(SCRIPT);
        match error_of_adding(&guest, &skus, None).await {
            None => carts.push(guest),
            Some(code) => break assert_eq!(code, "UNAVAILABLE"),
        }
    }
    let used = admin.metric("guest_budget_used_ratio").await;
    assert!((0.49..0.55).contains(&used), "{used}");

    // A cart that was begun elsewhere cannot be grown from that address either.
    let neighbour = app.guest();
    assert_eq!(error_of_adding(&neighbour, &skus[..30], None).await, None);
    assert!(error_of_adding(&neighbour.at_address(SCRIPT), &skus, None).await.is_some());
    assert_eq!(error_of_adding(&carts[0], &skus[..1], None).await, None, "only a quantity grows");
    eventually("the other instance to refuse the address", async || {
        let guest = app.guest().at_address(SCRIPT).on(&other);
        error_of_adding(&guest, &skus[..1], None).await.is_some()
    })
    .await;
    assert_eq!(error_of_adding(&app.guest().on(&other), &skus, None).await, None);

    let mut redis = app.redis().await;
    for counts in app.redis_keys("*:guest-cart:bytes:*").await {
        assert!(redis.ttl(&counts).await.unwrap().raw() > 0, "{counts} is kept for ever");
    }
}

#[tokio::test]
async fn past_half_of_the_budget_an_address_has_a_hundredth_and_gets_it_back_by_emptying_carts() {
    let (app, admin, skus) = shop_with_small_budget().await;
    while admin.metric("guest_budget_used_ratio").await < 0.55 {
        assert_eq!(error_of_adding(&app.guest(), &skus, None).await, None);
    }
    let error_of_new_cart =
        async || error_of_adding(&app.guest().at_address(SCRIPT), &skus[..1], None).await;

    let first = app.guest().at_address(SCRIPT);
    assert_eq!(error_of_adding(&first, &skus[..20], None).await, None);
    assert_eq!(error_of_adding(&first, &skus[20..40], None).await, None);
    assert_eq!(error_of_new_cart().await.unwrap(), "UNAVAILABLE");

    first.change_cart("cartClear").await.accepted();
    eventually_eq(error_of_new_cart, None::<String>).await;
}

#[tokio::test]
async fn merged_lines_keep_their_room_while_an_undo_could_bring_them_back() {
    let (app, admin, skus) = shop_with_small_budget().await;
    let guest = app.guest();
    guest.fill_cart_with_each(&skus, 1).await;
    let filled = admin.metric("guest_bytes").await;

    guest.sign_up("ann@example.com").await.accepted();
    let finished =
        "SELECT count(*) FROM cart_merges WHERE status = 'APPLIED' AND resend_at IS NULL";
    eventually_eq(async || app.count(finished).await, 1).await;

    let merged = admin.metric("guest_bytes").await;
    assert!(merged > 0.7 * filled, "{merged} of {filled}");
}
