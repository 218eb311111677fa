//! Changes to orders that arrive together, and so share a transaction.

use futures_util::future::join_all;

use super::{
    act, address_in, batches::mutations_begun, make_overdue, shop_with_mugs, stock, timeline,
};
use crate::{audit::assert_clean, guest_checkout, parcels, support::*};

/// A call of [`act`].
struct Call<'a> {
    caller: &'a Client,
    mutation: &'a str,
    order: &'a Value,
    arguments: &'a str,
}

fn call<'a>(
    caller: &'a Client,
    mutation: &'a str,
    order: &'a Value,
    arguments: &'a str,
) -> Call<'a> {
    Call { caller, mutation, order, arguments }
}

async fn in_one_batch(app: &TestApp, admin: &Client, calls: &[Call<'_>]) -> Vec<Value> {
    let sent =
        calls.iter().map(|call| act(call.caller, call.mutation, call.order.id(), call.arguments));
    together(app, admin, sent.collect()).await
}

/// Sends the mutations while an earlier change is held at its commit, so that they make up the next
/// batch.
async fn together(
    app: &TestApp,
    admin: &Client,
    calls: Vec<impl Future<Output = Value>>,
) -> Vec<Value> {
    admin.create_product("PEN", "1", 1).await;
    let earlier = app.customer().place_order(&[("PEN", 1)]).await;
    app.run_sql(&format!(
        "CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
             AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER gate AFTER UPDATE ON orders INITIALLY DEFERRED
             FOR EACH ROW WHEN (NEW.id = '{}') EXECUTE FUNCTION gate()",
        earlier.id()
    ))
    .await;
    let gate = app.postgres().await;
    gate.batch_execute("SELECT pg_advisory_lock(7)").await.unwrap();

    let batch = async {
        app.until_blocked().await;
        let all = mutations_begun(admin).await + calls.len();
        let open_the_gate = async {
            eventually_eq(async || mutations_begun(admin).await, all).await;
            drop(gate);
        };
        tokio::join!(join_all(calls), open_the_gate).0
    };
    tokio::join!(admin.order_cancel(earlier.id()), batch).1
}

async fn orders_of_a_mug(customer: &Client, count: usize) -> Vec<Value> {
    let mut orders = Vec::new();
    for _ in 0..count {
        orders.push(customer.place_order(&[("MUG", 1)]).await);
    }
    orders
}

async fn timeline_details(admin: &Client, order: &Value) -> Vec<String> {
    let order = admin.by_id("order", order.id(), "timeline { detail }").await;
    order["timeline"].list().iter().map(|entry| entry["detail"].text().into()).collect()
}

#[tokio::test]
async fn changes_of_every_kind_commit_together_with_their_audit_entries_and_a_refusal_writes_nothing()
 {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let orders = orders_of_a_mug(&customer, 8).await;
    let address = address_in("DE");
    let shipping = r#"adjustments: [{ label: "Post", amount: "4.90" }]"#;
    let page = r#"input: { reference: "page", requireAddress: false }"#;
    let calls = [
        call(&customer, "orderShippingAddressSet", &orders[0], &address),
        call(&admin, "orderAdjustmentsSet", &orders[1], shipping),
        call(&admin, "orderExtend", &orders[2], "seconds: 900"),
        call(&admin, "orderPaymentBegin", &orders[3], page),
        call(&admin, "orderMarkPaid", &orders[4], r#"amount: "9.50", reference: "bank""#),
        call(&customer, "orderPaySandbox", &orders[5], ""),
        call(&admin, "orderCancel", &orders[6], ""),
        call(&admin, "orderExtend", &orders[7], "seconds: 900, expectedVersion: 9"),
    ];

    let answers = in_one_batch(&app, &admin, &calls).await;

    let refusals = Vec::from_iter(answers.iter().flat_map(Json::user_error_codes));
    assert_eq!(refusals, ["VERSION_CONFLICT"]);
    assert_eq!(customer.order(orders[7].id()).await, orders[7]);
    assert_eq!(timeline(&admin, orders[7].id()).await, ["CREATED"]);
    let changed =
        "SELECT number::text, xmin::text FROM orders WHERE version = 2 AND subtotal = 950";
    let logged = format!(
        "SELECT audit_log.xmin::text FROM audit_log JOIN ({changed}) AS changed ON subject = number"
    );
    assert_eq!(app.count(&format!("SELECT count(*) FROM ({changed}) AS changed")).await, 7);
    assert_eq!(app.count(&format!("SELECT count(*) FROM ({logged}) AS logged")).await, 5);
    let commits = format!(
        "SELECT count(*) FROM (SELECT xmin FROM ({changed}) AS changed UNION {logged}) AS commits"
    );
    assert_eq!(app.count(&commits).await, 1);
    assert_eq!(timeline_details(&admin, &orders[1]).await, ["", "total 14.40 USD"]);
    assert_eq!(timeline_details(&admin, &orders[2]).await, ["", "by 900 s"]);
    assert_eq!(timeline_details(&admin, &orders[3]).await, ["", "page"]);
    assert_eq!(stock(&admin, "MUG").await, (8, 5));
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_change_sees_the_earlier_ones_of_its_batch_and_a_late_payment_still_pays() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let orders = orders_of_a_mug(&app.customer(), 3).await;
    make_overdue(&app, orders[2].id()).await;
    let extend = "seconds: 60, expectedVersion: 1";
    let first = r#"amount: "9.50", reference: "first""#;
    let calls = [
        call(&admin, "orderExtend", &orders[0], extend),
        call(&admin, "orderExtend", &orders[0], extend),
        call(&admin, "orderMarkPaid", &orders[1], first),
        call(&admin, "orderMarkPaid", &orders[1], first),
        call(&admin, "orderMarkPaid", &orders[1], r#"amount: "9.50", reference: "second""#),
        call(&admin, "orderMarkPaid", &orders[2], r#"amount: "9.50", reference: "late""#),
    ];

    let answers = in_one_batch(&app, &admin, &calls).await;

    let refusals = Vec::from_iter(answers.iter().flat_map(Json::user_error_codes));
    assert_eq!(refusals, ["VERSION_CONFLICT"]);
    assert_eq!(timeline(&admin, orders[0].id()).await, ["CREATED", "EXTENDED"]);
    assert_eq!(timeline(&admin, orders[1].id()).await, ["CREATED", "PAID", "REFUND_DUE"]);
    assert_eq!(timeline(&admin, orders[2].id()).await, ["CREATED", "EXPIRED", "PAID"]);
    assert_eq!(stock(&admin, "MUG").await, (8, 1));
    assert_clean(&app).await;
}

#[tokio::test]
async fn parcels_share_a_commit_and_a_statement_and_none_takes_a_unit_twice() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let order = app.customer().buy(&[("MUG", 3)]).await;
    let record = |reference| parcels::record(&admin, order.id(), reference, parcels::mugs(1));

    let answers = together(&app, &admin, ["a", "b", "c", "d"].map(record).into()).await;

    assert_eq!(answers.iter().flat_map(Json::user_error_codes).count(), 1);
    assert_eq!(app.count("SELECT count(*) FROM fulfillments").await, 3);
    assert_eq!(app.statements("INSERT INTO fulfillments").await, 1);
    assert_clean(&app).await;
}

#[tokio::test]
async fn notes_share_a_statement_and_a_retry_in_the_same_batch_adds_none() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let orders = orders_of_a_mug(&app.customer(), 2).await;
    let keyed = r#"text: "Rang", idempotencyKey: "k""#;
    let calls = [
        call(&admin, "orderNoteAdd", &orders[0], keyed),
        call(&admin, "orderNoteAdd", &orders[0], keyed),
        call(&admin, "orderNoteAdd", &orders[1], r#"text: "Wrote""#),
    ];

    let answers = in_one_batch(&app, &admin, &calls).await;

    assert_eq!(answers.iter().flat_map(Json::user_error_codes).count(), 0);
    for order in &orders {
        assert_eq!(timeline(&admin, order.id()).await, ["CREATED", "NOTE_ADDED"]);
    }
    assert_eq!(app.count("SELECT count(*) FROM order_notes").await, 2);
    assert_eq!(app.statements("INSERT INTO order_notes").await, 1);
}

/// The read is sent behind the lock without waiting for it. On a new connection the lock must be
/// prepared first, and the read must not overtake it meanwhile.
#[tokio::test]
async fn a_change_that_has_waited_for_its_order_sees_what_was_committed_meanwhile() {
    let (app, admin) = shop_with_mugs(&[guest_checkout::ON]).await;
    let guest = app.guest();
    guest.fill_cart(&[("MUG", 1)]).await;
    let order = guest_checkout::check_out(&guest, "k").await["order"].take();
    let locker = app.postgres().await;

    for version in [10, 20] {
        // This prepares the reads, and not the lock.
        admin.order(order.id()).await;
        locker
            .batch_execute(&format!("BEGIN; UPDATE orders SET version = {version}"))
            .await
            .unwrap();
        let commit = async {
            app.until_blocked().await;
            locker.batch_execute("COMMIT").await.unwrap();
        };
        let email = format!(r#"email: "guest{version}@example.com""#);
        tokio::join!(act(&admin, "orderEmailSet", order.id(), &email), commit).0.accepted();

        assert_eq!(app.count("SELECT version::bigint FROM orders").await, version + 1);
    }
}

#[tokio::test]
async fn a_payment_that_is_in_time_pays_though_its_product_stays_locked_past_the_deadline() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 1)]).await;
    let locker = app.postgres().await;
    locker.batch_execute("BEGIN; SELECT FROM products FOR UPDATE").await.unwrap();
    app.run_sql("UPDATE orders SET expires_at = now() + '3 seconds'").await;

    let unlock_after_the_deadline = async {
        let overdue = "SELECT count(*) FROM orders WHERE expires_at < now()";
        eventually_eq(async || app.count(overdue).await, 1).await;
        locker.batch_execute("COMMIT").await.unwrap();
    };
    tokio::join!(customer.order_pay_sandbox(order.id()), unlock_after_the_deadline);

    assert_eq!(timeline(&customer, order.id()).await, ["CREATED", "PAID"]);
    assert_eq!(stock(&admin, "MUG").await, (9, 0));
}

