//! One sale, several items.

use super::*;
use crate::orders::stock;

#[tokio::test]
async fn a_customer_who_asks_for_all_eight_sizes_at_once_wins_one_at_its_own_price() {
    let sale = TestSale::start(&[2; 8], json!({})).await;
    let buyer = sale.app.customer();

    let buy = async |number| sale.ask(&buyer, "seckillBuy", json!({ "sku": size(number) })).await;
    let answers = in_parallel((0..8).map(buy)).await;

    let size_won = answers.iter().position(|answer| answer.user_error_codes().is_empty()).unwrap();
    for (_, answer) in answers.iter().enumerate().filter(|(number, _)| *number != size_won) {
        assert_eq!(answer.user_error_codes(), ["ALREADY_PARTICIPATED"]);
        assert_eq!(answer["ticket"]["sku"], size(size_won));
    }
    let ticket = buyer.settled_ticket(answers[size_won]["ticket"].id()).await;
    let order = buyer.order(ticket["order"].id()).await;
    assert_eq!(order.quantities(), [(size(size_won).as_str(), 1)]);
    assert_eq!(order["total"]["amount"], format!("10{size_won}.00"));
    let held = Vec::from_iter((0..8).map(|number| i64::from(number == size_won)));
    assert_eq!(sale.each_item("held").await, held);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn the_fields_of_a_one_item_sale_show_the_first_item_and_the_sum() {
    let sale = TestSale::start(&[2, 3], json!({ "name": "Runner" })).await;

    let shown = sale.read("name product { sku } price { amount } items { sku price { amount } } stock { total available }").await;

    let item = |sku, price| json!({ "sku": sku, "price": { "amount": price } });
    let expected = json!({
        "name": "Runner",
        "product": { "sku": "SHOE-0" },
        "price": { "amount": "100.00" },
        "items": [item("SHOE-0", "100.00"), item("SHOE-1", "101.00")],
        "stock": { "total": 5, "available": 5 },
    });
    assert_eq!(shown, expected);
}

#[tokio::test]
async fn each_size_has_its_own_stock_and_waitlist_and_gives_back_its_own_units() {
    let sale = TestSale::start(&[1, 1, 4], json!({})).await;
    let [small, large, waits_small, waits_large, late] = [(); 5].map(|()| sale.app.customer());
    let small_ticket = sale.take_part(&small, "seckillBuy", 0).await;
    let large_ticket = sale.take_part(&large, "seckillBuy", 1).await;
    let sold_out = sale.ask(&late, "seckillBuy", json!({ "sku": size(1) })).await;
    assert_eq!(sold_out.user_error_codes(), ["SOLD_OUT"]);
    assert_eq!(sold_out["userErrors"][0]["sku"], "SHOE-1");
    let for_small = sale.take_part(&waits_small, "seckillWaitlistJoin", 0).await;
    let for_large = sale.take_part(&waits_large, "seckillWaitlistJoin", 1).await;
    assert_eq!([&for_small["waitlistPosition"], &for_large["waitlistPosition"]], [1, 1]);
    assert_eq!(sale.each_item("waitlistLength").await, [1, 1, 0]);
    assert_eq!(sale.read("stock { state }").await["stock"]["state"], "LIVE");
    let second_ticket = sale.ask(&waits_small, "seckillBuy", json!({ "sku": size(2) })).await;
    assert_eq!(second_ticket.user_error_codes(), ["ALREADY_PARTICIPATED"]);

    let order = large.settled_ticket(large_ticket.id()).await["order"].take();
    large.order_cancel(order.id()).await.accepted();

    assert_eq!(waits_large.settled_ticket(for_large.id()).await["status"], "CONFIRMED");
    assert_eq!(full_ticket(&waits_small, &for_small).await, for_small);
    sale.add_stock(json!({ "sku": size(0), "quantity": 2 })).await.accepted();
    assert_eq!(waits_small.settled_ticket(for_small.id()).await["status"], "CONFIRMED");
    let order = small.settled_ticket(small_ticket.id()).await["order"].take();
    small.order_pay_sandbox(order.id()).await.accepted();
    eventually_eq(async || sale.each_item("sold").await, [1, 0, 0]).await;
    assert_eq!(sale.each_item("available").await, [1, 0, 4]);

    sale.manage("seckillEnd").await;
    let on_hand_and_reserved = [(ON_HAND - 1, 1), (ON_HAND, 1), (ON_HAND, 0)];
    for (number, level) in on_hand_and_reserved.into_iter().enumerate() {
        eventually_eq(async || stock(&sale.admin, &size(number)).await, level).await;
    }
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_missing_unknown_or_repeated_sku_is_named_and_changes_nothing() {
    let sale = TestSale::start(&[1, 1], json!({})).await;
    let buyer = sale.app.customer();

    for mutation in ["seckillBuy", "seckillWaitlistJoin"] {
        assert_eq!(faults(&sale.ask(&buyer, mutation, json!({})).await), ["INVALID_INPUT sku"]);
        assert_eq!(
            faults(&sale.ask(&buyer, mutation, json!({ "sku": "HAT" })).await),
            ["NOT_FOUND sku"]
        );
    }
    assert_eq!(faults(&sale.add_stock(json!({ "quantity": 1 })).await), ["INVALID_INPUT sku"]);

    let create = async |input| faults(&sale.admin.seckill_create(input).await);
    let one = items(&[1])[0].take();
    let too_many = items(&[1, ON_HAND]);
    assert_eq!(create(json!({ "items": [one, one] })).await, ["INVALID_INPUT input.items.1.sku"]);
    assert_eq!(
        create(json!({ "items": too_many })).await,
        ["INSUFFICIENT_STOCK input.items.1.quantity"]
    );
    assert_eq!(
        create(json!({ "items": items(&[1, 1, 1]) })).await,
        ["PRODUCT_UNAVAILABLE input.items.2.sku"]
    );
    assert_eq!(create(json!({ "items": [] })).await, ["INVALID_INPUT input.items"]);
    assert_eq!(create(json!({ "items": items(&[1; 51]) })).await, ["LIMIT_EXCEEDED input.items"]);
    assert_eq!(
        create(json!({ "items": [one], "sku": "SHOE-1" })).await,
        ["INVALID_INPUT input.items"]
    );

    assert_eq!(sale.each_item("available").await, [1, 1]);
    assert_eq!(stock(&sale.admin, "SHOE-0").await, (ON_HAND, 1));
    assert_eq!(sale.app.count("SELECT count(*) FROM seckills").await, 1);
}
