//! What a crowd of subscribers shares, and what it never does.

use std::collections::HashSet;

use futures_util::future::join_all;
use sha2::{Digest, Sha256};

use super::{metric, subscribe};
use crate::drops::{TestSale, size};
use crate::support::*;

const AVAILABLE: &str = "subscription($id: ID!) { seckillStock(id: $id) { available } }";

async fn watch(client: &Client, document: &str, sale_id: &str) -> Subscription {
    client.subscribe(document, json!({ "id": sale_id })).await
}

async fn pushes(admin: &Client, step: &str) -> i64 {
    metric(admin, &format!("pushes_total{{step=\"{step}\"}}")).await
}

#[tokio::test]
async fn a_push_is_rendered_once_for_all_who_sent_the_same_document() {
    // So many watchers take several slices.
    const WATCHERS: i64 = 150;
    let sale = TestSale::start(&[5], json!({})).await;
    let TestSale { app, admin, id } = &sale;
    let join = async |number: i64| {
        let client = if number % 2 == 0 { app.guest() } else { app.customer() };
        watch(&client, AVAILABLE, id).await
    };
    let mut watchers = in_parallel((0..WATCHERS).map(join)).await;
    join_all(watchers.iter_mut().map(|watcher| watcher.until(|stock| stock["available"] == 5)))
        .await;

    sale.add_stock(json!({ "quantity": 2 })).await.accepted();

    join_all(watchers.iter_mut().map(|watcher| watcher.until(|stock| stock["available"] == 7)))
        .await;
    assert_eq!(pushes(admin, "rendered").await, 2);
    assert_eq!(pushes(admin, "sent").await, 2 * WATCHERS);
}

#[tokio::test]
async fn another_document_operation_or_variable_gets_its_own_answer_under_its_own_id() {
    let sale = TestSale::start(&[5], json!({})).await;
    let other = sale.admin.create_seckill(&size(0), 9).await;
    let document = "
        subscription Left($id: ID!, $all: Boolean = false) {
            seckillStock(id: $id) { available total @include(if: $all) } }
        subscription Sold($id: ID!) { stock: seckillStock(id: $id) { sold } }";
    let left = |stock: Value| json!({ "seckillStock": stock });
    let cases = [
        ("Left", json!({ "id": sale.id }), left(json!({ "available": 5 }))),
        (
            "Left",
            json!({ "id": sale.id, "all": true }),
            left(json!({ "available": 5, "total": 5 })),
        ),
        ("Left", json!({ "id": other.id() }), left(json!({ "available": 9 }))),
        ("Sold", json!({ "id": sale.id }), json!({ "stock": { "sold": 0 } })),
        ("Left", json!({ "id": sale.id }), left(json!({ "available": 5 }))),
    ];

    let mut socket = sale.app.guest().socket().await;
    for (number, (name, variables, data)) in cases.into_iter().enumerate() {
        let id = format!("\"{number}\"");
        let payload = json!({ "query": document, "operationName": name, "variables": variables });
        socket.send(json!({ "type": "subscribe", "id": id, "payload": payload })).await;
        let expected = json!({ "type": "next", "id": id, "payload": { "data": data } });
        assert_eq!(socket.receive().await, Ok(expected));
    }
}

#[tokio::test]
async fn a_subscription_by_a_persisted_hash_is_rendered_again_on_each_change() {
    let sale = TestSale::start(&[5], json!({})).await;
    let mut by_text = watch(&sale.app.guest(), AVAILABLE, &sale.id).await;
    by_text.next().await;
    let hash = json!({ "version": 1, "sha256Hash": hex::encode(Sha256::digest(AVAILABLE)) });
    let payload =
        json!({ "variables": { "id": sale.id }, "extensions": { "persistedQuery": hash } });
    let mut by_hash = Subscription { socket: sale.app.guest().socket().await };
    by_hash.socket.send(json!({ "type": "subscribe", "id": "1", "payload": payload })).await;
    assert_eq!(by_hash.next().await, Some(json!({ "available": 5 })));
    drop(by_text);

    sale.add_stock(json!({ "quantity": 2 })).await.accepted();

    assert_eq!(by_hash.next().await, Some(json!({ "available": 7 })));
}

#[tokio::test]
async fn a_sale_that_is_hidden_again_goes_on_for_admins_alone() {
    let tomorrow =
        json!({ "startsAt": seconds_from_now(86_400), "endsAt": seconds_from_now(90_000) });
    let sale = TestSale::start(&[5], tomorrow).await;
    let mut admins = watch(&sale.admin, AVAILABLE, &sale.id).await;
    let mut guests = watch(&sale.app.guest(), AVAILABLE, &sale.id).await;
    for watcher in [&mut admins, &mut guests] {
        assert_eq!(watcher.next().await, Some(json!({ "available": 5 })));
    }

    sale.update(json!({ "visibleFrom": seconds_from_now(600) })).await.accepted();
    sale.add_stock(json!({ "quantity": 2 })).await.accepted();

    admins.until(|stock| stock["available"] == 7).await;
    assert_eq!(guests.rest().await, [] as [Value; 0]);
    for request_id in ["first", "second"] {
        let latecomer = sale.app.customer().with_header("x-request-id", request_id);
        let mut refused = watch(&latecomer, AVAILABLE, &sale.id).await;
        let payload = refused.socket.receive().await.unwrap()["payload"].take();
        let extensions = json!({ "code": "NOT_FOUND", "requestId": request_id });
        assert_eq!(payload["errors"][0]["extensions"], extensions);
        assert_eq!(payload["data"], Value::Null);
    }
}

