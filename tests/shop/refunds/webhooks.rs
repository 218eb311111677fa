//! Refunds that a provider reports through `/webhooks/payment`.

use super::{
    WEBHOOK, money, paid_order, payment_event, post, record, refund_event, restocked_mugs,
};
use crate::{
    audit::assert_clean,
    orders::{shop_with_mugs, stock},
    support::*,
};

#[tokio::test]
async fn a_refund_that_races_with_its_payment_is_attached_once() {
    let (app, admin) = shop_with_mugs(&[WEBHOOK]).await;
    let mut ids = Vec::new();
    let mut events = Vec::new();
    for _ in 0..10 {
        let id = app.customer().place_order(&[("MUG", 1)]).await.id().to_owned();
        let refund = refund_event(&id, &format!("refund of {id}"), "4");
        events.extend([refund.clone(), payment_event(&id, &id, "9.50"), refund]);
        ids.push(id);
    }

    let answers = in_parallel(events.iter().map(|event| post(&admin, event))).await;

    assert!(answers.iter().all(|(status, _)| *status == 200), "{answers:?}");
    for id in ids {
        let order = money(&admin, &id).await;
        assert_eq!(
            (order["refunds"].list().len(), order["refundedTotal"]["amount"].text()),
            (1, "4.00")
        );
    }
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_refund_waits_for_its_payment_until_thirty_days_after_it_is_dismissed() {
    let (app, admin) = shop_with_mugs(&[WEBHOOK]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    for reference in ["open", "dismissed lately", "dismissed long ago"] {
        let answer = post(&admin, &refund_event(reference, reference, "1")).await;
        assert_eq!(answer, (200, json!({ "recorded": false })));
    }
    app.run_sql(
        "UPDATE refunds SET created_at = now() - interval '90 days';
         UPDATE payment_issues SET created_at = now() - interval '90 days', dismissed_at = CASE reference
             WHEN 'dismissed lately' THEN now() - interval '29 days'
             WHEN 'dismissed long ago' THEN now() - interval '31 days' END",
    )
    .await;

    let _pruning = app.start_instance().await;
    eventually_eq(async || app.count("SELECT count(*) FROM refunds").await, 2).await;
    for reference in ["open", "dismissed lately"] {
        post(&admin, &payment_event(order.id(), reference, "9.50")).await;
    }

    assert_eq!(money(&admin, order.id()).await["refunds"].list().len(), 2);
}

#[tokio::test]
async fn two_providers_may_use_one_reference_and_none_may_have_a_built_in_name() {
    let (_app, admin, order) = paid_order().await;
    let of = |provider: &str, mut event: Value| {
        event["data"]["provider"] = provider.into();
        event
    };
    let payment = payment_event(order.id(), "pay", "28.50");

    assert_eq!(post(&admin, &of("webhook", payment.clone())).await.1["status"], "PAID");
    post(&admin, &of("adyen", refund_event("pay", "back", "5"))).await;
    assert_eq!(post(&admin, &of("adyen", payment.clone())).await.1["refundReason"], "SECOND");
    for name in ["stripe", "Stripe", "manual", "sandbox", "free", "", "my bank", &"x".repeat(65)] {
        let (status, answer) = post(&admin, &of(name, payment.clone())).await;
        assert!(status == 400 && answer["error"].text().contains("provider"), "{name}: {answer}");
    }

    let fields = "payments { provider refundedTotal { amount } }";
    let expected = json!([
        { "provider": "webhook", "refundedTotal": { "amount": "0.00" } },
        { "provider": "adyen", "refundedTotal": { "amount": "5.00" } },
    ]);
    assert_eq!(admin.by_id("order", order.id(), fields).await["payments"], expected);
}

#[tokio::test]
async fn an_admin_adds_lines_to_a_providers_refund_and_it_counts_once_in_either_order() {
    let (app, admin, order) = paid_order().await;
    let payment = &order["payments"][0];

    post(&admin, &refund_event("pay", "webhook first", "9.50")).await;
    for reference in ["webhook first", "admin first"].repeat(2) {
        record(&admin, payment, reference, "9.50", restocked_mugs(1)).await.accepted();
        assert_eq!(post(&admin, &refund_event("pay", reference, "9.50")).await.1["recorded"], true);
    }

    let order = money(&admin, order.id()).await;
    assert_eq!(order["refundedTotal"]["amount"], "19.00");
    assert!(order["refunds"].list().iter().all(|refund| refund["lines"].list().len() == 1));
    assert_eq!(stock(&admin, "MUG").await, (9, 0));
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_providers_excess_is_stored_and_flagged_and_the_total_is_capped() {
    let (app, admin, order) = paid_order().await;
    let mut in_euros = refund_event("pay", "euros", "1");
    in_euros["data"]["currencyCode"] = "EUR".into();

    for event in
        [in_euros, refund_event("pay", "fits", "20"), refund_event("pay", "too much", "20")]
    {
        assert_eq!(post(&admin, &event).await.0, 200);
    }

    let order = money(&admin, order.id()).await;
    let flags =
        Vec::from_iter(order["refunds"].list().iter().map(|refund| refund["excess"] == true));
    assert_eq!(flags, [true, false, true]);
    assert_eq!(order["refundedTotal"]["amount"], "28.50");
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_refund_that_cannot_be_read_gets_400() {
    let (_app, admin, order) = paid_order().await;
    post(&admin, &refund_event("pay", "taken", "1")).await;

    for (event, cause) in [
        (refund_event("pay", "new", "-1"), "amount"),
        (refund_event("pay", "", "1"), "reference"),
        (refund_event("pay\0", "new", "1"), "reference"),
        (json!({ "type": "refund.succeeded", "data": {} }), "paymentReference"),
    ] {
        let (status, answer) = post(&admin, &event).await;
        assert!(status == 400 && answer["error"].text().contains(cause), "{status} {answer}");
    }

    assert_eq!(money(&admin, order.id()).await["refundedTotal"]["amount"], "1.00");
}
