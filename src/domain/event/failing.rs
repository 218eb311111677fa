//! Events that the shop's webhook has not accepted. An admin can list, retry and discard them.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::Events;
use crate::{
    common::error::{Result, UserErrorCode},
    domain::audit_log::{Action, Actor, Detail},
    infra::{
        db::{
            Db,
            page::{Page, PageRequest},
            prelude::*,
            schema::webhook_deliveries as deliveries,
        },
        queue::QueueDepth,
    },
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = deliveries)]
pub struct FailingEvent {
    pub event_id: Uuid,
    pub body: String,
    pub attempts: i32,
    pub next_attempt_at: DateTime<Utc>,
    pub last_error: Option<String>,
    pub created_at: DateTime<Utc>,
}

impl FailingEvent {
    pub async fn count(db: &Db) -> Result<QueueDepth> {
        let sql = "SELECT count(*), min(created_at) FROM webhook_deliveries WHERE attempts > 0";
        QueueDepth::query(db, sql).await
    }

    /// The event's type, such as `order.paid`.
    pub fn kind(&self) -> String {
        self.text_at("/type").unwrap_or_default()
    }

    pub fn order_number(&self) -> Option<String> {
        self.text_at("/data/order/number")
    }

    /// Returns what the audit log keeps of the event.
    pub fn log_detail(&self) -> Detail {
        Detail::Event { event_type: self.kind(), order_number: self.order_number() }
    }

    /// The text at a JSON pointer into the event's body.
    fn text_at(&self, pointer: &str) -> Option<String> {
        let event: serde_json::Value = serde_json::from_str(&self.body).ok()?;
        Some(event.pointer(pointer)?.as_str()?.to_owned())
    }
}

impl Events {
    /// Counts the events that wait for the webhook, whether or not an attempt has failed.
    pub async fn undelivered(&self) -> Result<QueueDepth> {
        let sql = "SELECT count(*), min(created_at) FROM webhook_deliveries";
        QueueDepth::query(&self.infra.db, sql).await
    }

    pub async fn count_failing(&self) -> Result<QueueDepth> {
        FailingEvent::count(&self.infra.db).await
    }

    /// Lists a page of failing events. They come oldest first, since an event's id begins with its
    /// time.
    pub async fn failing(&self, request: PageRequest<Uuid>) -> Result<Page<FailingEvent>> {
        let failing = deliveries::table
            .filter(deliveries::attempts.gt(0))
            .filter(deliveries::event_id.gt(request.after.unwrap_or_default()))
            .order(deliveries::event_id)
            .limit(request.limit())
            .select(FailingEvent::as_select());
        let found = failing.load(&mut self.infra.db.conn().await?).await?;
        request.page(found, |event| event.event_id)
    }

    /// Finds an event that waits for the webhook. Returns `None` once it is delivered or discarded.
    pub async fn waiting(&self, id: Uuid) -> Result<Option<FailingEvent>> {
        let event = deliveries::table.find(id).select(FailingEvent::as_select());
        Ok(event.get_result(&mut self.infra.db.conn().await?).await.optional()?)
    }

    pub fn has_webhook(&self) -> bool {
        self.deliveries.is_some()
    }

    /// Makes the failing event with this id due at once, or all of them if there is no id. Returns
    /// how many it made due.
    pub async fn retry(&self, actor: &Actor, id: Option<Uuid>) -> Result<usize> {
        if !self.has_webhook() {
            let message = "Nothing can be posted, as RUSHCART_EVENT_WEBHOOK_URL is not set.";
            return Err(UserErrorCode::InvalidState.because(message).into());
        }
        let mut failing =
            diesel::update(deliveries::table).filter(deliveries::attempts.gt(0)).into_boxed();
        let mut only_event = None;
        if let Some(id) = id {
            failing = failing.filter(deliveries::event_id.eq(id));
            only_event = self.waiting(id).await?;
        }
        let retry = failing.set(deliveries::next_attempt_at.eq(diesel::dsl::now));
        let mut tx = self.infra.db.begin().await?;
        let events = retry.execute(&mut tx).await?;
        if events > 0 {
            let subject = id.map(|id| id.to_string()).unwrap_or_default();
            let detail =
                only_event.map_or(Detail::AllEvents { count: events }, |event| event.log_detail());
            actor.log(&mut tx, Action::WebhookRetried, subject, detail).await?;
        }
        tx.commit().await?;
        Ok(events)
    }

    /// Gives up on delivering an event. Does nothing if it has been delivered or discarded already.
    pub async fn discard(&self, actor: &Actor, id: Uuid) -> Result<()> {
        let discard =
            diesel::delete(deliveries::table.find(id)).returning(FailingEvent::as_returning());
        let mut tx = self.infra.db.begin().await?;
        let discarded: Option<FailingEvent> = discard.get_result(&mut tx).await.optional()?;
        if let Some(event) = discarded {
            actor.log(&mut tx, Action::WebhookDiscarded, id, event.log_detail()).await?;
        }
        tx.commit().await
    }
}
