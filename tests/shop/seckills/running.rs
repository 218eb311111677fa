//! A sale from its creation to its close.

use chrono::{FixedOffset, SubsecRound, TimeDelta, Utc};
use redis::AsyncTypedCommands;

use super::*;
use crate::{
    audit::assert_clean,
    orders::{faults, stock},
};

#[tokio::test]
async fn a_sale_is_checked_and_preloaded_and_its_times_mean_the_same_in_every_zone() {
    let app = TestApp::builder().set("TZ", "America/Los_Angeles").start().await;
    let admin = app.admin().await;
    admin.create_product("CONSOLE", "499", 5).await;
    let refused = async |input| faults(&admin.seckill_create(input).await);

    let bad = json!({ "sku": "CONSOLE", "quantity": 0, "price": "0.001", "endsAt": seconds_from_now(-5) });
    let fields = ["price", "quantity", "endsAt"];
    assert_eq!(refused(bad).await, fields.map(|field| format!("INVALID_INPUT input.{field}")));
    let too_many = json!({ "sku": "CONSOLE", "quantity": 6 });
    assert_eq!(refused(too_many).await, ["INSUFFICIENT_STOCK input.quantity"]);
    let unknown = json!({ "sku": "NONE", "quantity": 1 });
    assert_eq!(refused(unknown).await, ["PRODUCT_UNAVAILABLE input.sku"]);
    let no_offset = r#"mutation { seckillCreate(input: { sku: "CONSOLE", price: "1", quantity: 1,
        startsAt: "2099-11-11T20:00:00", endsAt: "2099-11-12T00:00:00Z" }) { seckill { id } } }"#;
    assert_eq!(admin.send(no_offset, json!({})).await.error_code(), Some("BAD_REQUEST"));

    // Read in any other zone, this start would be hours away or hours ago.
    let start = Utc::now().trunc_subsecs(0) + TimeDelta::minutes(5);
    let in_beijing = start.with_timezone(&FixedOffset::east_opt(8 * 3600).unwrap()).to_rfc3339();
    let input = json!({ "sku": "CONSOLE", "quantity": 5, "startsAt": in_beijing });
    let sale = admin.seckill_create(input).await.accepted()["seckill"].take();
    assert!(sale["startsAt"].text().ends_with('Z'));
    assert_eq!(sale["startsAt"].text().parse(), Ok(start));
    assert_eq!(app.customer().seckill_buy(sale.id()).await.user_error_codes(), ["NOT_STARTED"]);
    assert_eq!(stock(&admin, "CONSOLE").await, (5, 5));

    let outlives_the_sale = async || {
        let Some(key) = app.redis_keys("*product:CONSOLE}").await.pop() else { return false };
        app.redis().await.ttl(key).await.unwrap().raw() > 3600
    };
    eventually("the product's cache entry to be pinned", outlives_the_sale).await;
}

#[tokio::test]
async fn the_clock_opens_and_closes_a_sale_and_watchers_hear_of_it() {
    let ShopWithSale { app, admin, .. } = shop_with_sale(1, json!({})).await;
    let terms = json!({ "startsAt": seconds_from_now(2), "endsAt": seconds_from_now(4) });
    let sale = create_sale(&admin, 5, terms).await;

    let mut updates = app.guest().subscribe(STOCK, json!({ "id": sale })).await;

    for state in ["SCHEDULED", "LIVE", "ENDED"] {
        assert_eq!(updates.next().await.unwrap()["state"], state);
    }
    assert_eq!(app.customer().seckill_buy(&sale).await.user_error_codes(), ["ENDED"]);
    eventually_eq(async || stock(&admin, "CONSOLE").await.1, 1).await;
}

