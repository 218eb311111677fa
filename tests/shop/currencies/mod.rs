//! Several currencies over one stock: orders and their money, sales, and the dashboard.

mod dashboard;
mod orders;
mod sales;

use crate::{
    drops::TestSale,
    events::log::Reader,
    refunds::{WEBHOOK, stripe::STRIPE},
    support::*,
};

const MONEY: &str = "{ amount currencyCode }";
/// The prices of the sale's first size, besides its 100 USD. They have 2, 0, 3 and 0 decimals.
const OTHER_PRICES: [&str; 4] = ["90.50 EUR", "15000 JPY", "30.125 KWD", "14000 ISK"];

/// Turns prices such as `90.50 EUR` into a list of `MoneyInput`s.
pub fn price_list(prices: &[&str]) -> Value {
    let input = |price: &&str| {
        let (amount, code) = price.split_once(' ').unwrap();
        json!({ "amount": amount, "currencyCode": code })
    };
    prices.iter().map(input).collect()
}

/// Writes a `Money` as `90.50 EUR`.
fn in_words(money: &Value) -> String {
    format!("{} {}", money["amount"].text(), money["currencyCode"].text())
}

/// A sale of two sizes, with `units` of each. The first has [`OTHER_PRICES`], and the second costs
/// 101 USD or 91 EUR.
async fn sale_in_several_currencies(units: i64, mut terms: Value) -> TestSale {
    let builder = TestApp::builder().set(WEBHOOK.0, WEBHOOK.1).set(STRIPE.0, STRIPE.1);
    let app = builder.start().await;
    let admin = app.admin().await;
    admin.create_products(&["SHOE-0", "SHOE-1"]).await;
    terms["items"] = crate::drops::items(&[units, units]);
    terms["items"][0]["prices"] = price_list(&OTHER_PRICES);
    terms["items"][1]["prices"] = price_list(&["91 EUR"]);
    let id = admin.seckill_create(terms).await.accepted()["seckill"].id().to_owned();
    TestSale { app, admin, id }
}

/// A new customer sends `mutation` for the first size in this currency. Returns them and their ticket.
async fn take_part_in(sale: &TestSale, mutation: &str, currency: &str) -> (Client, Value) {
    let customer = sale.app.customer();
    let arguments = json!({ "sku": "SHOE-0", "currencyCode": currency });
    let ticket = sale.ask(&customer, mutation, arguments).await.accepted()["ticket"].take();
    (customer, ticket)
}

/// Waits for the ticket's order, and returns it.
async fn order_of(customer: &Client, ticket: &Value) -> Value {
    let settled = customer.settled_ticket(ticket.id()).await;
    assert_eq!(settled["status"], "CONFIRMED", "{settled}");
    customer.order(settled["order"].id()).await
}

/// A new customer's unpaid order of the first size, in this currency.
async fn order_in(sale: &TestSale, currency: &str) -> Value {
    let (customer, ticket) = take_part_in(sale, "seckillBuy", currency).await;
    order_of(&customer, &ticket).await
}

/// Waits for the shop's first event of this type, and returns its `data`.
async fn event_data(sale: &TestSale, event_type: &str) -> Value {
    let mut reader = Reader::new(&sale.admin);
    let event = eventually_some(event_type, async || {
        reader.catch_up().await.into_iter().find(|event| event["type"] == event_type)
    });
    serde_json::from_str::<Value>(event.await["body"].text()).unwrap()["data"].take()
}
