//! `maxPerCustomer`, at checkout and for late payments.

use crate::{
    audit::{assert_clean, complaints},
    guest_checkout::{ON, check_out},
    orders::{make_overdue, mark_paid, shop_with_mugs},
    refunds::record,
    support::*,
};

/// A shop with mugs, and a shoe at 10.00 whose sizes `S` and `M` are limited to two together.
async fn start() -> (TestApp, Client) {
    let (app, admin) = shop_with_mugs(&[ON]).await;
    let size = |sku| {
        json!({ "sku": sku, "name": "Shoe", "price": "10", "initialStock": 100,
            "group": "shoe", "maxPerCustomer": 2 })
    };
    admin.products_upsert(json!([size("S"), size("M")])).await.accepted();
    (app, admin)
}

/// Checks out these units, which must be past the limit, and returns how many there is room for.
async fn room_when_refused(customer: &Client, sku: &str, quantity: i64) -> i64 {
    customer.fill_cart(&[(sku, quantity)]).await;
    let refused = customer.checkout().await;
    assert_eq!(refused.user_error_codes(), ["LIMIT_EXCEEDED"]);
    assert_eq!(refused["userErrors"][0]["sku"], sku);
    assert_eq!(refused["cart"].quantities(), [(sku, quantity)]);
    customer.change_cart("cartClear").await.accepted();
    refused["userErrors"][0]["availableQuantity"].int()
}

#[tokio::test]
async fn unpaid_and_paid_orders_count_over_the_whole_group_for_each_customer() {
    let (app, _) = start().await;
    let customer = app.customer();

    customer.buy(&[("S", 1), ("MUG", 3)]).await;
    assert_eq!(room_when_refused(&customer, "M", 2).await, 1);
    let unpaid = customer.place_order(&[("M", 1)]).await;
    assert_eq!(room_when_refused(&customer, "S", 1).await, 0);

    app.customer().buy(&[("S", 2)]).await;
    customer.order_cancel(unpaid.id()).await.accepted();
    let overdue = customer.place_order(&[("S", 1)]).await;
    make_overdue(&app, overdue.id()).await;
    customer.place_order(&[("M", 1)]).await;
}

#[tokio::test]
async fn refunded_units_are_free_again_and_a_full_refund_frees_all() {
    let (app, admin) = start().await;
    let customer = app.customer();
    let payment = customer.buy(&[("S", 2)]).await["payments"][0].take();

    record(&admin, &payment, "goodwill", "5", json!([])).await.accepted();
    assert_eq!(room_when_refused(&customer, "S", 1).await, 0);
    record(&admin, &payment, "one", "10", json!([{ "sku": "S", "quantity": 1 }])).await.accepted();
    assert_eq!(room_when_refused(&customer, "S", 2).await, 1);
    record(&admin, &payment, "rest", "5", json!([])).await.accepted();
    customer.buy(&[("S", 2)]).await;
    assert_clean(&app).await;
}

