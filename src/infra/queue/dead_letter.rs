//! Dead letters: messages that kept failing. They block nothing, and wait in Postgres for a person
//! to retry or discard them.

use chrono::{DateTime, Utc};

use super::{
    depth::QueueDepth,
    message::{OutboxMessage, Route},
    outbox::Outbox,
};
use crate::{
    common::{
        digest,
        error::{Error, Result, UserError, UserErrorCode},
        time::Timestamp,
    },
    infra::db::{
        Db, Tx,
        page::{Direction, Page, PageRequest, TimeKey},
        prelude::*,
        schema::dead_letters,
        statement,
    },
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = dead_letters)]
pub struct DeadLetter {
    /// A hash of the queue and the body, so that a message that fails again keeps one row.
    pub id: String,
    pub queue: String,
    pub body: Vec<u8>,
    pub reason: String,
    pub failed_at: DateTime<Utc>,
}

impl DeadLetter {
    pub(super) async fn add(db: &Db, queue: &str, body: &[u8], reason: &Error) -> Result<()> {
        let id = digest::text(&[queue.as_bytes(), body]);
        tracing::error!(queue, id, %reason, "setting a message aside");
        // The reason may quote the message, and Postgres's text cannot hold NUL.
        let reason = dead_letters::reason.eq(reason.to_string().replace('\0', ""));
        let message =
            (dead_letters::id.eq(id), dead_letters::queue.eq(queue), dead_letters::body.eq(body));
        diesel::insert_into(dead_letters::table)
            .values((message, reason.clone()))
            .on_conflict(dead_letters::id)
            .do_update()
            .set((reason, dead_letters::failed_at.eq(diesel::dsl::now)))
            .execute(&mut db.conn().await?)
            .await?;
        Ok(())
    }

    pub async fn count(db: &Db) -> Result<QueueDepth> {
        QueueDepth::query(db, "SELECT count(*), min(failed_at) FROM dead_letters").await
    }

    pub async fn find(db: &Db, id: &str) -> Result<Option<Self>> {
        let message = dead_letters::table.find(id).select(Self::as_select());
        Ok(message.get_result(&mut db.conn().await?).await.optional()?)
    }

    /// Lists the dead letters, oldest first.
    pub async fn page(db: &Db, request: PageRequest<TimeKey<String>>) -> Result<Page<Self>> {
        use dead_letters::{failed_at, id};
        let all = dead_letters::table.order((failed_at, id)).select(Self::as_select());
        let mut query = all.limit(request.limit()).into_boxed();
        if let Some(past_cursor) = request.past_cursor((failed_at, id), Direction::Ascending) {
            query = query.filter(past_cursor);
        }
        let found = query.load(&mut db.conn().await?).await?;
        request.page(found, |message| (Timestamp(message.failed_at), message.id.clone()))
    }

    /// Puts the message back in its queue, whose name it returns.
    pub async fn retry(tx: &mut Tx, outbox: &Outbox, id: &str) -> Result<String> {
        let take = diesel::delete(dead_letters::table.find(id)).returning(Self::as_returning());
        let Self { queue, body, .. } = take.get_result(tx).await.optional()?.ok_or_else(gone)?;
        let body = String::from_utf8(body).ok().filter(|text| !text.contains('\0'));
        let body = body.ok_or_else(|| {
            UserErrorCode::InvalidState.because("This message is not text. Discard it.")
        })?;
        let route = Route::Work { queue: queue.clone() };
        outbox.send_all(tx, vec![OutboxMessage::new(route, body)]);
        Ok(queue)
    }

    /// Discards every message that holds one of these texts.
    pub async fn discard_mentions(tx: &mut Tx, texts: Vec<String>) -> Result<()> {
        statement(
            "DELETE FROM dead_letters USING unnest($texts::text[]) AS mention
             WHERE position(convert_to(mention, 'UTF8') IN body) > 0",
        )
        .bind("texts", texts)
        .execute(tx)
        .await?;
        Ok(())
    }

    /// Deletes the message, and returns the name of its queue.
    pub async fn discard(tx: &mut Tx, id: &str) -> Result<String> {
        let discard = diesel::delete(dead_letters::table.find(id)).returning(dead_letters::queue);
        Ok(discard.get_result(tx).await.optional()?.ok_or_else(gone)?)
    }
}

fn gone() -> UserError {
    UserErrorCode::NotFound.because("This message has already been retried or discarded.")
}
