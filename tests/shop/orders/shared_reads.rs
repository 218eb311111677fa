//! Reads of orders that arrive together, and so share their queries.

use futures_util::future::join_all;

use super::{make_overdue, shop_with_mugs};
use crate::support::*;

/// Each batch of reads runs one statement with this text.
const READ_OF_LINES: &str = r#"FROM "order_lines""#;
const PAGE: &str = "query($first: Int, $after: String) {
    orders(first: $first, after: $after) { nodes { id } pageInfo { hasNextPage endCursor } } }";

struct Shopper {
    client: Client,
    /// The ids of their orders, newest first.
    orders: Vec<String>,
}

async fn shoppers_with_orders(app: &TestApp, shoppers: usize, orders_each: usize) -> Vec<Shopper> {
    app.admin().await.create_product("PEN", "1", 1_000).await;
    let shop = async |_| {
        let client = app.customer();
        let mut orders = Vec::new();
        for _ in 0..orders_each {
            orders.insert(0, client.place_order(&[("PEN", 1)]).await.id().to_owned());
        }
        Shopper { client, orders }
    };
    in_parallel((0..shoppers).map(shop)).await
}

/// Holds up the first queries, as a busy Postgres would, until all the reads have arrived. Returns
/// their answers, and how many batches they made.
async fn together(app: &TestApp, reads: Vec<impl Future<Output = Value>>) -> (Vec<Value>, i64) {
    let admin = app.admin().await;
    let begun = async || admin.metric(r#"graphql_operations_total{type="query"}"#).await as usize;
    let batches_before = app.statements(READ_OF_LINES).await;
    let all = begun().await + reads.len();
    let locker = app.postgres().await;
    locker.batch_execute("BEGIN; LOCK order_lines").await.unwrap();
    let unlock = async {
        eventually_eq(begun, all).await;
        drop(locker);
    };
    let answers = tokio::join!(join_all(reads), unlock).0;
    (answers, app.statements(READ_OF_LINES).await - batches_before)
}

fn ids_on(page: &Value) -> Vec<&str> {
    page["nodes"].list().iter().map(Json::id).collect()
}

#[tokio::test]
async fn reads_of_single_orders_share_queries_and_a_stranger_in_the_batch_gets_nothing() {
    let app = TestApp::start().await;
    let shoppers = shoppers_with_orders(&app, 20, 1).await;
    let stranger = app.customer();
    let read_twice = shoppers.iter().flat_map(|Shopper { client, orders }| {
        [client, &stranger].map(|caller| caller.order(&orders[0]))
    });

    let (answers, batches) = together(&app, read_twice.collect()).await;

    for (shopper, answers) in shoppers.iter().zip(answers.chunks(2)) {
        assert_eq!(answers[0].id(), shopper.orders[0]);
        assert_eq!(answers[0].quantities(), [("PEN", 1)]);
        assert_eq!(answers[1], Value::Null);
    }
    assert!((1..=8).contains(&batches), "40 reads made {batches} batches");
}

#[tokio::test]
async fn a_damaged_order_fails_no_other_read_of_its_batch() {
    let app = TestApp::start().await;
    let shoppers = shoppers_with_orders(&app, 12, 1).await;
    let damaged = &shoppers[7].orders[0];
    app.run_sql(&format!("UPDATE orders SET attributes = '[1]' WHERE id = '{damaged}'")).await;
    let read = async |Shopper { client, orders }: &Shopper| {
        let query = "query($id: ID!) { order(id: $id) { id } }";
        let answer = client.send(query, json!({ "id": orders[0] })).await;
        json!(answer.error_code().or(answer.body["data"]["order"]["id"].as_str()))
    };

    let (answers, _) = together(&app, shoppers.iter().map(read).collect()).await;

    for (Shopper { orders, .. }, answer) in shoppers.iter().zip(answers) {
        assert_eq!(answer, if orders[0] == *damaged { "INTERNAL" } else { &orders[0] });
    }
}

#[tokio::test]
async fn pages_share_queries_and_each_has_its_own_customer_size_and_cursor() {
    let app = TestApp::start().await;
    let shoppers = shoppers_with_orders(&app, 10, 3).await;
    let mut reads = Vec::new();
    for Shopper { client, .. } in &shoppers {
        let newest = client.call(PAGE, json!({ "first": 1 })).await;
        let after = &newest["pageInfo"]["endCursor"];
        reads.push(client.call(PAGE, json!({ "first": 0 })));
        reads.push(client.call(PAGE, json!({ "first": 3 })));
        reads.push(client.call(PAGE, json!({ "first": 1, "after": after })));
        reads.push(client.call(PAGE, json!({ "first": 5, "after": after })));
    }

    let (answers, batches) = together(&app, reads).await;

    for (Shopper { orders, .. }, pages) in shoppers.iter().zip(answers.chunks(4)) {
        let ids = Vec::from_iter(pages.iter().map(ids_on));
        assert_eq!(ids, [&orders[..0], &orders[..], &orders[1..2], &orders[1..]]);
        let have_next = Vec::from_iter(pages.iter().map(|page| &page["pageInfo"]["hasNextPage"]));
        assert_eq!(have_next, [true, false, true, false]);
    }
    assert!((1..=12).contains(&batches), "40 pages made {batches} batches");
}

#[tokio::test]
async fn a_read_never_gets_the_answer_of_one_that_began_before_the_callers_change() {
    let (app, _) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 1)]).await;
    let locker = app.postgres().await;
    locker.batch_execute("BEGIN; LOCK order_lines").await.unwrap();

    let change_and_read = async {
        // The earlier read has the order's row by now, and waits for its lines.
        app.until_blocked().await;
        app.run_sql("UPDATE orders SET version = 7").await;
        let unlock = async {
            app.until_blocked_at_least(2).await;
            drop(locker);
        };
        tokio::join!(customer.by_id("order", order.id(), "version"), unlock).0
    };
    let (earlier, later) =
        tokio::join!(customer.by_id("order", order.id(), "version"), change_and_read);

    assert_eq!([&earlier["version"], &later["version"]], [1, 7]);
}