#[tokio::test]
async fn an_admin_pauses_resumes_and_ends_a_sale_and_every_unsold_unit_goes_back() {
    let ShopWithSale { app, admin, sale } = shop_with_sale(10, json!({})).await;
    let [payer, non_payer, late] = [(); 3].map(|()| app.customer());
    let count_listed = async |state: &str| {
        let document = format!("{{ seckills(states: [{state}]) {{ nodes {{ id }} }} }}");
        admin.call(&document, json!({})).await["nodes"].list().len()
    };

    admin.act_on("seckillPause", &sale, "").await.accepted();
    assert_eq!(payer.seckill_buy(&sale).await.user_error_codes(), ["PAUSED"]);
    assert_eq!([count_listed("PAUSED").await, count_listed("LIVE").await], [1, 0]);
    admin.act_on("seckillResume", &sale, "").await.accepted();
    assert_eq!(add_stock(&admin, &sale, 99_991).await.user_error_codes(), ["INSUFFICIENT_STOCK"]);
    add_stock(&admin, &sale, 2).await.accepted();
    assert_eq!(units(&admin, &sale).await, Units { available: 12, held: 0, sold: 0 });
    let buy_with_key = async || ask(&payer, "seckillBuy", &sale, r#"idempotencyKey: "k""#).await;
    let ticket = buy_with_key().await.accepted()["ticket"].take();
    let unpaid = non_payer.win(&sale).await["order"].take();

    for _ in 0..2 {
        admin.act_on("seckillEnd", &sale, "").await.accepted();
    }
    assert_eq!(late.seckill_buy(&sale).await.user_error_codes(), ["ENDED"]);
    assert_eq!(
        admin.act_on("seckillResume", &sale, "").await.user_error_codes(),
        ["INVALID_STATE"]
    );
    assert_eq!(add_stock(&admin, &sale, 1).await.user_error_codes(), ["INVALID_STATE"]);
    eventually_eq(async || stock(&admin, "CONSOLE").await, (100_000, 2)).await;

    let mut redis = app.redis().await;
    let keys = app.redis_keys("v*:seckill:{*").await;
    assert!(!keys.is_empty());
    for key in keys {
        assert!(redis.ttl(&key).await.unwrap().raw() > 0, "{key} would stay for ever");
        redis.del(key).await.unwrap();
    }
    assert_eq!(late.seckill_buy(&sale).await.user_error_codes(), ["ENDED"]);
    assert_eq!(buy_with_key().await.accepted()["ticket"].id(), ticket.id());
    payer.order_pay_sandbox(my_ticket(&payer, &sale).await["order"].id()).await.accepted();
    non_payer.order_cancel(unpaid.id()).await.accepted();
    assert_eq!(stock(&admin, "CONSOLE").await, (99_999, 0));
    eventually_eq(async || units(&admin, &sale).await, Units { available: 0, held: 0, sold: 1 })
        .await;
    assert_clean(&app).await;
    assert_eq!(app.redis_keys("v*:seckill:{*").await, [""; 0]);
}

#[tokio::test]
async fn a_product_shows_the_units_that_a_sale_took_although_its_commit_was_never_answered() {
    let app = TestApp::builder().proxy(Server::Postgres).start().await;
    let admin = app.admin().await;
    admin.create_product("CONSOLE", "499", 100).await;
    let available = async || {
        let query = r#"{ product(sku: "CONSOLE") { available } }"#;
        app.guest().call(query, json!({})).await["available"].take()
    };
    let create = r#"mutation { seckillCreate(input: { sku: "CONSOLE", price: "1", quantity: 1,
        startsAt: "2099-11-11T00:00:00Z", endsAt: "2099-11-12T00:00:00Z" }) { seckill { id } } }"#;
    let unsold = async || json!(100 - app.count("SELECT count(*) FROM seckills").await);

    // A sale whose commit is answered also refreshes the product, so each try waits that out.
    let was_answered = async || {
        app.proxy(Server::Postgres).lose_replies_to("COMMIT");
        let answer = admin.send(create, json!({})).await;
        app.proxy(Server::Postgres).restore();
        eventually_eq(available, unsold().await).await;
        answer.error_code().is_none()
    };
    eventually("a commit without an answer", async || !was_answered().await).await;
}

#[tokio::test]
async fn a_sale_asks_the_cache_for_no_later_version_of_its_product_than_there_is() {
    let app = TestApp::builder().proxy(Server::RabbitMq).start().await;
    // Messages then stay in the outbox.
    app.proxy(Server::RabbitMq).cut();

    create_sale(&app.admin().await, 1, json!({})).await;

    let newest_asked_for =
        "SELECT max((body::jsonb #>> '{data,versions,0,1}')::bigint) FROM outbox";
    let stored = app.count("SELECT version FROM products").await;
    assert_eq!(app.count(newest_asked_for).await, stored);
}
