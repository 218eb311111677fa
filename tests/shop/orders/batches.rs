//! Checkouts and payments that share a transaction. `shared_changes` has the other changes.

use std::collections::HashSet;

use futures_util::future::join_all;

use super::{shop_with_mugs, stock};
use crate::{
    audit::assert_clean,
    refunds::{WEBHOOK, payment_event, post},
    support::*,
};

const CHECKOUT: &str = "mutation($key: String!) {
    checkout(input: { idempotencyKey: $key }) { order { id createdAt } userErrors { code } } }";

pub async fn mutations_begun(admin: &Client) -> usize {
    admin.metric(r#"graphql_operations_total{type="mutation"}"#).await as usize
}

/// Sends the checkouts while an earlier one is held at its commit, so that they make up the next
/// batch. Each has a customer and an idempotency key.
async fn in_one_batch(app: &TestApp, checkouts: &[(&Client, &str)]) -> Vec<Response> {
    let admin = app.admin().await;
    let earlier = app.customer();
    admin.create_product("PEN", "1", 1).await;
    earlier.fill_cart(&[("PEN", 1)]).await;
    let gate = app.hold_orders_at_their_commit().await;

    let batch = async {
        app.until_blocked().await;
        let all = mutations_begun(&admin).await + checkouts.len();
        let open_the_gate = async {
            eventually_eq(async || mutations_begun(&admin).await, all).await;
            drop(gate);
        };
        let sent = checkouts.iter().map(|(buyer, key)| buyer.send(CHECKOUT, json!({ "key": key })));
        tokio::join!(join_all(sent), open_the_gate).0
    };
    tokio::join!(earlier.checkout(), batch).1
}

async fn customers_with(app: &TestApp, quantities: &[i64]) -> Vec<Client> {
    let fill = async |quantity: &i64| {
        let customer = app.customer();
        customer.fill_cart(&[("MUG", *quantity)]).await;
        customer
    };
    in_parallel(quantities.iter().map(fill)).await
}

fn with_one_key(customers: &[Client]) -> Vec<(&Client, &str)> {
    customers.iter().map(|customer| (customer, "key")).collect()
}

#[tokio::test]
async fn checkouts_share_a_commit_and_each_sees_what_the_others_took() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customers = customers_with(&app, &[3; 5]).await;

    let answers = in_one_batch(&app, &with_one_key(&customers)).await;

    let payloads = Vec::from_iter(answers.into_iter().map(Response::field));
    let refusals = Vec::from_iter(payloads.iter().flat_map(Json::user_error_codes));
    assert_eq!(refusals, ["INSUFFICIENT_STOCK"; 2]);
    let commits = "SELECT count(DISTINCT xmin::text) FROM orders WHERE units = 3";
    assert_eq!(app.count(commits).await, 1);
    assert_eq!(stock(&admin, "MUG").await, (10, 9));
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_checkout_that_postgres_refuses_fails_alone() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customers = customers_with(&app, &[1, 1, 2, 1, 1]).await;
    let poison = "ALTER TABLE order_lines ADD CHECK (quantity <> 2)";
    app.postgres().await.batch_execute(poison).await.unwrap();

    let answers = in_one_batch(&app, &with_one_key(&customers)).await;

    let codes = Vec::from_iter(answers.iter().map(Response::error_code));
    assert_eq!(codes, [None, None, Some("INTERNAL"), None, None]);
    assert_eq!(stock(&admin, "MUG").await, (10, 4));
    assert_eq!(customers[2].cart().await.quantities(), [("MUG", 2)]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn two_tabs_of_one_customer_in_one_batch_make_one_order() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let [ann, bob] = &customers_with(&app, &[1, 2]).await[..] else { unreachable!() };

    let answers = in_one_batch(&app, &[(ann, "a"), (ann, "a"), (bob, "b"), (bob, "c")]).await;

    let payloads = Vec::from_iter(answers.into_iter().map(Response::field));
    assert_eq!(payloads[0]["order"].id(), payloads[1]["order"].id());
    assert_eq!(Vec::from_iter(payloads.iter().flat_map(Json::user_error_codes)), ["CART_EMPTY"]);
    assert_eq!(stock(&admin, "MUG").await, (10, 3));
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_batch_that_dies_at_its_commit_is_safe_to_retry() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customers = customers_with(&app, &[2; 4]).await;
    let die = "IF NEW.units = 2 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(9); END IF;";
    app.at_each_orders_commit("die", die).await;

    let answers = in_one_batch(&app, &with_one_key(&customers)).await;

    assert_eq!(Vec::from_iter(answers.iter().map(Response::error_code)), [Some("UNAVAILABLE"); 4]);
    app.postgres().await.batch_execute("DROP TRIGGER die ON orders").await.unwrap();
    assert_one_order_each(&app, &customers).await;
    assert_eq!(stock(&admin, "MUG").await, (10, 8));
}

#[tokio::test]
async fn a_batch_whose_commit_is_never_answered_is_safe_to_retry() {
    let app = TestApp::builder().proxy(Server::Postgres).start().await;
    app.admin().await.create_product("MUG", "9.50", 100).await;
    let customers = customers_with(&app, &[1; 40]).await;
    app.proxy(Server::Postgres).lose_replies_to("COMMIT");

    let until_answered = async |customer: &Client| {
        let send = async || customer.send(CHECKOUT, json!({ "key": "key" })).await;
        eventually("an answer", async || send().await.error_code().is_none()).await;
    };
    for group in customers.chunks(2) {
        in_parallel(group.iter().map(until_answered)).await;
    }

    app.proxy(Server::Postgres).restore();
    assert_one_order_each(&app, &customers).await;
}

async fn assert_one_order_each(app: &TestApp, customers: &[Client]) {
    let retry = async |customer: &Client| {
        let send = async || customer.send(CHECKOUT, json!({ "key": "key" })).await;
        let answer = eventually_some("an answer", async || {
            Some(send().await).filter(|answer| answer.error_code().is_none())
        });
        answer.await.field()["order"].id().to_owned()
    };
    let orders = HashSet::<_>::from_iter(in_parallel(customers.iter().map(retry)).await);
    assert_eq!(orders.len(), customers.len());
    let stored = app.count("SELECT count(*) FROM order_lines WHERE sku = 'MUG'").await;
    assert_eq!(stored, customers.len() as i64);
    assert_clean(app).await;
}

#[tokio::test]
async fn a_locked_product_holds_up_only_its_own_checkouts_payments_and_expiry() {
    let (app, admin) = shop_with_mugs(&[WEBHOOK]).await;
    admin.create_product("TEA", "4", 100).await;
    admin.create_product("JUG", "9.50", 100).await;
    let sale = admin.create_seckill("TEA", 15).await;
    let mut buyers = Vec::new();
    let mut payments = Vec::new();
    // There are more buyers than the pool has connections.
    for _ in 0..25 {
        let buyer = app.customer();
        let order = buyer.place_order(&[("TEA", 1)]).await;
        buyer.fill_cart(&[("JUG", 1), ("TEA", 1)]).await;
        payments.push(payment_event(order.id(), order.id(), "4.00"));
        buyers.push(buyer);
    }
    for _ in 0..15 {
        let order = app.customer().win(sale.id()).await["order"].take();
        let total = admin.order(order.id()).await["total"]["amount"].take();
        payments.push(payment_event(order.id(), order.id(), total.text()));
    }
    let due = [
        app.customer().place_order(&[("TEA", 1)]).await,
        app.customer().place_order(&[("MUG", 1)]).await,
    ];
    let locker = app.postgres().await;
    locker.batch_execute("BEGIN; SELECT FROM products WHERE sku = 'TEA' FOR UPDATE").await.unwrap();

    let bystander = async {
        app.until_blocked().await;
        let order = app.customer().place_order(&[("JUG", 1)]).await;
        assert_eq!(post(&admin, &payment_event(order.id(), "jug", "9.50")).await.0, 200);
        let tea = due[0].id();
        let mug = due[1].id();
        let both = format!("UPDATE orders SET expires_at = now() WHERE id IN ('{tea}', '{mug}')");
        app.postgres().await.batch_execute(&both).await.unwrap();
        eventually_eq(async || stock(&admin, "MUG").await, (10, 0)).await;
        locker.batch_execute("COMMIT").await.unwrap();
    };
    let (placed, paid, ()) = tokio::join!(
        join_all(buyers.iter().map(Client::checkout)),
        join_all(payments.iter().map(|event| post(&admin, event))),
        bystander,
    );

    assert!(placed.iter().all(|payload| payload.user_error_codes().is_empty()), "{placed:?}");
    assert!(paid.iter().all(|(status, _)| *status == 200), "{paid:?}");
    assert_eq!(stock(&admin, "JUG").await, (99, 25));
    eventually_eq(async || stock(&admin, "TEA").await, (60, 25)).await;
    assert_clean(&app).await;
}

#[tokio::test]
async fn repeated_second_and_wrong_payments_beside_ordinary_ones_are_each_recorded_once() {
    let (app, admin) = shop_with_mugs(&[WEBHOOK]).await;
    let mut events = Vec::new();
    for _ in 0..10 {
        let order = app.customer().place_order(&[("MUG", 1)]).await;
        let event =
            |name, amount| payment_event(order.id(), &format!("{name} {}", order.id()), amount);
        events.extend([
            event("a", "9.50"),
            event("a", "9.50"),
            event("b", "9.50"),
            event("c", "9"),
        ]);
    }

    let answers = join_all(events.iter().map(|event| post(&admin, event))).await;

    assert!(answers.iter().all(|(status, _)| *status == 200), "{answers:?}");
    for flag in ["IS NULL", "= 'SECOND'", "= 'WRONG_AMOUNT'"] {
        assert_eq!(
            app.count(&format!("SELECT count(*) FROM payments WHERE flag {flag}")).await,
            10
        );
    }
    assert_eq!(stock(&admin, "MUG").await, (0, 0));
    assert_clean(&app).await;
}
