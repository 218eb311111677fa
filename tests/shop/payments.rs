//! Payments. `tests/clients/webhooks.test.js` has the webhooks, signed by their makers' libraries.

use crate::{
    audit::assert_clean,
    orders::{act, faults, make_overdue, mark_paid, shop_with_mugs, stock, timeline},
    support::*,
};

/// The payments with this status, from all pages.
async fn listed(admin: &Client, status: &str) -> Vec<Value> {
    let document = "query($status: PaymentStatus!, $after: String) {
        payments(status: $status, first: 2, after: $after) {
            nodes { id reference refundReason } pageInfo { hasNextPage endCursor } } }";
    let mut all = Vec::new();
    let mut variables = json!({ "status": status });
    loop {
        let mut page = admin.call(document, variables.clone()).await;
        all.extend_from_slice(page["nodes"].list());
        variables["after"] = page["pageInfo"]["endCursor"].take();
        if page["pageInfo"]["hasNextPage"] == false {
            return all;
        }
    }
}

/// The reference and the refund reason of each payment.
fn reasons(payments: &[Value]) -> Value {
    payments.iter().map(|payment| json!([payment["reference"], payment["refundReason"]])).collect()
}

#[tokio::test]
async fn money_that_cannot_pay_an_order_is_recorded_listed_and_marked_refunded() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 1)]).await;
    let cancelled = customer.place_order(&[("MUG", 1)]).await;
    customer.order_cancel(cancelled.id()).await.accepted();

    let short = mark_paid(&admin, order.id(), "9.49", "short").await;
    assert_eq!(faults(&short), ["AMOUNT_MISMATCH amount"]);
    assert_eq!(short["order"]["status"], "PENDING_PAYMENT");
    assert_eq!(short["order"]["expiresAt"], order["expiresAt"]);
    mark_paid(&admin, order.id(), "9.5", "right").await.accepted();
    let second = mark_paid(&admin, order.id(), "9.50", "second").await.accepted();
    assert_eq!(second["order"]["paymentStatus"], "PAID");
    let too_late = mark_paid(&admin, cancelled.id(), "9.50", "cancelled").await.accepted();
    assert_eq!(too_late["order"]["paymentStatus"], "REFUND_DUE");
    assert_eq!(faults(&mark_paid(&admin, "#1001", "5", "stray").await), ["NOT_FOUND id"]);
    let reused = mark_paid(&admin, cancelled.id(), "9.50", "right").await;
    assert_eq!(faults(&reused), ["IDEMPOTENCY_KEY_REUSED reference"]);

    let due = listed(&admin, "REFUND_DUE").await;
    let expected = json!([
        ["short", "WRONG_AMOUNT"],
        ["second", "SECOND"],
        ["cancelled", "CANCELLED"],
        ["stray", "UNKNOWN_ORDER"],
    ]);
    assert_eq!(reasons(&due), expected);
    for payment in due.iter().chain(&due) {
        act(&admin, "paymentMarkRefunded", payment.id(), "").await.accepted();
    }
    assert_eq!(reasons(&listed(&admin, "REFUND_DUE").await), json!([]));
    assert_eq!(reasons(&listed(&admin, "REFUNDED").await), expected);
    assert_eq!(customer.order(cancelled.id()).await["paymentStatus"], "REFUNDED");
    let events = timeline(&customer, cancelled.id()).await;
    assert_eq!(events, ["CREATED", "CANCELLED", "REFUND_DUE", "REFUNDED"]);

    let kept = &listed(&admin, "PAID").await[0];
    assert_eq!(
        act(&admin, "paymentMarkRefunded", kept.id(), "").await.user_error_codes(),
        ["INVALID_STATE"]
    );
    assert_eq!(stock(&admin, "MUG").await, (9, 0));
    assert_clean(&app).await;
}

