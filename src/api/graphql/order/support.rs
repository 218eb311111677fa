//! What support staff do to an order: leaving notes, and correcting a guest's email.

use async_graphql::{Context, ID, Object, SimpleObject};

use super::OrderPayload;
use crate::{
    api::graphql::{
        context::{admin, admin_with_key, shop},
        scalars::{DateTime, id_or_nil},
        shared::catch_user_errors,
    },
    common::error::Result,
    domain::order::Note,
};

/// What a member of staff has written down about an order.
#[derive(SimpleObject)]
pub struct OrderNote {
    at: DateTime,
    /// The email of a dashboard login, or the name of an API key.
    author: String,
    text: String,
}

impl From<Note> for OrderNote {
    fn from(note: Note) -> Self {
        Self { at: note.at.into(), author: note.author, text: note.text }
    }
}

#[derive(Default)]
pub struct SupportMutation;

#[Object]
impl SupportMutation {
    /// Admin only. Adds a note of up to 2,000 characters, which only staff see. It leaves the
    /// order's `version` as it is. For 24 hours, a retry with the same `idempotencyKey` adds no
    /// second note.
    async fn order_note_add(
        &self,
        ctx: &Context<'_>,
        id: ID,
        text: String,
        idempotency_key: Option<String>,
    ) -> Result<OrderPayload> {
        let admin = admin_with_key(ctx, idempotency_key)?;
        let order = shop(ctx).orders.add_note(&admin, id_or_nil(&id), &text).await;
        Ok(catch_user_errors(order)?.into())
    }

    /// Admin only. Corrects the email of a guest's order, and sends `order.updated`. An order that
    /// belongs to an account, also by a claim, gives INVALID_STATE.
    async fn order_email_set(
        &self,
        ctx: &Context<'_>,
        id: ID,
        email: String,
    ) -> Result<OrderPayload> {
        let order = shop(ctx).orders.set_guest_email(&admin(ctx)?, id_or_nil(&id), &email).await;
        Ok(catch_user_errors(order)?.into())
    }
}
