//! What a sale's page says of its orders and their money.

use super::{BackOffice, start};
use crate::{
    currencies::price_list,
    orders::{make_overdue, mark_paid, shop_with_mugs},
    refunds::{WEBHOOK, dispute_event, payment_event, post, record, refund_event},
    support::*,
};

#[tokio::test]
async fn takings_are_by_currency_and_lose_only_the_money_that_went_back() {
    let (app, admin) = shop_with_mugs(&[WEBHOOK]).await;
    let item =
        json!({ "sku": "MUG", "price": "5", "prices": price_list(&["700 JPY"]), "quantity": 9 });
    let sale = admin.seckill_create(json!({ "items": [item] })).await.accepted()["seckill"].take();
    let win = async || app.customer().win(sale.id()).await["order"].id().to_owned();
    let mut orders = Vec::new();
    for reference in ["refunded", "disputed", "open"] {
        let order = win().await;
        post(&admin, &payment_event(&order, reference, "5.00")).await;
        orders.push(admin.order(&order).await);
    }
    record(&admin, &orders[0]["payments"][0], "re_1", "1.50", Value::Null).await.accepted();
    record(&admin, &orders[0]["payments"][0], "re_2", "0.25", Value::Null).await.accepted();
    post(&admin, &dispute_event("disputed", "dp_1", "5.00", Some("lost"))).await;
    post(&admin, &dispute_event("open", "dp_2", "5.00", None)).await;
    post(&admin, &payment_event(orders[2].id(), "twice", "5.00")).await;
    let buyer = app.customer();
    let in_yen =
        "mutation($id: ID!) { seckillBuy(id: $id, currencyCode: \"JPY\") { ticket { id } } }";
    let ticket = buyer.call(in_yen, json!({ "id": sale.id() })).await["ticket"].take();
    let order = buyer.settled_ticket(ticket.id()).await["order"].take();
    buyer.order_pay_sandbox(order.id()).await.accepted();
    win().await;
    app.customer().buy(&[("MUG", 1)]).await;

    let page = app.dashboard().await.open(&format!("/admin/seckills/{}", sale.id())).await;

    assert_eq!(
        page.texts("#takings tbody tr"),
        ["USD 3 $15.00 $1.75 $5.00 $8.25", "JPY 1 700 JPY 0 JPY 0 JPY 700 JPY"]
    );
    assert!(page.text("#takings .note").starts_with("This includes 1 order paid in the sandbox"));
}

#[tokio::test]
async fn a_payments_refunds_and_its_lost_disputes_each_count_up_to_its_amount() {
    let (app, admin) = shop_with_mugs(&[WEBHOOK]).await;
    let item = json!({ "sku": "MUG", "price": "5", "quantity": 9 });
    let sale = admin.seckill_create(json!({ "items": [item] })).await.accepted()["seckill"].take();
    for payment in ["refunded", "disputed", "kept"] {
        let ticket = app.customer().win(sale.id()).await;
        post(&admin, &payment_event(ticket["order"].id(), payment, "5.00")).await;
    }
    for reference in ["first", "again"] {
        post(&admin, &refund_event("refunded", &format!("re_{reference}"), "5.00")).await;
        post(&admin, &dispute_event("disputed", &format!("dp_{reference}"), "4.00", Some("lost")))
            .await;
    }

    let page = app.dashboard().await.open(&format!("/admin/seckills/{}", sale.id())).await;

    assert_eq!(page.texts("#takings tbody tr"), ["USD 3 $15.00 $5.00 $5.00 $5.00"]);
}

#[tokio::test]
async fn the_page_says_how_many_winners_paid_and_how_soon_and_each_count_leads_to_its_orders() {
    let BackOffice { app, dashboard, admin } = start().await;
    let sale = admin.create_seckill("MUG", 8).await;
    let path = format!("/admin/seckills/{}", sale.id());
    let win = async || app.customer().win(sale.id()).await["order"].take();
    assert!(dashboard.open(&path).await.texts("#takings").is_empty());
    for seconds in [10, 20, 600] {
        let order = win().await;
        let total = admin.order(order.id()).await["total"]["amount"].take();
        mark_paid(&admin, order.id(), total.text(), order.id()).await.accepted();
        let id = order.id();
        app.run_sql(&format!(
            "UPDATE orders SET created_at = ended_at - interval '{seconds} s' WHERE id = '{id}'"
        ))
        .await;
    }
    admin.order_cancel(win().await.id()).await.accepted();
    make_overdue(&app, win().await.id()).await;
    win().await;

    let tiles = [
        "Winners who paid 50% 3 of 6 who got an order",
        "Can still pay 1 before their deadline",
        "Did not pay 2 1 expired , 1 cancelled",
        "Median time to pay 20 s 9 in 10 within 10 min, all within 10 min",
    ];
    let figures = async || dashboard.open(&path).await.texts("#winners .tile");
    eventually_eq(figures, tiles).await;
    let mut listed = Vec::new();
    for link in dashboard.open(&path).await.attributes("#winners a", "href") {
        listed.push(dashboard.open(&link).await.texts("#list tbody tr").len());
    }
    assert_eq!(listed, [3, 1, 1, 1]);
}

#[tokio::test]
async fn an_ended_sale_says_that_it_sold_out_only_if_no_unit_came_back() {
    let BackOffice { app, dashboard, admin } = start().await;
    let sale = admin.create_seckill("MUG", 1).await;
    let path = format!("/admin/seckills/{}", sale.id());
    let speaks_of_selling_out = async || {
        dashboard.open(&path).await.texts(".tile dt").iter().any(|label| label.ends_with("out in"))
    };
    let order = app.customer().win(sale.id()).await["order"].take();
    dashboard.fill_in(&format!("{path}/end"), &[]).await;
    assert!(speaks_of_selling_out().await);

    admin.order_cancel(order.id()).await.accepted();

    let bar = ["0 sold", "0 held", "1 unsold", "of 1"];
    eventually_eq(async || dashboard.open(&path).await.texts("#stock .key li"), bar).await;
    assert!(!speaks_of_selling_out().await);
}
