//! What a discount code costs checkouts and reads of carts, alone and among a million single-use
//! ones.

use crate::cases::sku;
use crate::checkouts::add_to_cart;
use crate::deployment::{Deployment, conclude, drop_backlog};
use crate::load;
use crate::outcome::Outcome;
use crate::request::Request;
use crate::size::{rounds, scaled};
use crate::support::*;

const SHOPPERS: usize = 20_000;
const CAPPED_USES: usize = 1_000;
/// There are so many that none of them reaches their rate limit.
const READERS: usize = 2_000;
const SINGLE_USE_CODES: usize = 1_000_000;

const CHECKOUT: &str = r#"mutation {
    checkout(input: { idempotencyKey: "key" }) { order { total { amount } } userErrors { code } } }"#;
const FULL_PRICE: &str = r#"{"checkout":{"order":{"total":{"amount":"10.00"}},"userErrors":[]}}"#;
const DISCOUNTED: &str = r#"{"checkout":{"order":{"total":{"amount":"9.00"}},"userErrors":[]}}"#;
const REFUSED: &str =
    r#"{"checkout":{"order":null,"userErrors":[{"code":"DISCOUNT_NOT_APPLICABLE"}]}}"#;

pub async fn one_capped_code_in_a_rush() {
    let Deployment { app, .. } = Deployment::on_loopback().await;
    let plain_reads = cart_reads(&app, None).await;
    let reads_with_code = cart_reads(&app, Some(&new_code(&app, None).await)).await;
    let compare_reads = async || {
        let mut plain = Vec::new();
        let mut with_code = Vec::new();
        for _ in 0..rounds() {
            plain.push(load::repeatedly(&app, &plain_reads).await);
            with_code.push(load::repeatedly(&app, &reads_with_code).await);
        }
        let plain = Outcome::median(plain);
        println!("{:34} {plain}", "carts without a code");
        report("carts with a code", Outcome::median(with_code), plain, "0.80");
    };

    println!("With one code:");
    compare_reads().await;
    let plain = rush(&app, |_| None, &[FULL_PRICE]).await;
    println!("{:34} {plain}", "checkouts without a code");
    report("checkouts with a capped code", capped_rush(&app).await, plain, "0.67");
    // Most of the capped rush is refused, which is cheap. Here every checkout takes a use.
    let uncapped = new_code(&app, None).await;
    let all_discounted = rush(&app, |_| Some(uncapped.clone()), &[DISCOUNTED]).await;
    report("checkouts with an uncapped code", all_discounted, plain, "0.67");

    add_single_use_codes(&app).await;
    println!("Among {} single-use codes:", scaled(SINGLE_USE_CODES));
    compare_reads().await;
    report("checkouts with a capped code", capped_rush(&app).await, plain, "0.67");
    let own_code = |shopper| Some(format!("ONCE-{:07}", shopper * (SINGLE_USE_CODES / SHOPPERS)));
    report("checkouts with a code each", rush(&app, own_code, &[DISCOUNTED]).await, plain, "0.67");
    conclude(&app).await;
}

fn report(what: &str, outcome: Outcome, plain: Outcome, target: &str) {
    let share = outcome.rate() / plain.rate();
    println!("{what:34} {outcome}; {share:.2} of the plain rate, and the target is {target}");
}

/// Creates a code that takes a tenth off.
async fn new_code(app: &TestApp, max_uses: Option<usize>) -> String {
    let upsert = r#"mutation($code: String!, $maxUses: Int) {
        discountCodesUpsert(codes: [{ code: $code, percent: "10", maxUses: $maxUses }]) { userErrors { code } } }"#;
    let code = unique("code").to_uppercase();
    app.admin().await.call(upsert, json!({ "code": code, "maxUses": max_uses })).await.accepted();
    code
}

/// Copies a single-use code's row, as an upload would write it.
async fn add_single_use_codes(app: &TestApp) {
    let model = new_code(app, Some(1)).await;
    app.run_sql(&format!(
        "INSERT INTO discount_codes (code, terms, list, use_ceiling)
         SELECT 'ONCE-' || lpad(number::text, 7, '0'), terms, 'A mailing', 1
         FROM discount_codes, generate_series(0, {}) AS number WHERE code = '{model}'",
        scaled(SINGLE_USE_CODES)
    ))
    .await;
}

async fn capped_rush(app: &TestApp) -> Outcome {
    let uses = scaled(CAPPED_USES);
    let code = new_code(app, Some(uses)).await;
    let outcome = rush(app, |_| Some(code.clone()), &[DISCOUNTED, REFUSED]).await;
    let orders = format!("SELECT count(*) FROM orders WHERE discount_code = '{code}'");
    let orders = app.count(&orders).await as usize;
    println!("{} checkouts for {uses} uses gave {orders} discounted orders", outcome.right);
    assert_eq!(orders, uses);
    outcome
}

/// Has a crowd check out one unit each of the same product. `code_of` gives each shopper's code.
async fn rush(
    app: &TestApp,
    code_of: impl Fn(usize) -> Option<String>,
    answers: &[&str],
) -> Outcome {
    let shoppers = shoppers_with_carts(app, scaled(SHOPPERS), code_of).await;
    let checkout = |shopper| Request::new(shopper, CHECKOUT, json!({}), answers);
    let outcome = load::once(app, &Vec::from_iter(shoppers.iter().map(checkout))).await;
    drop_backlog(app).await;
    outcome
}

async fn cart_reads(app: &TestApp, code: Option<&str>) -> Vec<Request> {
    let query = "{ cart { total { amount } lines { sku discount { amount } } } }";
    let [total, discount] = if code.is_some() { ["9.00", "1.00"] } else { ["10.00", "0.00"] };
    let line = format!(r#"{{"sku":"{}","discount":{{"amount":"{discount}"}}}}"#, sku(0));
    let answer = format!(r#"{{"cart":{{"total":{{"amount":"{total}"}},"lines":[{line}]}}}}"#);
    let readers = shoppers_with_carts(app, READERS, |_| code.map(String::from)).await;
    readers.iter().map(|reader| Request::new(reader, query, json!({}), &[&answer])).collect()
}

async fn shoppers_with_carts(
    app: &TestApp,
    count: usize,
    code_of: impl Fn(usize) -> Option<String>,
) -> Vec<Client> {
    let set_code =
        "mutation($code: String) { cartDiscountCodeSet(code: $code) { userErrors { code } } }";
    let is_set = r#"{"cartDiscountCodeSet":{"userErrors":[]}}"#;
    let shoppers = Vec::from_iter((0..count).map(|_| app.customer()));
    let mut requests = Vec::from_iter(shoppers.iter().map(|shopper| add_to_cart(shopper, &sku(0))));
    for (number, shopper) in shoppers.iter().enumerate() {
        let request = |code| Request::new(shopper, set_code, json!({ "code": code }), &[is_set]);
        requests.extend(code_of(number).map(request));
    }
    assert_eq!(load::once(app, &requests).await.wrong, 0, "some carts were not filled");
    shoppers
}
