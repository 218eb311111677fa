//! Keys that do not exist stay away from Postgres, and the filter that stops them hides no product.

use redis::AsyncTypedCommands;

use super::*;

#[tokio::test]
async fn postgres_sees_under_one_percent_of_made_up_skus_also_after_the_catalog_has_grown() {
    let (app, second) = two_instances().await;
    let filter = complete_filter(&app).await;
    let mut redis = app.redis().await;
    let first_size = redis.strlen(&filter).await.unwrap();
    app.admin().await.create_products(&numbered_skus(3000)).await;
    eventually("a larger filter", async || redis.strlen(&filter).await.unwrap() > 2 * first_size)
        .await;
    let before = loads(&app).await;

    let made_up: Vec<_> = (0..5000).map(|number| format!("MADE-UP-{number}")).collect();
    let clients = [app.guest(), app.guest().on(&second)];
    for (client, skus) in clients.iter().cycle().zip(made_up.chunks(50)) {
        assert_eq!(look_up(client, skus).await, 0);
    }

    let seen = loads(&app).await - before;
    println!("Postgres saw {seen} of 5,000");
    assert!(seen <= 50);
    stop(&app, &second).await;
    assert!(app.counted("cache.filtered", "product").await >= 4950);
    assert!(app.counted("bloom", "rebuilt").await >= 2);
}

#[tokio::test]
async fn a_sku_that_gets_past_the_filter_is_remembered_as_absent_until_it_is_created() {
    let (app, second) = two_instances().await;
    create_expired(&app, &["GHOST"]).await;
    app.run_sql("DELETE FROM products").await;
    let clients = [app.guest(), app.guest().on(&second)];

    for client in clients.iter().cycle().take(20) {
        assert_eq!(read(client, "GHOST").await, Value::Null);
    }
    assert_eq!(loads(&app).await, 1);
    let ttl = app.redis().await.ttl(&entry_keys(&app, "GHOST").await[0]).await.unwrap();
    assert!((1..=60).contains(&ttl.raw()));

    app.admin().await.create_products(&["GHOST"]).await;
    eventually("the product", async || !clients[1].product("GHOST").await.is_null()).await;
    stop(&app, &second).await;
    assert!(app.counted("cache.negative_hit", "product").await >= 1);
}

/// While this connection lasts the generation can change, and no filter can be built.
async fn hold_off_rebuilds(app: &TestApp) -> tokio_postgres::Client {
    let postgres = app.postgres().await;
    postgres.batch_execute("BEGIN; SELECT FROM catalog_generation FOR KEY SHARE").await.unwrap();
    postgres
}

#[tokio::test]
async fn a_filter_that_is_behind_or_missing_hides_nothing_and_malformed_skus_are_never_looked_up() {
    let app = settled(TestApp::start().await).await;
    let guest = app.guest();
    let filter = complete_filter(&app).await;
    let _held = hold_off_rebuilds(&app).await;

    insert_products(&app, "VALUES ('BEHIND'), ('MISSING')").await;
    eventually("the product", async || !guest.product("BEHIND").await.is_null()).await;
    app.redis().await.del(filter).await.unwrap();
    assert_eq!(guest.product("MISSING").await["sku"], "MISSING");

    for malformed in ["", " MUG", "a\0b", &"x".repeat(65)] {
        assert_eq!(guest.product(malformed).await, Value::Null);
    }
    assert_eq!(loads(&app).await, 2);
    app.instance.terminate().await;
    assert_eq!(app.counted("cache.invalid", "product").await, 4);
}

#[tokio::test]
async fn a_new_product_passes_the_filter_at_once_even_if_that_is_being_rebuilt() {
    let (app, second) = two_instances().await;
    let elsewhere = app.guest().on(&second);
    for sku in numbered_skus(3) {
        create_expired(&app, &[&sku]).await;
        assert_eq!(read(&elsewhere, &sku).await["sku"], sku);
    }

    let filter = complete_filter(&app).await;
    let stall = Stall::begin(&app).await;
    app.redis().await.del(&filter).await.unwrap();
    let rebuild = r#"SELECT "products"."sku" FROM "products" WHERE ("products"."deleted""#;
    eventually_eq(async || stall.waiting(rebuild).await, 1).await;
    let let_both_go_on = async {
        eventually_eq(async || stall.waiting("catalog_generation").await, 1).await;
        stall.end().await;
    };
    tokio::join!(create_expired(&app, &["NEW"]), let_both_go_on);

    complete_filter(&app).await;
    assert_eq!(read(&elsewhere, "NEW").await["sku"], "NEW");
}
