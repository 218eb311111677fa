//! Waitlists outlast Redis, and a ticket that cannot be written.

use super::*;
use crate::{
    audit::assert_clean,
    drops::{TestSale, full_ticket, refuse_orders_of},
};

/// The number of one of the sale's items.
struct Size(usize);

/// A customer, and their ticket as `seckillWaitlistJoin` returned it.
struct Joiner {
    client: Client,
    ticket: Value,
}

impl Joiner {
    async fn ticket_now(&self) -> Value {
        full_ticket(&self.client, &self.ticket).await
    }

    async fn final_status(&self) -> Value {
        self.client.settled_ticket(self.ticket.id()).await["status"].take()
    }
}

/// New customers join the waitlist of one size, in turn. While there is stock, they buy.
async fn join(sale: &TestSale, count: usize, size: Size) -> Vec<Joiner> {
    let mut waiters = Vec::new();
    for _ in 0..count {
        let client = sale.app.customer();
        let ticket = sale.take_part(&client, "seckillWaitlistJoin", size.0).await;
        waiters.push(Joiner { client, ticket });
    }
    waiters
}

async fn places(waiters: &[Joiner]) -> Value {
    let place = async |waiter: &Joiner| waiter.ticket_now().await["waitlistPosition"].take();
    in_parallel(waiters.iter().map(place)).await.into()
}

#[tokio::test]
async fn after_redis_is_lost_each_waiter_has_their_place_and_those_who_left_have_none() {
    let sale = TestSale::start(&[1, 1], json!({})).await;
    let small = join(&sale, 5, Size(0)).await;
    let large = join(&sale, 3, Size(1)).await;
    let leaver = &small[2];
    let returner = &small[1].client;
    for client in [&leaver.client, returner] {
        sale.ask(client, "seckillWaitlistLeave", json!({})).await.accepted();
    }
    let ticket = sale.take_part(returner, "seckillWaitlistJoin", 0).await;
    let returned = [Joiner { client: returner.clone(), ticket }];
    assert_clean(&sale.app).await;

    sale.app.flush_redis().await;

    assert_eq!(places(&small).await, json!([null, null, null, 1, 2]));
    assert_eq!(places(&returned).await, json!([3]));
    assert_eq!(places(&large).await, json!([null, 1, 2]));
    assert_eq!(leaver.ticket_now().await["rejectionCode"], "WITHDRAWN");
    assert_eq!(join(&sale, 1, Size(0)).await[0].ticket["waitlistPosition"], 4);
    sale.add_stock(json!({ "sku": "SHOE-0", "quantity": 1 })).await.accepted();
    assert_eq!(small[3].final_status().await, "CONFIRMED");
    assert_clean(&sale.app).await;

    sale.manage("seckillEnd").await;
    assert_clean(&sale.app).await;
    sale.app.flush_redis().await;
    assert_eq!(small[4].ticket_now().await["rejectionCode"], "ENDED");
}

#[tokio::test]
async fn a_waiter_who_was_admitted_and_has_no_order_yet_is_still_first_after_redis_is_lost() {
    let sale =
        TestSale::start_with(TestApp::builder().proxy(Server::RabbitMq), &[1], json!({})).await;
    let waiters = join(&sale, 3, Size(0)).await;
    let first_waiter = &waiters[1];
    assert_clean(&sale.app).await;
    sale.app.proxy(Server::RabbitMq).freeze();
    sale.add_stock(json!({ "quantity": 1 })).await.accepted();
    assert_eq!(first_waiter.ticket_now().await["status"], "QUEUED");

    sale.app.flush_redis().await;

    assert_eq!(sale.app.customer().seckill_buy(&sale.id).await.user_error_codes(), ["SOLD_OUT"]);
    sale.app.proxy(Server::RabbitMq).restore();
    assert_eq!(first_waiter.final_status().await, "CONFIRMED");
    assert_eq!(places(&waiters).await, json!([null, null, 1]));
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn an_order_that_cannot_be_written_rejects_its_own_ticket_and_no_other() {
    let sale =
        TestSale::start_with(TestApp::builder().proxy(Server::RabbitMq), &[4], json!({})).await;
    // The admissions pile up, and so reach Postgres in one batch.
    sale.app.proxy(Server::RabbitMq).freeze();
    let buyers = join(&sale, 6, Size(0)).await;
    refuse_orders_of(&sale.app, &buyers[2].client).await;

    sale.app.proxy(Server::RabbitMq).restore();

    for turn in [0, 1, 3, 4] {
        assert_eq!(buyers[turn].final_status().await, "CONFIRMED");
    }
    assert_eq!(buyers[2].ticket_now().await["rejectionCode"], "INTERRUPTED");
    assert_eq!(places(&buyers[5..]).await, json!([1]));
    assert_clean(&sale.app).await;
}
