//! Notes that staff leave on an order for each other.
//!
//! A note raises no version, so it never makes the shop's server price an order again, and no event
//! tells of it. It is still added as a change to the order, because the order's lock keeps out its
//! customer's erasure, which would miss the note.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use super::{Order, Orders};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, check_text},
        ids::OrderId,
    },
    domain::audit_log::Actor,
    infra::{
        batcher::Batch,
        db::{
            Conn, Db, Tx, idempotency::IdempotencyKey, prelude::*, schema::order_notes, statement,
        },
    },
};

pub const MAX_NOTE_CHARS: usize = 2_000;
/// An order's notes are read without paging.
const MAX_NOTES: i64 = 100;

#[derive(Clone, Queryable, Selectable)]
#[diesel(table_name = order_notes)]
pub struct Note {
    order_id: OrderId,
    pub at: DateTime<Utc>,
    /// A login's email, or an API key's name.
    pub author: String,
    pub text: String,
}

/// A note whose text is valid, and which has yet to be added to its order.
pub struct NewNote {
    author: String,
    text: String,
    pub key: Option<IdempotencyKey>,
}

impl NewNote {
    pub fn by(actor: &Actor, text: &str) -> Result<Self> {
        let text = checked_text(text)?;
        Ok(Self { author: actor.name.clone(), text, key: actor.idempotency_key()? })
    }

    pub fn on(&self, order_id: OrderId, at: DateTime<Utc>) -> Note {
        Note { order_id, at, author: self.author.clone(), text: self.text.clone() }
    }
}

impl Orders {
    /// The order's notes, oldest first.
    pub async fn notes(&self, id: OrderId) -> Result<Vec<Note>> {
        self.note_reads.submit((), id).await
    }
}

/// A note may have lines and tabs. A browser ends its lines in `\r\n`, which becomes `\n`.
fn checked_text(text: &str) -> Result<String, UserError> {
    let text = text.trim().replace("\r\n", "\n");
    let on_one_line = text.replace(['\n', '\t'], " ");
    if on_one_line.contains(char::is_control) {
        return Err(UserError::breaks_rule("text", "must not contain control characters"));
    }
    check_text("text", &on_one_line, MAX_NOTE_CHARS)?;
    Ok(text)
}

pub fn check_takes_note(order: &Order, earlier_notes: i64) -> Result<()> {
    if order.customer.is_erased() {
        let message = "This order's customer has been erased, so it takes no note.";
        return Err(UserErrorCode::InvalidState.because(message).at("id").into());
    }
    if earlier_notes >= MAX_NOTES {
        let message = format!("An order can have at most {MAX_NOTES} notes.");
        return Err(UserErrorCode::LimitExceeded.because(message).at("id").into());
    }
    Ok(())
}

/// Inserts the notes when `tx` commits. It must have locked their orders.
pub fn insert_all(tx: &mut Tx, new: &[Note]) {
    if new.is_empty() {
        return;
    }
    let insert = statement(
        "INSERT INTO order_notes (order_id, at, author, text)
         SELECT * FROM unnest($order_id::uuid[], $at::timestamptz[], $author::text[], $text::text[])",
    )
    .bind_each("order_id", new.iter().map(|note| note.order_id))
    .bind_each("at", new.iter().map(|note| note.at))
    .bind_each("author", new.iter().map(|note| note.author.clone()))
    .bind_each("text", new.iter().map(|note| note.text.clone()));
    tx.defer(insert);
}

/// The notes of each of these orders, oldest first.
pub async fn of_orders(conn: &mut Conn, ids: &[OrderId]) -> Result<HashMap<OrderId, Vec<Note>>> {
    let theirs = order_notes::table.filter(order_notes::order_id.eq_any(ids));
    let notes: Vec<Note> =
        theirs.order(order_notes::id).select(Note::as_select()).load(conn).await?;
    let mut by_order = HashMap::<_, Vec<_>>::new();
    for note in notes {
        by_order.entry(note.order_id).or_default().push(note);
    }
    Ok(by_order)
}

pub async fn erase(tx: &mut Tx, ids: &[OrderId]) -> Result<()> {
    let theirs = order_notes::table.filter(order_notes::order_id.eq_any(ids));
    diesel::delete(theirs).execute(tx).await?;
    Ok(())
}

/// Lets the orders of a page share one query for their notes.
pub struct NoteReads(pub Db);

impl Batch for NoteReads {
    type Key = ();
    type Request = OrderId;
    type Response = Vec<Note>;
    const MAX_SIZE: usize = 100;

    async fn run(&self, (): (), ids: Vec<OrderId>) -> Result<Vec<Self::Response>> {
        let by_order = of_orders(&mut *self.0.conn().await?, &ids).await?;
        Ok(ids.iter().map(|id| by_order.get(id).cloned().unwrap_or_default()).collect())
    }
}
