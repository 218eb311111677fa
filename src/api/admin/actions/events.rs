//! Sending an event again, retrying and discarding those that the webhook has not taken, and
//! removing the webhook.

use axum::response::Response;
use uuid::Uuid;

use super::queues::QUEUES_PAGE;
use crate::{
    api::admin::{prelude::*, wording::event_in_words},
    domain::{
        audit_log::Action,
        event::{KEPT_DAYS, KeptEvent, Webhook},
    },
    ops::{instances, webhook},
};

fn name_of(event: &KeptEvent) -> String {
    event_in_words(&event.event_type, event.order_number().as_deref())
}

fn waiting_event_report(id: Uuid, done: String) -> ActionReport {
    ActionReport::done(done)
        .if_unchanged("This event was delivered or discarded already")
        .if_unchanged_say_who_did(id, &[Action::WebhookDiscarded])
}

/// A warning for an event that is due for the webhook, if no instance would post it.
async fn unserved_caveat(request: &AdminRequest) -> Result<Option<&'static str>> {
    let instances = instances::list(&request.app.db).await?;
    Ok((!webhook::is_served(&instances)).then_some(webhook::UNSERVED))
}

pub async fn resend(request: AdminRequest) -> Reply {
    let event = request.event().await?;
    let name = name_of(&event);
    let page = format!("/admin/queues/events/{}", event.id);
    let webhook = Webhook::find(&request.app.db).await?;
    let is_for_webhook = webhook.is_some_and(|webhook| webhook.gets(&event.event_type));
    let receivers = if is_for_webhook { "RabbitMQ and the webhook" } else { "RabbitMQ" };
    let dialog =
        Dialog::new(&request, format!("Send {name} again?"), "Send again", &page).about(format!(
            "It goes to {receivers} with the same id, so a receiver that has handled it should \
             ignore it."
        ));
    let act = async {
        let caveat = if is_for_webhook { unserved_caveat(&request).await? } else { None };
        request.app.events.resend(&request.actor(), event.id).await?;
        let done = format!("Sending {name} again, to {receivers}.");
        request.report(ActionReport::done(done).with_caveat(caveat), &page).await
    };
    dialog.answer(act).await
}

/// Retries the event that the `event` parameter names or, without one, every failing event.
pub async fn retry(request: AdminRequest) -> Response {
    let act = async {
        let events = &request.app.events;
        let caveat = unserved_caveat(&request).await?;
        let report = if let Some(id) = request.input.choice::<Uuid>("event")? {
            events.retry(&request.actor(), id).await?;
            waiting_event_report(id, "Posting 1 event again.".into())
        } else {
            let count = events.retry_all(&request.actor()).await?;
            ActionReport::done(format!("Posting {} again.", count.of("event")))
                .if_unchanged("No event is failing any more")
        };
        request.report(report.with_caveat(caveat), request.back_or(QUEUES_PAGE)).await
    };
    request.run_action(act).await
}

pub async fn discard(request: AdminRequest) -> Reply {
    let event = request.event().await?;
    let name = name_of(&event);
    let back = request.back_or(QUEUES_PAGE);
    let dialog = Dialog::new(&request, format!("Discard {name}?"), "Discard", back)
        .about(format!(
            "It is not posted to the webhook again, though an attempt that is under way may still \
             arrive. It stays under Events until it is {KEPT_DAYS} days old."
        ))
        .destructive();
    let act = async {
        request.app.events.discard(&request.actor(), event.id).await?;
        request.report(waiting_event_report(event.id, format!("Discarded {name}.")), back).await
    };
    dialog.answer(act).await
}

pub async fn remove_webhook(request: AdminRequest) -> Reply {
    let waiting = request.app.events.undelivered().await?.count;
    let dialog = Dialog::new(&request, "Remove the webhook?", "Remove webhook", QUEUES_PAGE)
        .about(format!(
            "This discards what waits for it, now {}, and queues nothing more. Events still go to \
             RabbitMQ, and stay under Events until they are {KEPT_DAYS} days old.",
            waiting.of("event")
        ))
        .destructive();
    let act = async {
        webhook::remove(&request.app.db, &request.actor()).await?;
        let report = ActionReport::done("Removed the webhook.")
            .if_unchanged("The webhook was removed already");
        request.report(report, QUEUES_PAGE).await
    };
    dialog.answer(act).await
}
