//! Looks up the events that are kept, for staff.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{Events, event_type::EventType};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId},
    },
    domain::audit_log::Detail,
    infra::db::{
        Conn,
        page::{Page, PageRequest},
        prelude::*,
        schema::events,
    },
};

#[derive(Queryable, QueryableByName, Selectable)]
#[diesel(table_name = events)]
pub struct KeptEvent {
    pub id: Uuid,
    /// The name of an [`EventType`].
    pub event_type: String,
    pub occurred_at: DateTime<Utc>,
    pub order_id: Option<OrderId>,
    /// The customer whose cart the event is about.
    pub customer_id: Option<CustomerId>,
    /// The JSON text that is sent. It holds personal data.
    pub body: String,
}

impl KeptEvent {
    pub(super) async fn find(conn: &mut Conn, id: Uuid) -> Result<Option<Self>> {
        let event = events::table.find(id).select(Self::as_select());
        Ok(event.get_result(conn).await.optional()?)
    }

    pub fn order_number(&self) -> Option<String> {
        self.text_at("/data/order/number")
    }

    pub fn seckill_id(&self) -> Option<String> {
        self.text_at("/data/seckill/id")
    }

    pub fn seckill_name(&self) -> Option<String> {
        self.text_at("/data/seckill/name")
    }

    /// Returns what the audit log keeps of the event.
    pub(super) fn log_detail(&self) -> Detail {
        Detail::Event { event_type: self.event_type.clone(), order_number: self.order_number() }
    }

    /// The text at a JSON pointer into the event's body.
    fn text_at(&self, pointer: &str) -> Option<String> {
        let event: serde_json::Value = serde_json::from_str(&self.body).ok()?;
        Some(event.pointer(pointer)?.as_str()?.to_owned())
    }
}

/// An event must meet every condition that is set.
pub struct EventFilter {
    pub event_type: Option<EventType>,
    pub orders: Option<Vec<OrderId>>,
}

impl Events {
    pub async fn find(&self, id: Uuid) -> Result<Option<KeptEvent>> {
        KeptEvent::find(&mut *self.infra.db.conn().await?, id).await
    }

    /// Lists events newest first, by their ids, which begin with their time. An event that commits
    /// late appears among older ones, so a program must [follow the log](Self::follow) instead.
    pub async fn latest(
        &self,
        filter: EventFilter,
        request: PageRequest<Uuid>,
    ) -> Result<Page<KeptEvent>> {
        let mut query = events::table
            .filter(events::id.lt(request.after.unwrap_or(Uuid::max())))
            .order(events::id.desc())
            .limit(request.limit())
            .select(KeptEvent::as_select())
            .into_boxed();
        if let Some(event_type) = filter.event_type {
            query = query.filter(events::event_type.eq(event_type.name()));
        }
        if let Some(orders) = filter.orders {
            query = query.filter(events::order_id.assume_not_null().eq_any(orders));
        }
        let found: Vec<KeptEvent> = query.load(&mut self.infra.db.conn().await?).await?;
        request.page(found, |event| event.id)
    }
}
