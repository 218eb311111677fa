//! An order's adjustments, payments, refunds and events are all in its own currency.

use super::*;
use crate::{
    audit::{assert_clean, complaints},
    orders::{act, faults, make_overdue, mark_paid, shop_with_mugs, stock},
    refunds::{payment_event, post, record, stripe},
};

async fn adjust(admin: &Client, order: &Value, amount: &str) -> Value {
    let shipping = format!("adjustments: [{{ label: \"Post\", amount: {amount:?} }}]");
    act(admin, "orderAdjustmentsSet", order.id(), &shipping).await
}

#[tokio::test]
async fn amounts_are_checked_by_the_decimals_of_the_orders_currency() {
    let sale = sale_in_several_currencies(5, json!({})).await;
    let admin = &sale.admin;
    let yen = order_in(&sale, "JPY").await;
    let dinars = order_in(&sale, "KWD").await;

    let too_fine = adjust(admin, &yen, "4.50").await;
    assert_eq!(faults(&too_fine), ["INVALID_INPUT adjustments.0.amount"]);
    assert_eq!(too_fine["userErrors"][0]["message"], "4.50 has too many decimals: JPY has 0.");
    assert_eq!(faults(&mark_paid(admin, yen.id(), "15000.5", "a").await), ["INVALID_INPUT amount"]);
    assert_eq!(admin.order(yen.id()).await, yen);

    adjust(admin, &dinars, "1.005").await.accepted();
    let paid = mark_paid(admin, dinars.id(), "31.13", "b").await.accepted()["order"].take();
    let refund = record(admin, &paid["payments"][0], "c", "0.001", json!([])).await;
    refund.accepted();

    let selection = format!(
        "subtotal {MONEY} total {MONEY} refundedTotal {MONEY} lines {{ unitPrice {MONEY} }}
         adjustments {{ amount {MONEY} }} payments {{ amount {MONEY} }} timeline {{ detail }}"
    );
    let order = admin.by_id("order", dinars.id(), &selection).await;
    let amounts = [
        &order["lines"][0]["unitPrice"],
        &order["subtotal"],
        &order["adjustments"][0]["amount"],
        &order["total"],
        &order["payments"][0]["amount"],
        &order["refundedTotal"],
    ];
    assert_eq!(
        amounts.map(in_words),
        ["30.125 KWD", "30.125 KWD", "1.005 KWD", "31.130 KWD", "31.130 KWD", "0.001 KWD"]
    );
    assert_eq!(order["timeline"][1]["detail"], "total 31.130 KWD");
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn carts_in_two_currencies_take_from_one_stock_and_a_late_payment_pays_in_its_own() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let prices = price_list(&["1400 JPY"]);
    let mug = json!([{ "sku": "MUG", "name": "Mug", "price": "9.50", "prices": prices }]);
    admin.products_upsert(mug).await.accepted();
    let in_yen = app.customer();
    in_yen.change_cart(r#"cartCurrencySet(currencyCode: "JPY")"#).await.accepted();

    let yen = in_yen.place_order(&[("MUG", 3)]).await;
    let dollars = app.customer().place_order(&[("MUG", 2)]).await;

    assert_eq!([&yen["total"], &dollars["total"]].map(in_words), ["4200 JPY", "19.00 USD"]);
    assert_eq!(stock(&admin, "MUG").await, (10, 5));
    make_overdue(&app, yen.id()).await;
    let paid = mark_paid(&admin, yen.id(), "4200", "bank").await.accepted();
    assert_eq!(paid["order"]["status"], "PAID");
    assert_clean(&app).await;
}

#[tokio::test]
async fn the_right_number_in_another_currency_pays_nothing() {
    let sale = sale_in_several_currencies(5, json!({})).await;
    let order = order_in(&sale, "EUR").await;

    let (_, in_dollars) = post(&sale.admin, &payment_event(order.id(), "usd", "90.50")).await;
    let mut event = payment_event(order.id(), "eur", "90.50");
    event["data"]["currencyCode"] = "EUR".into();
    let (_, in_euros) = post(&sale.admin, &event).await;

    assert_eq!([&in_dollars["status"], &in_euros["status"]], ["REFUND_DUE", "PAID"]);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn stripe_pays_and_refunds_orders_in_its_own_units() {
    let sale = sale_in_several_currencies(5, json!({})).await;
    // Stripe counts hundredths of a króna, although ISO 4217 has none.
    for (currency, stripe_units, total) in [
        ("JPY", 15_000, "15000 JPY"),
        ("KWD", 30_125, "30.125 KWD"),
        ("ISK", 1_400_000, "14000 ISK"),
    ] {
        let order = order_in(&sale, currency).await;
        for mut event in [
            stripe::intent(currency, stripe_units, Some(order.id())),
            stripe::refund(currency, &format!("re_{currency}"), stripe_units, "succeeded", 1),
        ] {
            event["data"]["object"]["currency"] = currency.to_lowercase().into();
            stripe::send(&sale.admin, &event).await;
        }

        let selection = format!("status refundedTotal {MONEY}");
        let order = sale.admin.by_id("order", order.id(), &selection).await;
        assert_eq!(order["status"], "PAID");
        assert_eq!(in_words(&order["refundedTotal"]), total);
    }
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn an_event_has_its_orders_currency_and_decimals() {
    let sale = sale_in_several_currencies(5, json!({})).await;
    let order = order_in(&sale, "JPY").await;
    sale.admin.order_pay_sandbox(order.id()).await.accepted();

    let paid = event_data(&sale, "order.paid").await;

    let order = &paid["order"];
    assert_eq!(order["currencyCode"], "JPY");
    assert_eq!([&order["total"], &order["lines"][0]["unitPrice"]], ["15000", "15000"]);
    assert_eq!(order["refundedTotal"], "0");
    assert_eq!(in_words(&order["payments"][0]), "15000 JPY");
}

#[tokio::test]
async fn the_audit_names_an_order_whose_currency_is_not_that_of_its_payment_or_its_ticket() {
    let sale = sale_in_several_currencies(5, json!({})).await;
    let order = order_in(&sale, "JPY").await;
    mark_paid(&sale.admin, order.id(), "15000", "bank").await.accepted();
    assert_clean(&sale.app).await;

    for (table, failing) in
        [("payments", "payment"), ("seckill_wins", "winner"), ("orders", "payment winner")]
    {
        sale.app.run_sql(&format!("UPDATE {table} SET currency = 'ISK'")).await;
        let (checks, printed) = complaints(&sale.app).await;
        assert_eq!(checks, failing, "{printed}");
        assert!(printed.contains(order.id()), "{printed}");
        sale.app.run_sql(&format!("UPDATE {table} SET currency = 'JPY'")).await;
    }
}
