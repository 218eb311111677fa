//! What prices in other currencies cost the buyers of a seckill.

use crate::cases::{BUYERS, QUEUED, SOLD_OUT};
use crate::deployment::{Deployment, conclude};
use crate::load;
use crate::request::Request;
use crate::rounds::against_the_floor;
use crate::size::scaled;
use crate::support::*;

const BUY: &str = "mutation($id: ID!, $currency: String) {
    seckillBuy(id: $id, currencyCode: $currency) { ticket { status } userErrors { code } } }";
/// These are as many as an item can have.
const OTHER_CURRENCIES: &str = "EUR JPY GBP CHF CAD AUD NZD SEK NOK DKK PLN CZK HUF RON TRY \
    CNY HKD TWD KRW SGD THB INR IDR MYR PHP BRL MXN ZAR AED KWD";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Buy {
    /// The item has one price.
    OnePrice,
    /// The item has thirty more, and the buyers name no currency.
    InDefault,
    InEuros,
}

pub async fn buys_of_an_item_with_thirty_other_prices() {
    let shop = Deployment::on_loopback().await;
    let app = &shop.app;
    let admin = app.admin().await;
    let cases = [Buy::OnePrice, Buy::InDefault, Buy::InEuros];

    let medians = against_the_floor(app, &cases, async |case| {
        let sku = unique("SALE");
        let units = scaled(100);
        admin.create_product(&sku, "10", units as i64).await;
        let mut item = json!({ "sku": sku, "price": "1", "quantity": units });
        if case != Buy::OnePrice {
            let price = |code| json!({ "amount": "1", "currencyCode": code });
            item["prices"] = OTHER_CURRENCIES.split(' ').map(price).collect();
        }
        let sale = admin.seckill_create(json!({ "items": [item] })).await.accepted();
        let currency = (case == Buy::InEuros).then_some("EUR");
        let variables = json!({ "id": sale["seckill"].id(), "currency": currency });
        let buy = |_| Request::new(&app.customer(), BUY, variables.clone(), &[QUEUED, SOLD_OUT]);

        let outcome = load::once(app, &Vec::from_iter((0..scaled(BUYERS)).map(buy))).await;

        let unordered = "SELECT count(*) FROM seckill_items WHERE ordered < total";
        eventually_eq(async || app.count(unordered).await, 0).await;
        shop.settle().await;
        outcome
    })
    .await;

    let plain_rate = medians[0].rate();
    for (case, outcome) in cases.iter().zip(&medians).skip(1) {
        println!("{case:?}: {:.2} of the rate with one price", outcome.rate() / plain_rate);
    }
    conclude(app).await;
}
