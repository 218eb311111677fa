//! What all instances know of the shop's webhook: that there is one, which events it gets, and
//! whether it has asked for a pause.
//!
//! An instance that starts with the URL registers the webhook, and only an admin removes it. An
//! instance that lacks the URL by mistake therefore loses no event.

use chrono::{DateTime, Utc};

use crate::{
    common::{clock, error::Result},
    domain::{
        audit_log::{Action, Actor, Detail},
        event::event_type::EventType,
    },
    infra::db::{
        Conn, Db,
        prelude::*,
        schema::{event_webhook, webhook_deliveries},
        statement,
    },
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = event_webhook)]
pub struct Webhook {
    /// The names of the types of event that it gets. `None` stands for all.
    pub event_types: Option<Vec<String>>,
    paused_until: Option<DateTime<Utc>>,
    pause_reason: Option<String>,
}

/// A time in which no new event is posted, because the receiver has answered with `Retry-After`.
pub struct Pause {
    pub until: DateTime<Utc>,
    pub reason: String,
}

impl Webhook {
    /// Returns `None` if the shop has no webhook.
    pub async fn find(db: &Db) -> Result<Option<Self>> {
        let webhook = event_webhook::table.select(Self::as_select());
        Ok(webhook.get_result(&mut db.conn().await?).await.optional()?)
    }

    /// Has events of these `types` queued for the webhook from now on, or all if there are none.
    /// This ends any pause, since the URL may be a new one.
    pub async fn register(db: &Db, types: &[EventType]) -> Result<()> {
        statement(
            "INSERT INTO event_webhook (event_types) VALUES (nullif($types::text[], '{}'))
             ON CONFLICT (only_row) DO UPDATE
             SET event_types = excluded.event_types, paused_until = NULL, pause_reason = NULL",
        )
        .bind_each("types", types.iter().map(|event_type| event_type.name()))
        .execute(&mut db.conn().await?)
        .await?;
        Ok(())
    }

    /// Stops queueing events for the webhook, and gives up on those that wait for it. Does nothing
    /// if the shop has none.
    pub async fn remove(db: &Db, actor: &Actor) -> Result<()> {
        let mut tx = db.begin().await?;
        // Every transaction that writes both tables locks the deliveries first.
        let count = diesel::delete(webhook_deliveries::table).execute(&mut tx).await?;
        if diesel::delete(event_webhook::table).execute(&mut tx).await? > 0 {
            actor.log(&mut tx, Action::WebhookRemoved, "", Detail::AllEvents { count }).await?;
        }
        tx.commit().await
    }

    pub fn gets(&self, event_type: &str) -> bool {
        self.event_types.as_ref().is_none_or(|names| names.iter().any(|name| name == event_type))
    }

    pub fn pause(&self) -> Option<Pause> {
        let until = self.paused_until.filter(|until| *until > clock::now())?;
        Some(Pause { until, reason: self.pause_reason.clone().unwrap_or_default() })
    }
}

impl Pause {
    /// Begins this pause, unless a longer one is under way.
    pub(super) async fn begin(self, conn: &mut Conn) -> Result<()> {
        statement(
            "UPDATE event_webhook SET paused_until = $until, pause_reason = $reason
             WHERE paused_until IS NULL OR paused_until < $until",
        )
        .bind("until", self.until)
        .bind("reason", self.reason)
        .execute(conn)
        .await?;
        Ok(())
    }

    /// Ends any pause.
    pub async fn end(mut conn: &Conn) -> Result<()> {
        statement(
            "UPDATE event_webhook SET paused_until = NULL, pause_reason = NULL
             WHERE paused_until IS NOT NULL",
        )
        .execute(&mut conn)
        .await?;
        Ok(())
    }
}
