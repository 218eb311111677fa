//! A fault of the shop's, which fails everybody's order alike, rejects nobody.

use super::*;

/// Makes Postgres refuse every new row of `table`.
async fn refuse_all(app: &TestApp, table: &str) {
    app.run_sql(&format!("ALTER TABLE {table} ADD CONSTRAINT fault CHECK (false) NOT VALID")).await;
}

async fn mend(app: &TestApp, table: &str) {
    app.run_sql(&format!("ALTER TABLE {table} DROP CONSTRAINT fault")).await;
}

async fn until_stuck(app: &TestApp) {
    eventually_eq(async || app.count("SELECT count(*) FROM stuck_seckills").await, 1).await;
}

#[tokio::test]
async fn buyers_and_waiters_keep_their_places_while_no_order_can_be_written() {
    let sale = TestSale::start(&[2], json!({})).await;
    let dashboard = sale.app.dashboard().await;
    let attention = async || dashboard.open("/admin").await.texts("#attention li").concat();
    let [winner, buyer, first, second] = [(); 4].map(|()| sale.app.customer());
    let won = winner.win(&sale.id).await;
    refuse_all(&sale.app, "orders").await;
    let bought = sale.take_part(&buyer, "seckillBuy", 0).await;
    let first_ticket = sale.take_part(&first, "seckillWaitlistJoin", 0).await;
    let second_ticket = sale.take_part(&second, "seckillWaitlistJoin", 0).await;

    sale.add_stock(json!({ "quantity": 1 })).await.accepted();

    eventually("the alert", async || attention().await.contains("SHOE-0 cannot serve")).await;
    assert!(attention().await.contains(r#"check constraint "fault""#));
    assert_eq!(full_ticket(&buyer, &bought).await["status"], "QUEUED");
    assert_eq!(full_ticket(&first, &first_ticket).await["status"], "QUEUED");

    mend(&sale.app, "orders").await;

    assert_eq!(buyer.settled_ticket(bought.id()).await["status"], "CONFIRMED");
    assert_eq!(first.settled_ticket(first_ticket.id()).await["status"], "CONFIRMED");
    assert_eq!(full_ticket(&second, &second_ticket).await["waitlistPosition"], 1);
    winner.order_cancel(won["order"].id()).await.accepted();
    assert_eq!(second.settled_ticket(second_ticket.id()).await["status"], "CONFIRMED");
    sale.app.run_sql("UPDATE stuck_seckills SET failed_at = failed_at - interval '12 s'").await;
    assert_eq!(attention().await, "");
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_waiter_keeps_their_place_while_no_waiter_can_be_stored() {
    let sale = TestSale::start(&[1], json!({})).await;
    sale.app.customer().win(&sale.id).await;
    refuse_all(&sale.app, "seckill_waiters").await;
    let waiter = sale.app.customer();
    let ticket = sale.take_part(&waiter, "seckillWaitlistJoin", 0).await;

    until_stuck(&sale.app).await;
    mend(&sale.app, "seckill_waiters").await;

    eventually_eq(async || sale.app.count("SELECT count(*) FROM seckill_waiters").await, 1).await;
    assert_eq!(full_ticket(&waiter, &ticket).await["waitlistPosition"], 1);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn entrants_keep_their_ranks_while_no_order_can_be_written() {
    let sale = TestSale::start(&[2], draw_terms()).await;
    refuse_all(&sale.app, "orders").await;
    let entrants = sale.draw_among(4).await;

    until_stuck(&sale.app).await;
    mend(&sale.app, "orders").await;

    in_parallel(entrants[..2].iter().map(Entrant::order)).await;
    assert_eq!(entrants[2].ticket().await["waitlistPosition"], 1);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_sale_that_is_stuck_holds_up_no_other() {
    let builder = TestApp::builder().proxy(Server::RabbitMq);
    let stuck = TestSale::start_with(builder, &[1], json!({})).await;
    let app = &stuck.app;
    stuck.admin.create_product("MUG", "1", 1).await;
    let sound = stuck.admin.create_seckill("MUG", 1).await;
    app.run_sql("ALTER TABLE order_lines ADD CHECK (sku = 'MUG')").await;
    let buyer = app.customer();
    // The two admissions pile up, and so reach Postgres together.
    app.proxy(Server::RabbitMq).freeze();
    let waiting = stuck.take_part(&buyer, "seckillBuy", 0).await;
    let served = buyer.seckill_buy(sound.id()).await.accepted()["ticket"].take();

    app.proxy(Server::RabbitMq).restore();

    assert_eq!(buyer.settled_ticket(served.id()).await["status"], "CONFIRMED");
    until_stuck(app).await;
    assert_eq!(full_ticket(&buyer, &waiting).await["status"], "QUEUED");
}
