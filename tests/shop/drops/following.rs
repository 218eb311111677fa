//! `seckillMyTicket`: whichever ticket a customer holds in a sale, as it changes on any device.

use super::{TestSale, draw_terms, items};
use crate::support::*;

const MY_TICKET: &str =
    "subscription($id: ID!) { seckillMyTicket(id: $id) { id status waitlistPosition } }";

async fn watch(sale: &TestSale, customer: &Client) -> Subscription {
    let mut tickets = customer.subscribe(MY_TICKET, json!({ "id": sale.id })).await;
    assert_eq!(tickets.next().await, Some(Value::Null));
    tickets
}

#[tokio::test]
async fn a_first_come_ticket_appears_moves_up_goes_and_is_followed_by_the_next() {
    let sale = TestSale::start(&[1], json!({})).await;
    let app = &sale.app;
    let winner = app.customer();
    let ahead = app.customer();
    let customer = app.customer();
    let other_instance = app.start_instance().await;
    let mut wins = watch(&sale, &winner.on(&other_instance)).await;
    let mut tickets = watch(&sale, &customer.on(&other_instance)).await;

    let won = winner.win(&sale.id).await;
    wins.until(|ticket| ticket["id"] == won["id"] && ticket["status"] == "CONFIRMED").await;

    sale.take_part(&ahead, "seckillWaitlistJoin", 0).await;
    sale.take_part(&customer, "seckillWaitlistJoin", 0).await;
    tickets.until(|ticket| ticket["waitlistPosition"] == 2).await;
    ahead.act_on("seckillWaitlistLeave", &sale.id, "").await.accepted();
    tickets.until(|ticket| ticket["waitlistPosition"] == 1).await;
    customer.act_on("seckillWaitlistLeave", &sale.id, "").await.accepted();
    tickets.until(Value::is_null).await;

    let next = sale.take_part(&customer, "seckillWaitlistJoin", 0).await;
    winner.order_cancel(won["order"].id()).await.accepted();
    tickets.until(|ticket| ticket["id"] == next["id"] && ticket["status"] == "CONFIRMED").await;

    let mut unknown = customer.subscribe(MY_TICKET, json!({ "id": "no such sale" })).await;
    assert_eq!(unknown.error_code().await, "NOT_FOUND");
}

#[tokio::test]
async fn an_entry_is_followed_through_the_draw_and_an_onlooker_is_not_read_again() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let app = &sale.app;
    let entrant = sale.app.customer();

    // The end of a sale concerns every open ticket, and the onlooker has none.
    let mut terms = draw_terms();
    terms["items"] = items(&[1]);
    let called_off = sale.admin.seckill_create(terms).await.accepted()["seckill"].take();
    let mut onlooker = app.customer().subscribe(MY_TICKET, json!({ "id": called_off.id() })).await;
    onlooker.next().await;
    sale.admin.act_on("seckillEnd", called_off.id(), "").await.accepted();
    eventually_eq(async || app.count("SELECT count(*) FROM seckills WHERE closed").await, 1).await;
    assert_eq!(app.statements("AND customer_id = asked LIMIT").await, 1);

    let mut tickets = watch(&sale, &entrant).await;

    sale.take_part(&entrant, "seckillEnter", 0).await;
    tickets.until(|ticket| ticket["status"] == "ENTERED").await;
    entrant.act_on("seckillWithdraw", &sale.id, "").await.accepted();
    tickets.until(Value::is_null).await;
    let entry = sale.take_part(&entrant, "seckillEnter", 0).await;
    sale.draw().await;
    tickets.until(|ticket| ticket["id"] == entry["id"] && ticket["status"] == "CONFIRMED").await;
}
