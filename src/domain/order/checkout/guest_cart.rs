//! Removes ordered units from a guest's cart in Redis, exactly once for each order.
//!
//! The checkout does this just after its commit. If that fails or the instance crashes, the
//! consumer of `CartOrdered` or the guest's next checkout does it. The cart's `ordered_version`
//! prevents a second removal: orders made from that cart version or an earlier one are skipped.

use diesel::sql_types::{Integer, Jsonb, Nullable, Text, Uuid};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        attribute::Attribute,
        clock,
        error::Result,
        ids::{OrderId, Sku},
    },
    domain::cart::{Carts, guest::GuestCart},
    infra::{
        db::{Db, Json, prelude::*, statement},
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

/// What one checkout took from the cart.
#[derive(QueryableByName)]
struct Ordered {
    /// The version that the cart had at the checkout.
    #[diesel(sql_type = Integer)]
    cart_version: i32,
    #[diesel(sql_type = Jsonb)]
    lines: Json<Vec<OrderedLine>>,
    #[diesel(sql_type = Jsonb)]
    attributes: Json<Vec<Attribute>>,
    #[diesel(sql_type = Nullable<Text>)]
    discount_code: Option<String>,
}

#[derive(Debug, Deserialize)]
struct OrderedLine {
    sku: Sku,
    attributes: Vec<Attribute>,
    quantity: i32,
}

pub async fn remove_ordered_units(db: &Db, carts: &Carts, guest_id: &str) -> Result<()> {
    let orders: Vec<Ordered> = statement(
        "SELECT cart_version, attributes, discount_code, (
             SELECT jsonb_agg(jsonb_build_object(
                 'sku', sku, 'attributes', order_lines.attributes, 'quantity', quantity))
             FROM order_lines WHERE order_lines.order_id = orders.id
         ) AS lines
         FROM guest_checkouts
         JOIN orders ON guest_checkouts.customer_id IN (orders.customer_id, orders.claimed_from)
         WHERE guest_id = $guest_id ORDER BY cart_version",
    )
    .bind("guest_id", guest_id.to_owned())
    .load(&mut db.conn().await?)
    .await?;
    let edit = |cart: &mut GuestCart| {
        for order in &orders {
            if order.cart_version > cart.ordered_version {
                subtract(cart, order);
            }
        }
        Ok(())
    };
    carts.guests.update(guest_id, None, edit).await?;
    Ok(())
}

/// Subtracts what was ordered, so that what the guest has added or chosen since the order stays.
fn subtract(cart: &mut GuestCart, order: &Ordered) {
    let contents = &mut cart.contents;
    contents.lines.retain_mut(|line| {
        let ordered = order.lines.iter().find(|other| line.is_for(&other.sku, &other.attributes));
        line.quantity -= ordered.map_or(0, |ordered| ordered.quantity);
        line.quantity > 0
    });
    contents.choices = if contents.version <= order.cart_version {
        contents.choices.only_currency()
    } else {
        contents.choices.without(&order.attributes, order.discount_code.as_deref())
    };
    // Redis may have lost writes and gone back to an older version of the cart. Move past the
    // ordered version, so that no version number is ordered twice.
    contents.version = contents.version.max(order.cart_version).saturating_add(1);
    contents.changed_at = Some(clock::now());
    cart.ordered_version = order.cart_version;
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
