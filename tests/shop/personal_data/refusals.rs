//! Erasing waits while the shop still needs the person, and a refusal changes nothing.

use reqwest::StatusCode;

use super::{traces::traces, *};
use crate::{
    drops::{TestSale, draw_terms},
    events::Receiver,
};

async fn assert_refused(admin: &Client, customer: &Client, reason: &str) {
    let refused = erase(admin, customer.viewer().await.id()).await;
    assert_eq!(refused.user_error_codes(), ["INVALID_STATE"]);
    assert!(refused["userErrors"][0]["message"].text().contains(reason), "{refused}");
}

#[tokio::test]
async fn an_order_must_have_ended_and_the_shop_must_have_heard_of_its_payment() {
    let receiver = Receiver::start(Some(StatusCode::BAD_GATEWAY)).await;
    let (app, admin) = receiver.shop().await;
    let selection = "customer { email } shippingAddress { name }";
    let customer = ann(&app);
    let order = order_with_address(&customer).await;
    let before = admin.by_id("order", &order, selection).await;

    assert_refused(&admin, &customer, "Order 100001 is unpaid").await;
    customer.order_pay_sandbox(&order).await.accepted();
    assert_refused(&admin, &customer, "order.paid").await;
    assert_eq!(admin.by_id("order", &order, selection).await, before);

    receiver.answer.send_replace(Some(StatusCode::OK));
    erase_once_possible(&admin, customer.viewer().await.id()).await;
    assert!(
        receiver
            .bodies()
            .iter()
            .any(|body| body.contains("order.paid") && body.contains(ANNS_STREET))
    );
}

#[tokio::test]
async fn what_waits_for_rabbitmq_counts_too() {
    let app = TestApp::builder().proxy(Server::RabbitMq).start().await;
    let admin = app.admin().await;
    let payer = app.customer();
    let buyer = app.customer();
    let customer = ann(&app);
    admin.create_product("MUG", "9.50", 10).await;
    let sale = admin.create_seckill("MUG", 1).await;
    app.proxy(Server::RabbitMq).cut();

    payer.buy(&[("MUG", 1)]).await;
    assert_refused(&admin, &payer, "order.paid").await;
    buyer.seckill_buy(sale.id()).await.accepted();
    assert_refused(&admin, &buyer, sale.id()).await;

    customer.order_cancel(&order_with_address(&customer).await).await.accepted();
    assert!(traces(&app, &ANN).await.contains("events"));
    erase(&admin, customer.viewer().await.id()).await.accepted();
    assert_eq!(traces(&app, &ANN).await.len(), 0);
}

#[tokio::test]
async fn an_entrant_can_be_erased_once_they_have_withdrawn() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let customer = ann(&sale.app);
    sale.take_part(&customer, "seckillEnter", 0).await;

    assert_refused(&sale.admin, &customer, &sale.id).await;

    customer.act_on("seckillWithdraw", &sale.id, "").await.accepted();
    erase(&sale.admin, customer.viewer().await.id()).await.accepted();
}

#[tokio::test]
async fn every_blocker_is_given_at_once_and_the_dialog_links_to_each_before_it_is_sent() {
    let receiver = Receiver::start(Some(StatusCode::BAD_GATEWAY)).await;
    let (app, admin) = receiver.shop().await;
    let customer = ann(&app);
    customer.buy(&[("MUG", 1)]).await;
    customer.place_order(&[("MUG", 1)]).await;
    let sale = admin.create_seckill("MUG", 1).await;
    customer.seckill_buy(sale.id()).await.accepted();
    eventually_eq(async || app.count("SELECT count(*) FROM orders").await, 3).await;
    let id = customer.viewer().await.id().to_owned();
    let dashboard = app.dashboard().await;

    let refused = erase(&admin, &id).await;
    let dialog = dashboard.open(&format!("/admin/customers/{id}/erase")).await;

    assert_eq!(refused.user_error_codes(), ["INVALID_STATE"; 4]);
    let named = dialog.texts(".links a");
    let event = "The order.paid event of order 100001";
    assert_eq!(named, ["Order 100002", "Order 100003", event, "The sale Product MUG"]);
    for page in dialog.attributes(".links a", "href") {
        assert_eq!(dashboard.open(&page).await.status, StatusCode::OK, "{page}");
    }
    assert!(dialog.texts("form.dialog button").is_empty());
}
