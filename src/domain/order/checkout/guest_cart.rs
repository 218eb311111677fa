//! Removes ordered units from a guest's cart in Redis, exactly once for each order.
//!
//! The checkout does this just after its commit. If that fails or the instance crashes, the
//! consumer of `CartsOrdered` or the guest's next checkout does it, and only they need to read the
//! order from Postgres. The cart's `ordered_version` prevents a second removal: orders made from
//! that cart version or an earlier one are skipped.

use std::collections::BTreeMap;

use diesel::sql_types::{Integer, Jsonb, Nullable, Text, Uuid};
use futures_util::future::{join_all, try_join_all};
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        attribute::Attribute,
        clock,
        error::Result,
        ids::{OrderId, Sku},
    },
    domain::{
        cart::{Carts, guest::GuestCart},
        order::{Order, OrderLine, released},
    },
    infra::{
        db::{Db, Json, prelude::*, statement},
        queue::{Message, Queue},
    },
};

const CARTS_READ_AT_ONCE: usize = 100;

/// Says that these guests have placed orders, whose units may still be in their carts.
#[derive(Clone, Serialize, Deserialize)]
pub struct CartsOrdered {
    /// The version of each guest's cart that was ordered, by the guest's id.
    #[serde(alias = "guest_id", deserialize_with = "released::ordered_versions")]
    pub versions: BTreeMap<String, i32>,
}

impl Message for CartsOrdered {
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

/// Removes the units of an order that has just been placed from `as_ordered`, which is the cart as
/// the checkout read it.
pub async fn remove_new_order(
    carts: &Carts,
    guest_id: &str,
    as_ordered: &GuestCart,
    order: &Order,
) -> Result<()> {
    let line = |line: &OrderLine| OrderedLine {
        sku: line.sku.clone(),
        attributes: line.attributes.0.clone(),
        quantity: line.quantity,
    };
    let ordered = Ordered {
        cart_version: as_ordered.contents.version,
        lines: Json(order.lines.iter().map(line).collect()),
        attributes: order.attributes.clone(),
        discount_code: order.discount_code.clone(),
    };
    let edit = |cart: &mut GuestCart| {
        // A higher version means that the units are gone already. A lower one means that Redis has
        // lost the removal of an earlier order too, so both are left to `repair`.
        if cart.ordered_version == as_ordered.ordered_version {
            subtract(cart, &ordered);
        }
        Ok(())
    };
    carts.guests.update(guest_id, None, edit).await.map(drop)
}

/// Removes the units of these orders from the carts that still have them.
pub async fn repair(db: &Db, carts: &Carts, message: &CartsOrdered) -> Result<()> {
    let versions = &message.versions;
    let their_carts = join_all(versions.keys().map(|id| carts.guests.get(id))).await;
    let mut outcome = Ok(());
    for ((guest_id, version), cart) in versions.iter().zip(their_carts) {
        let repaired = match cart {
            Ok(cart) if still_holds(&cart, *version) => {
                remove_ordered_units(db, carts, guest_id).await
            }
            other => other.map(drop),
        };
        match repaired {
            Err(outage) if outage.is_unavailable() => return Err(outage),
            // One cart that cannot be repaired must not keep the others from it.
            repaired => outcome = outcome.and(repaired),
        }
    }
    outcome
}

/// Whether the cart still has the units of the order that was placed from this version of it.
fn still_holds(cart: &GuestCart, ordered_version: i32) -> bool {
    cart.exists() && cart.ordered_version < ordered_version
}

/// Removes the units of all the guest's orders that are still in their cart.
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
            if still_holds(&cart, order.cart_version) {
                found.push(order.id);
            }
        }
    }
    Ok(found)
}
