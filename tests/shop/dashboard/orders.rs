//! Orders and their money.

use super::{BackOffice, start};
use crate::support::*;

#[tokio::test]
async fn unpaid_orders_are_listed_by_deadline_with_what_they_hold() {
    let BackOffice { app, dashboard, .. } = start().await;
    let first = app.customer().place_order(&[("MUG", 2)]).await;
    let second = app.customer().place_order(&[("MUG", 1)]).await;

    let extend = format!("/admin/orders/{}/extend", first.id());
    let too_long = dashboard.fill_in(&extend, &[("seconds", "31d")]).await;
    assert_eq!(too_long.text("#about-seconds"), "Enter a time from 1 s to 30 d.");
    let extended = dashboard.fill_in(&extend, &[("seconds", "1h")]).await;
    let list = dashboard.open("/admin/orders").await;

    assert_eq!(extended.texts(".timeline b"), ["Created", "Extended"]);
    assert_eq!(
        list.texts(".orders td:first-child"),
        [second["number"].text(), first["number"].text()]
    );
    assert_eq!(["Money due", "Units held"].map(|tile| list.figure(tile)), ["$28.50", "3"]);
    let found = dashboard.open(&format!("/admin/orders/all?q={}", first["number"].text())).await;
    assert_eq!(found.texts(".orders td.number"), ["$19.00"]);
}

#[tokio::test]
async fn an_admin_marks_an_order_paid_but_not_with_a_mistyped_amount() {
    let BackOffice { app, dashboard, admin } = start().await;
    let order = app.customer().place_order(&[("MUG", 2)]).await;
    let path = format!("/admin/orders/{}/mark-paid", order.id());

    let slip = dashboard.fill_in(&path, &[("reference", "BANK-1"), ("amount", "190")]).await;
    assert_eq!(slip.text("#about-amount"), "The order's total is 19.00 USD.");
    dashboard.submit(&slip, "form.dialog", &[("amount", "19")]).await;

    assert_eq!(admin.order(order.id()).await["status"], "PAID");
    assert_eq!(
        dashboard.open("/admin/orders/all?q=BANK-1").await.texts(".orders .badge"),
        ["Paid", "To ship"]
    );
}

#[tokio::test]
async fn money_for_a_cancelled_order_needs_attention_until_it_is_marked_refunded() {
    let BackOffice { app, dashboard, admin } = start().await;
    let order = app.customer().place_order(&[("MUG", 2)]).await;
    dashboard.fill_in(&format!("/admin/orders/{}/cancel", order.id()), &[]).await;
    dashboard
        .fill_in(&format!("/admin/orders/{}/mark-paid", order.id()), &[("reference", "R")])
        .await;

    let overview = dashboard.open("/admin").await;
    assert_eq!(overview.text("#attention li"), "To do 1 payment must be refunded. See refunds");
    let refunds = dashboard.open(&overview.attribute("#attention a", "href")).await;
    dashboard.fill_in(&refunds.attribute(".payments .button", "href"), &[]).await;

    assert_eq!(admin.order(order.id()).await["paymentStatus"], "REFUNDED");
    assert_eq!(admin.stock_level("MUG").await["reserved"], 0);
    assert_eq!(dashboard.open("/admin").await.text("#all-well"), "Nothing needs attention.");
}

#[tokio::test]
async fn a_long_list_is_paged_and_exported_whole_with_formulas_as_text() {
    let BackOffice { app, dashboard, admin } = start().await;
    admin.adjust_stock_by("MUG", 20).await;
    let customers: Vec<_> = (0..30).map(|n| app.customer_named(&format!("=1+{n}"))).collect();
    in_parallel(customers.iter().map(|customer| customer.place_order(&[("MUG", 1)]))).await;

    let first = dashboard.open("/admin/orders/all").await;
    let second = dashboard.open(&first.attribute("[rel=next]", "href")).await;
    let export = dashboard.fill_in("/admin/orders/export", &[]).await;

    assert_eq!([first, second].map(|page| page.texts(".orders tbody tr").len()), [25, 5]);
    let rows = csv::Reader::from_reader(export.body.as_bytes()).into_records();
    let cells: Vec<Vec<String>> = rows.map(|row| row.unwrap().deserialize(None).unwrap()).collect();
    assert_eq!(cells.len(), 30);
    assert!(cells.iter().all(|row| row.iter().any(|cell| cell.starts_with("'=1+"))), "{cells:?}");
}

#[tokio::test]
async fn cancelling_warns_if_a_payment_has_begun_since_the_dialog_was_opened() {
    let BackOffice { app, dashboard, admin } = start().await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    let dialog = dashboard.open(&format!("/admin/orders/{}/cancel", order.id())).await;
    let begin = r#"mutation($id: ID!) {
        orderPaymentBegin(id: $id, input: { reference: "page", requireAddress: false }) {
            userErrors { code } } }"#;
    admin.call(begin, json!({ "id": order.id() })).await.accepted();

    let warned = dashboard.submit(&dialog, "form.dialog", &[]).await;

    assert!(warned.text(".warnings").starts_with("The customer has begun to pay."));
    assert_eq!(admin.order(order.id()).await["status"], "PENDING_PAYMENT");
}
