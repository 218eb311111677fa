//! Following the events that are kept, and sending one again.

use async_graphql::{Context, ID, Object, SimpleObject};

use super::{
    context::{admin, caller, shop},
    scalars::{DateTime, id_or_nil},
    shared::{PayloadParts, UserError, catch_user_errors, connection, page_cost},
};
use crate::{
    common::error::{Error, Result},
    domain::event::{EventType, KeptEvent},
    infra::db::page::PageRequest,
};

pub struct Event(KeptEvent);

/// Something that happened to an order, a payment or a sale.
#[Object]
impl Event {
    /// The same id as in the body, and in every delivery of the event.
    async fn id(&self) -> ID {
        self.0.id.to_string().into()
    }

    /// The type, such as "order.paid".
    #[graphql(name = "type")]
    async fn event_type(&self) -> &str {
        &self.0.event_type
    }

    async fn timestamp(&self) -> DateTime {
        self.0.occurred_at.into()
    }

    /// The JSON text that the webhook gets. Null for a key that may not see personal data.
    async fn body(&self, ctx: &Context<'_>) -> Option<&str> {
        caller(ctx).sees_personal_data().then_some(self.0.body.as_str())
    }
}

connection!(EventConnection, Event, KeptEvent);

#[derive(SimpleObject)]
struct EventResendPayload {
    event: Option<Event>,
    user_errors: Vec<UserError>,
}

#[derive(Default)]
pub struct EventQuery;

#[Object]
impl EventQuery {
    /// Admin only. The events of the last 30 days, oldest first, of these `types` or else of all.
    /// Following `endCursor` misses none. It is set on an empty page too, so that a reader can go
    /// on from it later. A cursor after which events have been deleted gives BAD_REQUEST.
    #[graphql(complexity = "page_cost(first, child_complexity)")]
    async fn events(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        types: Option<Vec<String>>,
    ) -> Result<EventConnection> {
        admin(ctx)?;
        let request = PageRequest::new(first, after.as_deref())?;
        let types = types.as_deref().map(parse_types).transpose()?;
        Ok(shop(ctx).events.follow(types, request).await?.into())
    }
}

/// Returns each named type once. An empty list is refused, as its cursor would pass every event.
fn parse_types(names: &[String]) -> Result<Vec<EventType>> {
    if names.is_empty() {
        return Err(Error::BadRequest("types is empty. Leave it out to get every type.".into()));
    }
    let mut types = Vec::new();
    for name in names {
        let event_type = name
            .parse::<EventType>()
            .map_err(|mistake| Error::BadRequest(format!("In types, {mistake}.")))?;
        if !types.contains(&event_type) {
            types.push(event_type);
        }
    }
    Ok(types)
}

#[derive(Default)]
pub struct EventMutation;

#[Object]
impl EventMutation {
    /// Admin only. Sends a kept event again, to RabbitMQ, and to the webhook if that gets its type.
    /// It keeps its id, so a receiver that has handled it ignores it.
    async fn event_resend(&self, ctx: &Context<'_>, id: ID) -> Result<EventResendPayload> {
        let admin = admin(ctx)?;
        let resent = shop(ctx).events.resend(&admin, id_or_nil(&id)).await;
        let PayloadParts { value: event, user_errors } = catch_user_errors(resent)?;
        Ok(EventResendPayload { event: event.map(Event), user_errors })
    }
}
