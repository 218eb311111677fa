//! The filters of `allOrders` and of the dashboard's list.

use super::{all, export, ids};
use crate::orders::shop_with_mugs;
use crate::support::*;

#[tokio::test]
async fn orders_paid_since_a_time_include_one_that_was_placed_before_it() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let late = customer.place_order(&[("MUG", 1)]).await;
    let early = customer.buy(&[("MUG", 1)]).await;
    let midnight = app.now().await;
    let prompt = customer.buy(&[("MUG", 1)]).await;
    customer.order_pay_sandbox(late.id()).await.accepted();
    customer.order_cancel(customer.place_order(&[("MUG", 1)]).await.id()).await.accepted();

    assert_eq!(ids(&all(&admin, &format!("paidFrom: {midnight:?}")).await), ids([&late, &prompt]));
    assert_eq!(ids(&all(&admin, &format!("paidBefore: {midnight:?}")).await), ids([&early]));
    let both = format!("paidFrom: {midnight:?}, createdBefore: {midnight:?}");
    assert_eq!(ids(&all(&admin, &both).await), ids([&late]));
}

#[tokio::test]
async fn orders_are_found_by_number_customer_and_sale_and_nonsense_finds_none() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let ann = app.customer();
    let sale = admin.create_seckill("MUG", 2).await;
    let bought = ann.buy(&[("MUG", 1)]).await;
    let won = ann.win(sale.id()).await["order"].take();
    let another = app.customer().win(sale.id()).await["order"].take();
    let by_ann = format!("customerId: {}", ann.viewer().await["id"]);
    let in_sale = format!("seckillId: {}", sale["id"]);

    for (arguments, expected) in [
        (&format!("number: {}", bought["number"])[..], vec![&bought]),
        (&by_ann, vec![&won, &bought]),
        (&in_sale, vec![&another, &won]),
        (&format!("{by_ann}, {in_sale}"), vec![&won]),
        (&format!("{in_sale}, status: PAID"), vec![]),
        (r#"number: "99999999999999999999""#, vec![]),
        (r#"customerId: "ann""#, vec![]),
        (r#"seckillId: """#, vec![]),
    ] {
        assert_eq!(ids(&all(&admin, arguments).await), ids(expected), "{arguments}");
    }
}

#[tokio::test]
async fn the_export_of_a_filtered_list_has_the_rows_of_that_list() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let dashboard = app.dashboard().await;
    let ann = app.customer_named("ann");
    let sale = admin.create_seckill("MUG", 2).await;
    ann.buy(&[("MUG", 1)]).await;
    ann.win(sale.id()).await;
    app.customer().buy(&[("MUG", 1)]).await;
    app.run_sql("UPDATE orders SET created_at = '2020-01-01' WHERE number = 100001").await;

    for (query, expected) in [
        ("", &["100003", "100002", "100001"][..]),
        ("q=ann", &["100002", "100001"]),
        ("q=ann&status=PAID", &["100001"]),
        (&format!("seckill={}", sale.id()), &["100002"]),
        ("from=2021-01-01T00:00", &["100003", "100002"]),
        ("from=2021-01-01T00:00&by=Paid", &["100003", "100001"]),
        ("before=2021-01-01T00:00&by=Paid", &[]),
    ] {
        let list = dashboard.open(&format!("/admin/orders/all?{query}")).await;
        let rows =
            export(&dashboard, &list.attribute(".heading a[data-dialog]", "href"), &[]).await;

        assert_eq!(list.texts(".orders td:first-child"), expected, "{query}");
        assert_eq!(
            Vec::from_iter(rows.iter().rev().map(|row| row["number"].as_str())),
            expected,
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_mistake_in_the_filter_is_explained_on_the_list_and_in_the_form() {
    let app = TestApp::start().await;
    let dashboard = app.dashboard().await;
    let backwards = "from=2021-01-01T00:00&before=2020-01-01T00:00";

    let list = dashboard.open(&format!("/admin/orders/all?{backwards}")).await;
    let form = dashboard.fill_in(&format!("/admin/orders/export?{backwards}"), &[]).await;

    assert_eq!(list.text("#list [role=alert]"), "The second time must be later than the first.");
    assert_eq!(list.attribute("[name=from]", "value"), "2021-01-01T00:00");
    assert_eq!(form.text("#about-before"), list.text("#list [role=alert]"));
}
