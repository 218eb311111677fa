//! Crashes, lost messages, and a Redis that forgets or lies.

use redis::AsyncTypedCommands;

use super::*;
use crate::{audit::assert_clean, drops::full_ticket};

#[tokio::test]
async fn an_admission_whose_publish_died_gets_its_order_even_while_others_keep_buying() {
    let app = TestApp::builder().proxy(Server::RabbitMq).start().await;
    let sale = create_sale(&app.admin().await, 100_000, json!({})).await;
    app.customer().win(&sale).await;
    let state = state_key(&app).await;
    let relayed = async || app.redis().await.hget(&state, "relayed").await.unwrap();
    let before = relayed().await;

    app.proxy(Server::RabbitMq).freeze();
    let buyer = app.customer();
    let ticket = buyer.seckill_buy(&sale).await.accepted()["ticket"].take();
    eventually("the relay to take it", async || relayed().await != before).await;
    app.instance.kill().await;
    app.proxy(Server::RabbitMq).cut();
    app.proxy(Server::RabbitMq).restore();
    app.instance.restart().await;

    let is_confirmed = async || {
        app.customer().win(&sale).await;
        buyer.ticket(ticket.id()).await["status"] == "CONFIRMED"
    };
    eventually("the lost admission to be sent again", is_confirmed).await;
    assert_clean(&app).await;
}

#[tokio::test]
async fn after_redis_forgets_a_sale_winners_stay_and_queued_buyers_may_try_again() {
    let app = TestApp::builder().proxy(Server::RabbitMq).start().await;
    let sale = create_sale(&app.admin().await, 2, json!({})).await;
    let [winner, queued, waiter] = [(); 3].map(|()| app.customer());
    let won = winner.win(&sale).await;
    app.proxy(Server::RabbitMq).freeze();
    let lost = queued.seckill_buy(&sale).await.accepted()["ticket"].take();
    let waiting = ask(&waiter, "seckillWaitlistJoin", &sale, "").await.accepted()["ticket"].take();

    app.flush_redis().await;

    assert_eq!(full_ticket(&queued, &lost).await["rejectionCode"], "INTERRUPTED");
    // RabbitMQ has not carried this place to Postgres.
    assert_eq!(waiter.ticket(waiting.id()).await["status"], "REJECTED");
    assert_eq!(winner.ticket(won.id()).await, won);
    assert_eq!(winner.seckill_buy(&sale).await.user_error_codes(), ["ALREADY_PARTICIPATED"]);
    app.proxy(Server::RabbitMq).restore();
    queued.win(&sale).await;
    assert_eq!(full_ticket(&queued, &lost).await["rejectionCode"], "INTERRUPTED");
    assert_eq!(waiter.seckill_buy(&sale).await.user_error_codes(), ["SOLD_OUT"]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn postgres_refuses_what_a_mistaken_redis_admits() {
    let ShopWithSale { app, admin, sale } = shop_with_sale(2, json!({})).await;
    let winner = app.customer();
    winner.win(&sale).await;
    let mut redis = app.redis().await;
    let final_status = async |buyer: &Client| {
        let admitted = buyer.seckill_buy(&sale).await.accepted();
        buyer.settled_ticket(admitted["ticket"].id()).await["status"].take()
    };

    redis.del(app.redis_keys("*seckill*:tickets").await).await.unwrap();
    assert_eq!(final_status(&winner).await, "REJECTED", "a customer wins once");
    assert_eq!(final_status(&app.customer()).await, "CONFIRMED");
    redis.hset(state_key(&app).await, "admitted", 0).await.unwrap();
    assert_eq!(final_status(&app.customer()).await, "REJECTED", "no unit is sold twice");

    assert_eq!(units(&admin, &sale).await, Units { available: 0, held: 2, sold: 0 });
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_redis_restarted_from_an_old_snapshot_does_not_tell_a_winner_that_they_lost() {
    let app = TestApp::builder().set("RUSHCART_ROLE", "api").start().await;
    let workers = app.start_instance_with(&[("RUSHCART_ROLE", "workers")]).await;
    let sale = create_sale(&app.admin().await, 2, json!({})).await;
    let winner = app.customer();
    let won = winner.win(&sale).await;
    workers.kill().await;

    let mut redis = app.redis().await;
    redis.hset(state_key(&app).await, "run_id", "an earlier one").await.unwrap();
    redis.del(app.redis_keys("*seckill*:tickets").await).await.unwrap();

    let read_ticket = "query($id: ID!) { seckillTicket(id: $id) { status } }";
    let retry = "mutation($id: ID!) { seckillBuy(id: $id) { ticket { id } } }";
    let (asked, retried) = tokio::join!(
        winner.send(read_ticket, json!({ "id": won.id() })),
        winner.send(retry, json!({ "id": sale }))
    );
    assert_eq!([asked.error_code(), retried.error_code()], [Some("UNAVAILABLE"); 2]);
    let _workers = app.start_instance_with(&[("RUSHCART_ROLE", "workers")]).await;
    eventually_eq(async || app.redis_keys("*seckill*:tickets").await.len(), 1).await;
    assert_eq!(winner.ticket(won.id()).await, won);
}
