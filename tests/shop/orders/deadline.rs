//! The deadline, and the worker that carries it out.

use super::{act, make_overdue, shop_with_mugs, stock, timeline};
use crate::{audit::assert_clean, support::*};

const COUNTDOWN: &str = "subscription($id: ID!) {
    orderCountdown(id: $id) { status remainingSeconds } }";

#[tokio::test]
async fn a_short_deadline_is_not_held_up_by_a_long_one_and_an_extended_one_is_honoured() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let hasty = app.start_instance_with(&[("RUSHCART_ORDER_TTL", "2s")]).await;
    let customer = app.customer();
    let long = customer.place_order(&[("MUG", 1)]).await;
    let mut countdown = customer.on(&hasty).subscribe(COUNTDOWN, json!({ "id": long.id() })).await;
    let extended = customer.on(&hasty).place_order(&[("MUG", 2)]).await;
    act(&admin, "orderExtend", extended.id(), "seconds: 600").await.accepted();

    let short = customer.on(&hasty).place_order(&[("MUG", 4)]).await;

    eventually_eq(async || stock(&admin, "MUG").await, (10, 3)).await;
    assert_eq!(timeline(&customer, short.id()).await, ["CREATED", "EXPIRED"]);
    assert_eq!(customer.order(extended.id()).await["status"], "PENDING_PAYMENT");

    act(&admin, "orderExtend", long.id(), "seconds: 3600").await.accepted();
    countdown.until(|tick| tick["remainingSeconds"].int() > 3600).await;
    for order in [long, extended] {
        customer.order_pay_sandbox(order.id()).await.accepted();
    }
    assert_eq!(countdown.rest().await.last().unwrap()["status"], "PAID");
    eventually_eq(async || app.redis_keys("*order-deadlines").await.len(), 0).await;
}

#[tokio::test]
async fn the_deadline_decides_even_before_the_worker_comes() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 4)]).await;

    make_overdue(&app, order.id()).await;

    let overdue = customer.order(order.id()).await;
    assert_eq!(overdue["status"], "EXPIRED");
    let mut countdown = customer.subscribe(COUNTDOWN, json!({ "id": order.id() })).await;
    assert_eq!(countdown.rest().await, [json!({ "status": "EXPIRED", "remainingSeconds": 0 })]);
    let extend = act(&admin, "orderExtend", order.id(), "seconds: 600").await;
    assert_eq!(extend.user_error_codes(), ["INVALID_STATE"]);
    assert_eq!(customer.order_cancel(order.id()).await.user_error_codes(), ["INVALID_STATE"]);
    assert_eq!(customer.order(order.id()).await, overdue);
}

#[tokio::test]
async fn an_order_with_bad_data_is_reported_and_holds_up_no_other() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let place = async |_| app.customer().place_order(&[("MUG", 1)]).await;
    let orders = in_parallel((0..10).map(place)).await;
    let postgres = app.postgres().await;
    let bad = orders[3].id();

    let damage = format!(
        "UPDATE orders SET attributes = '\"no list\"' WHERE id = '{bad}';
         UPDATE orders SET expires_at = now()"
    );
    postgres.batch_execute(&damage).await.unwrap();

    eventually_eq(async || stock(&admin, "MUG").await, (10, 1)).await;
    eventually("the order to be logged", async || app.instance.log().contains(bad)).await;
    let audit = app.run(&["audit", "--patience", "0s"]).await;
    assert!(audit.stdout.contains(&format!("expiry: order {bad}")), "{audit:?}");

    let stuck = "SELECT count(*) FROM stuck_orders";
    eventually_eq(async || app.count(stuck).await, 1).await;
    let repair = "UPDATE orders SET attributes = '[]'; UPDATE stuck_orders SET retry_at = now()";
    postgres.batch_execute(repair).await.unwrap();
    assert_clean(&app).await;
    assert_eq!((stock(&admin, "MUG").await, app.count(stuck).await), ((10, 0), 0));
}

#[tokio::test]
async fn nobody_hears_of_an_expiry_while_a_change_that_was_in_time_is_committing() {
    let (app, _) = shop_with_mugs(&[("RUSHCART_SERVER_TIMEOUT", "20s")]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 1)]).await;
    make_overdue(&app, order.id()).await;
    let extension = app.postgres().await;
    let extend = "BEGIN; UPDATE orders SET expires_at = now() + '1 hour'";
    extension.batch_execute(extend).await.unwrap();

    let mut countdown = customer.subscribe(COUNTDOWN, json!({ "id": order.id() })).await;
    let commit = async {
        let waiting = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually_eq(async || app.count(waiting).await, 2).await;
        extension.batch_execute("COMMIT").await.unwrap();
    };
    let (read, ()) = tokio::join!(customer.order(order.id()), commit);

    assert_eq!(read["status"], "PENDING_PAYMENT");
    assert_eq!(countdown.next().await.unwrap()["status"], "PENDING_PAYMENT");
}
