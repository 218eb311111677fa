//! What an admin can do about a dead letter, which is a message that kept failing.

use crate::{
    common::error::Result,
    domain::{
        audit_log::{Action, Actor, Detail},
        shop::Shop,
    },
    infra::queue::DeadLetter,
};

/// Sends the message to its queue again, and returns that queue's name.
pub async fn retry(shop: &Shop, actor: &Actor, id: &str) -> Result<String> {
    let mut tx = shop.db.begin().await?;
    let queue = DeadLetter::retry(&mut tx, &shop.outbox, id).await?;
    let detail = Detail::MessageRetried { queue: queue.clone() };
    actor.log(&mut tx, Action::MessageRetried, id, detail).await?;
    tx.commit().await?;
    Ok(queue)
}

/// Deletes the message, and returns the name of the queue that it came from.
pub async fn discard(shop: &Shop, actor: &Actor, id: &str) -> Result<String> {
    let mut tx = shop.db.begin().await?;
    let queue = DeadLetter::discard(&mut tx, id).await?;
    let detail = Detail::MessageDiscarded { queue: queue.clone() };
    actor.log(&mut tx, Action::MessageDiscarded, id, detail).await?;
    tx.commit().await?;
    Ok(queue)
}
