//! A paid order on the dashboard: refunding it, and correcting its address.

use super::{money, paid_order, post, refund_event};
use crate::{
    orders::{payment_step::move_to, stock},
    support::*,
};

#[tokio::test]
async fn a_refund_form_that_is_sent_twice_records_and_restocks_once_and_says_so() {
    let (app, admin, order) = paid_order().await;
    let dashboard = app.dashboard().await;
    let page = dashboard.open(&format!("/admin/orders/{}", order.id())).await;
    let form = dashboard.open(&page.attribute("#refund", "href")).await;
    let send = async |amount, refunded, restocked| {
        let fields = [
            ("reference", "<b>R"),
            ("amount", amount),
            ("refunded-0", refunded),
            ("restocked-0", restocked),
        ];
        dashboard.submit(&form, "form.dialog", &fields).await
    };

    assert_eq!(
        send("99", "", "").await.text("#about-amount"),
        "Only 28.50 USD of this payment is left to refund."
    );
    assert_eq!(
        send("19", "4", "").await.text("#about-refunded-0"),
        "Units refunded must be from 0 to 3, not 4."
    );
    assert!(send("19", "1", "2").await.text("#about-restocked-0").starts_with("Only units"));
    assert_eq!(send("19", "2", "1").await.text("#notice"), "Recorded refund <b>R, of 19 USD.");
    let again = send("19", "2", "1").await;

    assert!(again.text("#notice.plain").starts_with("This form was sent before"));
    assert_eq!(again.texts("h1 .badge"), ["Paid", "Partly refunded", "To ship"]);
    assert_eq!(again.texts(".refunds td.wrap small"), ["1 × MUG, back in stock", "1 × MUG"]);
    assert_eq!(stock(&admin, "MUG").await, (8, 0));
}

#[tokio::test]
async fn a_providers_excess_needs_attention_and_leads_to_its_order() {
    let (app, admin, _) = paid_order().await;
    let dashboard = app.dashboard().await;
    post(&admin, &refund_event("pay", "too much", "30")).await;

    let overview = dashboard.open("/admin").await;
    let list = dashboard.open(&overview.attribute("#attention a", "href")).await;
    let order = dashboard.open(&list.attribute("#excess tbody a", "href")).await;

    assert_eq!(order.text(".refunds tbody td:nth-child(3)"), "Succeeded More than was paid");
}

#[tokio::test]
async fn an_address_form_does_not_undo_a_change_that_was_made_meanwhile() {
    let (app, admin, order) = paid_order().await;
    let dashboard = app.dashboard().await;
    let path = format!("/admin/orders/{}/address", order.id());
    let typed =
        [("name", "Ann"), ("line-0", "1 High St"), ("city", "Leeds"), ("countryCode", "gb")];
    let outdated = dashboard.open(&path).await;
    move_to(&admin, order.id(), "DE").await.accepted();
    let before = money(&admin, order.id()).await;

    let refused = dashboard.submit(&outdated, "form.dialog", &typed).await;
    assert!(refused.text(".problems").starts_with("The order has changed"));
    assert_eq!(money(&admin, order.id()).await, before);

    assert!(
        dashboard.fill_in(&path, &typed).await.text("#details").contains("Ann 1 High St Leeds GB")
    );
    let unchanged = dashboard.fill_in(&path, &[]).await;
    assert_eq!(unchanged.text("#notice.plain"), "The address is as it was. Nothing was changed.");
}