#[tokio::test]
async fn each_product_applies_its_own_number_and_time_to_the_groups_sum() {
    let (app, admin) = start().await;
    let customer = app.customer();
    admin.change_product("M", json!({ "maxPerCustomer": null })).await;
    customer.buy(&[("M", 3)]).await;
    assert_eq!(room_when_refused(&customer, "S", 1).await, 0);

    admin.change_product("M", json!({ "maxPerCustomer": 1 })).await;
    customer.buy(&[("M", 1)]).await;
    assert_eq!(room_when_refused(&customer, "S", 1).await, 0);

    admin.change_product("S", json!({ "maxPerCustomer": 5 })).await;
    customer.buy(&[("S", 1)]).await;
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_limit_refuses_nothing_before_its_time() {
    let (app, admin) = start().await;
    admin.change_product("S", json!({ "limitFrom": seconds_from_now(3600) })).await;
    let guest = app.guest();

    app.customer().buy(&[("S", 3)]).await;
    guest.fill_cart(&[("S", 3)]).await;

    check_out(&guest, "k").await.accepted();
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_late_payment_is_not_turned_down_for_an_order_that_is_just_expiring() {
    let (app, admin) = start().await;
    let customer = app.customer();
    let first = customer.place_order(&[("S", 2)]).await;
    make_overdue(&app, first.id()).await;
    let second = customer.place_order(&[("M", 2)]).await;
    make_overdue(&app, second.id()).await;
    let worker = app.postgres().await;
    let lock = format!("BEGIN; SELECT FROM orders WHERE id = '{}' FOR UPDATE", second.id());
    worker.batch_execute(&lock).await.unwrap();
    let pay = r#"mutation($id: ID!) {
        orderMarkPaid(id: $id, amount: "20", reference: "late") { order { status } } }"#;

    let in_doubt = admin.send(pay, json!({ "id": first.id() })).await;
    worker.batch_execute("COMMIT").await.unwrap();
    let settled = admin.call(pay, json!({ "id": first.id() })).await;

    assert_eq!(in_doubt.error_code(), Some("UNAVAILABLE"));
    assert_eq!(settled["order"]["status"], "PAID");
}

#[tokio::test]
async fn a_seckill_win_does_not_count() {
    let (app, admin) = start().await;
    let customer = app.customer();
    let sale = admin.create_seckill("S", 1).await;

    customer.win(sale.id()).await;

    customer.buy(&[("S", 2)]).await;
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_guest_must_sign_in_and_a_merge_past_the_limit_is_refused_at_checkout() {
    let (app, _) = start().await;
    let guest = app.guest();
    let token = guest.fill_cart(&[("S", 2), ("MUG", 1)]).await["guestToken"].take();

    let refused = check_out(&guest, "k").await;
    assert_eq!(refused.user_error_codes(), ["NOT_ELIGIBLE"]);
    assert_eq!(refused["userErrors"][0]["sku"], "S");

    let customer = app.customer();
    customer.fill_cart(&[("M", 1)]).await;
    let merge = "mutation { cartMergeStart(mode: AUTO) { __typename } }";
    customer.with_guest_token(token.text()).call(merge, json!({})).await;
    eventually_eq(async || customer.cart().await["totalQuantity"].int(), 4).await;
    assert_eq!(customer.checkout().await.user_error_codes(), ["LIMIT_EXCEEDED"; 2]);
}

#[tokio::test]
async fn tabs_on_two_instances_get_exactly_the_limit() {
    let (app, _) = start().await;
    let second = app.start_instance().await;
    let customer = app.customer();
    let tabs = [("S", customer.clone()), ("M", customer.on(&second))];
    let shop = async |(sku, tab): &(&str, Client)| {
        for _ in 0..3 {
            tab.cart_lines_add(&[(*sku, 1)]).await;
            tab.checkout().await;
            tab.change_cart("cartClear").await;
        }
    };

    let ordered = async || app.count("SELECT coalesce(sum(units), 0) FROM orders").await;
    while ordered().await < 2 {
        in_parallel(tabs.iter().cycle().take(8).map(&shop)).await;
    }

    assert_eq!(ordered().await, 2);
}

#[tokio::test]
async fn a_late_payment_pays_only_what_still_fits_the_limit() {
    let (app, admin) = start().await;
    let customer = app.customer();
    let expired = customer.place_order(&[("S", 2)]).await;
    make_overdue(&app, expired.id()).await;
    let newer = customer.place_order(&[("M", 1)]).await;

    let past_limit = mark_paid(&admin, expired.id(), "20", "first").await;
    customer.order_cancel(newer.id()).await.accepted();
    let within = mark_paid(&admin, expired.id(), "20", "second").await;

    assert_eq!(past_limit["order"]["paymentStatus"], "REFUND_DUE");
    assert_eq!(within["order"]["status"], "PAID");
    assert_eq!(room_when_refused(&customer, "M", 1).await, 0);
}

#[tokio::test]
async fn a_late_payment_waits_for_a_checkout_of_another_size() {
    let (app, admin) = start().await;
    let customer = app.customer();
    let expired = customer.place_order(&[("S", 2)]).await;
    make_overdue(&app, expired.id()).await;
    mark_paid(&admin, expired.id(), "1", "this only expires it").await;
    customer.fill_cart(&[("M", 1)]).await;
    let gate = app.hold_orders_at_their_commit().await;

    let pay = async {
        app.until_blocked().await;
        let open_gate = async {
            app.until_blocked_at_least(2).await;
            drop(gate);
        };
        tokio::join!(mark_paid(&admin, expired.id(), "20", "late"), open_gate).0
    };
    let (placed, late) = tokio::join!(customer.checkout(), pay);

    placed.accepted();
    assert_eq!(late["order"]["status"], "EXPIRED");
}

#[tokio::test]
async fn an_overdue_order_that_is_being_paid_in_time_still_counts() {
    let (app, _) = start().await;
    let customer = app.customer();
    let order = customer.place_order(&[("S", 2)]).await;
    make_overdue(&app, order.id()).await;
    customer.fill_cart(&[("M", 1)]).await;
    let payment = app.postgres().await;
    payment
        .batch_execute("BEGIN; UPDATE orders SET status = 'PAID', ended_at = now()")
        .await
        .unwrap();

    let commit_once_seen = async {
        let has_looked = async || app.statements("FOR SHARE SKIP LOCKED").await > 0;
        eventually("the checkout to meet the locked order", has_looked).await;
        payment.batch_execute("COMMIT").await.unwrap();
    };
    let (refused, ()) = tokio::join!(customer.checkout(), commit_once_seen);

    assert_eq!(refused.user_error_codes(), ["LIMIT_EXCEEDED"]);
}

#[tokio::test]
async fn only_a_checkout_of_a_limited_product_reads_the_customers_orders() {
    let (app, _) = start().await;
    let reads = async || app.statements("AS is_whole").await;

    app.customer().buy(&[("MUG", 1)]).await;
    assert_eq!(reads().await, 0);
    app.customer().buy(&[("S", 1), ("M", 1)]).await;
    assert_eq!(reads().await, 1);
}

#[tokio::test]
async fn the_audit_names_a_customer_past_a_limit_but_not_one_whose_limit_was_lowered() {
    let (app, admin) = start().await;
    let customer = app.customer();
    customer.buy(&[("S", 2)]).await;
    let order = app.customer().buy(&[("M", 1)]).await;
    assert_clean(&app).await;

    let id = customer.viewer().await["id"].take();
    app.run_sql(&format!("UPDATE orders SET customer_id = '{}'", id.text())).await;

    let (checks, printed) = complaints(&app).await;
    assert_eq!(checks, "limit");
    assert!(printed.contains(order.id()), "{printed}");
    admin.change_product("S", json!({ "maxPerCustomer": 1 })).await;
    assert_clean(&app).await;
}
