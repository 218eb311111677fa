//! Money that matches no order or payment.

use super::{dismiss, issues, open_issues};
use crate::{
    audit::assert_clean,
    orders::{act, faults, shop_with_mugs, timeline},
    refunds::stripe::{self, STRIPE},
    support::*,
};

async fn begin(admin: &Client, order: &Value, reference: &str) -> Value {
    let input = format!("input: {{ reference: {reference:?}, requireAddress: false }}");
    act(admin, "orderPaymentBegin", order.id(), &input).await
}

async fn assign(admin: &Client, reference: &str, order: Option<&str>) -> Value {
    let document = format!(
        "mutation($reference: String!, $order: ID) {{
            paymentAssign(reference: $reference, orderId: $order) {{ order {{ status }} {USER_ERRORS} }} }}"
    );
    admin.call(&document, json!({ "reference": reference, "order": order })).await
}

#[tokio::test]
async fn a_payment_that_arrives_before_it_is_begun_pays_the_order_when_it_is() {
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    stripe::send(&admin, &stripe::intent("pi_saved", 950, None)).await;
    assert_eq!(open_issues(&admin).await, ["UNMATCHED_PAYMENT pi_saved 9.50"]);

    for _ in 0..2 {
        assert_eq!(begin(&admin, &order, "pi_saved").await.accepted()["order"]["status"], "PAID");
    }

    assert_eq!(
        stripe::send(&admin, &stripe::intent("pi_saved", 950, None)).await["status"],
        "PAID"
    );
    assert_eq!(timeline(&admin, order.id()).await, ["CREATED", "PAYMENT_BEGUN", "PAID"]);
    assert!(open_issues(&admin).await.is_empty());
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_payment_that_races_with_its_beginning_or_with_an_event_that_names_its_order_pays_once() {
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;

    for round in 0..10 {
        let order = app.customer().place_order(&[("MUG", 1)]).await;
        let reference = format!("pi_{round}");
        let nameless = stripe::intent(&reference, 950, None);
        let name_the_order = async {
            if round % 2 == 0 {
                begin(&admin, &order, &reference).await.accepted()
            } else {
                stripe::send(&admin, &stripe::intent(&reference, 950, Some(order.id()))).await
            }
        };
        tokio::join!(stripe::send(&admin, &nameless), name_the_order);
        stripe::send(&admin, &nameless).await;
        assert_eq!(admin.order(order.id()).await["paymentStatus"], "PAID");
    }

    assert!(open_issues(&admin).await.is_empty());
    assert_eq!(app.count("SELECT count(*) FROM payments").await, 10);
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_payment_that_nothing_matches_needs_attention_and_an_admin_assigns_it() {
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;
    let dashboard = app.dashboard().await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    app.customer().place_order(&[("MUG", 2)]).await;
    stripe::send(&admin, &stripe::intent("pi_<b>", 950, None)).await;
    app.run_sql("UPDATE payment_issues SET created_at = now() - interval '1 minute'").await;

    let overview = dashboard.open("/admin").await;
    assert_eq!(
        overview.text("#attention li"),
        "To do 1 payment issue must be looked at. See issues"
    );
    let list = dashboard.open(&overview.attribute("#attention a", "href")).await;
    let form = list.attribute(".assign", "href");
    let unknown = dashboard.fill_in(&form, &[("orderId", "7")]).await;
    assert_eq!(unknown.text("#about-orderId"), "There is no order with this number.");
    let other = dashboard.fill_in(&form, &[("orderId", "100002")]).await;
    assert!(other.text(".warnings").starts_with("The total of order 100002 is 19.00 USD"));
    let assigned = dashboard.fill_in(&form, &[("orderId", "100001")]).await;

    assert_eq!(assigned.text("#notice.good"), "Paid order 100001 with 9.50 USD (pi_<b>).");
    assert!(assigned.text("#list .empty").starts_with("All money is accounted for."));
    assert_eq!(admin.order(order.id()).await["status"], "PAID");
    assert_clean(&app).await;
}

#[tokio::test]
async fn assigning_a_payment_can_be_repeated_and_without_an_order_makes_it_due() {
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    for reference in ["pi_order", "pi_stray"] {
        stripe::send(&admin, &stripe::intent(reference, 950, None)).await;
    }

    assert_eq!(faults(&assign(&admin, "pi_order", Some("no order")).await), ["NOT_FOUND orderId"]);
    for _ in 0..2 {
        let paid = assign(&admin, "pi_order", Some(order.id())).await.accepted();
        assert_eq!(paid["order"]["status"], "PAID");
        assign(&admin, "pi_stray", None).await.accepted();
    }

    assert_eq!(
        faults(&assign(&admin, "pi_stray", Some(order.id())).await),
        ["NOT_FOUND reference"]
    );
    let due =
        admin.call("{ payments(status: REFUND_DUE) { nodes { reference } } }", json!({})).await;
    assert_eq!(due["nodes"], json!([{ "reference": "pi_stray" }]));
    assert!(open_issues(&admin).await.is_empty());
}

#[tokio::test]
async fn another_systems_payment_takes_its_refunds_and_disputes_off_the_list_in_either_order() {
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;
    for event in [
        stripe::refund("pi_labelled", "re_early", 100, "succeeded", 1),
        stripe::intent("pi_labelled", 500, Some("WC-48213")),
        stripe::dispute("pi_labelled", 400, "lost", 2),
        stripe::intent("pi_nameless", 700, None),
        stripe::refund("pi_nameless", "re_nameless", 700, "succeeded", 1),
        stripe::dispute("pi_never_seen", 300, "lost", 2),
    ] {
        stripe::send(&admin, &event).await;
    }
    let never_seen = "UNMATCHED_DISPUTE dp_pi_never_seen 3.00";
    assert_eq!(
        open_issues(&admin).await,
        ["UNMATCHED_PAYMENT pi_nameless 7.00", "UNMATCHED_REFUND re_nameless 7.00", never_seen]
    );

    let nameless = issues(&admin, false).await.pop().unwrap();
    for _ in 0..2 {
        dismiss(&admin, &nameless).await;
        stripe::send(&admin, &stripe::intent("pi_nameless", 700, None)).await;
    }

    assert_eq!(open_issues(&admin).await, [never_seen]);
    assert_eq!(issues(&admin, true).await.len(), 5);
    let logged = "SELECT count(*) FROM audit_log WHERE action = 'PAYMENT_ISSUE_DISMISSED'";
    assert_eq!(app.count(logged).await, 1);
    assert_clean(&app).await;
}

#[tokio::test]
async fn dismissing_all_unmatched_money_leaves_what_came_after_the_form_was_opened() {
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;
    let dashboard = app.dashboard().await;
    for reference in ["pi_1", "pi_2"] {
        stripe::send(&admin, &stripe::intent(reference, 100, None)).await;
    }
    let list = dashboard.open("/admin/orders/issues").await;
    let form = dashboard.open(&list.attribute("#dismiss-unmatched", "href")).await;
    stripe::send(&admin, &stripe::intent("pi_3", 100, None)).await;

    let done = dashboard.submit(&form, "form.dialog", &[]).await;

    assert!(form.text("form.dialog").contains("This dismisses 2 issues"));
    assert_eq!(done.text("#notice.good"), "Dismissed 2 issues.");
    assert_eq!(open_issues(&admin).await, ["UNMATCHED_PAYMENT pi_3 1.00"]);
}

#[tokio::test]
async fn a_payment_is_dismissed_whether_its_first_or_its_second_event_names_another_systems_order()
{
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;

    for (payment, is_session_first) in [("pi_1", true), ("pi_2", false)] {
        let object = json!({
            "id": format!("cs_{payment}"), "payment_intent": payment, "payment_status": "paid",
            "amount_total": 500, "currency": "usd", "metadata": { "order_id": "wc_17" }
        });
        let mut events = [
            stripe::intent(payment, 500, None),
            stripe::refund(payment, &format!("re_{payment}"), 100, "succeeded", 1),
            json!({ "type": "checkout.session.completed", "data": { "object": object } }),
        ];
        if is_session_first {
            events.reverse();
        }
        for event in &events {
            stripe::send(&admin, event).await;
        }
        assert!(open_issues(&admin).await.is_empty(), "{payment}");
    }

    assert_eq!(issues(&admin, true).await.len(), 4);
    assert_clean(&app).await;
}
