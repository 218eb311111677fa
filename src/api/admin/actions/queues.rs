//! Retrying and discarding the messages and events that keep failing.

use axum::response::Response;
use uuid::Uuid;

use crate::{
    api::admin::{action_report::unless_gone, prelude::*},
    common::error::Server,
    domain::audit_log::Action,
    ops::dead_letters,
};

const QUEUES: &str = "/admin/queues";

fn about_message(id: &str, done: String) -> Outcome {
    Outcome::done(done)
        .or("This message was retried or discarded already")
        .by(id, &[Action::MessageRetried, Action::MessageDiscarded])
}

fn about_event(id: Uuid, done: String) -> Outcome {
    Outcome::done(done)
        .or("This event was delivered or discarded already")
        .by(id, &[Action::WebhookDiscarded])
}

pub async fn retry_message(request: AdminRequest) -> Response {
    let act = async {
        let id = request.input.text("message");
        let queue = unless_gone(dead_letters::retry(&request.app, &request.actor(), id).await)?;
        let done = format!("Sent a message to {} again.", queue.unwrap_or_default());
        let waits = request.down().contains(&Server::RabbitMq);
        let caveat = waits.then_some("It waits until RabbitMQ is back.");
        request.report(about_message(id, done).but(caveat), request.back_or(QUEUES)).await
    };
    request.run_action(act).await
}

pub async fn discard_message(request: AdminRequest) -> Reply {
    let back = request.back_or(QUEUES);
    let dialog = Dialog::new(&request, "Discard this message?", "Discard", back)
        .about("It is deleted for good. Merges and tickets that are still unfinished are sent again by themselves.")
        .destructive();
    let act = async {
        let id = request.input.text("message");
        let queue = unless_gone(dead_letters::discard(&request.app, &request.actor(), id).await)?;
        let done = format!("Discarded a message of {}.", queue.unwrap_or_default());
        request.report(about_message(id, done), back).await
    };
    dialog.answer(act).await
}

pub async fn retry_events(request: AdminRequest) -> Response {
    let act = async {
        let id: Option<Uuid> = request.input.choice("event")?;
        let events = request.app.events.retry(&request.actor(), id).await?;
        let done = format!("Posting {} again.", events.of("event"));
        let outcome = match id {
            Some(id) => about_event(id, done),
            None => Outcome::done(done).or("No event is failing any more"),
        };
        request.report(outcome, request.back_or(QUEUES)).await
    };
    request.run_action(act).await
}

pub async fn discard_event(request: AdminRequest) -> Reply {
    let (id, back): (Uuid, _) = (request.id(), request.back_or(QUEUES));
    let name = request.app.events.waiting(id).await?.map_or("this event".into(), |one| one.name());
    let dialog = Dialog::new(&request, format!("Discard {name}?"), "Discard", back)
        .about("The shop's webhook will never hear of it. This cannot be undone.")
        .destructive();
    let act = async {
        request.app.events.discard(&request.actor(), id).await?;
        request.report(about_event(id, format!("Discarded {name}.")), back).await
    };
    dialog.answer(act).await
}
