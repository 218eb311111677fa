//! A cache entry never goes back to an older version, and catches up by itself.

use super::*;

#[tokio::test]
async fn a_slow_load_does_not_bring_an_old_price_back() {
    let slow = settled(TestApp::builder().proxy(Server::Redis).start().await).await;
    let fast = slow.start_instance_with(&[("REDIS_URL", slow.url(Server::Redis).as_str())]).await;
    warmed_up(&slow, 2).await;
    create_expired(&slow, &["MUG"]).await;
    let reader = slow.guest();
    let admin = slow.admin().await.on(&fast);
    let stall = Stall::begin(&slow).await;

    let overtake = async {
        stall.until_loads_wait(1).await;
        slow.proxy(Server::Redis).freeze();
        stall.end().await;
        eventually_eq(async || loads(&slow).await, 1).await;
        let dearer = json!([{ "sku": "MUG", "name": "Mug", "price": "2" }]);
        admin.products_upsert(dearer).await.accepted();
        slow.proxy(Server::Redis).restore();
    };
    let (old, ()) = tokio::join!(read(&reader, "MUG"), overtake);

    assert_eq!(old["price"]["amount"], "1.00");
    assert_eq!(read(&reader, "MUG").await["price"]["amount"], "2.00");
    assert_eq!(admin.product("MUG").await["price"]["amount"], "2.00");
    assert_eq!(loads(&slow).await, 1);
    stop(&slow, &fast).await;
    assert_eq!(slow.counted("cache.outdated_fill", "product").await, 1);
}

#[tokio::test]
async fn the_queue_repairs_entries_whose_write_through_was_lost_and_no_change_relies_on_them() {
    let app = TestApp::builder().proxy(Server::Redis).start().await;
    let direct = app.start_instance_with(&[("REDIS_URL", app.url(Server::Redis).as_str())]).await;
    let admin = app.admin().await;
    let customer = app.customer();
    admin.create_products(&["MUG"]).await;
    customer.fill_cart(&[("MUG", 1)]).await;

    app.proxy(Server::Redis).cut();
    admin.products_upsert(json!([{ "sku": "MUG", "name": "New", "price": "1" }])).await.accepted();
    customer.fill_cart(&[("MUG", 1)]).await;
    assert_eq!(customer.fill_cart(&[("MUG", 1)]).await.quantities(), [("MUG", 3)]);
    assert_eq!(customer.cart().await.quantities(), [("MUG", 3)]);
    app.proxy(Server::Redis).restore();

    let reader = customer.on(&direct);
    eventually_eq(async || reader.cart().await["totalQuantity"].take(), 3).await;
    eventually_eq(async || reader.product("MUG").await["name"].take(), "New").await;
    eventually("the count", async || app.counted("cache.repaired", "cart").await >= 1).await;
}

#[tokio::test]
async fn the_stock_of_a_popular_product_is_loaded_once_a_second_and_not_once_an_order() {
    let app = settled(TestApp::start().await).await;
    app.admin().await.create_product("HOT", "1", 100).await;
    let started = Instant::now();
    let before = loads(&app).await;

    for _ in 0..30 {
        app.customer().place_order(&[("HOT", 1)]).await;
    }
    eventually_eq(async || app.guest().product("HOT").await["available"].take(), 70).await;

    assert!(loads(&app).await - before <= 1 + seconds_since(started));
}

#[tokio::test]
async fn a_new_instance_does_not_trust_a_cart_from_an_old_snapshot() {
    let app = TestApp::start().await;
    app.admin().await.create_products(&["MUG"]).await;
    let customer = app.customer();
    let mut redis = app.redis().await;
    customer.fill_cart(&[("MUG", 1)]).await;
    let key = app.redis_keys("v1:cache:{cart:*}").await.remove(0);
    let snapshot = redis.get(&key).await.unwrap().unwrap();
    customer.fill_cart(&[("MUG", 1)]).await;
    app.instance.terminate().await;
    // As if the repairs had been delivered before Redis went back.
    app.run_sql("DELETE FROM outbox").await;
    redis.set(&key, snapshot).await.unwrap();

    let without_consumers = app.start_instance_with(&[("RUSHCART_ROLE", "api")]).await;

    assert_eq!(customer.on(&without_consumers).cart().await.quantities(), [("MUG", 2)]);
}

#[tokio::test]
async fn an_entry_that_this_release_cannot_use_is_a_miss_and_is_replaced() {
    // The items of an entry, as `src/infra/cache/stored.rs` lists them.
    const VALUE: usize = 2;
    const RELEASE: usize = 4;
    let app = settled(TestApp::start().await).await;
    let customer = app.customer();
    create_expired(&app, &["MUG"]).await;
    customer.fill_cart(&[("MUG", 2)]).await;
    let mut redis = app.redis().await;

    // A product's values may lag and a cart's may not, so the two are read in different ways.
    for pattern in ["*cache:{product:MUG}", "*cache:{cart:*}"] {
        let key = app.redis_keys(pattern).await.remove(0);
        let sound: Value = redis.get(&key).await.unwrap().unwrap().parse().unwrap();
        let mut of_another_shape = sound.clone();
        of_another_shape[VALUE] = json!({ "formerField": 1 });
        let mut of_another_release = sound.clone();
        of_another_release[RELEASE] = "0.0".into();
        let without_a_release = Value::from(&sound.list()[..RELEASE]);

        for unusable in [of_another_shape, of_another_release, without_a_release, json!("junk")] {
            let unusable = unusable.to_string();
            redis.set_ex(&key, &unusable, 600).await.unwrap();

            // The instance's own copy of the product answers for up to a second.
            let replaced = eventually_some("a new entry", async || {
                assert_eq!(customer.cart().await["subtotal"]["amount"], "2.00", "{unusable}");
                redis.get(&key).await.unwrap().filter(|text| *text != unusable)
            });
            let replaced: Value = replaced.await.parse().unwrap();
            assert_eq!(replaced[VALUE], sound[VALUE], "{unusable}");
            assert_eq!(replaced[RELEASE], sound[RELEASE], "{unusable}");
        }
    }
}
