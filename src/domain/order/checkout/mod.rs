//! Checkout turns a cart's selected lines into an order.
//!
//! `input` checks what the shopper sends. The checkouts that arrive together share a transaction,
//! which is `job`, whoever they are from. It holds units through `stock`, and leaves what differs
//! between the two kinds of buyer to `customers` and `guests`.
//!
//! A customer's order and their emptied cart commit together. A guest's cart is in Redis, so
//! `guest_service` takes further steps around the job, with `guest_cart` and `guest_caps`.

mod customers;
mod guest_caps;
mod guest_cart;
mod guest_service;
mod guests;
mod input;
mod job;
mod stock;

use self::job::{Buyer, CheckedOut};
pub use self::{
    guest_caps::GuestCaps, guest_service::GuestCheckout, input::Checkout, job::CheckoutJob,
};
use super::{Order, Orders};
use crate::{
    common::error::{Error, Result, UserErrors},
    domain::account::Customer,
    infra::db::idempotency::IdempotencyKey,
};

impl Orders {
    /// Checks out a signed-in customer's cart.
    pub async fn checkout(&self, customer: &Customer, input: Checkout) -> Result<Order> {
        let input = input.check(self.currency, UserErrors::default())?;
        let scope = [&customer.id.to_string(), "checkout"];
        let key = IdempotencyKey::new(
            "idempotencyKey",
            &input.idempotency_key,
            scope,
            &input.fingerprinted(),
        )?;
        let job = CheckoutJob { buyer: Buyer::Customer(customer.clone()), key, input };
        let CheckedOut::Placed(placed) = self.checkouts.run(job).await? else {
            return Err(Error::internal("a customer's checkout was answered as a guest's"));
        };
        // A retry publishes the cart too, since the first try may have died before it did so.
        if let Some(cart) = &placed.customer_cart {
            self.carts.publish_one(customer.id, cart).await;
        }
        placed.into_order(&self.infra.db).await
    }
}
