//! A queue of the shop's own, bound to the events, that is full and refuses more.

use lapin::options::QueueDeclareOptions;
use lapin::types::{AMQPValue, FieldTable};

use crate::events;
use crate::support::*;

fn name(app: &TestApp) -> String {
    format!("{}.full", app.namespace)
}

/// Binds a queue that has room for one event. The exchange must exist.
pub async fn bind(app: &TestApp) {
    let mut limits = FieldTable::default();
    limits.insert("x-max-length".into(), AMQPValue::LongInt(1));
    limits.insert("x-overflow".into(), AMQPValue::LongString("reject-publish".into()));
    let rabbitmq = app.rabbitmq().await;
    let channel = rabbitmq.create_channel().await.unwrap();
    let durable = QueueDeclareOptions { durable: true, ..Default::default() };
    channel.queue_declare(name(app).into(), durable, limits).await.unwrap();
    let exchange = format!("{}.events", app.namespace);
    channel
        .queue_bind(
            name(app).into(),
            exchange.into(),
            "#".into(),
            Default::default(),
            Default::default(),
        )
        .await
        .unwrap();
}

pub async fn delete(app: &TestApp) {
    let rabbitmq = app.rabbitmq().await;
    let channel = rabbitmq.create_channel().await.unwrap();
    channel.queue_delete(name(app).into(), Default::default()).await.unwrap();
}

#[tokio::test]
async fn only_events_wait_and_the_dashboard_says_why() {
    let app = TestApp::start().await;
    let mut next_event = events::bind(&app).await;
    bind(&app).await;
    let admin = app.admin().await;
    let dashboard = app.dashboard().await;
    admin.create_product("MUG", "1", 10).await;
    for _ in 0..2 {
        app.customer().place_order(&[("MUG", 1)]).await;
    }
    let warns = async || dashboard.open("/admin").await.body.contains("RabbitMQ queues is full");
    eventually("a warning about the queue", warns).await;

    let guest = app.guest();
    guest.fill_cart(&[("MUG", 1)]).await;
    guest.sign_up("shopper@example.com").await.accepted();
    eventually_eq(async || guest.cart().await["totalQuantity"].take(), 1).await;
    app.customer().win(admin.create_seckill("MUG", 1).await.id()).await;
    let last = guest.checkout().await.accepted()["order"].take();
    assert!(app.count("SELECT count(*) FROM outbox WHERE is_event").await > 1);

    delete(&app).await;
    while !next_event().await.to_string().contains(last.id()) {}
    eventually("the warning to go", async || !warns().await).await;
}
