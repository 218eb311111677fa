//! The message that hands a merge to the consumer, sent again until its work is done.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Merges, record};
use crate::{
    common::{error::Result, ids::MergeId},
    infra::{
        db::{self, Tx, prelude::*, schema::cart_merges, statement},
        queue::{Message, OutboxMessage, Queue},
    },
};

const MAX_RESENT_AT_ONCE: i64 = 500;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MergeDue {
    pub id: MergeId,
}

impl Message for MergeDue {
    const QUEUE: Queue = Queue::Merges;
}

impl Merges {
    pub(super) fn send_to_consumer(&self, tx: &mut Tx, ids: Vec<MergeId>) -> Result<()> {
        let message = |id| OutboxMessage::work(&MergeDue { id });
        let messages = ids.into_iter().map(message).collect::<Result<_>>()?;
        self.infra.outbox.send_all(tx, messages);
        Ok(())
    }

    /// Sends the messages of overdue merges again, since RabbitMQ may have lost them.
    pub(super) async fn resend_lost(self: Arc<Self>) -> Result<()> {
        // While RabbitMQ or Redis is down a message is only delayed, and resending would not help.
        self.infra.broker.ready().await?;
        self.infra.redis.ping().await?;
        let overdue: Vec<MergeId> = cart_merges::table
            .filter(cart_merges::resend_at.lt(db::clock_timestamp().nullable()))
            .select(cart_merges::id)
            .limit(MAX_RESENT_AT_ONCE)
            .load(&mut self.infra.db.conn().await?)
            .await?;
        if overdue.is_empty() {
            return Ok(());
        }

        // Every instance runs this. Each first postpones `resend_at`, and resends only the rows
        // that it updated.
        let mut tx = self.infra.db.begin().await?;
        let resend_at = db::now(&tx).await? + record::RESEND_AFTER;
        let postponed = statement(
            "UPDATE cart_merges SET resend_at = $resend_at
             WHERE id IN (
                 SELECT id FROM cart_merges WHERE id = ANY ($overdue) AND resend_at < now()
                 FOR UPDATE SKIP LOCKED
             )
             RETURNING id",
        )
        .bind("resend_at", resend_at)
        .bind("overdue", overdue)
        .returns::<diesel::sql_types::Uuid>()
        .load(&mut tx)
        .await?;
        self.send_to_consumer(&mut tx, postponed)?;
        tx.commit().await
    }
}