#[tokio::test]
async fn a_change_that_needs_no_locked_row_is_answered_while_a_payment_waits_for_its_product() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let stranger = app.customer();
    let orders = orders_of_a_mug(&customer, 3).await;
    let missing = json!({ "id": "0194a000-0000-7000-8000-000000000000" });
    let locker = app.postgres().await;
    let lock = format!(
        "BEGIN; SELECT FROM products FOR UPDATE; SELECT FROM orders WHERE id = '{}' FOR UPDATE",
        orders[2].id()
    );
    locker.batch_execute(&lock).await.unwrap();

    let meanwhile = async {
        // A batch with the locked order in it runs again and skips what is locked.
        for round in 0..3 {
            let too_little = format!(r#"amount: "1.00", reference: "bank-{round}""#);
            let answers = tokio::join!(
                customer.order_cancel(missing.id()),
                stranger.order_cancel(orders[2].id()),
                act(&admin, "orderMarkPaid", orders[1].id(), &too_little),
            );
            assert_eq!(answers.0.user_error_codes(), ["NOT_FOUND"]);
            assert_eq!(answers.1.user_error_codes(), ["NOT_FOUND"]);
            assert_eq!(answers.2.user_error_codes(), ["AMOUNT_MISMATCH"]);
        }
        locker.batch_execute("COMMIT").await.unwrap();
    };
    tokio::join!(customer.order_pay_sandbox(orders[0].id()), meanwhile);

    assert_eq!(timeline(&customer, orders[0].id()).await, ["CREATED", "PAID"]);
    assert_clean(&app).await;
}

