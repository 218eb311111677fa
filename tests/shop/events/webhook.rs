//! What all instances share of the webhook: that there is one, its types, and its pause.

use reqwest::StatusCode;

use super::{Receiver, undelivered};
use crate::{deployment::check::assert_must_fix, orders::shop_with_mugs, support::*};

const REMOVE: &str = "/admin/queues/webhook/remove";

/// Waits until this many instances have reported their settings.
async fn until_instances(app: &TestApp, count: i64) {
    eventually_eq(async || app.count("SELECT count(*) FROM instances").await, count).await;
}

#[tokio::test]
async fn an_instance_without_the_url_queues_for_the_webhook_until_that_is_removed() {
    let receiver = Receiver::start(Some(StatusCode::OK)).await;
    let (app, _) = shop_with_mugs(&[]).await;
    let dashboard = app.dashboard().await;
    let place_order = async || app.customer().place_order(&[("MUG", 1)]).await;
    place_order().await;
    assert_eq!(undelivered(&app).await, 0);

    let with_url = app.start_instance_with(&receiver.settings()).await;
    let order = place_order().await;
    eventually_eq(async || receiver.requests(), 1).await;
    assert!(receiver.bodies().first().unwrap().contains(order.id()));
    until_instances(&app, 2).await;
    let refused = dashboard.fill_in(REMOVE, &[]).await;
    assert!(refused.text("form.dialog").contains("still has RUSHCART_EVENT_WEBHOOK_URL"));

    with_url.terminate().await;
    until_instances(&app, 1).await;
    place_order().await;
    assert_eq!(undelivered(&app).await, 1);
    assert!(dashboard.open("/admin").await.text("#attention").contains("no instance with workers"));
    assert_must_fix(&app.run(&["check"]).await, &["RUSHCART_EVENT_WEBHOOK_URL"]);

    let link = dashboard.open("/admin/queues").await.attribute("#remove-webhook", "href");
    assert!(dashboard.open(&link).await.text("form.dialog").contains("now 1 event,"));
    let removed = dashboard.fill_in(&link, &[]).await;
    assert!(removed.text("#webhook .empty").starts_with("The shop has no webhook."));
    assert_eq!(dashboard.open("/admin/audit").await.text(".name b"), "Webhook removed");
    place_order().await;
    assert_eq!(undelivered(&app).await, 0);
    assert_eq!(app.count("SELECT count(*) FROM events").await, 4);
}

#[tokio::test]
async fn the_webhook_gets_only_its_types_from_every_instance_and_the_log_has_all() {
    let receiver = Receiver::start(Some(StatusCode::OK)).await;
    let (app, admin) = shop_with_mugs(&[]).await;
    let types = ("RUSHCART_EVENT_WEBHOOK_TYPES", "order.paid, order.refunded");
    let [url, secret] = receiver.settings();
    let _with_url = app.start_instance_with(&[url, secret, types]).await;

    app.customer().buy(&[("MUG", 1)]).await;
    let events = super::log::Reader::new(&admin).catch_up().await;
    admin.act_on("eventResend", events[0].id(), "").await.accepted();

    eventually_eq(async || undelivered(&app).await, 0).await;
    assert_eq!((events.len(), receiver.requests()), (2, 1));
    assert!(receiver.bodies().first().unwrap().contains(events[1].id()));
    let page = app.dashboard().await.open("/admin/queues").await;
    assert_eq!(page.text("#webhook-types"), "The webhook gets only order.paid, order.refunded.");
    let mistyped = app.run(&["serve", "--event-webhook-types", "order.payed"]).await.failure();
    assert!(mistyped.contains("not one of the event types"), "{mistyped}");
}

#[tokio::test]
async fn a_pause_holds_every_instance_lists_what_it_holds_and_ends_with_a_retry_or_a_success() {
    let receiver = Receiver::start(None).await;
    let (app, _) = receiver.shop().await;
    let second = app.start_instance().await;
    let dashboard = app.dashboard().await;
    let hold_a_purchase = async || {
        receiver.answer.send_replace(Some(StatusCode::SERVICE_UNAVAILABLE));
        app.customer().place_order(&[("MUG", 1)]).await;
        let refused = "SELECT count(*) FROM webhook_deliveries WHERE attempts = 1";
        eventually_eq(async || app.count(refused).await, 1).await;
        receiver.answer.send_replace(Some(StatusCode::OK));
        app.customer().on(&second).buy(&[("MUG", 1)]).await;

        let page = dashboard.open("/admin/queues").await;
        assert_eq!(page.texts("#webhook li b"), ["order.created", "order.created", "order.paid"]);
        assert!(page.texts("#webhook .reason").iter().all(|reason| reason.contains("503")));
        assert!(page.text("#paused").starts_with("New events are held until"));
        assert!(dashboard.open("/admin").await.text("#attention").contains("asked for a pause"));
        page
    };

    for (button, notice) in [
        ("#webhook header form", "Posting 3 events again."),
        ("#webhook li form", "Posting 1 event again."),
    ] {
        let page = hold_a_purchase().await;
        assert_eq!(dashboard.submit(&page, button, &[]).await.text("#notice"), notice);
        eventually_eq(async || undelivered(&app).await, 0).await;
    }

    hold_a_purchase().await;
    app.run_sql("UPDATE webhook_deliveries SET next_attempt_at = now() WHERE attempts > 0").await;
    eventually_eq(async || undelivered(&app).await, 0).await;
    assert_eq!(receiver.requests(), 3 * 4);
}
