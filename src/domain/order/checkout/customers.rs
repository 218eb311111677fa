//! The signed-in customers of a batch of checkouts. The lock on a customer's cart serializes that
//! customer's checkouts.

use std::{collections::HashMap, sync::Arc};

use diesel::sql_types::{BigInt, Uuid};

use crate::{
    common::{
        error::{Result, UserErrorCode},
        ids::CustomerId,
    },
    domain::{
        account::{Customer, customer::update_emails},
        cart::{
            Contents,
            customer::{self, CartsById, CustomerCarts},
        },
    },
    infra::db::{Conn, Locking, Tx, prelude::*, statement},
};

/// Locks these customers' carts, and returns them.
pub async fn lock(tx: &mut Tx, ids: Vec<CustomerId>, locking: Locking) -> Result<CartsById> {
    if ids.is_empty() {
        return Ok(CartsById::new());
    }
    customer::lock(tx, ids, locking).await
}

pub struct LockedCustomers<'a> {
    /// The carts as the checkouts so far have left them.
    carts: CartsById,
    unpaid_orders: HashMap<CustomerId, i64>,
    /// The customers who have placed an order in this batch.
    with_new_order: Vec<&'a Customer>,
}

impl<'a> LockedCustomers<'a> {
    pub async fn load(conn: &Conn, carts: CartsById) -> Result<Self> {
        let ids = carts.keys().copied().collect();
        let unpaid_orders = count_unpaid(conn, ids).await?;
        Ok(Self { carts, unpaid_orders, with_new_order: Vec::new() })
    }

    pub fn cart_of(&self, customer: &Customer) -> Option<&Arc<Contents>> {
        self.carts.get(&customer.id)
    }

    /// Fails if the customer already has `max_unpaid` unpaid orders. This stops one person from
    /// reserving all the stock without paying.
    pub fn check_cap(&self, customer: &Customer, max_unpaid: u32) -> Result<()> {
        let unpaid = self.unpaid_orders.get(&customer.id).copied().unwrap_or(0);
        if unpaid < max_unpaid.into() {
            return Ok(());
        }
        let message = format!("You have {unpaid} unpaid orders. Pay or cancel one first.");
        Err(UserErrorCode::LimitExceeded.because(message).into())
    }

    /// Counts one more unpaid order, and takes the selected lines out of the cart.
    pub fn record_order(&mut self, customer: &'a Customer) {
        *self.unpaid_orders.entry(customer.id).or_default() += 1;
        self.with_new_order.push(customer);
        let Some(cart) = self.carts.get_mut(&customer.id) else { return };
        let unselected = cart.lines.iter().filter(|line| !line.selected).cloned().collect();
        if let Some(rest) = cart.with_lines(unselected) {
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

#[derive(QueryableByName)]
struct UnpaidCount {
    #[diesel(sql_type = Uuid)]
    buyer: CustomerId,
    #[diesel(sql_type = BigInt)]
    unpaid: i64,
}

async fn count_unpaid(mut conn: &Conn, ids: Vec<CustomerId>) -> Result<HashMap<CustomerId, i64>> {
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    // `ended_at IS NULL` makes Postgres use the index `unpaid_orders_by_customer`. With a condition
    // on `status`, it may scan every customer's unpaid orders, and a rush creates many.
    let counts: Vec<UnpaidCount> = statement(
        "SELECT buyer, (
             SELECT count(*) FROM orders
             WHERE customer_id = buyer AND ended_at IS NULL AND expires_at > clock_timestamp()
         ) AS unpaid
         FROM unnest($buyers::uuid[]) AS buyer",
    )
    .bind("buyers", ids)
    .load(&mut conn)
    .await?;
    Ok(counts.into_iter().map(|count| (count.buyer, count.unpaid)).collect())
}
