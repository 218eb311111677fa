//! Checkout turns a cart's selected lines into an order.
//!
//! `input` validates what the shopper sends, for a `request`. `job` runs the requests that arrive
//! together, from customers and guests alike, in one transaction. `stock` prices and reserves their
//! units, and `customers` and `guests` hold the steps that differ between the two kinds of buyer.
//!
//! A customer's order commits together with the change to their cart. A guest's cart is in Redis,
//! so `guest_service` reads it before the job, and `guest_cart` removes the ordered units after the
//! commit. `caps` limits what buyers of either kind leave unpaid.

mod caps;
mod customers;
mod guest_cart;
mod guest_service;
mod guests;
mod input;
mod job;
mod request;
mod stock;

use std::net::IpAddr;

use self::request::{Buyer, CheckedOut};
pub use self::{
    caps::{UnpaidCaps, held_by_customer},
    guest_service::GuestCheckout,
    input::Checkout,
    request::CheckoutJob,
};
use super::{Order, Orders};
use crate::{
    common::error::{Error, Result, UserErrors},
    domain::account::Customer,
    infra::{db::idempotency::IdempotencyKey, rate_limit::Limit},
};

impl Orders {
    /// Checks out a signed-in customer's cart.
    pub async fn checkout(
        &self,
        customer: &Customer,
        from: IpAddr,
        input: Checkout,
    ) -> Result<Order> {
        let mut currency = self.currency;
        if input.needs_carts_currency(currency) {
            currency = self.carts.get(customer.id).await?.currency(currency);
        }
        let input = input.check(currency, UserErrors::default())?;
        let person = customer.id.to_string();
        let scope = [&person, "checkout"];
        let key = IdempotencyKey::new(
            "idempotencyKey",
            &input.idempotency_key,
            scope,
            &input.fields_to_fingerprint(self.currency),
        )?;
        self.infra.limits.check_room(Limit::NEW_ORDER, from, Some(&person)).await?;
        let job = CheckoutJob { buyer: Buyer::Customer(customer.clone()), key, input };
        let CheckedOut::Placed(placed) = self.checkouts.run(job).await? else {
            return Err(Error::internal("a customer's checkout was answered as a guest's"));
        };
        if placed.is_new() {
            self.infra.limits.record(Limit::NEW_ORDER, from, Some(&person)).await;
        }
        // Update the cached cart and notify its subscribers. A retry does this too, because the
        // first attempt may have crashed just after its commit.
        if let Some(cart) = &placed.customer_cart {
            self.carts.publish_one(customer.id, cart).await;
        }
        placed.into_order(self).await
    }
}
