//! Removes ordered units from a guest's cart in Redis, exactly once for each order.
//!
//! The checkout does this just after its commit. If that fails or the instance crashes, the
//! consumer of `CartOrdered` or the guest's next checkout does it. The cart's `ordered_version`
//! prevents a second removal: orders made from that cart version or an earlier one are skipped.

use std::collections::HashMap;

use diesel::sql_types::{Integer, Text, Uuid};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        error::Result,
        ids::{OrderId, Sku},
    },
    domain::cart::{Carts, guest::GuestCart},
    infra::{
        db::{Db, prelude::*, statement},
        queue::{Message, Queue},
    },
};

const CARTS_READ_AT_ONCE: usize = 100;

/// Says that this guest has placed an order, whose units may still be in their cart.
#[derive(Clone, Serialize, Deserialize)]
pub struct CartOrdered {
    pub guest_id: String,
}

impl Message for CartOrdered {
    const QUEUE: Queue = Queue::GuestCheckouts;
}

#[derive(QueryableByName)]
struct OrderedLine {
    /// The version that the cart had when this line was ordered.
    #[diesel(sql_type = Integer)]
    cart_version: i32,
    #[diesel(sql_type = Text)]
    sku: Sku,
    #[diesel(sql_type = Integer)]
    quantity: i32,
}

pub async fn remove_ordered_units(db: &Db, carts: &Carts, guest_id: &str) -> Result<()> {
    let ordered: Vec<OrderedLine> = statement(
        "SELECT cart_version, sku, quantity
         FROM guest_checkouts JOIN orders USING (customer_id) JOIN order_lines ON order_id = id
         WHERE guest_id = $guest_id",
    )
    .bind("guest_id", guest_id.to_owned())
    .load(&mut db.conn().await?)
    .await?;
    let edit = |cart: &mut GuestCart| {
        subtract(cart, &ordered);
        Ok(())
    };
    carts.guests.update(guest_id, None, edit).await?;
    Ok(())
}

/// Subtracts the ordered units, so that what the guest has added since the order stays.
fn subtract(cart: &mut GuestCart, ordered: &[OrderedLine]) {
    let mut units = HashMap::<&Sku, i32>::new();
    let mut latest_version = cart.ordered_version;
    for line in ordered.iter().filter(|line| line.cart_version > cart.ordered_version) {
        *units.entry(&line.sku).or_default() += line.quantity;
        latest_version = latest_version.max(line.cart_version);
    }
    if units.is_empty() {
        return;
    }
    cart.contents.lines.retain_mut(|line| {
        line.quantity -= units.get(&line.sku).unwrap_or(&0);
        line.quantity > 0
    });
    // Redis may have lost writes and gone back to an older version of the cart. Move past the last
    // ordered version, so that no version number is ordered twice.
    cart.contents.version = cart.contents.version.max(latest_version).saturating_add(1);
    cart.ordered_version = latest_version;
}

#[derive(QueryableByName)]
struct GuestOrder {
    #[diesel(sql_type = Uuid)]
    id: OrderId,
    #[diesel(sql_type = Text)]
    guest_id: String,
    #[diesel(sql_type = Integer)]
    cart_version: i32,
}

/// The guest orders of the last day whose units have not been removed from their carts.
pub async fn orders_still_in_carts(db: &Db, carts: &Carts) -> Result<Vec<OrderId>> {
    let recent: Vec<GuestOrder> = statement(
        "SELECT id, guest_id, cart_version FROM guest_checkouts JOIN orders USING (customer_id)
         WHERE guest_checkouts.created_at > now() - interval '1 day'",
    )
    .load(&mut db.conn().await?)
    .await?;
    let mut found = Vec::new();
    for orders in recent.chunks(CARTS_READ_AT_ONCE) {
        let their_carts =
            try_join_all(orders.iter().map(|order| carts.guests.get(&order.guest_id))).await?;
        for (order, cart) in orders.iter().zip(their_carts) {
            if cart.exists() && cart.ordered_version < order.cart_version {
                found.push(order.id);
            }
        }
    }
    Ok(found)
}
