//! A sale has one stock, one waitlist and one draw, and each ticket keeps its currency.

use super::*;
use crate::{
    audit::{assert_clean, complaints},
    drops::{draw_terms, items, size},
    orders::faults,
};

async fn prices_of_each_item(sale: &TestSale) -> Vec<String> {
    let shown = sale.read(&format!("items {{ prices {MONEY} }}")).await;
    let prices = |item: &Value| Vec::from_iter(item["prices"].list().iter().map(in_words));
    shown["items"].list().iter().map(|item| prices(item).join(", ")).collect()
}

#[tokio::test]
async fn buyers_in_every_currency_share_one_stock() {
    let sale = sale_in_several_currencies(20, json!({})).await;
    let prices = ["100.00 USD", "90.50 EUR", "15000 JPY", "30.125 KWD"];

    let buy = async |price: &str| {
        let buyer = sale.app.customer();
        let currency = price.split_once(' ').unwrap().1.to_lowercase();
        let arguments = json!({ "sku": "SHOE-0", "currencyCode": currency });
        let payload = sale.ask(&buyer, "seckillBuy", arguments).await;
        if payload.user_error_codes() == ["SOLD_OUT"] {
            return false;
        }
        assert_eq!(in_words(&order_of(&buyer, &payload["ticket"]).await["total"]), price);
        true
    };
    let have_won = in_parallel(prices.repeat(15).into_iter().map(buy)).await;

    assert_eq!(have_won.into_iter().filter(|has_won| *has_won).count(), 20);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_sales_event_lists_each_items_prices() {
    let sale = sale_in_several_currencies(1, json!({})).await;

    let started = event_data(&sale, "seckill.started").await;

    let item = &started["seckill"]["items"][1];
    assert_eq!(item["price"], "101.00");
    assert_eq!(item["prices"], price_list(&["101.00 USD", "91.00 EUR"]));
}

#[tokio::test]
async fn a_currency_that_the_item_lacks_is_refused_and_takes_nothing() {
    let first_come = sale_in_several_currencies(1, json!({})).await;
    let draw = sale_in_several_currencies(1, draw_terms()).await;

    for (sale, mutation) in
        [(&first_come, "seckillBuy"), (&first_come, "seckillWaitlistJoin"), (&draw, "seckillEnter")]
    {
        let customer = sale.app.customer();
        for (currency, code) in [
            ("JPY", "PRODUCT_UNAVAILABLE"),
            ("GBP", "PRODUCT_UNAVAILABLE"),
            ("EURO", "INVALID_INPUT"),
        ] {
            let arguments = json!({ "sku": "SHOE-1", "currencyCode": currency });
            let payload = sale.ask(&customer, mutation, arguments).await;
            assert_eq!(faults(&payload), [format!("{code} currencyCode")]);
            assert!(payload["userErrors"][0]["message"].text().contains(currency));
            assert_eq!(payload["ticket"], Value::Null);
        }
        assert_eq!(sale.each_item("available").await, [1, 1]);
    }
}

#[tokio::test]
async fn the_last_of_fifty_items_has_its_own_currencies() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_products(&Vec::from_iter((0..50).map(size))).await;
    let mut items = items(&[1; 50]);
    for number in [0, 49] {
        items[number]["prices"] = price_list(&["7 EUR"]);
    }
    let created = admin.seckill_create(json!({ "items": items })).await.accepted();
    let sale = TestSale { id: created["seckill"].id().to_owned(), app, admin };

    for (number, refusals) in [(0, 0), (1, 1), (48, 1), (49, 0)] {
        let arguments = json!({ "sku": size(number), "currencyCode": "EUR" });
        let payload = sale.ask(&sale.app.customer(), "seckillBuy", arguments).await;
        assert_eq!(payload.user_error_codes().len(), refusals, "{number}: {payload}");
    }
}

