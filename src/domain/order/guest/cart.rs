//! Takes a guest's orders out of their cart, each once.
//!
//! The checkout does it just after its commit. If that fails or its instance dies, the message that
//! it committed does, or else the guest's next checkout. The cart remembers how far it has come.

use std::{collections::HashMap, sync::Arc};

use diesel::sql_types::{Integer, Text};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::GuestCheckout;
use crate::{
    common::{
        error::Result,
        ids::{OrderId, Sku},
    },
    domain::cart::guest::GuestCart,
    infra::{
        db::{Conn, prelude::*, statement},
        queue::{Message, Queue},
    },
};

const READ_AT_ONCE: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CartOrdered {
    pub guest_id: String,
}

impl Message for CartOrdered {
    const QUEUE: Queue = Queue::GuestCheckouts;
}

#[derive(Queryable)]
struct OrderedLine {
    cart_version: i32,
    sku: Sku,
    quantity: i32,
}

impl GuestCheckout {
    pub(super) async fn take_out_orders(&self, guest_id: &str) -> Result<()> {
        let ordered = ordered_lines(&mut *self.infra.db.conn().await?, guest_id).await?;
        let edit = |cart: &mut GuestCart| {
            take_out(cart, &ordered);
            Ok(())
        };
        self.carts.guests.update(guest_id, None, edit).await.map(drop)
    }

    pub(super) async fn repair(self: Arc<Self>, messages: Vec<CartOrdered>) -> Result<()> {
        for CartOrdered { guest_id } in &messages {
            self.take_out_orders(guest_id).await?;
        }
        Ok(())
    }

    /// The last day's orders that are still in their carts, for the audit.
    pub async fn orders_still_in_carts(&self) -> Result<Vec<OrderId>> {
        let recent: Vec<(OrderId, String, i32)> = statement(
            "SELECT id, guest_id, cart_version FROM guest_checkouts JOIN orders USING (customer_id)
             WHERE guest_checkouts.created_at > now() - interval '1 day'",
        )
        .returns::<(diesel::sql_types::Uuid, Text, Integer)>()
        .load(&mut self.infra.db.conn().await?)
        .await?;
        let mut found = Vec::new();
        for orders in recent.chunks(READ_AT_ONCE) {
            let carts =
                try_join_all(orders.iter().map(|(_, guest_id, _)| self.carts.guests.get(guest_id)))
                    .await?;
            for ((id, _, version), cart) in orders.iter().zip(carts) {
                found.extend((cart.exists() && cart.ordered_version < *version).then_some(id));
            }
        }
        Ok(found)
    }
}

async fn ordered_lines(conn: &mut Conn, guest_id: &str) -> Result<Vec<OrderedLine>> {
    Ok(statement(
        "SELECT cart_version, sku, quantity
         FROM guest_checkouts JOIN orders USING (customer_id) JOIN order_lines ON order_id = id
         WHERE guest_id = ? ",
    )
    .bind_next(guest_id.to_owned())
    .returns::<(Integer, Text, Integer)>()
    .load(conn)
    .await?)
}

/// Subtracts, so that what the guest has added since the order stays.
fn take_out(cart: &mut GuestCart, ordered: &[OrderedLine]) {
    let (mut units, mut latest) = (HashMap::<&Sku, i32>::new(), cart.ordered_version);
    for line in ordered.iter().filter(|line| line.cart_version > cart.ordered_version) {
        *units.entry(&line.sku).or_default() += line.quantity;
        latest = latest.max(line.cart_version);
    }
    if units.is_empty() {
        return;
    }
    cart.contents.lines.retain_mut(|line| {
        line.quantity -= units.get(&line.sku).unwrap_or(&0);
        line.quantity > 0
    });
    // Even a cart that Redis has rolled back never has an ordered version again.
    cart.contents.version = cart.contents.version.max(latest).saturating_add(1);
    cart.ordered_version = latest;
}
