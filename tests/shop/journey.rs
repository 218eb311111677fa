//! A shop's day from end to end, over HTTP and WebSocket: a cart, an order, and a seckill.

use std::collections::{BTreeMap, HashSet};

use crate::support::*;

const EMAIL: &str = "shopper@example.com";

const COUNTDOWN: &str = "subscription($id: ID!) {
    orderCountdown(id: $id) { status remainingSeconds } }";

/// Makes each journey a test, and defines `take_all`, which runs them all on a Redis Cluster too.
macro_rules! journeys {
    ($($journey:ident),*) => {
        pub async fn take_all(shop: impl Fn() -> Builder) {
            $($journey(shop()).await;)*
        }

        mod on_shared_servers {
            $(#[tokio::test]
            async fn $journey() {
                super::$journey(super::TestApp::builder()).await;
            })*
        }
    };
}

journeys!(
    a_guest_fills_a_cart_signs_up_checks_out_and_pays,
    a_returning_customer_is_asked_before_two_carts_are_mixed,
    an_unpaid_order_expires_and_its_stock_returns,
    two_thousand_buyers_rush_a_hundred_units_and_a_hundred_get_an_order,
    a_seckill_gives_each_of_its_five_answers
);

async fn a_guest_fills_a_cart_signs_up_checks_out_and_pays(shop: Builder) {
    let app = shop.start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    admin.create_product("TEA", "4.25", 10).await;
    admin.create_product("POT", "30", 10).await;
    let shopper = app.browser();
    let change_cart = async |call| shopper.change_cart(call).await.accepted()["cart"].take();

    shopper.fill_cart(&[("POT", 1)]).await;
    assert_eq!(change_cart("cartClear").await.quantities(), []);
    shopper.fill_cart(&[("MUG", 1), ("TEA", 2), ("POT", 1)]).await;
    change_cart(r#"cartLinesUpdate(lines: [{ sku: "MUG", quantity: 3 }])"#).await;
    change_cart(r#"cartLinesRemove(skus: ["POT"])"#).await;
    let cart = shopper.cart().await;
    assert_eq!(cart.quantities(), [("MUG", 3), ("TEA", 2)]);
    assert_eq!(cart["lines"][0]["total"]["amount"], "28.50");
    assert_eq!(cart["subtotal"]["amount"], "37.00");

    let signed_up = shopper.sign_up(EMAIL).await.accepted();
    let merge_id = signed_up["cartMerge"].id();
    let merge = async || shopper.by_id("cartMerge", merge_id, "status").await;
    eventually_eq(merge, json!({ "status": "APPLIED" })).await;
    assert_eq!(shopper.cart().await.quantities(), [("MUG", 3), ("TEA", 2)]);

    let checkout = shopper.checkout().await.accepted();
    let order = &checkout["order"];
    assert_eq!(order["total"]["amount"], "37.00");
    assert_eq!(checkout["cart"].quantities(), []);
    assert_eq!(admin.stock_level("MUG").await, stock(10, 3));

    let mut countdown = shopper.subscribe(COUNTDOWN, json!({ "id": order.id() })).await;
    let at_first = countdown.next().await.unwrap()["remainingSeconds"].int();
    let ticked = |tick: &Value| tick["remainingSeconds"].int() < at_first;
    assert_eq!(countdown.until(ticked).await["status"], "PENDING_PAYMENT");

    shopper.order_pay_sandbox(order.id()).await.accepted();
    assert_eq!(countdown.rest().await.last().unwrap()["status"], "PAID");
    assert_eq!(admin.stock_level("MUG").await, stock(7, 0));
}

async fn a_returning_customer_is_asked_before_two_carts_are_mixed(shop: Builder) {
    let app = shop.start().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;
    let at_home = app.password_customer(EMAIL).await;
    at_home.fill_cart(&[("MUG", 2)]).await;
    let at_work = app.guest();
    at_work.fill_cart(&[("MUG", 3)]).await;

    let offer = at_work.sign_in(EMAIL).await.accepted()["cartMerge"].take();
    assert_eq!(offer["status"], "OFFERED");
    assert_eq!(at_home.cart().await.quantities(), [("MUG", 2)]);

    let updates = "subscription { cartUpdated { totalQuantity } }";
    let mut updates = at_home.subscribe(updates, json!({})).await;
    at_work.act_on("cartMergeAccept", offer.id(), "").await.accepted();
    updates.until(|cart| cart["totalQuantity"] == 5).await;
}

async fn an_unpaid_order_expires_and_its_stock_returns(shop: Builder) {
    let app = shop.set("RUSHCART_ORDER_TTL", "2s").start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    let customer = app.customer();

    let order = customer.place_order(&[("MUG", 4)]).await;
    let mut countdown = customer.subscribe(COUNTDOWN, json!({ "id": order.id() })).await;

    let expired = json!({ "status": "EXPIRED", "remainingSeconds": 0 });
    assert_eq!(countdown.rest().await.last(), Some(&expired));
    eventually_eq(async || admin.stock_level("MUG").await, stock(10, 0)).await;
}

async fn two_thousand_buyers_rush_a_hundred_units_and_a_hundred_get_an_order(shop: Builder) {
    let app = shop.start().await;
    let admin = app.admin().await;
    admin.create_product("CONSOLE", "499", 150).await;
    let sale = admin.create_seckill("CONSOLE", 100).await;
    let updates = "subscription($id: ID!) { seckillStock(id: $id) { state available held } }";
    let mut updates = app.guest().subscribe(updates, json!({ "id": sale.id() })).await;
    assert_eq!(updates.next().await.unwrap()["available"], 100);

    let buyers: Vec<_> = (0..2000).map(|_| app.customer()).collect();
    let answers = in_parallel(buyers.iter().map(|buyer| buyer.seckill_buy(sale.id()))).await;

    let mut tally = BTreeMap::new();
    for answer in &answers {
        *tally.entry(answer.user_error_codes()).or_insert(0) += 1;
    }
    assert_eq!(tally, [(vec![], 100), (vec!["SOLD_OUT"], 1900)].into());
    let sold_out = updates.until(|stock| stock["available"] == 0).await;
    assert_eq!(sold_out, json!({ "state": "SOLD_OUT", "available": 0, "held": 100 }));

    let mut orders = HashSet::new();
    for (buyer, answer) in buyers.iter().zip(&answers) {
        if answer.user_error_codes().is_empty() {
            let ticket = buyer.settled_ticket(answer["ticket"].id()).await;
            orders.insert(ticket["order"].id().to_owned());
        }
    }
    assert_eq!(orders.len(), 100);
    assert_eq!(app.count("SELECT count(*) FROM orders").await, 100);
    assert_eq!(admin.stock_level("CONSOLE").await, stock(150, 100));
}

async fn a_seckill_gives_each_of_its_five_answers(shop: Builder) {
    let app = shop.start().await;
    let admin = app.admin().await;
    admin.create_product("CONSOLE", "499", 2).await;
    let later = json!({ "sku": "CONSOLE", "quantity": 1, "startsAt": seconds_from_now(1800) });
    let later = admin.seckill_create(later).await.accepted()["seckill"].take();
    let sale = admin.create_seckill("CONSOLE", 1).await;
    let first = app.customer();
    let second = app.customer();

    assert_eq!(first.seckill_buy(later.id()).await.user_error_codes(), ["NOT_STARTED"]);
    assert_eq!(first.win(sale.id()).await["order"]["status"], "PENDING_PAYMENT");
    assert_eq!(first.seckill_buy(sale.id()).await.user_error_codes(), ["ALREADY_PARTICIPATED"]);
    assert_eq!(second.seckill_buy(sale.id()).await.user_error_codes(), ["SOLD_OUT"]);
    admin.act_on("seckillEnd", sale.id(), "").await.accepted();
    assert_eq!(second.seckill_buy(sale.id()).await.user_error_codes(), ["ENDED"]);
}

fn stock(on_hand: i64, reserved: i64) -> Value {
    json!({ "onHand": on_hand, "reserved": reserved, "available": on_hand - reserved })
}
