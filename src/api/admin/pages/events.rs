//! The pages of the events that are kept: the latest ones with a filter, and one in full.

use strum::VariantArray;

use crate::{
    api::admin::prelude::*,
    domain::event::{EventFilter, EventType, FailingEvent, KEPT_DAYS, KeptEvent},
};

#[derive(Template)]
#[template(path = "admin/events.html")]
struct EventsPage<'a> {
    request: &'a AdminRequest,
    events: Page<KeptEvent>,
}

pub async fn list(request: AdminRequest) -> Reply {
    let filter = EventFilter {
        event_type: request.input.choice("type")?,
        orders: request.orders_named().await?,
    };
    let events = request.app.events.latest(filter, request.page("after")?).await?;
    request.show(EventsPage { request: &request, events })
}

#[derive(Template)]
#[template(path = "admin/event.html")]
struct EventPage<'a> {
    request: &'a AdminRequest,
    event: KeptEvent,
    /// The event's delivery, while it waits for the webhook.
    waiting: Option<FailingEvent>,
}

impl EventPage<'_> {
    fn indented_body(&self) -> String {
        let parsed = serde_json::from_str::<serde_json::Value>(&self.event.body);
        parsed.map_or_else(|_| self.event.body.clone(), |json| format!("{json:#}"))
    }
}

pub async fn one(request: AdminRequest) -> Reply {
    let event = request.event().await?;
    let waiting = request.app.events.waiting(event.id).await?;
    request.show(EventPage { request: &request, event, waiting })
}
