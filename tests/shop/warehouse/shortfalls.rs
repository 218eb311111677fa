//! A count that finds fewer units than were promised.

use super::{Stock, count_mugs, stock_of_mugs};
use crate::audit::assert_clean;
use crate::orders::shop_with_mugs;
use crate::support::*;

#[tokio::test]
async fn units_that_come_back_make_up_for_a_shortfall_before_any_is_available() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let small = customer.place_order(&[("MUG", 2)]).await;
    let large = customer.place_order(&[("MUG", 5)]).await;

    assert_eq!(count_mugs(&admin, 3, None).await["shortfall"], 4);
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 7, reserved: 7, shortfall: 4 });
    assert_eq!(admin.adjust_stock_by("MUG", -1).await.user_error_codes(), ["INSUFFICIENT_STOCK"]);

    customer.order_cancel(small.id()).await.accepted();
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 5, reserved: 5, shortfall: 2 });
    admin.adjust_stock_by("MUG", 1).await.accepted();
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 5, reserved: 5, shortfall: 1 });
    assert_clean(&app).await;
    customer.order_cancel(large.id()).await.accepted();
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 4, reserved: 0, shortfall: 0 });
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_shortfall_outlasts_a_payment_and_an_edit_and_the_next_count_replaces_it() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let counted_at = app.now().await;
    let order = customer.place_order(&[("MUG", 5)]).await;
    count_mugs(&admin, 3, Some(&counted_at)).await;

    customer.order_pay_sandbox(order.id()).await.accepted();
    admin.create_product("MUG", "12", 10).await;
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 0, reserved: 0, shortfall: 2 });
    assert_eq!(count_mugs(&admin, 3, Some(&counted_at)).await["shortfall"], 2);
    assert_clean(&app).await;

    count_mugs(&admin, 6, None).await;
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 6, reserved: 0, shortfall: 0 });
}

#[tokio::test]
async fn what_a_seckill_gives_back_makes_up_for_a_shortfall() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let sale = admin.create_seckill("MUG", 6).await;
    assert_eq!(count_mugs(&admin, 4, None).await["shortfall"], 2);

    admin.act_on("seckillEnd", sale.id(), "").await.accepted();

    eventually_eq(
        async || stock_of_mugs(&admin).await,
        Stock { on_hand: 4, reserved: 0, shortfall: 0 },
    )
    .await;
    assert_clean(&app).await;
}
