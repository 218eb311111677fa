//! Sales as Rushcart 0.1 left them in Redis. `releases` opens whole shops of each release;
//! these are the cases that its fixtures are too small or too healthy to show.

use redis::AsyncTypedCommands;

use super::*;
use crate::audit::assert_clean;

/// The conversion reads 1,000 waiters at a time.
const WAITER_COUNT: i64 = 2_500;

/// Removes the fields that 0.1 did not write from the state of the shop's only sale.
async fn put_into_released_format(app: &TestApp) {
    let later_fields = "format items visible_from early_access_at pass_required awaits_draw owes_draw drawn \
                        allotted entrants sku:CONSOLE syncs local_syncs unsettled";
    let later_fields = Vec::from_iter(later_fields.split_whitespace());
    app.redis().await.hdel(state_key(app).await, later_fields).await.unwrap();
}

#[tokio::test]
async fn a_long_waitlist_reaches_postgres_in_order_even_if_redis_has_restarted() {
    let ShopWithSale { app, sale, .. } = shop_with_sale(1, json!({})).await;
    app.customer().win(&sale).await;
    assert_clean(&app).await;
    app.instance.terminate().await;

    let state = state_key(&app).await;
    let mut redis = app.redis().await;
    put_into_released_format(&app).await;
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

#[tokio::test]
async fn a_waiter_who_cannot_be_stored_is_rejected_and_not_left_to_wait_in_vain() {
    // Without workers, the waiters stay in Redis alone.
    let app = TestApp::builder().set("RUSHCART_ROLE", "api").start().await;
    let sale = create_sale(&app.admin().await, 1, json!({})).await;
    let [buyer, unwritable, next] = [(); 3].map(|()| app.customer());
    buyer.seckill_buy(&sale).await.accepted();
    let lost = ask(&unwritable, "seckillWaitlistJoin", &sale, "").await.accepted();
    let kept = ask(&next, "seckillWaitlistJoin", &sale, "").await.accepted();
    let viewer = unwritable.viewer().await;
    let rule = format!("ALTER TABLE seckill_waiters ADD CHECK (customer_id <> '{}')", viewer.id());
    app.run_sql(&rule).await;

    put_into_released_format(&app).await;

    assert_eq!(unwritable.ticket(lost["ticket"].id()).await["status"], "REJECTED");
    assert_eq!(next.ticket(kept["ticket"].id()).await["waitlistPosition"], 1);
}

#[tokio::test]
async fn a_queued_buyers_retry_gets_their_ticket_from_a_sale_that_ended_during_the_upgrade() {
    // Without workers, the ticket stays queued, and so only Redis knows it.
    let app = TestApp::builder().set("RUSHCART_ROLE", "api").start().await;
    let admin = app.admin().await;
    let sale = create_sale(&admin, 2, json!({})).await;
    let buyer = app.customer();
    let buy = async || ask(&buyer, "seckillBuy", &sale, r#"idempotencyKey: "k""#).await.accepted();
    let first_answer = buy().await;
    admin.act_on("seckillEnd", &sale, "").await.accepted();

    put_into_released_format(&app).await;

    assert_eq!(buy().await, first_answer);
    assert_eq!(app.customer().seckill_buy(&sale).await.user_error_codes(), ["ENDED"]);
}