#[tokio::test]
async fn waiters_and_winners_keep_their_currencies_when_redis_is_lost() {
    let sale = sale_in_several_currencies(1, json!({})).await;
    let winner = sale.app.customer();
    let buy = async |currency: &str| {
        let arguments = json!({ "sku": "SHOE-0", "currencyCode": currency, "idempotencyKey": "k" });
        sale.ask(&winner, "seckillBuy", arguments).await
    };
    let won = buy("EUR").await.accepted()["ticket"].take();
    let mut waiters = Vec::new();
    for currency in ["JPY", "USD", "KWD"] {
        waiters.push(take_part_in(&sale, "seckillWaitlistJoin", currency).await);
    }
    assert_clean(&sale.app).await;

    sale.app.flush_redis().await;

    assert_eq!(buy("EUR").await.accepted()["ticket"].id(), won.id());
    assert_eq!(faults(&buy("JPY").await), ["IDEMPOTENCY_KEY_REUSED idempotencyKey"]);
    sale.add_stock(json!({ "sku": "SHOE-0", "quantity": 3 })).await.accepted();
    for ((waiter, ticket), total) in waiters.iter().zip(["15000 JPY", "100.00 USD", "30.125 KWD"]) {
        assert_eq!(in_words(&order_of(waiter, ticket).await["total"]), total);
    }
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn joining_again_is_a_retry_only_in_the_same_currency() {
    let sale = sale_in_several_currencies(1, json!({})).await;
    order_in(&sale, "EUR").await;
    let (waiter, ticket) = take_part_in(&sale, "seckillWaitlistJoin", "USD").await;

    let unnamed = sale.ask(&waiter, "seckillWaitlistJoin", json!({ "sku": "SHOE-0" })).await;
    let in_yen = json!({ "sku": "SHOE-0", "currencyCode": "JPY" });
    let in_yen = sale.ask(&waiter, "seckillWaitlistJoin", in_yen).await;

    assert_eq!(unnamed.accepted()["ticket"], ticket);
    assert_eq!(in_yen.user_error_codes(), ["ALREADY_PARTICIPATED"]);
    assert_eq!(in_yen["ticket"], ticket);
}

#[tokio::test]
async fn each_winner_of_a_draw_gets_an_order_in_the_currency_of_their_entry() {
    let sale = sale_in_several_currencies(3, draw_terms()).await;
    let mut entrants = Vec::new();
    for currency in ["EUR", "USD", "KWD"] {
        entrants.push(take_part_in(&sale, "seckillEnter", currency).await);
    }
    let second_thoughts = json!({ "sku": "SHOE-0", "currencyCode": "JPY" });
    sale.ask(&entrants[2].0, "seckillEnter", second_thoughts).await.accepted();

    sale.draw().await;

    for ((entrant, ticket), total) in entrants.iter().zip(["90.50 EUR", "100.00 USD", "15000 JPY"])
    {
        assert_eq!(in_words(&order_of(entrant, ticket).await["total"]), total);
    }
    assert_clean(&sale.app).await;

    sale.app.run_sql("UPDATE seckill_entries SET currency = 'EUR' WHERE currency = 'JPY'").await;
    let (checks, printed) = complaints(&sale.app).await;
    assert_eq!(checks, "winner");
    assert!(printed.contains("won in JPY, but its ticket was taken in EUR"), "{printed}");
}

#[tokio::test]
async fn an_update_keeps_the_prices_that_it_leaves_out_and_a_bad_list_changes_nothing() {
    let sale = sale_in_several_currencies(1, json!({ "startsAt": seconds_from_now(600) })).await;
    let with_prices = |prices: &[&str]| {
        let mut items = items(&[2, 2]);
        items[0]["prices"] = price_list(prices);
        json!({ "items": items })
    };
    let before = prices_of_each_item(&sale).await;

    for (prices, field) in [
        (["1 EUR", "1 XYZ"], "currencyCode"),
        (["1 EUR", "2 eur"], "currencyCode"),
        (["1 EUR", "1 USD"], "currencyCode"),
        (["1 EUR", "0.5 JPY"], "amount"),
        (["1 EUR", "-1 GBP"], "amount"),
    ] {
        let refused = sale.update(with_prices(&prices)).await;
        assert_eq!(faults(&refused), [format!("INVALID_INPUT input.items.0.prices.1.{field}")]);
    }
    assert_eq!(prices_of_each_item(&sale).await, before);

    sale.update(with_prices(&["80 GBP"])).await.accepted();
    assert_eq!(
        prices_of_each_item(&sale).await,
        ["100.00 USD, 80.00 GBP", "101.00 USD, 91.00 EUR"]
    );

    sale.reach("starts_at").await;
    eventually_eq(async || sale.read("stock { state }").await["stock"]["state"].take(), "LIVE")
        .await;
    assert_eq!(in_words(&order_in(&sale, "GBP").await["total"]), "80.00 GBP");
    let in_yen = json!({ "sku": "SHOE-0", "currencyCode": "JPY" });
    let in_yen = sale.ask(&sale.app.customer(), "seckillBuy", in_yen).await;
    assert_eq!(in_yen.user_error_codes(), ["PRODUCT_UNAVAILABLE"]);
    assert_eq!(faults(&sale.update(with_prices(&["70 GBP"])).await), ["INVALID_STATE input.items"]);
}
