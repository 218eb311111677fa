//! Counts that arrive while units are being sold.

use std::cell::Cell;

use super::{Stock, count_mugs, stock_of_mugs};
use crate::audit::assert_clean;
use crate::orders::shop_with_mugs;
use crate::support::*;

#[tokio::test]
async fn a_count_that_is_sent_again_and_again_during_a_rush_never_resells_a_unit() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let buyers = Vec::from_iter((0..40).map(|_| app.customer()));
    in_parallel(buyers.iter().map(|buyer| buyer.fill_cart(&[("MUG", 1)]))).await;
    let counted_at = app.now().await;
    let is_over = Cell::new(false);

    let buy = async |buyer: &Client| {
        let checkout = buyer.checkout().await;
        let Some(id) = checkout["order"]["id"].as_str() else { return 0 };
        buyer.order_pay_sandbox(id).await.accepted();
        1
    };
    let rush = async {
        let mut sold = 0;
        for wave in buyers.chunks(4) {
            sold += in_parallel(wave.iter().map(buy)).await.into_iter().sum::<i64>();
        }
        is_over.set(true);
        sold
    };
    let keep_counting = async || {
        while !is_over.get() {
            assert_eq!(count_mugs(&admin, 10, Some(&counted_at)).await["shortfall"], 0);
        }
    };
    let (sold, (), ()) = tokio::join!(rush, keep_counting(), keep_counting());

    assert_eq!(sold, 10);
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 0, reserved: 0, shortfall: 0 });
    assert_clean(&app).await;
}

/// Makes two requests wait for the product's lock, and lets them have it in this order.
async fn in_turn(app: &TestApp, first: impl Future, second: impl Future) {
    let postgres = app.postgres().await;
    postgres.batch_execute("BEGIN; SELECT FROM products FOR UPDATE").await.unwrap();
    let behind_it = async {
        app.until_blocked().await;
        second.await
    };
    let release = async {
        app.until_blocked_at_least(2).await;
        postgres.batch_execute("COMMIT").await.unwrap();
    };
    tokio::join!(first, behind_it, release);
}

#[tokio::test]
async fn a_count_that_waits_for_a_payment_to_commit_takes_it_off() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 3)]).await;
    let counted_at = app.now().await;

    in_turn(
        &app,
        customer.order_pay_sandbox(order.id()),
        count_mugs(&admin, 20, Some(&counted_at)),
    )
    .await;

    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 17, reserved: 0, shortfall: 0 });
}

#[tokio::test]
async fn a_cancellation_that_waits_for_a_count_makes_up_for_its_shortfall() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 3)]).await;

    in_turn(&app, count_mugs(&admin, 1, None), customer.order_cancel(order.id())).await;

    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 1, reserved: 0, shortfall: 0 });
}
