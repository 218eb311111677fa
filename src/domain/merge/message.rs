//! The message that hands a merge to the consumer, sent again until its work is done.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Merges, record};
use crate::{
    common::{error::Result, ids::MergeId},
    infra::{
        db::{self, Tx, prelude::*, schema::cart_merges, statement},
        queue::{Message, OutboxMessage, Queue},
    },
};

const LOOK_FOR_LOST_EVERY: Duration = Duration::from_secs(4);
const RESEND_BATCH: i64 = 500;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MergeDue {
    pub id: MergeId,
}

impl Message for MergeDue {
    const QUEUE: Queue = Queue::Merges;
}

impl Merges {
    pub fn start_workers(self: &Arc<Self>) {
        self.infra.consumers.start(self, Self::process);
        self.infra.tasks.every("merge resend", LOOK_FOR_LOST_EVERY, self, Self::resend_lost);
    }

    pub(super) fn send(&self, tx: &mut Tx, ids: Vec<MergeId>) -> Result<()> {
        let messages = ids
            .into_iter()
            .map(|id| OutboxMessage::work(&MergeDue { id }))
            .collect::<Result<_>>()?;
        self.infra.outbox.send_all(tx, messages);
        Ok(())
    }

    /// RabbitMQ may have lost the message of a merge that Postgres still shows as unfinished.
    async fn resend_lost(self: Arc<Self>) -> Result<()> {
        // While RabbitMQ or Redis is down the message is only delayed, and resending would not
        // help.
        self.infra.broker.ready().await?;
        self.infra.redis.ping().await?;
        let late =
            cart_merges::table.filter(cart_merges::resend_at.lt(db::clock_timestamp().nullable()));
        let late = late.select(cart_merges::id).limit(RESEND_BATCH);
        let ids: Vec<MergeId> = late.load(&mut self.infra.db.conn().await?).await?;
        if ids.is_empty() {
            return Ok(());
        }
        let mut tx = self.infra.db.begin().await?;
        let resend_at = db::now(&tx).await? + record::RESEND_AFTER;
        let ids = statement(
            "UPDATE cart_merges SET resend_at = ? WHERE id IN (
                 SELECT id FROM cart_merges WHERE id = ANY (?) AND resend_at < now() FOR UPDATE SKIP LOCKED
             ) RETURNING id",
        )
        .bind_next(resend_at)
        .bind_next(ids)
        .returns::<diesel::sql_types::Uuid>()
        .load(&mut tx)
        .await?;
        self.send(&mut tx, ids)?;
        tx.commit().await
    }
}
