//! The guests of a batch of checkouts.
//!
//! A guest's cart is in Redis, so the transaction cannot empty it. To stop the same units from
//! being ordered twice, `guest_checkouts` records which version of the cart was ordered. The guest
//! cannot check out again until that order's units have been removed from the cart.

use std::collections::{HashMap, HashSet};

use diesel::sql_types::{Integer, Text};

use super::{
    caps::{self, Held, UnpaidCaps},
    guest_cart::CartsOrdered,
};
use crate::{
    common::error::Result,
    domain::{account::Customer, cart::guest::GuestCart},
    infra::{
        db::{self, Conn, Locking, Tx, prelude::*, statement},
        queue::Outbox,
    },
};

pub struct Guest {
    /// The hash of the guest's token.
    pub id: String,
    /// The client's IP network, to which `caps` apply.
    pub network: String,
    /// A new customer to own the order. Its row is inserted together with the order.
    pub customer: Customer,
    /// The cart as it was read from Redis just before the checkout.
    pub cart: GuestCart,
    pub caps: UnpaidCaps,
}

impl Guest {
    /// The advisory locks that serialize the checkouts of one guest, and those of one network.
    /// Neither has a row that could be locked instead.
    fn lock_names(&self) -> [String; 2] {
        [format!("guest {}", self.id), format!("network {}", self.network)]
    }
}

#[derive(Default)]
pub struct LockedGuests<'a> {
    locked_names: HashSet<String>,
    /// The latest version of each guest's cart that has been ordered.
    ordered_versions: HashMap<String, i32>,
    held_by_network: HashMap<String, Held>,
    /// The guests who have placed an order in this batch.
    with_new_order: Vec<&'a Guest>,
}

impl<'a> LockedGuests<'a> {
    /// Locks these guests and their networks, and then reads what they have ordered, in one round
    /// trip.
    pub async fn lock(conn: &Conn, guests: &[&Guest], locking: Locking) -> Result<Self> {
        if guests.is_empty() {
            return Ok(Self::default());
        }
        let names = guests.iter().flat_map(|guest| guest.lock_names()).collect();
        let ids = guests.iter().map(|guest| guest.id.clone()).collect();
        let networks = guests.iter().map(|guest| guest.network.clone()).collect();
        let (locked_names, versions, held) = tokio::join!(
            biased;
            db::lock_names(conn, names, locking),
            last_ordered_versions(conn, ids),
            caps::held_by_network(conn, networks),
        );
        Ok(Self {
            locked_names: locked_names?,
            ordered_versions: versions?,
            held_by_network: held?,
            with_new_order: Vec::new(),
        })
    }

    pub fn is_locked(&self, guest: &Guest) -> bool {
        guest.lock_names().iter().all(|name| self.locked_names.contains(name))
    }

    /// Whether the guest's cart still holds the lines of an earlier order.
    pub fn cart_holds_earlier_order(&self, guest: &Guest) -> bool {
        self.ordered_versions
            .get(&guest.id)
            .is_some_and(|ordered| *ordered > guest.cart.ordered_version)
    }

    pub fn check_caps(&self, guest: &Guest) -> Result<()> {
        let held = self.held_by_network.get(&guest.network).copied().unwrap_or_default();
        Ok(guest.caps.check_guest(held, &guest.cart.contents)?)
    }

    /// Counts a new order in memory, so that later checkouts in the batch see it.
    pub fn record_order(&mut self, guest: &'a Guest) {
        let held = self.held_by_network.entry(guest.network.clone()).or_default();
        held.add_order_of(&guest.cart.contents);
        self.ordered_versions.insert(guest.id.clone(), guest.cart.contents.version);
        self.with_new_order.push(guest);
    }

    /// For each new order, inserts its customer, and records which cart version was ordered. One
    /// `CartsOrdered` message names them all.
    pub async fn write(self, tx: &mut Tx, outbox: &Outbox) -> Result<()> {
        let guests = self.with_new_order;
        if guests.is_empty() {
            return Ok(());
        }
        let customers = Vec::from_iter(guests.iter().map(|guest| &guest.customer));
        Customer::insert_guests(tx, &customers).await?;
        let insert = statement(
            "INSERT INTO guest_checkouts (customer_id, guest_id, cart_version, network)
             SELECT * FROM unnest($customer_ids::uuid[], $guest_ids::text[], $cart_versions::integer[],
                                  $networks::text[])",
        )
        .bind_each("customer_ids", guests.iter().map(|guest| guest.customer.id))
        .bind_each("guest_ids", guests.iter().map(|guest| guest.id.clone()))
        .bind_each("cart_versions", guests.iter().map(|guest| guest.cart.contents.version))
        .bind_each("networks", guests.iter().map(|guest| guest.network.clone()));
        tx.defer(insert);
        let versions = guests.iter().map(|guest| (guest.id.clone(), guest.cart.contents.version));
        outbox.send(tx, &CartsOrdered { versions: versions.collect() })
    }
}

#[derive(QueryableByName)]
struct OrderedVersion {
    #[diesel(sql_type = Text)]
    guest_id: String,
    #[diesel(sql_type = Integer)]
    cart_version: i32,
}

async fn last_ordered_versions(
    mut conn: &Conn,
    guest_ids: Vec<String>,
) -> Result<HashMap<String, i32>> {
    let rows: Vec<OrderedVersion> = statement(
        "SELECT guest_id, max(cart_version) AS cart_version FROM guest_checkouts
         WHERE guest_id = ANY ($guest_ids) GROUP BY guest_id",
    )
    .bind("guest_ids", guest_ids)
    .load(&mut conn)
    .await?;
    Ok(rows.into_iter().map(|row| (row.guest_id, row.cart_version)).collect())
}
