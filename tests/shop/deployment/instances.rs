//! Any number of instances, none of them special.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn instances_that_start_together_share_the_migrations() {
    let shop = TestApp::builder().without_instance().await;
    for instance in join_all((0..3).map(|_| shop.start_instance())).await {
        assert_eq!(Client::at(instance.address()).product("MUG").await, Value::Null);
    }
    assert_eq!(shop.count("SELECT count(*) FROM catalog_generation").await, 1);
}

#[tokio::test]
async fn an_api_instance_leaves_its_work_to_whichever_workers_there_are() {
    let shop = TestApp::builder().set("RUSHCART_ROLE", "api").set("RUSHCART_ORDER_TTL", "1s");
    let app = shop.start().await;
    let admin = app.admin().await;
    let guest = app.guest();
    admin.create_product("MUG", "1", 10).await;
    let sale = admin.create_seckill("MUG", 2).await;
    app.customer().place_order(&[("MUG", 3)]).await;
    let ticket = {
        let buyer = app.customer_named("buyer");
        buyer.seckill_buy(sale.id()).await.accepted()["ticket"].take()
    };
    guest.fill_cart(&[("MUG", 1)]).await;
    // This waits in vain for a consumer, for longer than the order has.
    let merge = guest.sign_up("shopper@example.com").await.accepted()["cartMerge"].take();
    assert_eq!(merge["status"], "PENDING");
    assert_eq!(admin.stock_level("MUG").await["reserved"], 5);
    let metrics = async || admin.get("/metrics").await.text().await.unwrap();
    let waiting = r#"rushcart_queue_depth{queue="seckill-streams"} 1"#;
    assert!(metrics().await.contains(waiting));

    let workers = app.start_instance_with(&[("RUSHCART_ROLE", "workers")]).await;
    assert_eq!(guest.on(&workers).get("/graphql").await.status(), 404);
    assert_eq!(guest.on(&workers).get("/readyz").await.status(), 200);
    eventually_eq(async || guest.cart().await["totalQuantity"].take(), 1).await;
    assert_eq!(
        app.customer_named("buyer").settled_ticket(ticket.id()).await["status"],
        "CONFIRMED"
    );

    for queue in app.queues().await {
        let (_, name) = queue.rsplit_once('.').unwrap();
        assert!(metrics().await.contains(&format!("{{queue=\"{name}\"}}")), "no gauge for {name}");
    }

    workers.kill().await;
    app.customer().place_order(&[("MUG", 3)]).await;
    let _others = app.start_instance_with(&[("RUSHCART_ROLE", "workers")]).await;
    eventually_eq(async || admin.stock_level("MUG").await["reserved"].take(), 2).await;
}

#[tokio::test]
async fn a_dead_rabbitmq_node_is_passed_over_for_the_next() {
    let shop = TestApp::builder().proxy(Server::RabbitMq);
    let app = shop.start().await;
    app.admin().await.create_product("MUG", "1", 10).await;
    let sale = app.admin().await.create_seckill("MUG", 2).await;
    app.instance.kill().await;

    let alive = app.url(Server::RabbitMq);
    let mut dying = alive.clone();
    dying.set_port(Some(app.proxy(Server::RabbitMq).port())).unwrap();
    let instance = app.start_instance_with(&[("AMQP_URL", &format!("{dying},{alive}"))]).await;
    app.customer().on(&instance).win(sale.id()).await;
    app.proxy(Server::RabbitMq).cut();
    app.customer().on(&instance).win(sale.id()).await;
}
