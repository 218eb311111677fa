//! Losing many keys at once, or all of Redis, cannot flood Postgres.

use std::{cell::Cell, time::Duration};

use redis::AsyncTypedCommands;

use super::*;

#[tokio::test]
async fn a_flush_under_load_keeps_within_the_bound_hides_no_product_and_heals() {
    let (app, second) = two_instances().await;
    insert_products(&app, "SELECT 'P-' || to_char(n, 'FM00000') FROM generate_series(0, 99999) n")
        .await;
    let wanted: Vec<_> = (0..50).map(|number| format!("P-{:05}", number * 2000)).collect();
    let clients = [app.guest(), app.guest().on(&second)];
    complete_filter(&app).await;
    let read_all = async || {
        for client in &clients {
            assert_eq!(look_up(client, &wanted).await, 50);
        }
    };
    read_all().await;

    let is_over = Cell::new(false);
    let keep_reading = async |(client, sku): (&Client, &String)| {
        while !is_over.get() {
            assert_eq!(read(client, sku).await["sku"], *sku);
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    };
    let steady_load = in_parallel(clients.iter().cycle().zip(&wanted).map(keep_reading));
    let flush = async {
        let stall = Stall::begin(&app).await;
        app.flush_redis().await;
        stall.until_loads_wait(2 * MAX_LOADS).await;
        stall.until_counted("cache.miss", 100).await;
        assert_eq!(stall.waiting(BY_SKU).await, 2 * MAX_LOADS);
        stall.end().await;
        complete_filter(&app).await;
        eventually("the warm-up", async || app.counted("cache.warmed", "product").await >= 2000)
            .await;
        is_over.set(true);
    };
    tokio::join!(steady_load, flush);

    read_all().await;
    let healed = loads(&app).await;
    read_all().await;
    assert_eq!(loads(&app).await, healed);
    let made_up: Vec<_> = (0..50).map(|number| format!("MADE-UP-{number}")).collect();
    assert_eq!(look_up(&clients[0], &made_up).await, 0);
    assert!(loads(&app).await <= healed + 1);
}

#[tokio::test]
async fn readers_beyond_the_bound_are_shed_and_never_told_that_a_product_is_missing() {
    let app = settled(TestApp::start().await).await;
    let impatient = app.start_instance_with(&[("RUSHCART_SERVER_TIMEOUT", "1s")]).await;
    warmed_up(&app, 2).await;
    let skus = numbered_skus(100);
    create_expired(&app, &skus).await;
    let guest = app.guest().on(&impatient);
    let stall = Stall::begin(&app).await;

    let read = "query($sku: String!) { product(sku: $sku) { sku } }";
    let reads = in_parallel(skus.iter().map(|sku| guest.send(read, json!({ "sku": sku }))));
    let outlast_them = async {
        stall.until_counted("cache.shed", 50).await;
        stall.end().await;
    };
    let (answers, ()) = tokio::join!(reads, outlast_them);

    for answer in answers.iter().filter(|answer| answer.body["data"]["product"].is_null()) {
        assert_eq!(answer.error_code(), Some("UNAVAILABLE"));
    }
    assert!(loads(&app).await <= 50);
}

#[tokio::test]
async fn a_start_warms_the_cache_with_entries_that_expire_at_different_times() {
    let app = settled(TestApp::start().await).await;
    let skus = numbered_skus(50);
    create_expired(&app, &skus).await;

    app.instance.restart().await;
    eventually_eq(async || entry_keys(&app, "*").await.len(), 50).await;
    assert_eq!(look_up(&app.guest(), &skus).await, 50);
    assert_eq!(loads(&app).await, 1);

    let mut redis = app.redis().await;
    let mut ttls = Vec::new();
    for key in entry_keys(&app, "*").await {
        ttls.push(redis.ttl(key).await.unwrap().raw());
    }
    ttls.sort_unstable();
    assert!(ttls[49] - ttls[0] > 60, "{ttls:?}");
}

#[tokio::test]
async fn once_redis_has_hung_the_breaker_sends_readers_past_it_until_it_is_back() {
    let app = TestApp::builder().proxy(Server::Redis).set("RUSHCART_SERVER_TIMEOUT", "2s");
    let app = settled(app.start().await).await;
    let skus = numbered_skus(60);
    create_expired(&app, &skus).await;
    let guest = app.guest();
    app.proxy(Server::Redis).freeze();

    // If each of them waited for Redis, they would outlast the test's timeout.
    let read_in_turn = async {
        for sku in &skus {
            assert_eq!(read(&guest, sku).await["sku"], *sku);
        }
    };
    in_time("the readers", read_in_turn).await;
    assert_eq!(loads(&app).await, 60);

    app.proxy(Server::Redis).restore();
    eventually("entries in Redis", async || {
        read(&guest, &skus[0]).await;
        !entry_keys(&app, "*").await.is_empty()
    })
    .await;
    app.instance.terminate().await;
    assert!(app.counted("redis.breaker", "opened").await >= 1);
}

#[tokio::test]
async fn a_crowd_whose_sessions_are_not_cached_shares_its_loads() {
    let app = TestApp::start().await;
    let emails = Vec::from_iter((0..20).map(|number| format!("shopper{number}@example.com")));
    let crowd = in_parallel(emails.iter().map(|email| app.password_customer(email))).await;
    app.redis().await.del(app.redis_keys("*cache:{session*").await).await.unwrap();
    let locker = app.postgres().await;
    let before = app.statements("FROM (\"sessions").await;
    locker.batch_execute("BEGIN; LOCK TABLE sessions").await.unwrap();

    let let_them_load = async {
        let missed = async || app.counted("cache.miss", "session").await;
        eventually_eq(missed, 20).await;
        locker.batch_execute("COMMIT").await.unwrap();
    };
    let viewers = futures_util::future::join_all(crowd.iter().map(Client::viewer));
    let (viewers, ()) = tokio::join!(viewers, let_them_load);

    for (viewer, email) in viewers.iter().zip(&emails) {
        assert!(viewer.to_string().contains(email), "{viewer} is not {email}");
    }
    let loads = app.statements("FROM (\"sessions").await - before;
    assert!((1..=4).contains(&loads), "{loads} loads");
}
