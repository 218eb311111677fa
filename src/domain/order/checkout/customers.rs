//! The signed-in customers of a batch of checkouts. The lock on a customer's cart serializes that
//! customer's checkouts.

use std::{collections::HashMap, sync::Arc};

use super::caps::{self, Held, UnpaidCaps};
use crate::{
    common::{error::Result, ids::CustomerId},
    domain::{
        account::{Customer, customer::update_emails},
        cart::{
            Contents,
            customer::{self, CartsById, CustomerCarts},
        },
    },
    infra::db::{Conn, Locking, Tx},
};

#[derive(Default)]
pub struct LockedCustomers<'a> {
    /// The carts as the checkouts so far have left them.
    carts: CartsById,
    held: HashMap<CustomerId, Held>,
    /// The customers who have placed an order in this batch.
    with_new_order: Vec<&'a Customer>,
}

impl<'a> LockedCustomers<'a> {
    /// Locks and reads these customers' carts, and then counts what they hold, in one round trip.
    pub async fn lock(conn: &Conn, ids: Vec<CustomerId>, locking: Locking) -> Result<Self> {
        if ids.is_empty() {
            return Ok(Self::default());
        }
        let (carts, held) = tokio::join!(
            biased;
            customer::lock(conn, ids.clone(), locking),
            caps::held_by_customer(conn, ids),
        );
        Ok(Self { carts: carts?, held: held?, with_new_order: Vec::new() })
    }

    pub fn cart_of(&self, customer: &Customer) -> Option<&Arc<Contents>> {
        self.carts.get(&customer.id)
    }

    pub fn check_caps(&self, customer: &Customer, cart: &Contents, caps: UnpaidCaps) -> Result<()> {
        let held = self.held.get(&customer.id).copied().unwrap_or_default();
        Ok(caps.check_customer(held, caps::selected_units(cart))?)
    }

    /// Counts one more unpaid order, and takes what it has ordered out of the cart.
    pub fn record_order(&mut self, customer: &'a Customer) {
        self.with_new_order.push(customer);
        let Some(cart) = self.carts.get_mut(&customer.id) else { return };
        self.held.entry(customer.id).or_default().add_order_of(cart);
        let unselected = cart.lines.iter().filter(|line| !line.selected).cloned().collect();
        if let Some(rest) = cart.with(unselected, cart.choices.only_currency()) {
            *cart = Arc::new(rest);
        }
    }

    pub fn write(mut self, tx: &mut Tx, service: &CustomerCarts) -> Result<()> {
        update_emails(tx, &self.with_new_order);
        let changed =
            self.with_new_order.iter().filter_map(|customer| self.carts.remove_entry(&customer.id));
        service.save(tx, &changed.collect())
    }
}