#[tokio::test]
async fn reads_that_wait_for_a_locked_overdue_order_hold_up_no_other_read() {
    let (app, _) = shop_with_mugs(&[]).await;
    let waiting = app.customer();
    let overdue = waiting.place_order(&[("MUG", 1)]).await;
    let other = app.customer();
    let order = other.place_order(&[("MUG", 1)]).await;
    make_overdue(&app, overdue.id()).await;
    let locker = app.postgres().await;
    let lock = format!("BEGIN; SELECT FROM orders WHERE id = '{}' FOR UPDATE", overdue.id());
    locker.batch_execute(&lock).await.unwrap();

    let meanwhile = async {
        app.until_blocked_at_least(4).await;
        assert_eq!(other.order(order.id()).await, order);
        assert_eq!(ids_on(&other.call(PAGE, json!({})).await), [order.id()]);
        drop(locker);
    };
    let singles = join_all([(); 3].map(|()| waiting.order(overdue.id())));
    let page = waiting.call("{ orders { nodes { status } } }", json!({}));
    let (singles, page, ()) = tokio::join!(singles, page, meanwhile);

    for read in singles.iter().chain(page["nodes"].list()) {
        assert_eq!(read["status"], "EXPIRED");
    }
}

#[tokio::test]
async fn an_admins_read_reaches_postgres_while_shoppers_fill_all_their_batches() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 1)]).await;
    let locker = app.postgres().await;
    locker.batch_execute("BEGIN; LOCK order_lines").await.unwrap();

    // Each read is sent once the one before it is waiting, so that it cannot share its batch.
    let read_after = async |waiting, caller: &Client| {
        app.until_blocked_at_least(waiting).await;
        caller.order(order.id()).await
    };
    let unlock = async {
        app.until_blocked_at_least(3).await;
        drop(locker);
    };
    let (_, _, by_admin, ()) = tokio::join!(
        read_after(0, &customer),
        read_after(1, &customer),
        read_after(2, &admin),
        unlock
    );

    assert_eq!(by_admin.id(), order.id());
}
