//! Retrying and discarding the messages and events that keep failing.

use axum::response::Response;
use uuid::Uuid;

use crate::{
    api::admin::{action_report::none_if_not_found, prelude::*, wording::event_in_words},
    common::error::Server,
    domain::audit_log::Action,
    ops::dead_letters,
};

const QUEUES_PAGE: &str = "/admin/queues";

fn message_report(id: &str, done: String) -> ActionReport {
    ActionReport::done(done)
        .if_unchanged("This message was retried or discarded already")
        .if_unchanged_say_who_did(id, &[Action::MessageRetried, Action::MessageDiscarded])
}

fn event_report(id: Uuid, done: String) -> ActionReport {
    ActionReport::done(done)
        .if_unchanged("This event was delivered or discarded already")
        .if_unchanged_say_who_did(id, &[Action::WebhookDiscarded])
}

pub async fn retry_message(request: AdminRequest) -> Response {
    let act = async {
        let id = request.input.text("message");
        let queue =
            none_if_not_found(dead_letters::retry(&request.app, &request.actor(), id).await)?;
        let done = format!("Sent a message to {} again.", queue.unwrap_or_default());
        let is_broker_down = request.down().contains(&Server::RabbitMq);
        let caveat = is_broker_down.then_some("It waits until RabbitMQ is back.");
        request
            .report(message_report(id, done).with_caveat(caveat), request.back_or(QUEUES_PAGE))
            .await
    };
    request.run_action(act).await
}

pub async fn discard_message(request: AdminRequest) -> Reply {
    let back = request.back_or(QUEUES_PAGE);
    let dialog = Dialog::new(&request, "Discard this message?", "Discard", back)
        .about(
            "It is deleted for good. \
             Merges and tickets that are still unfinished are sent again by themselves.",
        )
        .destructive();
    let act = async {
        let id = request.input.text("message");
        let queue =
            none_if_not_found(dead_letters::discard(&request.app, &request.actor(), id).await)?;
        let done = format!("Discarded a message of {}.", queue.unwrap_or_default());
        request.report(message_report(id, done), back).await
    };
    dialog.answer(act).await
}

/// Retries the event that the `event` parameter names or, without one, every failing event.
pub async fn retry_events(request: AdminRequest) -> Response {
    let act = async {
        let id: Option<Uuid> = request.input.choice("event")?;
        let events = request.app.events.retry(&request.actor(), id).await?;
        let done = format!("Posting {} again.", events.of("event"));
        let report = match id {
            Some(id) => event_report(id, done),
            None => ActionReport::done(done).if_unchanged("No event is failing any more"),
        };
        request.report(report, request.back_or(QUEUES_PAGE)).await
    };
    request.run_action(act).await
}

pub async fn discard_event(request: AdminRequest) -> Reply {
    let id: Uuid = request.id();
    let back = request.back_or(QUEUES_PAGE);
    let event = request.app.events.waiting(id).await?;
    let name = event.map_or("this event".into(), |event| {
        event_in_words(&event.kind(), event.order_number().as_deref())
    });
    let dialog = Dialog::new(&request, format!("Discard {name}?"), "Discard", back)
        .about("The shop's webhook will never hear of it. This cannot be undone.")
        .destructive();
    let act = async {
        request.app.events.discard(&request.actor(), id).await?;
        request.report(event_report(id, format!("Discarded {name}.")), back).await
    };
    dialog.answer(act).await
}
