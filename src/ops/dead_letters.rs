//! What an admin can do about a dead letter, which is a message that kept failing.

use crate::{
    common::error::Result,
    domain::{
        audit_log::{Action, Actor},
        shop::Shop,
    },
    infra::queue::DeadLetter,
};

/// Sends the message to its queue again, and returns that queue's name.
pub async fn retry(shop: &Shop, actor: &Actor, id: &str) -> Result<String> {
    let mut tx = shop.db.begin().await?;
    let queue = DeadLetter::retry(&mut tx, &shop.outbox, id).await?;
    actor.log(&mut tx, Action::MessageRetried, id, format!("Sent to {queue} again.")).await?;
    tx.commit().await?;
    Ok(queue)
}

/// Deletes the message, and returns the name of the queue that it came from.
pub async fn discard(shop: &Shop, actor: &Actor, id: &str) -> Result<String> {
    let mut tx = shop.db.begin().await?;
    let queue = DeadLetter::discard(&mut tx, id).await?;
    actor.log(&mut tx, Action::MessageDiscarded, id, format!("From {queue}.")).await?;
    tx.commit().await?;
    Ok(queue)
}
