//! The queues page: how much work waits in each queue, and the messages and events that keep
//! failing.

use crate::{
    api::admin::{links::link, prelude::*},
    domain::event::{FailingEvent, Pause, Webhook},
    infra::queue::DeadLetter,
    ops::{
        backlog::{self, Backlog, TOO_OLD},
        instances,
        webhook::{UNSERVED, is_served},
    },
};

const BODY_BYTES_SHOWN: usize = 2_000;

#[derive(Template)]
#[template(path = "admin/queues.html")]
struct QueuesPage<'a> {
    request: &'a AdminRequest,
    backlogs: Vec<Backlog>,
    dead_letters: Page<DeadLetter>,
    /// This is `None` if the shop has no webhook.
    webhook: Option<Webhook>,
    is_webhook_served: bool,
    pause: Option<Pause>,
    failing_events: Page<FailingEvent>,
}

fn excerpt(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(&body[..body.len().min(BODY_BYTES_SHOWN)]);
    if body.len() > BODY_BYTES_SHOWN { format!("{text}…") } else { text.into() }
}

pub async fn show(request: AdminRequest) -> Reply {
    let request = &request;
    let app = &request.app;
    let instances = instances::list(&app.db).await?;
    let backlogs = backlog::survey(app, &instances, &request.down()).await;
    let dead_letters = DeadLetter::page(&app.db, request.page("messages")?).await?;
    let failing_events = app.events.failing(request.page("events")?).await?;
    let webhook = Webhook::find(&app.db).await?;
    request.show(QueuesPage {
        request,
        backlogs,
        dead_letters,
        is_webhook_served: is_served(&instances),
        pause: webhook.as_ref().and_then(Webhook::pause),
        webhook,
        failing_events,
    })
}
