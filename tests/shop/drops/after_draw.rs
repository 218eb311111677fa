//! What follows a draw: the waitlist in rank order, and the first-come sale of what is left.

use std::cell::Cell;

use super::*;

#[tokio::test]
async fn units_that_come_back_go_down_the_rank_order_and_only_then_to_newcomers() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrants = sale.draw_among(4).await;
    let [winner, leaver, next, last] = &entrants[..] else { unreachable!() };
    let newcomer = sale.app.customer();
    let place = async |entrant: &Entrant| entrant.ticket().await["waitlistPosition"].take();
    let order = winner.order().await;
    eventually_eq(
        async || newcomer.seckill_buy(&sale.id).await.user_error_codes().join(""),
        "SOLD_OUT",
    )
    .await;
    let joined = sale.take_part(&newcomer, "seckillWaitlistJoin", 0).await;
    assert_eq!(joined["waitlistPosition"], 4);
    for entrant in [winner, last] {
        let again = sale.ask(&entrant.client, "seckillWaitlistJoin", json!({})).await;
        assert_eq!(again.user_error_codes(), ["ALREADY_PARTICIPATED"]);
        assert_eq!(again["ticket"].id(), entrant.entry.id());
    }

    let left = sale.ask(&leaver.client, "seckillWaitlistLeave", json!({})).await.accepted();
    assert_eq!(left["ticket"]["rejectionCode"], "WITHDRAWN");
    assert_eq!([place(next).await, place(last).await], [1, 2]);
    winner.client.order_cancel(&order).await.accepted();
    next.order().await;
    assert_eq!(place(last).await, 1);
    eventually_eq(async || full_ticket(&newcomer, &joined).await["waitlistPosition"].take(), 2)
        .await;

    sale.app.flush_redis().await;
    sale.add_stock(json!({ "quantity": 1 })).await.accepted();
    last.order().await;
    assert_eq!(leaver.ticket().await["rejectionCode"], "WITHDRAWN");
    assert_eq!(
        winner.client.seckill_buy(&sale.id).await.user_error_codes(),
        ["ALREADY_PARTICIPATED"]
    );
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_crowd_that_buys_through_the_instant_of_the_draw_gets_only_what_no_entrant_wanted() {
    let sale = TestSale::start(&[5, 5], draw_terms()).await;
    let oversubscribed = sale.enter(12, 0).await;
    let undersubscribed = sale.enter(2, 1).await;
    let refusals = Cell::new(0);
    let bought = [Cell::new(0), Cell::new(0)];
    let buy_until_sold_out = async |number: usize| loop {
        let answer =
            sale.ask(&sale.app.customer(), "seckillBuy", json!({ "sku": size(number) })).await;
        match answer.user_error_codes()[..] {
            [] => bought[number].set(bought[number].get() + 1),
            ["NOT_STARTED"] => refusals.set(refusals.get() + 1),
            ["SOLD_OUT"] => break,
            _ => panic!("{answer}"),
        }
    };
    let draw = async {
        eventually("the crowd", async || refusals.get() > 20).await;
        sale.draw().await
    };

    tokio::join!(in_parallel([0, 1, 0, 1].map(buy_until_sold_out)), draw);

    assert_eq!(bought.map(Cell::into_inner), [0, 3]);
    in_parallel(undersubscribed.iter().map(Entrant::order)).await;
    assert_clean(&sale.app).await;
    let tickets = in_parallel(oversubscribed.iter().map(Entrant::ticket)).await;
    assert_eq!(tickets.iter().filter(|ticket| ticket["status"] == "CONFIRMED").count(), 5);
}

#[tokio::test]
async fn entrants_wait_through_a_pause_and_are_rejected_at_the_end() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrants = sale.draw_among(3).await;
    let order = entrants[0].order().await;

    sale.manage("seckillPause").await;
    entrants[0].client.order_cancel(&order).await.accepted();
    assert_clean(&sale.app).await;
    assert_eq!(entrants[1].ticket().await["status"], "WAITLISTED");
    sale.manage("seckillResume").await;
    entrants[1].order().await;

    sale.manage("seckillEnd").await;
    assert_eq!(entrants[2].ticket().await["rejectionCode"], "ENDED");
    assert_eq!(entrants[1].ticket().await["status"], "CONFIRMED");
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_winner_whose_order_cannot_be_written_is_rejected_alone_and_the_next_is_served() {
    let sale = TestSale::start(&[3], draw_terms()).await;
    let mut entrants = sale.enter(5, 0).await;
    sale.manage("seckillPause").await;
    rank(&sale.draw().await, &mut entrants);
    refuse_orders_of(&sale.app, &entrants[1].client).await;

    sale.manage("seckillResume").await;

    in_parallel([0, 2, 3].map(|place| entrants[place].order())).await;
    assert_eq!(entrants[1].ticket().await["rejectionCode"], "INTERRUPTED");
    assert_eq!(entrants[4].ticket().await["waitlistPosition"], 1);
    assert_clean(&sale.app).await;
}