#[tokio::test]
async fn payments_that_arrive_together_pay_once_and_each_is_recorded_once() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    let notices = [(order.id(), "a"), (order.id(), "b"), (order.id(), "c"), ("unknown", "d")];

    let notices = notices.repeat(8).into_iter();
    in_parallel(notices.map(|(id, reference)| mark_paid(&admin, id, "9.50", reference))).await;

    assert_eq!(listed(&admin, "PAID").await.len(), 1);
    assert_eq!(listed(&admin, "REFUND_DUE").await.len(), 3);
    assert_eq!(timeline(&admin, order.id()).await, ["CREATED", "PAID", "REFUND_DUE", "REFUND_DUE"]);
    assert_eq!(stock(&admin, "MUG").await, (9, 0));
}

#[tokio::test]
async fn a_late_payment_pays_only_while_the_stock_is_there_and_never_a_seckill_order() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.create_product("CONSOLE", "499", 10).await;
    let sale = admin.create_seckill("CONSOLE", 5).await;
    let customer = app.customer();
    let pay_late = async |id: &str| {
        let order = customer.order_pay_sandbox(id).await.accepted()["order"].take();
        format!("{} {}", order["status"].text(), order["paymentStatus"].text())
    };
    let lucky = customer.place_order(&[("MUG", 4)]).await;
    let rivals =
        [customer.place_order(&[("MUG", 3)]).await, customer.place_order(&[("MUG", 3)]).await];
    let won = customer.win(sale.id()).await["order"].take();

    for (order, outcome) in [(&lucky, "PAID PAID"), (&won, "EXPIRED REFUND_DUE")] {
        make_overdue(&app, order.id()).await;
        assert_eq!(pay_late(order.id()).await, outcome);
    }
    assert_eq!(timeline(&customer, lucky.id()).await, ["CREATED", "EXPIRED", "PAID"]);

    let expire = "UPDATE orders SET expires_at = now() WHERE status = 'PENDING_PAYMENT'";
    app.postgres().await.batch_execute(expire).await.unwrap();
    eventually_eq(async || stock(&admin, "MUG").await, (6, 0)).await;
    eventually_eq(async || customer.product("MUG").await["available"].int(), 6).await;
    app.customer().place_order(&[("MUG", 2)]).await;
    let mut outcomes = in_parallel(rivals.iter().map(|order| pay_late(order.id()))).await;
    outcomes.sort();
    assert_eq!(outcomes, ["EXPIRED REFUND_DUE", "PAID PAID"]);
    assert_eq!(stock(&admin, "MUG").await, (3, 2));
    assert_clean(&app).await;
}

#[tokio::test]
async fn sandbox_payments_and_webhooks_are_off_until_they_are_set_up() {
    let (app, _) = shop_with_mugs(&[("RUSHCART_SANDBOX_PAYMENTS", "false")]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 1)]).await;

    let pay = "mutation($id: ID!) { orderPaySandbox(id: $id) { userErrors { code } } }";
    let answer = customer.send(pay, json!({ "id": order.id() })).await;

    assert_eq!(answer.error_code(), Some("FORBIDDEN"));
    for path in ["/webhooks/payment", "/webhooks/stripe"] {
        let request = app.guest().request(reqwest::Method::POST, path).body("{}");
        assert_eq!(request.send().await.unwrap().status(), 404);
    }
}

#[tokio::test]
async fn an_order_that_is_read_while_its_money_changes_shows_one_moment() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    // A statement that reads payments has to wait, and one that reads only the order does not.
    let payer = app.postgres().await;
    payer.batch_execute("BEGIN; LOCK payments").await.unwrap();
    let pay_meanwhile = async {
        app.until_blocked().await;
        let pay = "UPDATE orders SET status = 'PAID', ended_at = now();
            INSERT INTO payments (id, provider, reference, order_id, claimed_order, amount, currency, status, received_at)
            SELECT id, 'manual', 'bank', id, id, '9.50', 'USD', 'PAID', now() FROM orders;
            COMMIT";
        payer.batch_execute(pay).await.unwrap();
    };

    let (read, ()) = tokio::join!(admin.order(order.id()), pay_meanwhile);

    assert_eq!(read["status"] == "PAID", read["payments"].list().len() == 1, "{read}");
}
