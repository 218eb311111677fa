//! Joining and leaving the waitlist, and being served from it.

use super::*;
use crate::audit::assert_clean;

async fn join(buyer: &Client, sale: &str) -> Value {
    ask(buyer, "seckillWaitlistJoin", sale, "").await.accepted()["ticket"].take()
}

#[tokio::test]
async fn waiters_are_served_in_turn_before_anyone_else_until_the_sale_ends() {
    let ShopWithSale { app, admin, sale } = shop_with_sale(1, json!({})).await;
    let winner = app.customer();
    let won = join(&winner, &sale).await;
    assert_eq!(won["status"], "QUEUED", "joining while there is stock buys");
    let order = winner.settled_ticket(won.id()).await["order"].take();
    let waiters = [(); 4].map(|()| app.customer());
    let mut tickets = Vec::new();
    for (place, waiter) in (1..).zip(&waiters) {
        let ticket = join(waiter, &sale).await;
        assert_eq!(ticket["waitlistPosition"], place);
        assert_eq!(join(waiter, &sale).await, ticket);
        tickets.push(ticket.id().to_owned());
    }
    let [first, leaver, second, last] = &waiters;
    let mut updates = last.subscribe(TICKET_UPDATES, json!({ "id": tickets[3] })).await;

    let left = ask(leaver, "seckillWaitlistLeave", &sale, "").await.accepted();
    assert_eq!(left["ticket"]["status"], "REJECTED");
    assert_eq!(leaver.ticket(&tickets[1]).await["status"], "REJECTED");
    assert_eq!(
        ask(&winner, "seckillWaitlistLeave", &sale, "").await.user_error_codes(),
        ["INVALID_STATE"]
    );
    updates.until(|ticket| ticket["waitlistPosition"] == 3).await;

    let newcomers = in_parallel((0..30).map(async |_| app.customer().seckill_buy(&sale).await));
    let (_, answers) = tokio::join!(winner.order_cancel(order.id()), newcomers);
    assert!(answers.iter().all(|answer| answer.user_error_codes() == ["SOLD_OUT"]));
    assert_eq!(first.settled_ticket(&tickets[0]).await["status"], "CONFIRMED");

    admin.act_on("seckillPause", &sale, "").await.accepted();
    add_stock(&admin, &sale, 1).await.accepted();
    assert_eq!(second.ticket(&tickets[2]).await["status"], "WAITLISTED");
    admin.act_on("seckillResume", &sale, "").await.accepted();
    assert_eq!(second.settled_ticket(&tickets[2]).await["status"], "CONFIRMED");
    updates.until(|ticket| ticket["waitlistPosition"] == 1).await;
    assert_clean(&app).await;

    admin.act_on("seckillEnd", &sale, "").await.accepted();
    let last_update = updates.rest().await.pop().unwrap();
    assert_eq!(last_update["status"], "REJECTED");
    assert!(last_update["rejectionReason"].text().contains("ended"), "{last_update}");
}
