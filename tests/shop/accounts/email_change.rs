//! The shop changes the email in a customer's JWT.

use crate::orders::shop_with_mugs;
use crate::support::*;

#[tokio::test]
async fn the_next_order_its_event_and_the_search_have_the_new_email() {
    let (app, _) = shop_with_mugs(&[]).await;
    ann(&app, Some("old@example.com")).buy(&[("MUG", 1)]).await;

    let second = ann(&app, Some("new@example.com")).buy(&[("MUG", 1)]).await;
    ann(&app, None).place_order(&[("MUG", 1)]).await;

    let paid = format!(
        "SELECT count(*) FROM events WHERE event_type = 'order.paid' AND body LIKE '%{}%' AND body LIKE '%new@example.com%'",
        second.id()
    );
    assert_eq!(app.count(&paid).await, 1);
    let found = app.dashboard().await.open("/admin/orders/all?q=new@example.com").await;
    assert_eq!(found.texts(".orders tbody tr").len(), 3);
}

#[tokio::test]
async fn an_order_that_is_won_in_a_seckill_has_the_new_email() {
    let (app, admin) = shop_with_mugs(&[]).await;
    ann(&app, Some("old@example.com")).fill_cart(&[("MUG", 1)]).await;
    let sale = admin.create_seckill("MUG", 1).await;

    let ticket = ann(&app, Some("new@example.com")).win(sale.id()).await;

    let order = admin.by_id("order", ticket["order"].id(), "customer { email subject }").await;
    assert_eq!(order["customer"], json!({ "email": "new@example.com", "subject": "ann" }));
}

#[tokio::test]
async fn a_waiter_who_wins_does_not_get_back_the_email_that_they_joined_with() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let sale = admin.create_seckill("MUG", 1).await;
    let first = app.customer();
    let held = first.win(sale.id()).await;
    let before = ann(&app, Some("old@example.com"));
    let after = ann(&app, Some("new@example.com"));
    let joined = before.act_on("seckillWaitlistJoin", sale.id(), "ticket { id }").await.accepted();
    eventually_eq(async || app.count("SELECT count(*) FROM seckill_waiters").await, 1).await;
    after.place_order(&[("MUG", 1)]).await;

    first.order_cancel(held["order"].id()).await.accepted();

    let status = async || after.ticket(joined["ticket"].id()).await["status"].take();
    eventually_eq(status, "CONFIRMED").await;
    assert_eq!(
        app.count("SELECT count(*) FROM customers WHERE email = 'new@example.com'").await,
        1
    );
}

fn ann(app: &TestApp, email: Option<&str>) -> Client {
    let in_an_hour = chrono::Utc::now().timestamp() + 3600;
    app.guest().with_bearer(&jwt(&json!({ "sub": "ann", "exp": in_an_hour, "email": email })))
}
