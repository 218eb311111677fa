//! A packer's work on the dashboard: the list to ship, and the form for a parcel.

use super::{due, mugs, record};
use crate::{
    order_lines::{buy_prints, shop_with_hoodies},
    orders::payment_step::move_to,
    refunds::{self, paid_order, post, refund_event, written_off_mugs},
    support::*,
};

const TO_SHIP: &str = "/admin/orders/to-ship";

fn page_of(order: &Value) -> String {
    format!("/admin/orders/{}", order.id())
}

#[tokio::test]
async fn a_packer_works_through_the_list_oldest_first() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let dashboard = app.dashboard().await;
    let order = buy_prints(&app.customer(), &[("<b>Ann", 2), ("Bob", 1)]).await;
    app.customer().place_order(&[("MUG", 5)]).await;
    app.customer().buy(&[("MUG", 1)]).await;

    let list = dashboard.open(TO_SHIP).await;
    assert_eq!(list.text("#count"), "2 orders to ship");
    assert_eq!(
        list.texts(".packed"),
        [
            "2 × Hoodie HOOD Size: M Print: <b>Ann",
            "1 × Hoodie HOOD Size: M Print: Bob",
            "1 × Product MUG MUG"
        ]
    );
    let form = list.attribute(".to-ship .button", "href");
    let first = [
        ("reference", "box"),
        ("units-0", ""),
        ("trackingNumber", "SW1"),
        ("trackingUrl", "https://track.example/?n=1&c=2"),
    ];
    let list = dashboard.fill_in(&form, &first).await;
    assert_eq!(
        list.text("#notice.good"),
        "Recorded parcel box of order 100001, with 1 unit. Still to ship: 2 units."
    );
    assert_eq!(list.texts(".to-ship .badges .badge"), ["Partly shipped"]);
    assert_eq!(dashboard.fill_in(&form, &[]).await.text("#count"), "1 order to ship");

    let page = dashboard.open(&page_of(&order)).await;
    assert_eq!(page.texts("h1 .badge"), ["Paid", "Shipped"]);
    assert_eq!(page.attribute("#parcel-0 a", "href"), "https://track.example/?n=1&c=2");
    assert!(page.text("#timeline").contains("Fulfilled 2 units in parcel 100001-2"));
    assert!(page.texts("#parcel").is_empty());
    assert!(
        dashboard.open("/admin/audit?subject=100001").await.body.contains("1 unit in parcel box")
    );
    assert_eq!(due(&admin, order.id()).await, "FULFILLED [0, 0]");
}

#[tokio::test]
async fn the_form_shows_each_mistake_at_its_field_and_acts_once() {
    let (app, admin, order) = paid_order().await;
    let dashboard = app.dashboard().await;
    let form = dashboard.open(&format!("{}/parcel", page_of(&order))).await;
    let send =
        async |changes: &[(&str, &str)]| dashboard.submit(&form, "form.dialog", changes).await;
    let payment = &order["payments"][0];
    refunds::record(&admin, payment, "meanwhile", "9.50", written_off_mugs(1)).await.accepted();

    assert_eq!(send(&[]).await.text("#about-units-0"), "Of MUG, 2 can still be sent, and not 3.");
    assert_eq!(
        send(&[("units-0", "0")]).await.text(".problems"),
        "A parcel needs at least one unit."
    );
    assert_eq!(
        send(&[("trackingUrl", "javascript:alert(1)")]).await.text("#about-trackingUrl"),
        "Tracking link must be an http or https address."
    );
    assert!(send(&[("units-0", "1")]).await.text("#notice.good").starts_with("Recorded parcel"));
    assert!(
        send(&[("units-0", "1")]).await.text("#notice").starts_with("This form was sent before")
    );
    assert_eq!(due(&admin, order.id()).await, "DUE [1]");
}

