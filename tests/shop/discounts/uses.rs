//! A code's uses are held, paid and given back as stock is, and never pass its caps.

use super::*;
use crate::audit::{assert_clean, complaints};
use crate::orders::{make_overdue, mark_paid};

/// Lets the expiry worker end the order.
async fn expire(app: &TestApp, id: &str) {
    app.run_sql(&format!("UPDATE orders SET expires_at = now() WHERE id = '{id}'")).await;
    let expired = format!("SELECT count(*) FROM orders WHERE id = '{id}' AND status = 'EXPIRED'");
    eventually_eq(async || app.count(&expired).await, 1).await;
}

/// Pays for one mug at a tenth off, and returns the order's status.
async fn pay_late(admin: &Client, id: &str) -> Value {
    mark_paid(admin, id, "8.55", &unique("transfer")).await;
    admin.order(id).await["status"].take()
}

#[tokio::test]
async fn a_rush_on_two_instances_gets_exactly_the_codes_uses() {
    let (app, admin) = shop().await;
    let second = app.instance.start_twin().await;
    save(&admin, json!({ "code": "FIRST10", "percent": "10", "maxUses": 10 })).await;
    let instances = [&app.instance, &second].into_iter().cycle().take(60);
    let shoppers = Vec::from_iter(instances.map(|instance| app.customer().on(instance)));
    in_parallel(shoppers.iter().map(|shopper| mug_with_code(shopper, "FIRST10"))).await;

    let answers = in_parallel(shoppers.iter().map(Client::checkout)).await;

    let discounted = answers.iter().filter(|answer| answer["order"]["total"]["amount"] == "8.55");
    let refused = answers.iter().filter(|it| it.user_error_codes() == ["DISCOUNT_NOT_APPLICABLE"]);
    assert_eq!([discounted.count(), refused.count()], [10, 50]);
    assert_eq!(uses_of(&admin, "FIRST10").await, [10, 0]);
    assert_eq!(admin.stock_level("MUG").await["reserved"], 10);
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_use_comes_back_when_an_unpaid_order_ends_and_not_with_a_refund() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "ONE", "percent": "10", "maxUses": 1 })).await;
    let [first, second, third] = [(); 3].map(|()| app.customer());
    let cancelled = order_with_code(&first, "ONE").await;
    mug_with_code(&second, "ONE").await;
    eventually_eq(async || problem_of(&second).await, "USED_UP").await;

    first.order_cancel(&cancelled).await.accepted();
    eventually_eq(async || problem_of(&second).await, Value::Null).await;
    expire(&app, second.checkout().await.accepted()["order"].id()).await;
    assert_eq!(uses_of(&admin, "ONE").await, [0, 0]);

    let paid = order_with_code(&third, "ONE").await;
    let paid = third.order_pay_sandbox(&paid).await.accepted();
    let refund = "mutation($id: ID!) {
        refundRecord(input: { paymentId: $id, reference: \"r\", amount: \"8.55\" }) { userErrors { code } } }";
    admin.call(refund, json!({ "id": paid["order"]["payments"][0]["id"] })).await.accepted();
    assert_eq!(uses_of(&admin, "ONE").await, [0, 1]);
}

#[tokio::test]
async fn a_cap_per_customer_counts_their_unpaid_and_paid_orders_and_nobody_elses() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "TWICE", "percent": "10", "maxUsesPerCustomer": 2 })).await;
    let customer = app.customer();
    customer.order_pay_sandbox(&order_with_code(&customer, "TWICE").await).await.accepted();
    let unpaid = order_with_code(&customer, "TWICE").await;

    mug_with_code(&customer, "TWICE").await;

    assert_eq!(problem_of(&customer).await, "ALREADY_USED");
    assert_eq!(customer.checkout().await.user_error_codes(), ["DISCOUNT_NOT_APPLICABLE"]);
    order_with_code(&app.customer(), "TWICE").await;
    customer.order_cancel(&unpaid).await.accepted();
    eventually_eq(async || problem_of(&customer).await, Value::Null).await;
    customer.checkout().await.accepted();
}

#[tokio::test]
async fn a_late_payment_takes_the_use_again_even_if_the_code_has_ended() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "TWO", "percent": "10", "maxUses": 2 })).await;
    let expired = order_with_code(&app.customer(), "TWO").await;
    let overdue = order_with_code(&app.customer(), "TWO").await;
    expire(&app, &expired).await;
    make_overdue(&app, &overdue).await;
    save(&admin, json!({ "code": "TWO", "active": false, "endsAt": seconds_from_now(-1) })).await;

    assert_eq!(pay_late(&admin, &expired).await, "PAID");
    assert_eq!(pay_late(&admin, &overdue).await, "PAID");
    assert_eq!(uses_of(&admin, "TWO").await, [0, 2]);
}

#[tokio::test]
async fn a_late_payment_is_owed_back_if_its_use_would_pass_either_cap() {
    let (app, admin) = shop().await;

    for cap in ["maxUses", "maxUsesPerCustomer"] {
        save(&admin, json!({ "code": cap, "percent": "10", cap: 1 })).await;
        let customer = app.customer();
        let late = order_with_code(&customer, cap).await;
        expire(&app, &late).await;
        order_with_code(&customer, cap).await;

        assert_eq!(pay_late(&admin, &late).await, "EXPIRED", "{cap}");
        assert_eq!(admin.order(&late).await["paymentStatus"], "REFUND_DUE");
        assert_eq!(uses_of(&admin, cap).await, [1, 0]);
    }
    assert_clean(&app).await;
}

#[tokio::test]
async fn lowering_a_cap_below_the_uses_stops_new_orders_and_lets_the_others_be_paid() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "FEW", "percent": "10", "maxUses": 5 })).await;
    let customer = app.customer();
    let paid = order_with_code(&customer, "FEW").await;
    let cancelled = order_with_code(&customer, "FEW").await;

    save(&admin, json!({ "code": "FEW", "maxUses": 1 })).await;

    customer.order_pay_sandbox(&paid).await.accepted();
    customer.order_cancel(&cancelled).await.accepted();
    mug_with_code(&customer, "FEW").await;
    assert_eq!(customer.checkout().await.user_error_codes(), ["DISCOUNT_NOT_APPLICABLE"]);
    save(&admin, json!({ "code": "FEW", "maxUses": null })).await;
    customer.checkout().await.accepted();
}

#[tokio::test]
async fn a_locked_code_holds_up_only_the_checkouts_that_have_it() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "BUSY", "percent": "10" })).await;
    let with_code = app.customer();
    mug_with_code(&with_code, "BUSY").await;
    let locker = app.postgres().await;
    locker.batch_execute("BEGIN; SELECT FROM discount_codes FOR UPDATE").await.unwrap();

    let (waited, ()) = tokio::join!(with_code.checkout(), async {
        app.customer().place_order(&[("MUG", 1)]).await;
        locker.batch_execute("COMMIT").await.unwrap();
    });

    assert_eq!(waited.accepted()["order"]["total"]["amount"], "8.55");
}

#[tokio::test]
async fn the_audit_names_a_code_whose_counts_are_not_its_orders() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "OFF", "percent": "10" })).await;
    order_with_code(&app.customer(), "OFF").await;
    assert_clean(&app).await;

    for damage in [
        "UPDATE discount_codes SET held = 0",
        "UPDATE discount_codes SET held = 1, used = 1",
        "DELETE FROM discount_codes",
    ] {
        app.run_sql(damage).await;
        let (checks, report) = complaints(&app).await;
        assert_eq!(checks, "discount", "{damage}");
        assert!(report.contains("code OFF"), "{report}");
    }
}