#[tokio::test]
async fn customers_who_send_the_same_document_each_get_their_own_cart_orders_and_ticket() {
    let sale = TestSale::start(&[5], json!({})).await;
    let winner = sale.app.customer();
    let onlooker = sale.app.customer();
    let ticket = winner.win(&sale.id).await;
    winner.fill_cart(&[(&size(0), 3)]).await;
    let my_ticket = format!("seckillMyTicket(id: {:?}) {{ id }}", sale.id);

    for (field, winners, onlookers) in [
        (
            "cartUpdated { totalQuantity }",
            json!({ "totalQuantity": 3 }),
            json!({ "totalQuantity": 0 }),
        ),
        ("ordersUpdated { id }", json!([{ "id": ticket["order"].id() }]), json!([])),
        (&my_ticket, json!({ "id": ticket.id() }), Value::Null),
    ] {
        let document = format!("subscription {{ {field} }}");
        let mut first = winner.subscribe(&document, json!({})).await;
        assert_eq!(first.next().await, Some(winners));
        assert_eq!(onlooker.subscribe(&document, json!({})).await.next().await, Some(onlookers));
    }
}

#[tokio::test]
async fn a_client_that_does_not_read_delays_nobody_and_skips_to_the_latest_state() {
    const CHANGES: i64 = 10;
    const SUBSCRIPTIONS: i64 = 100;
    let sale = TestSale::start(&[1; 20], json!({})).await;
    // Long aliases make each push 50 kB, so that a few changes fill the network's buffers.
    let padding =
        String::from_iter((0..24).map(|number| format!("{}{number}: sku ", "a".repeat(95))));
    let large = format!(
        "subscription {{ seckillStock(id: {:?}) {{ available items {{ {padding} }} }} }}",
        sale.id
    );
    let mut slow = sale.app.guest().socket().await;
    for id in 0..SUBSCRIPTIONS {
        slow.send(subscribe(&id.to_string(), &large)).await;
    }
    let mut quick = sale.app.guest().subscribe(&large, json!({})).await;

    for added in 1..=CHANGES {
        sale.add_stock(json!({ "sku": size(0), "quantity": 1 })).await.accepted();
        quick.until(|stock| stock["available"] == 20 + added).await;
    }

    let mut received = 0;
    let mut up_to_date = 0;
    while up_to_date < SUBSCRIPTIONS {
        let message = slow.receive().await.unwrap();
        received += 1;
        up_to_date +=
            i64::from(message["payload"]["data"]["seckillStock"]["available"] == 20 + CHANGES);
    }
    assert!(received < SUBSCRIPTIONS * CHANGES, "all {received} states were sent");
}

#[tokio::test]
async fn the_first_reads_of_a_crowd_share_their_queries() {
    const WINNERS: i64 = 100;
    let sale = TestSale::start(&[WINNERS], json!({})).await;
    let app = &sale.app;
    let win = async |_| {
        let winner = app.customer();
        let order = winner.win(&sale.id).await["order"].take();
        (winner.socket().await, order)
    };
    let mut winners = in_parallel((0..WINNERS).map(win)).await;
    let reads =
        async || app.statements("SELECT \"orders\"").await + app.statements("FROM \"carts\"").await;
    let before = reads().await;

    // The locks hold up the first queries, as a busy Postgres would, until all have subscribed.
    let lock = app.postgres().await;
    lock.batch_execute("BEGIN; LOCK orders, carts").await.unwrap();
    for (socket, order) in &mut winners {
        for field in [
            "cartUpdated { version }".into(),
            format!("orderCountdown(id: {:?}) {{ status }}", order.id()),
            format!("seckillMyTicket(id: {:?}) {{ order {{ status }} }}", sale.id),
        ] {
            socket.send(subscribe(&field, &format!("subscription {{ {field} }}"))).await;
        }
    }
    let begun = async || app.counted("graphql_operations", "subscription").await;
    eventually_eq(begun, 3 * WINNERS).await;
    drop(lock);

    for (socket, _) in &mut winners {
        let mut answered = HashSet::new();
        while answered.len() < 3 {
            let message = socket.receive().await.unwrap();
            assert!(
                message["type"] == "next" && message["payload"]["errors"].is_null(),
                "{message}"
            );
            answered.insert(message.id().to_owned());
        }
    }
    let queries = reads().await - before;
    assert!((2..WINNERS / 2).contains(&queries), "{queries} queries");
}