#[tokio::test]
async fn a_refund_without_units_needs_attention_until_it_gets_them_or_nothing_is_due() {
    let (app, admin, order) = paid_order().await;
    let dashboard = app.dashboard().await;
    let alerts =
        async || dashboard.open("/admin").await.attributes("#attention a[href*=to-ship]", "href");
    app.customer().buy(&[("MUG", 1)]).await;
    post(&admin, &refund_event("pay", "vague", "9.50")).await;

    let list = dashboard.open(&alerts().await[0]).await;
    assert_eq!(list.texts(".to-ship .badges .badge"), ["Check before shipping", "Partly refunded"]);
    assert_eq!(list.texts(".packed").len(), 1);
    assert!(dashboard.open(&page_of(&order)).await.text("#doubt").contains("vague of $9.50"));
    let form = dashboard.open(&list.attribute(".to-ship .button", "href")).await;
    assert!(form.text(".warnings").starts_with("The refund vague of 9.50 USD names no units"));

    let payment = &order["payments"][0];
    refunds::record(&admin, payment, "vague", "9.50", written_off_mugs(1)).await.accepted();
    assert_eq!(alerts().await.len(), 0);
    post(&admin, &refund_event("pay", "postage", "1")).await;
    assert_eq!(alerts().await.len(), 1);
    record(&admin, order.id(), "box", mugs(2)).await.accepted();
    assert_eq!(alerts().await.len(), 0);
}

#[tokio::test]
async fn a_fully_refunded_order_does_not_look_like_one_to_ship() {
    let (app, admin, order) = paid_order().await;
    let dashboard = app.dashboard().await;
    let opened_before = dashboard.open(&format!("{}/parcel", page_of(&order))).await;

    post(&admin, &refund_event("pay", "all", "28.50")).await;

    let badges = ["Paid", "Refunded", "Nothing to ship"];
    let page = dashboard.open(&page_of(&order)).await;
    assert_eq!(page.texts("h1 .badge"), badges);
    assert!(page.texts("#parcel").is_empty());
    assert_eq!(dashboard.open("/admin/orders/all").await.texts(".orders .badge"), badges);
    assert!(
        dashboard.open(TO_SHIP).await.text("#list .empty").starts_with("Nothing is to be shipped")
    );
    let refused = dashboard.submit(&opened_before, "form.dialog", &[]).await;
    assert!(refused.text("form.dialog").contains("Do not ship it."));
    let reopened = dashboard.open(&format!("{}/parcel", page_of(&order))).await;
    assert!(
        reopened.text("main").contains("takes no parcel: nothing is due, as the money has gone")
    );
    assert_eq!(due(&admin, order.id()).await, "NOT_DUE [0]");
}

#[tokio::test]
async fn restocking_later_warns_if_it_makes_an_unsent_unit_due_again() {
    let (app, admin, order) = paid_order().await;
    record(&admin, order.id(), "box", mugs(2)).await.accepted();
    let payment = &order["payments"][0];
    refunds::record(&admin, payment, "back", "9.50", written_off_mugs(1)).await.accepted();
    let dashboard = app.dashboard().await;
    let form = dashboard.open(&page_of(&order)).await.attribute("#refunds .button", "href");

    let warned = dashboard.fill_in(&form, &[("restocked-0", "1")]).await;
    assert!(warned.text(".warnings").contains("the order has 1 unit more to ship"));
    assert_eq!(due(&admin, order.id()).await, "FULFILLED [0]");

    dashboard.submit(&warned, "form.dialog", &[]).await;
    assert_eq!(due(&admin, order.id()).await, "DUE [1]");
}

#[tokio::test]
async fn a_packer_is_warned_if_the_address_changes_while_the_form_is_open() {
    let (app, admin, order) = paid_order().await;
    let dashboard = app.dashboard().await;
    let path = dashboard.open(TO_SHIP).await.attribute(".to-ship .button", "href");
    let form = dashboard.open(&path).await;
    move_to(&admin, order.id(), "DE").await.accepted();

    let warned = dashboard.submit(&form, "form.dialog", &[]).await;
    assert!(warned.text(".warnings").starts_with("The address has changed"));
    assert_eq!(due(&admin, order.id()).await, "DUE [3]");

    dashboard.submit(&warned, "form.dialog", &[]).await;
    assert_eq!(due(&admin, order.id()).await, "FULFILLED [0]");
}
