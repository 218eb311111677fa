//! The `graphql-transport-ws` protocol, and how long a socket keeps its caller's rights.

use super::subscribe;
use crate::support::*;

const CART_UPDATED: &str = "subscription { cartUpdated { totalQuantity } }";

async fn close_code(socket: &mut Socket) -> u16 {
    loop {
        if let Err(code) = socket.receive().await {
            return code;
        }
    }
}

#[tokio::test]
async fn each_breach_of_the_protocol_closes_the_socket_with_its_own_code() {
    let app = TestApp::start().await;
    let init = app.customer().connection_init();
    let watch = subscribe("1", CART_UPDATED);
    for (messages, code) in [
        (vec![json!({ "type": "hello" })], 4400),
        (vec![init.clone(), json!({ "type": "subscribe", "id": "1" })], 4400),
        (vec![init.clone(), subscribe(&"1".repeat(129), CART_UPDATED)], 4400),
        (vec![watch.clone()], 4401),
        (vec![app.guest().with_bearer("not-a-token").connection_init()], 4403),
        (vec![init.clone(), watch.clone(), watch.clone()], 4409),
        (vec![init.clone(), init.clone()], 4429),
    ] {
        let mut socket = app.guest().upgrade().await.unwrap();
        for message in messages {
            socket.send(message).await;
        }
        assert_eq!(close_code(&mut socket).await, code);
    }
}

#[tokio::test]
async fn a_socket_carries_queries_and_mutations_and_survives_a_rejected_operation() {
    let app = TestApp::start().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;
    let mut socket = app.customer().socket().await;

    for document in
        ["{ nothing }", "{", "subscription { a: cartUpdated { id } b: cartUpdated { id } }"]
    {
        socket.send(subscribe("1", document)).await;
        let message = socket.receive().await.unwrap();
        assert_eq!(message["type"], "error");
        assert_eq!(message["payload"][0]["extensions"]["code"], "BAD_REQUEST");
    }
    socket.send(json!({ "type": "ping" })).await;
    assert_eq!(socket.receive().await, Ok(json!({ "type": "pong" })));

    let add = r#"mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { userErrors { code } } }"#;
    for (document, data) in [
        (add, json!({ "cartLinesAdd": { "userErrors": [] } })),
        ("{ cart { totalQuantity } }", json!({ "cart": { "totalQuantity": 1 } })),
    ] {
        socket.send(subscribe("1", document)).await;
        assert_eq!(socket.receive().await.unwrap()["payload"], json!({ "data": data }));
        assert_eq!(socket.receive().await, Ok(json!({ "type": "complete", "id": "1" })));
    }
}

#[tokio::test]
async fn a_stopped_subscription_falls_silent_and_its_id_can_be_used_again() {
    let app = TestApp::start().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;
    let customer = app.customer();
    let mut carts = customer.subscribe(CART_UPDATED, json!({})).await;
    carts.next().await;

    carts.socket.send(json!({ "type": "complete", "id": "1" })).await;
    let through_a_fragment =
        "subscription { ...Root } fragment Root on Subscription { cartUpdated { version } }";
    carts.socket.send(subscribe("1", through_a_fragment)).await;
    assert_eq!(carts.next().await, Some(json!({ "version": 0 })));
    for version in 1..=2 {
        customer.fill_cart(&[("MUG", 1)]).await;
        assert_eq!(carts.next().await, Some(json!({ "version": version })));
    }
}

#[tokio::test]
async fn signing_out_on_any_instance_closes_that_sessions_sockets_only() {
    let app = TestApp::start().await;
    let elsewhere = app.start_instance().await;
    let phone = app.password_customer("a@example.com").await;
    let browser = app.browser();
    browser.sign_in("a@example.com").await.accepted();
    let mut on_phone = phone.socket().await;
    let mut in_browser = browser.socket().await;

    browser.on(&elsewhere).sign_out().await;
    assert_eq!(in_browser.receive().await, Err(4403));
    on_phone.send(json!({ "type": "ping" })).await;
    assert_eq!(on_phone.receive().await, Ok(json!({ "type": "pong" })));
    phone.sign_out().await;
    assert_eq!(on_phone.receive().await, Err(4403));
}

#[tokio::test]
async fn signing_in_over_a_socket_does_not_lend_it_the_session() {
    let app = TestApp::start().await;
    let mut socket = app.guest().socket().await;
    let sign_up = format!(
        r#"mutation {{ signUp(email: "a@example.com", password: "{PASSWORD}") {{ accessToken }} }}"#
    );
    socket.send(subscribe("1", &sign_up)).await;
    assert!(
        socket.receive().await.unwrap()["payload"]["data"]["signUp"]["accessToken"].is_string()
    );
    assert_eq!(socket.receive().await.unwrap()["type"], "complete");

    socket.send(subscribe("2", "{ viewer { id } }")).await;
    assert_eq!(socket.receive().await.unwrap()["payload"], json!({ "data": { "viewer": null } }));
}

#[tokio::test]
async fn a_socket_closes_when_its_token_expires() {
    let app = TestApp::start().await;
    // A busy machine may need more than one try to connect within the token's life.
    let (mut socket, expiry) = eventually_some("an acknowledged socket", async || {
        let expiry = chrono::Utc::now().timestamp() + 2;
        let customer = app.guest().with_bearer(&jwt(&json!({ "sub": "brief", "exp": expiry })));
        let mut socket = customer.upgrade().await.unwrap();
        socket.send(customer.connection_init()).await;
        socket.receive().await.is_ok().then_some((socket, expiry))
    })
    .await;
    socket.send(subscribe("1", CART_UPDATED)).await;
    assert_eq!(close_code(&mut socket).await, 4403);
    assert!(chrono::Utc::now().timestamp() >= expiry);
}

#[tokio::test]
async fn shutdown_tells_clients_to_connect_again() {
    let app = TestApp::start().await;
    let mut carts = app.customer().subscribe(CART_UPDATED, json!({})).await;
    carts.next().await;
    let mut silent = app.guest().upgrade().await.unwrap();

    assert!(app.instance.terminate().await.success());
    assert_eq!(carts.socket.receive().await, Err(1001));
    assert_eq!(silent.receive().await, Err(1001));
}

#[tokio::test]
async fn a_client_that_subscribes_after_the_change_gets_the_present_state() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let customer = app.customer();
    admin.create_product("MUG", "9.50", 10).await;
    let sale = admin.create_seckill("MUG", 1).await;
    let ticket = customer.win(sale.id()).await;
    customer.order_pay_sandbox(ticket["order"].id()).await.accepted();
    customer.fill_cart(&[("MUG", 3)]).await;
    let watch = async |field: &str, of: &Value, selection: &str| {
        let document = format!("subscription($id: ID!) {{ {field}(id: $id) {{ {selection} }} }}");
        customer.subscribe(&document, json!({ "id": of.id() })).await
    };

    let mut tickets = watch("seckillTicket", &ticket, "status").await;
    assert_eq!(tickets.rest().await, [json!({ "status": "CONFIRMED" })]);
    let mut ticks = watch("orderCountdown", &ticket["order"], "status").await;
    assert_eq!(ticks.rest().await, [json!({ "status": "PAID" })]);
    let mut stocks = watch("seckillStock", &sale, "state").await;
    assert_eq!(stocks.next().await, Some(json!({ "state": "SOLD_OUT" })));
    let mut carts = customer.subscribe(CART_UPDATED, json!({})).await;
    assert_eq!(carts.next().await, Some(json!({ "totalQuantity": 3 })));
}
