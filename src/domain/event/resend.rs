//! Sends a kept event again, at an admin's request.

use uuid::Uuid;

use super::{
    Events,
    kept::KeptEvent,
    log::{self, KEPT_DAYS},
    webhook::Pause,
};
use crate::{
    common::error::{Result, UserErrorCode},
    domain::audit_log::{Action, Actor},
    infra::{
        db::{prelude::*, statement},
        queue::OutboxEvent,
    },
};

impl Events {
    /// Sends the event to RabbitMQ, and to the webhook if that gets its type. It keeps its id and
    /// its place in the log, so a receiver that has handled it ignores it.
    pub async fn resend(&self, actor: &Actor, id: Uuid) -> Result<KeptEvent> {
        let mut tx = self.infra.db.begin().await?;
        // The lock keeps the event from being pruned before it counts as waiting.
        log::lock(&mut tx).await?;
        let Some(event) = KeptEvent::find(&mut tx, id).await? else {
            let message = format!("No event of the last {KEPT_DAYS} days has this id.");
            return Err(UserErrorCode::NotFound.because(message).at("id").into());
        };
        let queued_for_webhook = statement(
            "INSERT INTO webhook_deliveries (event_id)
             SELECT $id::uuid FROM event_webhook
             WHERE event_types IS NULL OR $event_type = ANY (event_types)
             ON CONFLICT (event_id) DO UPDATE SET next_attempt_at = now()",
        )
        .bind("id", id)
        .bind("event_type", event.event_type.clone())
        .execute(&mut tx)
        .await?;
        if queued_for_webhook > 0 {
            Pause::end(&tx).await?;
            self.wake_deliveries_after(&mut tx);
        }
        let for_outbox = OutboxEvent { id, routing_key: event.event_type.clone() };
        self.infra.outbox.send_events(&mut tx, vec![for_outbox]);
        actor.log(&mut tx, Action::EventResent, id, event.log_detail()).await?;
        tx.commit().await?;
        Ok(event)
    }
}
