//! What works with each server down, and that all of it comes back without a restart.
//! Each server goes silent, which is harder to notice than a crash.

use crate::support::Server::{Postgres, RabbitMq, Redis};
use crate::support::*;

const EMAIL: &str = "shopper@example.com";

/// These tests wait for a server to time out, so they use a shorter timeout than other tests.
fn shop_with_short_timeout() -> Builder {
    TestApp::builder().set("RUSHCART_SERVER_TIMEOUT", "3s")
}

/// A shop with a little of everything, whose server has just gone silent.
struct Outage {
    app: TestApp,
    server: Server,
    admin: Client,
    guest: Client,
    customer: Client,
    order: Value,
    sale: Value,
}

impl Outage {
    async fn of(server: Server) -> Self {
        let app = shop_with_short_timeout().proxy(server).start().await;
        let admin = app.admin().await;
        let guest = app.guest();
        let customer = app.customer();
        admin.create_product("MUG", "1", 100).await;
        let sale = admin.create_seckill("MUG", 10).await;
        app.password_customer(EMAIL).await;
        guest.fill_cart(&[("MUG", 1)]).await;
        let order = customer.place_order(&[("MUG", 1)]).await;
        customer.fill_cart(&[("MUG", 2)]).await;
        app.proxy(server).freeze();
        Self { app, server, admin, guest, customer, order, sale }
    }

    fn end(&self) {
        self.app.proxy(self.server).restore();
    }

    fn buy_mutation(&self) -> String {
        format!(r#"seckillBuy(id: "{}")"#, self.sale.id())
    }
}

const ADD: &str = r#"cartLinesAdd(lines: [{ sku: "MUG", quantity: 1 }])"#;

/// Returns the code of the mutation's error, or "none".
async fn error_of(client: &Client, mutation: &str) -> String {
    let document = format!("mutation {{ {mutation} {{ userErrors {{ code }} }} }}");
    client.send(&document, json!({})).await.error_code().unwrap_or("none").into()
}

#[tokio::test]
async fn without_redis_customers_still_shop_and_orders_still_expire() {
    let outage = Outage::of(Redis).await;
    let Outage { app, admin, guest, customer, order, .. } = &outage;

    assert_eq!(error_of(guest, ADD).await, "UNAVAILABLE");
    assert_eq!(error_of(customer, &outage.buy_mutation()).await, "UNAVAILABLE");
    assert_eq!(app.guest().product("MUG").await["sku"], "MUG");
    let mut updates =
        customer.subscribe("subscription { cartUpdated { totalQuantity } }", json!({})).await;
    customer.fill_cart(&[("MUG", 1)]).await;
    updates.until(|cart| cart["totalQuantity"] == 3).await;
    let guest_with_cart = guest.with_guest_token(&guest.guest_token().unwrap());
    assert!(guest_with_cart.sign_in(EMAIL).await.accepted()["cartMerge"].is_null());
    let second = customer.checkout().await.accepted()["order"].take();
    customer.order_pay_sandbox(second.id()).await.accepted();
    let overdue = format!("UPDATE orders SET expires_at = now() WHERE id = '{}'", order.id());
    app.run_sql(&overdue).await;
    eventually_eq(async || admin.stock_level("MUG").await["reserved"].take(), 10).await;

    outage.end();
    eventually_eq(async || error_of(guest, ADD).await, "none").await;
    // Redis still holds the cart from before the outage, and has missed two changes.
    assert_eq!(customer.cart().await.quantities(), []);
    customer.win(outage.sale.id()).await;
}

#[tokio::test]
async fn without_rabbitmq_all_works_but_merges_and_tickets_wait() {
    let outage = Outage::of(RabbitMq).await;
    let Outage { guest, customer, order, sale, .. } = &outage;

    customer.order_pay_sandbox(order.id()).await.accepted();
    customer.checkout().await.accepted();
    let merge = guest.sign_in(EMAIL).await.accepted()["cartMerge"].take();
    assert_eq!(merge["status"], "PENDING");
    let ticket = customer.seckill_buy(sale.id()).await.accepted()["ticket"].take();
    assert_eq!(customer.ticket(ticket.id()).await["status"], "QUEUED");

    outage.end();
    assert_eq!(customer.settled_ticket(ticket.id()).await["status"], "CONFIRMED");
    let status = async || guest.by_id("cartMerge", merge.id(), "status").await["status"].take();
    eventually_eq(status, "APPLIED").await;
}

#[tokio::test]
async fn without_postgres_cached_reads_guest_carts_and_admission_still_work() {
    let outage = Outage::of(Postgres).await;
    let Outage { guest, customer, order, sale, .. } = &outage;

    let sign_in = format!(r#"signIn(email: "{EMAIL}", password: "{PASSWORD}")"#);
    let pay = format!(r#"orderPaySandbox(id: "{}")"#, order.id());
    let checkout = r#"checkout(input: { idempotencyKey: "key" })"#;
    for mutation in [ADD, &sign_in, &pay, checkout] {
        assert_eq!(error_of(customer, mutation).await, "UNAVAILABLE", "{mutation}");
    }
    assert_eq!(guest.get("/healthz").await.status(), 200);
    assert_eq!(customer.cart().await.quantities(), [("MUG", 2)]);
    assert_eq!(guest.fill_cart(&[("MUG", 1)]).await.quantities(), [("MUG", 2)]);
    let ticket = customer.seckill_buy(sale.id()).await.accepted()["ticket"].take();
    assert_eq!(ticket["status"], "QUEUED");

    outage.end();
    eventually_eq(async || error_of(customer, &pay).await, "none").await;
    assert_eq!(customer.settled_ticket(ticket.id()).await["status"], "CONFIRMED");
}

#[tokio::test]
async fn long_work_outlasts_the_deadline_until_two_servers_fail_and_then_it_still_finishes() {
    let app = shop_with_short_timeout().proxy(Postgres).proxy(Redis).start().await;
    app.admin().await.create_product("MUG", "1", 100).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 2)]).await;
    let gate = app.hold_orders_at_their_commit().await;
    let document = format!(
        r#"mutation {{ checkout(input: {{ idempotencyKey: "key" }}) {{ __typename }} {ADD} {{ __typename }} }}"#
    );
    let mut answer = std::pin::pin!(customer.send(&document, json!({})));

