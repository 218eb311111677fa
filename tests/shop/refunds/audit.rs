//! The audit's checks of refunds, restocks and included adjustments.

use super::{paid_order, record, restocked_mugs};
use crate::{audit::complaints, support::*};

#[tokio::test]
async fn each_kind_of_damage_to_an_orders_money_is_named() {
    let (app, admin, order) = paid_order().await;
    record(&admin, &order["payments"][0], "back", "28.50", restocked_mugs(3)).await.accepted();
    app.instance.terminate().await;
    app.flush_redis().await;
    let postgres = app.postgres().await;
    let tax = |included| {
        format!(r#"orders SET adjustments = '[{{"amount": 5, "included": {included}}}]'"#)
    };

    for (check, damage, repair) in [
        ("refund", "refunds SET amount = '28.51'", "refunds SET amount = '28.50'"),
        ("refund", "refunds SET currency = 'EUR'", "refunds SET currency = 'USD'"),
        ("restock", "refunds SET lines = lines || lines", "refunds SET lines = lines - 1"),
        ("order-units", "orders SET units = 4", "orders SET units = 3"),
        ("order-total", &tax(false), &tax(true)),
    ] {
        postgres.batch_execute(&format!("UPDATE {damage}")).await.unwrap();
        let (checks, printed) = complaints(&app).await;
        assert_eq!(checks, check, "{damage}: {printed}");
        assert!(printed.contains(order.id()), "{damage}: {printed}");
        postgres.batch_execute(&format!("UPDATE {repair}")).await.unwrap();
    }
    assert_eq!(complaints(&app).await.0, "");
}
