//! Moves a guest's order into the account that presents its token.
//!
//! The order remembers its guest's id and email, and the guest's customer row is deleted. That ends
//! the token, and leaves nothing of the guest that erasing the account would miss.

use std::sync::Arc;

use super::{
    Order, Orders, Status, TimelineEvent, checkout,
    read::Loaded,
    write::{OrderWrites, events, lock},
};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::{CustomerId, OrderId},
    },
    domain::{
        account::{Accounts, Customer, customer::ERASED},
        cart::customer as cart,
    },
    infra::db::{Conn, Locking, Tx, prelude::*, schema::orders},
};

impl Orders {
    /// A limit per customer or a code's cap never refuses a claim, since the order exists either
    /// way. From now on it counts as the account's.
    pub async fn claim(
        self: &Arc<Self>,
        accounts: &Accounts,
        customer: &Customer,
        order_token: &str,
    ) -> Result<Order> {
        let guest = accounts.guest_named_by(order_token).ok_or_else(not_valid)?;
        cart::create_missing(&*self.infra.db.conn().await?, &[customer]).await?;
        let mut tx = self.infra.db.begin().await?;
        // The cart's lock keeps out the account's checkouts, its other claims and its erasure.
        if cart::lock(&tx, vec![customer.id], Locking::Wait).await?.is_empty() {
            return Err(ERASED);
        }
        let Loaded { orders: mut found, now } = lock_order_of(&mut tx, guest).await?;
        let mut order = found.pop().ok_or_else(not_valid)?;
        let mut writes = OrderWrites::new(self, now);
        writes.expire_if_overdue(&mut order);

        let is_repeat = order.claimed_from == Some(guest) && order.customer_id == customer.id;
        if !is_repeat {
            if order.customer_id != guest {
                return Err(not_valid().into());
            }
            self.check_caps(&tx, customer.id, &order).await?;
            hand_over(&mut tx, &mut order, customer).await?;
            if !Customer::delete_guest_with_live_token(&mut tx, guest).await? {
                return Err(not_valid().into());
            }
            writes.save(&mut order);
            writes.add_to_timeline(&order, TimelineEvent::Claimed, None);
            writes.publish(events::updated(&order, now));
        }
        writes.defer(&mut tx).await?;
        tx.commit().await?;
        // A repeat does this too, because the first call may have crashed just after its commit.
        accounts.announce_ended_order_token(guest).await;
        Ok(order)
    }

    async fn check_caps(&self, conn: &Conn, account: CustomerId, order: &Order) -> Result<()> {
        if order.status != Status::PendingPayment {
            return Ok(());
        }
        let held = checkout::held_by_customer(conn, vec![account]).await?.remove(&account);
        let units = order.lines.iter().map(|line| i64::from(line.quantity)).sum();
        let checked = self.customer_caps.check_customer(held.unwrap_or_default(), units);
        Ok(checked.map_err(|refusal| refusal.at("orderToken"))?)
    }
}

/// Locks and loads the order that this guest placed, whoever has it now.
async fn lock_order_of(tx: &mut Tx, guest: CustomerId) -> Result<Loaded> {
    let placed_by_guest = orders::customer_id.eq(guest).or(orders::claimed_from.eq(guest));
    let ids: Vec<OrderId> =
        orders::table.filter(placed_by_guest).select(orders::id).load(tx).await?;
    lock::and_load(tx, &ids, Locking::Wait).await
}

async fn hand_over(tx: &mut Tx, order: &mut Order, account: &Customer) -> Result<()> {
    let guest = order.customer.clone();
    diesel::update(orders::table.find(order.id))
        .set((
            orders::customer_id.eq(account.id),
            orders::claimed_from.eq(guest.id),
            orders::guest_email.eq(&guest.email),
        ))
        .execute(tx)
        .await?;
    order.row.customer_id = account.id;
    order.row.claimed_from = Some(guest.id);
    order.customer = Customer { email: guest.email, ..account.clone() };
    Ok(())
}

fn not_valid() -> UserError {
    let message = "This order token is not valid. It may have expired, or its order may have been \
                   claimed by another account.";
    UserErrorCode::NotFound.because(message).at("orderToken")
}
