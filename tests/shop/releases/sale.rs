//! A first-come sale that was live when the release stopped.
//!
//! It has four units. Two winners have orders, two have tickets that are still queued, and four
//! people wait. 0.1 kept those who wait in Redis alone.

use super::fixture::RELEASES;
use super::upgraded::Upgraded;
use crate::support::*;

const SALE: &str = "liveSale";

#[tokio::test]
async fn waiters_keep_their_places_and_are_served_in_order_even_once_redis_is_lost() {
    for release in RELEASES {
        let shop = Upgraded::from_release(release).await;
        let named =
            |role: &str| [1, 2, 3, 4].map(|number| shop.caller(&format!("{role} {number}")));
        let winners = named("winner");
        let waiters = named("waiter");
        for winner in &winners {
            shop.order_won(winner, SALE).await;
        }
        assert_wait_in_order(&shop, &waiters).await;

        pass_on_a_unit(&shop, &winners[0], &waiters[0]).await;
        assert_wait_in_order(&shop, &waiters[1..]).await;
        shop.until_work_is_done().await;
        shop.assert_audit_is_clean().await;

        shop.flush_redis().await;
        assert_wait_in_order(&shop, &waiters[1..]).await;
        pass_on_a_unit(&shop, &winners[2], &waiters[1]).await;
        assert_wait_in_order(&shop, &waiters[2..]).await;

        for holder in [&winners[1], &winners[3], &waiters[0], &waiters[1]] {
            holder.order_pay_sandbox(&shop.order_won(holder, SALE).await).await.accepted();
        }
        let admin = shop.caller("admin");
        admin.act_on("seckillEnd", shop.id(SALE), "").await.accepted();
        let ended = json!({ "state": "ENDED", "total": 4, "available": 0, "held": 0, "sold": 4 });
        eventually_eq(async || admin.seckill(shop.id(SALE)).await["stock"].take(), ended).await;
        // Of 100 consoles, an earlier sale sold one, and a later one has set five aside.
        let level = json!({ "onHand": 95, "reserved": 5, "available": 90 });
        eventually_eq(async || admin.stock_level("CONSOLE").await, level).await;
        shop.assert_audit_is_clean().await;
    }
}

async fn assert_wait_in_order(shop: &Upgraded, waiters: &[Client]) {
    for (place, waiter) in (1..).zip(waiters) {
        let position = async || shop.ticket(waiter, SALE).await["waitlistPosition"].take();
        eventually_eq(position, place).await;
    }
}

/// A winner cancels while a crowd tries to buy. The unit must go to the first waiter.
async fn pass_on_a_unit(shop: &Upgraded, winner: &Client, first_waiter: &Client) {
    let order = shop.order_won(winner, SALE).await;
    let try_to_buy = async |_| shop.new_customer().seckill_buy(shop.id(SALE)).await;

    let (cancelled, answers) =
        tokio::join!(winner.order_cancel(&order), in_parallel((0..30).map(try_to_buy)));

    cancelled.accepted();
    for answer in answers {
        assert_eq!(answer.user_error_codes(), ["SOLD_OUT"]);
    }
    shop.order_won(first_waiter, SALE).await;
    let again = winner.seckill_buy(shop.id(SALE)).await;
    assert_eq!(again.user_error_codes(), ["ALREADY_PARTICIPATED"]);
}
