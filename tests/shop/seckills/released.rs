//! The waiters that Rushcart 0.1 kept in Redis alone. `releases` opens whole shops of each release;
//! these are the cases that its fixtures are too small or too healthy to show.

use redis::AsyncTypedCommands;

use super::*;
use crate::audit::assert_clean;

/// The conversion reads 1,000 waiters at a time.
const WAITER_COUNT: i64 = 2_500;

#[tokio::test]
async fn a_long_waitlist_reaches_postgres_in_order_even_if_redis_has_restarted() {
    let ShopWithSale { app, sale, .. } = shop_with_sale(1, json!({})).await;
    app.customer().win(&sale).await;
    assert_clean(&app).await;
    app.instance.terminate().await;

    let state = state_key(&app).await;
    let mut redis = app.redis().await;
    let later_fields = "format items visible_from early_access_at pass_required awaits_draw drawn \
                        allotted entrants sku:CONSOLE syncs local_syncs";
    redis.hdel(&state, Vec::from_iter(later_fields.split_whitespace())).await.unwrap();
    redis.hset(&state, "run_id", "an earlier one").await.unwrap();
    let mut join_all = redis::pipe();
    for position in 1..=WAITER_COUNT {
        let id = uuid::Uuid::new_v4().to_string();
        let customer =
            json!({ "id": id, "email": null, "issuer": "", "subject": position.to_string() });
        let claim = json!({ "id": id, "customer": customer, "quantity": 1, "key_hash": null });
        join_all.hset(state.replace(":state", ":tickets"), &id, format!("WAITLISTED {claim}"));
        join_all.zadd(state.replace(":state", ":waitlist"), &id, position);
    }
    join_all.exec_async(&mut redis).await.unwrap();

    app.instance.restart().await;

    let in_their_places = "SELECT count(*) FROM seckill_waiters JOIN customers ON id = customer_id
                           WHERE subject = position::text";
    eventually_eq(async || app.count(in_their_places).await, WAITER_COUNT).await;
    assert_clean(&app).await;
    let newcomer = ask(&app.customer(), "seckillWaitlistJoin", &sale, "").await.accepted();
    assert_eq!(newcomer["ticket"]["waitlistPosition"], WAITER_COUNT + 1);
}
