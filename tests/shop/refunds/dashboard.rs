//! A paid order on the dashboard: refunding it, and correcting its address.

use super::{money, paid_order, post, record, refund_event, written_off_mugs};
use crate::{
    audit::assert_clean,
    orders::{mark_paid, payment_step::move_to, stock},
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
    assert_eq!(send("19", "2", "1").await.text("#notice"), "Recorded refund <b>R, of 19.00 USD.");
    let again = send("19", "2", "1").await;

    assert!(again.text("#notice.plain").starts_with("This form was sent before"));
    assert_eq!(again.texts("h1 .badge"), ["Paid", "Partly refunded", "To ship"]);
    assert_eq!(again.texts(".refunds td.wrap small"), ["1 × MUG, back in stock", "1 × MUG"]);
    assert_eq!(stock(&admin, "MUG").await, (8, 0));
}

#[tokio::test]
async fn an_order_offers_only_the_forms_that_can_still_do_something() {
    let (app, admin, order) = paid_order().await;
    let dashboard = app.dashboard().await;
    let path = format!("/admin/orders/{}", order.id());
    let refund_form = dashboard.open(&path).await.attribute("#refund", "href");
    let offered = |page: &Page| page.texts("#refund, #refunds .button");
    post(&admin, &refund_event("pay", "all", "28.50")).await;

    let refunded = dashboard.open(&path).await;
    assert_eq!(offered(&refunded), ["Add units"]);
    let blocked = dashboard.open(&refund_form).await;
    assert_eq!(blocked.text("#blocked"), "All of this payment has been refunded.");
    assert!(blocked.texts("form.dialog button, .field").is_empty());

    let units_form = refunded.attribute("#refunds .button", "href");
    let too_few = dashboard.fill_in(&units_form, &[("refunded-0", "2")]).await;
    assert_eq!(
        too_few.text(".warnings p"),
        "19.00 USD was paid for these units, but the refund is 28.50 USD."
    );
    let named = dashboard.fill_in(&units_form, &[("refunded-0", "3"), ("restocked-0", "1")]).await;
    assert_eq!(offered(&named), ["Restock"]);

    let restock_form = named.attribute("#refunds .button", "href");
    let fewer = dashboard.fill_in(&restock_form, &[("restocked-0", "0")]).await;
    assert_eq!(fewer.text(".error"), "Units back in stock must be from 1 to 3, not 0.");
    let restocked = dashboard.fill_in(&restock_form, &[("restocked-0", "3")]).await;
    assert_eq!(restocked.text("#notice.good"), "Put 2 × MUG back in stock.");
    assert!(offered(&restocked).is_empty());
    assert_eq!(stock(&admin, "MUG").await, (10, 0));
    assert_clean(&app).await;
}

#[tokio::test]
async fn two_admins_who_restock_the_same_return_put_its_units_back_once() {
    let (app, admin, order) = paid_order().await;
    record(&admin, &order["payments"][0], "back", "19", written_off_mugs(2)).await.accepted();
    let first = app.dashboard().await;
    let second = app.dashboard_with("orders").await;
    let page = first.open(&format!("/admin/orders/{}", order.id())).await;
    let path = page.attribute("#refunds .button", "href");
    let outdated = second.open(&path).await;

    first.fill_in(&path, &[("restocked-0", "1")]).await;
    let late = second.submit(&outdated, "form.dialog", &[("restocked-0", "1")]).await;

    let notice = late.text("#notice.plain");
    assert!(
        notice.starts_with(&format!("These units were restocked already, by {ADMIN}")),
        "{notice}"
    );
    assert_eq!(stock(&admin, "MUG").await, (8, 0));
}

#[tokio::test]
async fn the_forms_write_amounts_in_full_and_do_not_take_a_way_in_for_a_provider() {
    let (app, admin, order) = paid_order().await;
    let dashboard = app.dashboard().await;
    mark_paid(&admin, order.id(), "28.50", "by bank").await;
    let page = dashboard.open(&format!("/admin/orders/{}", order.id())).await;

    let mark = dashboard.open(&page.attribute("#payments .button", "href")).await;
    let typed = [("reference", "back"), ("amount", "9.9")];
    let recorded = dashboard.fill_in(&page.attribute("#refund", "href"), &typed).await;

    assert_eq!(
        mark.text(".dialog .quiet"),
        "Rushcart moves no money. First give 28.50 USD (by bank) back the way that it came."
    );
    assert_eq!(recorded.text("#notice"), "Recorded refund back, of 9.90 USD.");
    assert_eq!(recorded.texts("#payments td.number"), ["$28.50 $9.90 refunded", "$28.50"]);
}

#[tokio::test]
async fn a_providers_excess_needs_attention_and_leads_to_its_order() {
    let (app, admin, _) = paid_order().await;
    let dashboard = app.dashboard().await;
    post(&admin, &refund_event("pay", "too much", "30")).await;

    let overview = dashboard.open("/admin").await;
    let list = dashboard.open(&overview.attribute("#attention a", "href")).await;
    let order = dashboard.open(&list.attribute("#excess tbody a", "href")).await;

    assert_eq!(order.texts(".refunds .badges :not(a)"), ["Succeeded", "More than was paid"]);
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
