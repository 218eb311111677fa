//! Retrying and discarding the messages that keep failing.

use axum::response::Response;

use crate::{
    api::admin::{action_report::none_if_not_found, prelude::*},
    common::error::Server,
    domain::audit_log::Action,
    infra::queue::DeadLetter,
    ops::dead_letters,
};

pub(super) const QUEUES_PAGE: &str = "/admin/queues";

fn message_report(id: &str, done: String) -> ActionReport {
    ActionReport::done(done)
        .if_unchanged("This message was retried or discarded already")
        .if_unchanged_say_who_did(id, &[Action::MessageRetried, Action::MessageDiscarded])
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
    let id = request.input.text("message");
    let message = DeadLetter::find(&request.app.db, id).await?;
    let which = message.map(|DeadLetter { queue, failed_at, .. }| {
        format!("The message of {queue} that last failed at {}", request.time(&failed_at))
    });
    let dialog = Dialog::new(&request, "Discard this message?", "Discard", back)
        .blocked_if(!request.is_post && which.is_none(), "It was retried or discarded already.")
        .about(format!(
            "{} is deleted for good. \
             Merges and tickets that are still unfinished are sent again by themselves.",
            which.as_deref().unwrap_or("It")
        ))
        .destructive();
    let act = async {
        let queue =
            none_if_not_found(dead_letters::discard(&request.app, &request.actor(), id).await)?;
        let done = format!("Discarded a message of {}.", queue.unwrap_or_default());
        request.report(message_report(id, done), back).await
    };
    dialog.answer(act).await
}
