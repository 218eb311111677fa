//! Messages and events that need a person.

use reqwest::StatusCode;

use super::{BackOffice, start};
use crate::{events::Receiver, support::*};

#[tokio::test]
async fn a_message_that_cannot_be_read_is_dead_lettered_again_after_a_retry_and_can_be_discarded() {
    let BackOffice { app, dashboard, .. } = start().await;
    app.run_sql("INSERT INTO outbox (route, is_event, body) VALUES ('merges', false, '<b>x</b>')")
        .await;
    let dead_letters = async || {
        let page = dashboard.open("/admin/queues").await;
        (page.texts("#set-aside pre") == ["<b>x</b>"]).then_some(page)
    };

    let first = eventually_some("the message to become a dead letter", dead_letters).await;
    assert!(dashboard.open("/admin").await.text("#attention").contains("1 message kept failing"));
    let retried = dashboard.submit(&first, "#set-aside form", &[]).await;
    assert_eq!(retried.text("#notice"), "Sent a message to merges again.");

    let second = eventually_some("it to fail again", dead_letters).await;
    let dialog = dashboard.open(&second.attribute("#set-aside .cautious", "href")).await;
    assert!(dialog.text(".dialog .quiet").starts_with("The message of merges that last failed at"));
    let discarded = dashboard.submit(&dialog, "form.dialog", &[]).await;
    assert!(discarded.texts("#set-aside li").is_empty());
    let too_late = dashboard.submit(&second, "#set-aside form", &[]).await.text("#notice.plain");
    assert!(too_late.contains(&format!("discarded already, by {ADMIN} at")), "{too_late}");
}

#[tokio::test]
async fn a_retry_warns_when_no_instance_can_post_the_event() {
    let BackOffice { app, dashboard, .. } = start().await;
    app.admin().await.create_product("CUP", "1", 1).await;
    app.run_sql("INSERT INTO event_webhook DEFAULT VALUES").await;
    app.customer().place_order(&[("CUP", 1)]).await;
    app.run_sql("UPDATE webhook_deliveries SET attempts = 1").await;

    let page = dashboard.open("/admin/queues").await;
    let retried = dashboard.submit(&page, "#webhook li form", &[]).await;

    assert!(retried.text("#notice.warn").contains("RUSHCART_EVENT_WEBHOOK_URL"));
}

#[tokio::test]
async fn a_failing_webhook_shows_its_reason_and_its_event_can_be_retried_and_discarded() {
    let receiver = Receiver::start(Some(StatusCode::NOT_FOUND)).await;
    let (app, _) = receiver.shop().await;
    let dashboard = app.dashboard().await;
    app.customer().place_order(&[("MUG", 1)]).await;

    let page = eventually_some("the event to fail", async || {
        let page = dashboard.open("/admin/queues").await;
        (page.texts("#webhook li b") == ["order.created"]).then_some(page)
    })
    .await;
    assert!(page.text("#webhook .reason").contains("404"));

    // The second retry comes while the attempt of the first hangs.
    receiver.answer.send_replace(None);
    for _ in 0..2 {
        let page = dashboard.open("/admin/queues").await;
        let before = receiver.requests();
        let retried = dashboard.submit(&page, "#webhook li form", &[]).await;
        assert_eq!(retried.text("#notice"), "Posting 1 event again.");
        eventually("the event to be posted", async || receiver.requests() > before).await;
    }

    let dialog = dashboard.open(&page.attribute("#webhook .cautious", "href")).await;
    assert!(dialog.text(".dialog .quiet").contains("under way may still arrive"));
    let discarded = dashboard.submit(&dialog, "form.dialog", &[]).await;
    assert_eq!(discarded.text("#notice"), "Discarded order.created of order 100001.");
    assert_eq!(
        dashboard.open("/admin/audit").await.text(".name small"),
        "order.created of order 100001"
    );
    assert_eq!(app.count("SELECT count(*) FROM webhook_deliveries").await, 0);
}
