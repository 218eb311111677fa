//! Who is admitted, and what becomes of their units.

use super::*;
use crate::audit::assert_clean;

#[tokio::test]
async fn one_buyer_with_a_hundred_requests_gets_one_ticket_and_finds_it_again() {
    let ShopWithSale { app, admin, sale } = shop_with_sale(10, json!({})).await;
    let buyer = app.customer();
    assert_eq!(my_ticket(&buyer, &sale).await, Value::Null);

    let answers = in_parallel((0..100).map(|_| buyer.seckill_buy(&sale))).await;

    let codes: Vec<_> = answers.iter().flat_map(Json::user_error_codes).collect();
    assert_eq!(codes, ["ALREADY_PARTICIPATED"; 99]);
    let id = answers[0]["ticket"].id();
    assert!(answers.iter().all(|answer| answer["ticket"].id() == id));
    assert_eq!(units(&admin, &sale).await, Units { available: 9, held: 1, sold: 0 });

    let updates = buyer.subscribe(TICKET_UPDATES, json!({ "id": id })).await.rest().await;
    let ticket = my_ticket(&buyer, &sale).await;
    assert_eq!(ticket.id(), id);
    assert_eq!(ticket["status"], "CONFIRMED");
    assert_eq!(updates.last().unwrap()["order"].id(), ticket["order"].id());
    let stranger = app.customer();
    assert_eq!(stranger.ticket(id).await, Value::Null);
    let mut refused = stranger.subscribe(TICKET_UPDATES, json!({ "id": id })).await;
    assert_eq!(refused.error_code().await, "NOT_FOUND");

    buyer.order_cancel(ticket["order"].id()).await.accepted();
    eventually_eq(async || units(&admin, &sale).await, Units { available: 10, held: 0, sold: 0 })
        .await;
    assert_eq!(buyer.seckill_buy(&sale).await.user_error_codes(), ["ALREADY_PARTICIPATED"]);
}

#[tokio::test]
async fn limits_and_keys_are_honoured_and_a_refusal_consumes_nothing() {
    let ShopWithSale { app, admin, sale } =
        shop_with_sale(5, json!({ "perCustomerLimit": 3, "price": "0.99" })).await;
    let first = app.customer();
    let second = app.customer();
    let buy = async |buyer, quantity: i32| {
        ask(buyer, "seckillBuy", &sale, &format!(r#"quantity: {quantity}, idempotencyKey: "k""#))
            .await
    };

    assert_eq!(buy(&first, 0).await.user_error_codes(), ["INVALID_INPUT"]);
    assert_eq!(buy(&first, 4).await.user_error_codes(), ["LIMIT_EXCEEDED"]);
    assert_eq!(first.seckill_buy("no such sale").await.user_error_codes(), ["NOT_FOUND"]);
    let ticket = buy(&first, 3).await.accepted()["ticket"].take();
    assert_eq!(buy(&first, 3).await.accepted()["ticket"].id(), ticket.id());
    assert_eq!(buy(&first, 2).await.user_error_codes(), ["IDEMPOTENCY_KEY_REUSED"]);
    let short = buy(&second, 3).await;
    assert_eq!(short.user_error_codes(), ["INSUFFICIENT_STOCK"]);
    assert_eq!(short["userErrors"][0]["availableQuantity"], 2);
    buy(&second, 2).await.accepted();

    let order = first.settled_ticket(ticket.id()).await["order"].take();
    let paid = first.order_pay_sandbox(order.id()).await.accepted();
    assert_eq!(paid["order"]["total"]["amount"], "2.97");
    eventually_eq(async || units(&admin, &sale).await, Units { available: 0, held: 2, sold: 3 })
        .await;
    assert_clean(&app).await;
}

#[tokio::test]
async fn losers_are_answered_without_postgres() {
    let app = TestApp::builder().proxy(Server::Postgres).start().await;
    let sale = create_sale(&app.admin().await, 1, json!({})).await;
    app.customer().win(&sale).await;

    app.proxy(Server::Postgres).cut();

    let lose = async |_| app.customer().seckill_buy(&sale).await;
    for answer in in_parallel((0..20).map(lose)).await {
        assert_eq!(answer.user_error_codes(), ["SOLD_OUT"]);
    }
}

#[tokio::test]
async fn the_unit_of_an_expired_order_is_sold_again_through_any_instance() {
    let ShopWithSale { app, sale, .. } =
        shop_with_sale(1, json!({ "paymentWindowSeconds": 1 })).await;
    let other = app.start_instance().await;
    let mut stock = app.guest().on(&other).subscribe(STOCK, json!({ "id": sale })).await;

    let non_payer = app.customer();
    let order = non_payer.win(&sale).await["order"].take();
    eventually_eq(async || non_payer.order(order.id()).await["status"].take(), "EXPIRED").await;
    eventually_eq(
        async || units(&non_payer, &sale).await,
        Units { available: 1, held: 0, sold: 0 },
    )
    .await;

    app.customer().on(&other).win(&sale).await;
    stock.until(|stock| stock["state"] == "SOLD_OUT").await;
    stock.until(|stock| stock["state"] == "LIVE").await;
    assert_clean(&app).await;
}

#[tokio::test]
async fn many_sales_of_one_product_run_at_once() {
    let ShopWithSale { app, admin, sale: first } = shop_with_sale(3, json!({})).await;
    let mut sales = in_parallel((0..9).map(|_| create_sale(&admin, 3, json!({})))).await;
    sales.push(first);
    let buyers: Vec<_> = (0..8).map(|_| app.customer()).collect();

    let attempts = buyers.iter().flat_map(|buyer| sales.iter().map(|sale| buyer.seckill_buy(sale)));
    let answers = in_parallel(attempts).await;

    assert_eq!(
        answers.iter().flat_map(Json::user_error_codes).collect::<Vec<_>>(),
        ["SOLD_OUT"; 50]
    );
    assert_clean(&app).await;
    assert_eq!(app.count("SELECT count(*) FROM seckill_items WHERE ordered = 3").await, 10);
}
