//! Sockets and subscriptions wait through an outage, since clients do not subscribe again.

use std::collections::{BTreeMap, BTreeSet};

use super::{Types, subscribe};
use crate::support::Server::{Postgres, Redis};
use crate::support::*;

fn cut(app: &TestApp) {
    app.proxy(Postgres).cut();
    app.proxy(Redis).cut();
}

fn restore(app: &TestApp) {
    app.proxy(Postgres).restore();
    app.proxy(Redis).restore();
}

/// Sends a query that the outage fails. What was sent before it has met the outage too by then.
async fn meet_the_outage(socket: &mut Socket) {
    socket.send(subscribe("probe", "{ orders { nodes { id } } }")).await;
    let answer = socket.receive().await.unwrap();
    assert_eq!(answer["id"], "probe", "{answer}");
    assert!(answer.to_string().contains("UNAVAILABLE"), "{answer}");
    if answer["type"] == "next" {
        assert_eq!(socket.receive().await, Ok(json!({ "type": "complete", "id": "probe" })));
    }
}

fn shop_behind_proxies() -> Builder {
    TestApp::builder().unset("RUSHCART_SERVER_TIMEOUT").proxy(Postgres).proxy(Redis)
}

#[tokio::test]
async fn every_subscription_waits_through_an_outage_for_its_first_answer() {
    let app = shop_behind_proxies().start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    let sale = admin.create_seckill("MUG", 2).await;
    let customer = app.customer();
    let ticket = customer.win(sale.id()).await;
    customer.fill_cart(&[("MUG", 3)]).await;
    let by_id = |of: &Value, selection: &str| format!("(id: {:?}) {{ {selection} }}", of.id());
    let confirmed = json!({ "status": "CONFIRMED" });
    let unpaid = json!({ "status": "PENDING_PAYMENT" });
    let mut unanswered = BTreeMap::from([
        ("cartUpdated", ("{ totalQuantity }".into(), json!({ "totalQuantity": 3 }))),
        ("ordersUpdated", ("{ status }".into(), json!([unpaid]))),
        ("orderCountdown", (by_id(&ticket["order"], "status"), unpaid)),
        ("seckillStock", (by_id(&sale, "available"), json!({ "available": 1 }))),
        ("seckillMyTicket", (by_id(&sale, "status"), confirmed.clone())),
        ("seckillTicket", (by_id(&ticket, "status"), confirmed)),
    ]);
    let types = Types::of(&customer).await;
    let in_schema = types.fields("Subscription").iter().map(|field| field["name"].text());
    assert_eq!(BTreeSet::from_iter(in_schema), unanswered.keys().copied().collect());

    cut(&app);
    let mut socket = customer.socket().await;
    for (field, (rest, _)) in &unanswered {
        socket.send(subscribe(field, &format!("subscription {{ {field} {rest} }}"))).await;
    }
    meet_the_outage(&mut socket).await;
    restore(&app);

    while !unanswered.is_empty() {
        let message = socket.receive().await.unwrap();
        let field = message.id();
        if let Some((_, state)) = unanswered.remove(field) {
            assert_eq!(message["payload"], json!({ "data": { field: state } }));
        }
    }
}

#[tokio::test]
async fn a_last_result_waits_until_all_of_its_fields_can_be_read() {
    let app = shop_behind_proxies().start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    let customer = app.customer();
    let ticket = customer.win(admin.create_seckill("MUG", 2).await.id()).await;

    // The ticket is read from Redis, and its order from Postgres.
    app.proxy(Postgres).cut();
    let document = "subscription($id: ID!) { seckillTicket(id: $id) { order { id } } }";
    let mut tickets = customer.subscribe(document, json!({ "id": ticket.id() })).await;
    meet_the_outage(&mut tickets.socket).await;
    restore(&app);

    assert_eq!(tickets.rest().await, [json!({ "order": { "id": ticket["order"].id() } })]);
}

#[tokio::test]
async fn a_socket_waits_until_its_credentials_can_be_checked() {
    let app = shop_behind_proxies().start().await;
    let customer = app.password_customer("a@example.com").await;

    cut(&app);
    let mut socket = customer.upgrade().await.unwrap();
    socket.send(customer.connection_init()).await;
    // The ping is read only after the first check of the credentials has failed.
    socket.send(json!({ "type": "ping" })).await;
    assert_eq!(socket.receive().await, Ok(json!({ "type": "pong" })));
    restore(&app);

    assert_eq!(socket.receive().await, Ok(json!({ "type": "connection_ack" })));
    let mut orders = socket.subscribe("subscription { ordersUpdated { id } }", json!({})).await;
    assert_eq!(orders.next().await, Some(json!([])));
}