    tokio::select! {
        early = &mut answer => panic!("the request was cut off: {}", early.body),
        () = eventually_eq(async || app.count(&commits_held_longer_than(4)).await, 1) => {}
    }
    app.proxy(Redis).cut();
    app.proxy(Postgres).freeze();
    let answer = answer.await;
    app.proxy(Postgres).restore();
    drop(gate);

    assert_request_timed_out(&answer);
    let added = "SELECT count(*) FROM carts, orders WHERE lines -> 0 ->> 'quantity' = '1'";
    eventually_eq(async || app.count(added).await, 1).await;
}

#[tokio::test]
async fn a_wait_for_a_merge_without_rabbitmq_counts_towards_the_deadline() {
    let app = shop_with_short_timeout().proxy(Postgres).proxy(RabbitMq).start().await;
    app.admin().await.create_product("MUG", "1", 100).await;
    let guest = app.guest();
    guest.fill_cart(&[("MUG", 1)]).await;
    let customer = app.customer().with_guest_token(&guest.guest_token().unwrap());
    customer.fill_cart(&[("MUG", 1)]).await;
    let _gate = app.hold_orders_at_their_commit().await;
    app.proxy(RabbitMq).cut();

    let document = r#"mutation { cartMergeStart(mode: AUTO) { __typename }
                                 checkout(input: { idempotencyKey: "key" }) { __typename } }"#;
    let freeze_late = async {
        eventually_eq(async || app.count(&commits_held_longer_than(2)).await, 1).await;
        app.proxy(Postgres).freeze();
    };
    let (answer, ()) = tokio::join!(customer.send(document, json!({})), freeze_late);
    app.proxy(Postgres).restore();

    assert_request_timed_out(&answer);
}

/// Returns a query that counts the commits which have been held for longer than this.
fn commits_held_longer_than(seconds: u32) -> String {
    format!(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
         AND wait_event = 'advisory' AND query_start < now() - interval '{seconds} s'"
    )
}

/// Asserts that the whole request hit its deadline, so the response has no `data` key. If only a
/// field had failed, once Postgres counted as down, `data` would be present and null.
fn assert_request_timed_out(answer: &Response) {
    assert_eq!(answer.error_code(), Some("UNAVAILABLE"));
    assert_eq!(answer.body.get("data"), None);
}
