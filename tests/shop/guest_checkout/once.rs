//! A cart in Redis becomes one order in Postgres, through retries, tabs and crashes.

use super::{EMAIL, ON, check_out, check_out_with, guest_with, holder, start};
use crate::audit::{assert_clean, complaints};
use crate::orders::batches::mutations_begun;
use crate::orders::stock;
use crate::support::*;

#[tokio::test]
async fn a_retry_gets_the_same_order_and_a_working_token_and_leaves_new_lines() {
    let (app, _) = start().await;
    let guest = guest_with(&app, &[("MUG", 2)]).await;
    let first = check_out(&guest, "k").await.accepted();
    guest.fill_cart(&[("MUG", 1)]).await;

    let again = check_out(&guest, "k").await.accepted();

    assert_eq!(holder(&app, &again).order(first["order"].id()).await.id(), again["order"].id());
    assert_eq!(again["cart"].quantities(), [("MUG", 1)]);
    let other_email = json!({ "idempotencyKey": "k", "email": "other@example.com" });
    assert_eq!(
        check_out_with(&guest, other_email).await.user_error_codes(),
        ["IDEMPOTENCY_KEY_REUSED"]
    );
}

#[tokio::test]
async fn tabs_on_two_instances_order_a_cart_once() {
    let (app, admin) = start().await;
    let other = app.start_instance().await;
    let guest = guest_with(&app, &[("MUG", 1)]).await;
    let tabs = [&app.instance, &other].repeat(4).into_iter().map(|instance| guest.on(instance));

    let answers = in_parallel(tabs.map(async |tab| check_out(&tab, &unique("key")).await)).await;

    assert_eq!(Vec::from_iter(answers.iter().flat_map(Json::user_error_codes)), ["CART_EMPTY"; 7]);
    assert_eq!(stock(&admin, "MUG").await, (10, 1));
    assert_clean(&app).await;
}

/// A shop without workers, whose instance died between committing a guest's order of two mugs and
/// telling Redis, and has been started again.
async fn after_a_crash() -> (TestApp, Client) {
    let builder = TestApp::builder().set(ON.0, ON.1).set("RUSHCART_ROLE", "api");
    let app = builder.start().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;
    let guest = guest_with(&app, &[("MUG", 2)]).await;
    let gate = app.hold_orders_at_their_commit().await;

    let checkout = "mutation($email: String) { checkout(input: { idempotencyKey: \"k\", email: $email }) { orderToken } }";
    let crash = async {
        app.until_blocked().await;
        // Postgres finishes a commit whose client has gone.
        app.instance.kill().await;
        drop(gate);
    };
    let (answer, ()) = tokio::join!(guest.try_send(checkout, json!({ "email": EMAIL })), crash);
    assert!(answer.is_err());
    eventually_eq(async || app.count("SELECT count(*) FROM orders").await, 1).await;
    app.instance.restart().await;
    assert_eq!(guest.cart().await.quantities(), [("MUG", 2)]);
    (app, guest)
}

#[tokio::test]
async fn after_a_crash_a_new_checkout_orders_only_what_was_added_since() {
    let (app, guest) = after_a_crash().await;
    guest.fill_cart(&[("MUG", 1)]).await;

    let second = check_out(&guest, "another").await.accepted();

    assert_eq!(second["order"].quantities(), [("MUG", 1)]);
    let first = check_out(&guest, "k").await.accepted();
    assert_eq!(holder(&app, &first).order(first["order"].id()).await.quantities(), [("MUG", 2)]);
}

#[tokio::test]
async fn after_a_crash_the_audit_complains_until_a_worker_has_emptied_the_cart() {
    let (app, guest) = after_a_crash().await;
    assert!(complaints(&app).await.0.contains("guest-cart"));

    let _workers = app.start_instance_with(&[("RUSHCART_ROLE", "workers")]).await;

    eventually_eq(async || guest.cart().await["totalQuantity"].take(), 0).await;
    assert_clean(&app).await;
}

#[tokio::test]
async fn guests_who_check_out_together_share_one_message_and_nobody_reads_their_orders_back() {
    let app = TestApp::builder().set(ON.0, ON.1).set("RUSHCART_ROLE", "api").start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    // The relay deletes a message from the outbox, so each is counted as it arrives there.
    app.run_sql(
        "CREATE SEQUENCE messages;
         CREATE FUNCTION count_message() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN PERFORM nextval('messages'); RETURN NULL; END $$;
         CREATE TRIGGER count_message AFTER INSERT ON outbox FOR EACH ROW
             WHEN (NEW.route = 'guest-checkouts') EXECUTE FUNCTION count_message()",
    )
    .await;
    let first = guest_with(&app, &[("MUG", 1)]).await;
    let others = in_parallel([(); 3].map(|()| guest_with(&app, &[("MUG", 2)]))).await;
    let gate = app.hold_orders_at_their_commit().await;

    let batch = async {
        app.until_blocked().await;
        let all = mutations_begun(&admin).await + others.len();
        let open_the_gate = async {
            eventually_eq(async || mutations_begun(&admin).await, all).await;
            drop(gate);
        };
        tokio::join!(in_parallel(others.iter().map(|guest| check_out(guest, "k"))), open_the_gate).0
    };
    let answers = tokio::join!(check_out(&first, "k"), batch).1;

    for answer in answers {
        assert_eq!(answer.accepted()["cart"]["totalQuantity"], 0);
    }
    let commits = app.count("SELECT count(DISTINCT xmin::text) FROM orders").await;
    assert_eq!(app.count("SELECT last_value FROM messages").await, commits);
    assert!(commits < 4, "no checkouts shared a commit");
    assert_eq!(app.statements("FROM order_lines").await, 0);
}
