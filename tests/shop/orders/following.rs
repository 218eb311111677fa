//! `ordersUpdated`: a customer's orders, as they change on any device.

use super::{act, shop_with_mugs};
use crate::support::*;

const ORDERS: &str = "subscription { ordersUpdated { id status } }";

fn shown(order: &Value, status: &str) -> Value {
    json!({ "id": order.id(), "status": status })
}

#[tokio::test]
async fn orders_placed_won_paid_and_expired_elsewhere_appear_with_the_unpaid_first() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.create_product("TEA", "1", 100).await;
    let customer = app.customer();
    let other_instance = app.start_instance().await;
    let mut orders = customer.on(&other_instance).subscribe(ORDERS, json!({})).await;
    assert_eq!(orders.next().await, Some(json!([])));
    let mut sees = async |wanted: Vec<Value>| {
        orders.until(|event| event.list() == wanted.as_slice()).await;
    };

    app.customer().place_order(&[("TEA", 1)]).await;
    let oldest = customer.place_order(&[("TEA", 1)]).await;
    let mut ended = Vec::new();
    for _ in 0..11 {
        let order = customer.place_order(&[("TEA", 1)]).await;
        customer.order_cancel(order.id()).await.accepted();
        ended.insert(0, shown(&order, "CANCELLED"));
    }
    sees([&[shown(&oldest, "PENDING_PAYMENT")], &ended[..10]].concat()).await;

    act(&admin, "orderExtend", oldest.id(), "seconds: 86400").await.accepted();
    let won = customer.win(admin.create_seckill("TEA", 1).await.id()).await["order"].take();
    let unpaid = [shown(&won, "PENDING_PAYMENT"), shown(&oldest, "PENDING_PAYMENT")];
    sees([&unpaid, &ended[..10]].concat()).await;

    customer.order_pay_sandbox(oldest.id()).await.accepted();
    sees([&[shown(&won, "PENDING_PAYMENT"), shown(&oldest, "PAID")], &ended[..9]].concat()).await;

    app.run_sql(&format!("UPDATE orders SET expires_at = now() WHERE id = '{}'", won.id())).await;
    sees([&[shown(&won, "EXPIRED"), shown(&oldest, "PAID")], &ended[..8]].concat()).await;
}

#[tokio::test]
async fn a_change_is_read_once_for_all_of_its_watchers_and_for_nobody_else() {
    const WATCHERS: usize = 20;
    let (app, _) = shop_with_mugs(&[]).await;
    let reads = async || app.statements("FROM orders WHERE customer_id = asked").await;
    let customer = app.customer();
    customer.place_order(&[("MUG", 1)]).await;
    assert_eq!(reads().await, 0, "orders that nobody watches are not read");

    let mut devices = Vec::new();
    let mut onlookers = Vec::new();
    for _ in 0..WATCHERS {
        devices.push(customer.subscribe(ORDERS, json!({})).await);
        onlookers.push(app.customer().subscribe(ORDERS, json!({})).await);
    }
    for watcher in devices.iter_mut().chain(&mut onlookers) {
        watcher.next().await;
    }
    let before = reads().await;

    customer.place_order(&[("MUG", 1)]).await;

    for device in &mut devices {
        device.until(|orders| orders.list().len() == 2).await;
    }
    // Each order is announced twice, and one read may be left over from the subscribing.
    assert!((1..=4).contains(&(reads().await - before)));
}
