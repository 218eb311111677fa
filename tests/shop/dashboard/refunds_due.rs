//! Money that came too late, from the provider's webhook to the admin's list.

use crate::{
    orders::{make_overdue, shop_with_mugs},
    refunds::{
        WEBHOOK, payment_event, post,
        stripe::{self, STRIPE},
    },
    support::*,
};

#[tokio::test]
async fn a_late_payment_by_each_webhook_is_listed_with_all_that_its_refund_needs() {
    let (app, admin) = shop_with_mugs(&[WEBHOOK, STRIPE]).await;
    let dashboard = app.dashboard().await;

    let first = app.customer_named("ann").place_order(&[("MUG", 5)]).await;
    let second = app.customer_named("bob").place_order(&[("MUG", 5)]).await;
    for order in [&first, &second] {
        make_overdue(&app, order.id()).await;
    }
    // A late payment would still pay its order if the product were there.
    let switched_off = json!([{ "sku": "MUG", "name": "Mug", "price": "9.50", "active": false }]);
    admin.products_upsert(switched_off).await.accepted();

    assert_eq!(post(&admin, &payment_event(first.id(), "late", "47.50")).await.0, 200);
    stripe::send(&admin, &stripe::intent("pi_late", 4750, Some(second.id()))).await;
    assert_eq!(post(&admin, &payment_event("cart-7", "stray", "1.00")).await.0, 200);

    let overview = dashboard.open("/admin").await;
    assert_eq!(overview.text("#attention li"), "To do 3 payments must be refunded. See refunds");
    let list = dashboard.open(&overview.attribute("#attention a", "href")).await;
    let column = |number: u8| list.texts(&format!(".payments td:nth-child({number})"));
    for (cell, start) in
        column(1).iter().zip(["late webhook,", "pi_late stripe,", "stray webhook,"])
    {
        assert!(cell.starts_with(start), "{cell}");
    }
    assert_eq!(column(2), ["Order 100001 ann", "Order 100002 bob", "It named cart-7"]);
    assert_eq!(list.texts(".badges small")[..2], ["Came after the order expired"; 2]);
    assert_eq!(column(4), ["$47.50", "$47.50", "$1.00"]);
    for (search, rows) in [("pi_late", 1), ("100001", 1), ("cart-7", 1), ("none", 0)] {
        let found = dashboard.open(&format!("/admin/orders/refunds?q={search}")).await;
        assert_eq!(found.texts(".payments td.number").len(), rows, "{search}");
    }
    let orders = dashboard.open("/admin/orders/all").await;
    assert_eq!(orders.texts(".orders .badges"), ["Expired Refund due"; 2]);

    let order = list.attribute(".payments td a", "href");
    let timeline = dashboard.open(&order).await.text(".timeline");
    assert!(timeline.contains("$47.50, late. Came after the order expired."), "{timeline}");
    let refused = dashboard.fill_in(&format!("{order}/extend"), &[]).await;
    assert_eq!(refused.text(".problems"), "An order that is expired cannot be changed.");

    let mark_refunded = list.attribute(".payments .button", "href");
    let marked = dashboard.fill_in(&mark_refunded, &[]).await;
    assert_eq!(marked.text("#notice.good"), "Marked 47.50 USD (late) refunded.");
    let again = dashboard.fill_in(&mark_refunded, &[]).await.text("#notice.plain");
    assert!(again.starts_with(&format!("The payment late was refunded already, by {ADMIN} at")));
}
