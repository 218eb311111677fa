//! Notes that staff leave on an order for each other.
//!
//! A note is no change to the order. It raises no version, so it never makes the shop's server
//! price an order again, and no event tells of it.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};

use super::{
    Order, Orders, TimelineEvent,
    change::order_not_found,
    read::Loaded,
    write::{OrderWrites, lock},
};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, check_text},
        ids::OrderId,
    },
    domain::audit_log::{Action, Actor, NoDetail},
    infra::{
        batcher::Batch,
        db::{Conn, Db, Locking, Tx, prelude::*, schema::order_notes},
    },
};

pub const MAX_NOTE_CHARS: usize = 2_000;
/// An order's notes are read without paging.
const MAX_NOTES: i64 = 100;

#[derive(Clone, Queryable, Selectable, Insertable)]
#[diesel(table_name = order_notes)]
pub struct Note {
    order_id: OrderId,
    pub at: DateTime<Utc>,
    /// A login's email, or an API key's name.
    pub author: String,
    pub text: String,
}

impl Orders {
    pub async fn add_note(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        text: &str,
    ) -> Result<Order> {
        let text = checked_text(text)?;
        let mut tx = self.infra.db.begin().await?;
        let is_repeat = actor.is_repeating(&mut tx).await?;
        // The order's lock keeps out its customer's erasure, which would miss this note.
        let Loaded { mut orders, now } = lock::and_load(&mut tx, &[id], Locking::Wait).await?;
        let mut order = orders.pop().ok_or_else(order_not_found)?;
        let mut writes = OrderWrites::new(self, now);
        writes.expire_if_overdue(&mut order);
        if !is_repeat {
            check_takes_note(&mut tx, &order).await?;
            let note = Note { order_id: id, at: now, author: actor.name.clone(), text };
            diesel::insert_into(order_notes::table).values(note).execute(&mut tx).await?;
            writes.add_to_timeline(&order, TimelineEvent::NoteAdded, None);
            actor.log(&mut tx, Action::OrderNoteAdded, order.number, NoDetail).await?;
        }
        writes.send(&mut tx).await?;
        tx.commit().await?;
        Ok(order)
    }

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

async fn check_takes_note(tx: &mut Tx, order: &Order) -> Result<()> {
    if order.customer.is_erased() {
        let message = "This order's customer has been erased, so it takes no note.";
        return Err(UserErrorCode::InvalidState.because(message).at("id").into());
    }
    let earlier = order_notes::table.filter(order_notes::order_id.eq(order.id));
    if earlier.count().get_result::<i64>(tx).await? >= MAX_NOTES {
        let message = format!("An order can have at most {MAX_NOTES} notes.");
        return Err(UserErrorCode::LimitExceeded.because(message).at("id").into());
    }
    Ok(())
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
