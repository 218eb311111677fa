//! A hot key that expires costs one load.

use redis::AsyncTypedCommands;

use super::*;

#[tokio::test]
async fn a_thousand_readers_of_an_expired_product_cause_one_load() {
    let (app, second) = two_instances().await;
    create_expired(&app, &["HOT"]).await;
    let clients = [app.guest(), app.guest().on(&second)];
    let stall = Stall::begin(&app).await;

    let let_them_gather = async {
        stall.until_counted("cache.miss", 100).await;
        stall.end().await;
    };
    tokio::join!(crowd_reads(&clients, 1000, "HOT"), let_them_gather);

    assert_eq!(loads(&app).await, 1);
    stop(&app, &second).await;
    assert!(app.counted("cache.shared", "product").await >= 99);
}

#[tokio::test]
async fn without_redis_readers_still_share_a_load_and_its_result_for_half_a_second() {
    let app = settled(TestApp::builder().proxy(Server::Redis).start().await).await;
    create_expired(&app, &["HOT"]).await;
    let guest = [app.guest()];
    let stall = Stall::begin(&app).await;
    app.proxy(Server::Redis).cut();

    let let_them_gather = async {
        stall.until_counted("cache.miss", 100).await;
        stall.end().await;
        Instant::now()
    };
    let ((), loaded_at) = tokio::join!(crowd_reads(&guest, 100, "HOT"), let_them_gather);
    assert_eq!(loads(&app).await, 1);

    for _ in 0..100 {
        read(&guest[0], "HOT").await;
    }
    assert!(loads(&app).await <= 1 + 2 * seconds_since(loaded_at));
    app.instance.terminate().await;
    assert!(app.counted("cache.local_hit", "product").await > 0);
}

#[tokio::test]
async fn a_load_lock_expires_and_is_released_only_by_its_owner() {
    let app = settled(TestApp::start().await).await;
    create_expired(&app, &["HOT"]).await;
    let guest = app.guest();
    let mut redis = app.redis().await;
    let stall = Stall::begin(&app).await;

    let overtake = async {
        stall.until_loads_wait(1).await;
        let lock = app.redis_keys("*product:HOT*lock").await.remove(0);
        assert!(redis.pttl(&lock).await.unwrap().raw() > 0);
        redis.set(&lock, "a later load").await.unwrap();
        stall.end().await;
        lock
    };
    let (_, lock) = tokio::join!(read(&guest, "HOT"), overtake);
    assert_eq!(redis.get(&lock).await.unwrap().as_deref(), Some("a later load"));

    // The later load crashes, and its lock expires.
    redis.del(entry_keys(&app, "HOT").await).await.unwrap();
    redis.pexpire(&lock, 200).await.unwrap();
    assert_eq!(read(&guest, "HOT").await["sku"], "HOT");
    assert_eq!(loads(&app).await, 2);
}

#[tokio::test]
async fn a_hot_entry_is_refreshed_before_it_expires_and_nobody_waits_for_that() {
    let (app, second) = two_instances().await;
    create_expired(&app, &["HOT"]).await;
    read(&app.guest(), "HOT").await;
    let key = entry_keys(&app, "HOT").await.remove(0);
    let mut redis = app.redis().await;
    // The second item of an entry is the time at which it becomes stale.
    let mut entry: Value = serde_json::from_str(&redis.get(&key).await.unwrap().unwrap()).unwrap();
    let fresh_ms = entry[1].int() - chrono::Utc::now().timestamp_millis();
    assert!(redis.pttl(&key).await.unwrap().raw() as i64 > fresh_ms + 60_000);

    entry[1] = 0.into();
    redis.set_ex(&key, entry.to_string(), 100).await.unwrap();
    app.run_sql("UPDATE products SET name = 'Refreshed'").await;
    let stall = Stall::begin(&app).await;
    crowd_reads(&[app.guest(), app.guest().on(&second)], 100, "HOT").await;
    stall.end().await;

    let is_refreshed = |entry: Option<String>| entry.unwrap().contains("Refreshed");
    eventually("a refresh", async || is_refreshed(redis.get(&key).await.unwrap())).await;
    assert_eq!(loads(&app).await, 2);
    stop(&app, &second).await;
    assert!(app.counted("cache.stale", "product").await >= 2);
    assert!(app.counted("cache.refreshed", "product").await >= 1);
}

#[tokio::test]
async fn a_seckill_product_is_loaded_before_the_start_and_outlasts_the_sale() {
    let app = settled(TestApp::start().await).await;
    create_expired(&app, &["PRIZE"]).await;
    let sale = json!({ "sku": "PRIZE", "quantity": 1, "startsAt": seconds_from_now(300) });
    app.admin().await.seckill_create(sale).await.accepted();
    let mut redis = app.redis().await;
    let mut pinned = async || {
        let key = entry_keys(&app, "PRIZE").await.pop()?;
        (redis.ttl(&key).await.unwrap().raw() > 3600).then_some(())
    };
    eventually_some("the pin", &mut pinned).await;

    let rename = json!([{ "sku": "PRIZE", "name": "Renamed", "price": "1" }]);
    app.admin().await.products_upsert(rename).await.accepted();
    assert!(pinned().await.is_some());
    assert_eq!(app.guest().product("PRIZE").await["name"], "Renamed");
    app.instance.terminate().await;
    assert_eq!(app.counted("cache.miss", "product").await, 0);
}