/// A shared transaction gives up on a lock after a brief wait and starts again, by when it would be late.
#[tokio::test]
async fn a_change_in_the_last_second_is_made_though_it_meets_a_lock_after_the_deadline() {
    let (app, admin) = shop_with_mugs(&[]).await;
    app.run_sql(
        "CREATE SEQUENCE came_in_time;
         CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             PERFORM nextval('came_in_time');
             PERFORM pg_sleep_until(OLD.expires_at);
             PERFORM pg_advisory_xact_lock_shared(7);
             RETURN NEW;
         END $$;
         CREATE TRIGGER gate BEFORE UPDATE ON orders
             FOR EACH ROW WHEN (NEW.expires_at > OLD.expires_at) EXECUTE FUNCTION gate()",
    )
    .await;
    let long_waits = "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database
                      WHERE datname = current_database() AND locktype = 'advisory'
                        AND waitstart < now() - interval '200 ms'";

    // On a busy machine a change may miss its second, and is then tried on another order.
    let answer = eventually_some("a change that comes in time", async || {
        let order = app.customer().place_order(&[("MUG", 1)]).await;
        let gate = app.postgres().await;
        let last_second = format!(
            "SELECT pg_advisory_lock(7);
             UPDATE orders SET expires_at = now() + '1 second' WHERE id = '{}'",
            order.id()
        );
        gate.batch_execute(&last_second).await.unwrap();
        let open_the_gate = async {
            eventually_eq(async || app.count(long_waits).await, 1).await;
            drop(gate);
            std::future::pending::<Value>().await
        };
        let answer = tokio::select! {
            answer = act(&admin, "orderExtend", order.id(), "seconds: 600") => answer,
            never = open_the_gate => never,
        };
        let in_time = app.count("SELECT count(*) FROM came_in_time WHERE is_called").await;
        (in_time == 1).then_some(answer)
    })
    .await;

    assert_eq!(answer.accepted()["order"]["status"], "PENDING_PAYMENT");
}
