//! Events that the shop's webhook has not accepted. An admin can list, retry and discard them.
//!
//! An event counts as failing once an attempt has failed. During a pause every waiting event does,
//! since those that are held have had no attempt.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::registration::{Pause, Webhook};
use crate::{
    common::error::Result,
    domain::{
        audit_log::{Action, Actor, Detail},
        event::{Events, kept::KeptEvent},
    },
    infra::{
        db::{
            Db,
            page::{Page, PageRequest},
            prelude::*,
            schema::{events, webhook_deliveries as deliveries},
        },
        queue::QueueDepth,
    },
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = deliveries)]
pub struct FailingEvent {
    #[diesel(embed)]
    pub event: KeptEvent,
    pub attempts: i32,
    pub next_attempt_at: DateTime<Utc>,
    pub last_error: Option<String>,
}

const COUNT_WAITING: &str = "SELECT count(*), min(created_at) FROM webhook_deliveries";
const COUNT_ATTEMPTED: &str =
    "SELECT count(*), min(created_at) FROM webhook_deliveries WHERE attempts > 0";

impl FailingEvent {
    pub async fn count(db: &Db) -> Result<QueueDepth> {
        let sql = if is_paused(db).await? { COUNT_WAITING } else { COUNT_ATTEMPTED };
        QueueDepth::query(db, sql).await
    }
}

async fn is_paused(db: &Db) -> Result<bool> {
    Ok(Webhook::find(db).await?.is_some_and(|webhook| webhook.pause().is_some()))
}

impl Events {
    /// Counts the events that wait for the webhook, whether or not they are failing.
    pub async fn undelivered(&self) -> Result<QueueDepth> {
        QueueDepth::query(&self.infra.db, COUNT_WAITING).await
    }

    pub async fn count_failing(&self) -> Result<QueueDepth> {
        FailingEvent::count(&self.infra.db).await
    }

    /// Lists a page of failing events. They come oldest first, since an event's id begins with its
    /// time.
    pub async fn failing(&self, request: PageRequest<Uuid>) -> Result<Page<FailingEvent>> {
        let mut failing = deliveries::table
            .inner_join(events::table)
            .filter(deliveries::event_id.gt(request.after.unwrap_or_default()))
            .order(deliveries::event_id)
            .limit(request.limit())
            .select(FailingEvent::as_select())
            .into_boxed();
        if !is_paused(&self.infra.db).await? {
            failing = failing.filter(deliveries::attempts.gt(0));
        }
        let found: Vec<FailingEvent> = failing.load(&mut self.infra.db.conn().await?).await?;
        request.page(found, |failing| failing.event.id)
    }

    /// Finds an event that waits for the webhook. Returns `None` once it is delivered or discarded.
    pub async fn waiting(&self, id: Uuid) -> Result<Option<FailingEvent>> {
        let event = deliveries::table
            .inner_join(events::table)
            .filter(deliveries::event_id.eq(id))
            .select(FailingEvent::as_select());
        Ok(event.get_result(&mut self.infra.db.conn().await?).await.optional()?)
    }

    /// Makes a waiting event due at once, and ends any pause. Does nothing if it has been delivered
    /// or discarded.
    pub async fn retry(&self, actor: &Actor, id: Uuid) -> Result<()> {
        let retry = diesel::update(deliveries::table.find(id))
            .set(deliveries::next_attempt_at.eq(diesel::dsl::now));
        let mut tx = self.infra.db.begin().await?;
        if retry.execute(&mut tx).await? > 0 {
            Pause::end(&tx).await?;
            self.wake_deliveries_after(&mut tx);
            let detail = KeptEvent::find(&mut tx, id).await?.map(|event| event.log_detail());
            actor.log(&mut tx, Action::WebhookRetried, id, detail).await?;
        }
        tx.commit().await
    }

    /// Makes every failing event due at once, and ends any pause. Returns how many there were.
    pub async fn retry_all(&self, actor: &Actor) -> Result<usize> {
        let count = self.count_failing().await?.count as usize;
        if count == 0 {
            return Ok(0);
        }
        // The events that a pause holds are due already.
        let retry = diesel::update(deliveries::table.filter(deliveries::attempts.gt(0)))
            .set(deliveries::next_attempt_at.eq(diesel::dsl::now));
        let mut tx = self.infra.db.begin().await?;
        retry.execute(&mut tx).await?;
        Pause::end(&tx).await?;
        self.wake_deliveries_after(&mut tx);
        actor.log(&mut tx, Action::WebhookRetried, "", Detail::AllEvents { count }).await?;
        tx.commit().await?;
        Ok(count)
    }

    /// Gives up on posting an event, which is still kept. Does nothing if it has been delivered or
    /// discarded already.
    pub async fn discard(&self, actor: &Actor, id: Uuid) -> Result<()> {
        let mut tx = self.infra.db.begin().await?;
        if diesel::delete(deliveries::table.find(id)).execute(&mut tx).await? > 0 {
            let detail = KeptEvent::find(&mut tx, id).await?.map(|event| event.log_detail());
            actor.log(&mut tx, Action::WebhookDiscarded, id, detail).await?;
        }
        tx.commit().await
    }
}
