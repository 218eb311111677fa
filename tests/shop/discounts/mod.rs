//! Discount codes: saving them, pricing carts with them, and holding their uses.

mod carts;
mod checkout;
mod dashboard;
mod lists;
mod saving;
mod uses;

use crate::support::*;

const PRICED_CART: &str = "version currencyCode discountCode { code problem }
    subtotal { amount } discount { amount } total { amount currencyCode }
    lines { sku total { amount } discount { amount } }";
const CODE: &str = "code percent amounts { amount currencyCode } minimumSubtotals { amount }
    skus startsAt endsAt maxUses maxUsesPerCustomer active held used";

/// A shop with guest checkout, and its admin. A mug costs 9.50 USD, 9 EUR, 1,450 JPY or 2.955 KWD,
/// and tea only 4.00 USD.
async fn shop() -> (TestApp, Client) {
    let app = TestApp::builder().set("RUSHCART_GUEST_CHECKOUT", "true").start().await;
    let admin = app.admin().await;
    let prices = amounts(&["9 EUR", "1450 JPY", "2.955 KWD"]);
    let products = json!([
        { "sku": "MUG", "name": "Mug", "price": "9.50", "prices": prices, "initialStock": 1000 },
        { "sku": "TEA", "name": "Tea", "price": "4", "initialStock": 1000 },
    ]);
    admin.products_upsert(products).await.accepted();
    (app, admin)
}

/// Makes a list of `MoneyInput` of texts such as `9 EUR`.
fn amounts(texts: &[&str]) -> Value {
    let parts = texts.iter().map(|text| text.split_once(' ').unwrap());
    parts.map(|(amount, code)| json!({ "amount": amount, "currencyCode": code })).collect()
}

async fn upsert(admin: &Client, codes: Value) -> Value {
    let document = format!(
        "mutation($codes: [DiscountCodeInput!]!) {{
            discountCodesUpsert(codes: $codes) {{ discountCodes {{ {CODE} }} {USER_ERRORS} }} }}"
    );
    admin.call(&document, json!({ "codes": codes })).await
}

async fn save(admin: &Client, code: Value) -> Value {
    upsert(admin, json!([code])).await.accepted()["discountCodes"][0].take()
}

async fn read_code(admin: &Client, code: &str) -> Value {
    let document = format!("query($code: String!) {{ discountCode(code: $code) {{ {CODE} }} }}");
    admin.call(&document, json!({ "code": code })).await
}

/// Returns the uses that are held, and then those that are paid.
async fn uses_of(admin: &Client, code: &str) -> [i64; 2] {
    let code = read_code(admin, code).await;
    [code["held"].int(), code["used"].int()]
}

async fn try_code(shopper: &Client, code: Option<&str>) -> Response {
    let document = format!(
        "mutation($code: String) {{
            cartDiscountCodeSet(code: $code) {{ cart {{ {PRICED_CART} }} {USER_ERRORS} }} }}"
    );
    shopper.send(&document, json!({ "code": code })).await
}

/// Puts the code on the cart, and returns the cart.
async fn set_code(shopper: &Client, code: &str) -> Value {
    try_code(shopper, Some(code)).await.field().accepted()["cart"].take()
}

async fn priced_cart(shopper: &Client) -> Value {
    shopper.call(&format!("{{ cart {{ {PRICED_CART} }} }}"), json!({})).await
}

async fn problem_of(shopper: &Client) -> Value {
    priced_cart(shopper).await["discountCode"]["problem"].take()
}

async fn switch_currency(shopper: &Client, currency: &str) {
    shopper.change_cart(&format!("cartCurrencySet(currencyCode: {currency:?})")).await.accepted();
}

/// Puts one mug and the code into the shopper's cart.
async fn mug_with_code(shopper: &Client, code: &str) {
    shopper.fill_cart(&[("MUG", 1)]).await;
    set_code(shopper, code).await;
}

/// Orders one mug with the code, and returns the order's id.
async fn order_with_code(customer: &Client, code: &str) -> String {
    mug_with_code(customer, code).await;
    customer.checkout().await.accepted()["order"].id().to_owned()
}
