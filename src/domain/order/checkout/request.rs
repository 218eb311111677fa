//! A request to check out one cart, and its answer.

use std::sync::Arc;

use super::{guests::Guest, input::ValidCheckout};
use crate::{
    common::{
        error::{Error, Result},
        ids::OrderId,
    },
    domain::{
        account::Customer,
        cart::Contents,
        order::{Order, Orders},
    },
    infra::db::idempotency::IdempotencyKey,
};

pub struct CheckoutJob {
    pub buyer: Buyer,
    pub key: IdempotencyKey,
    pub input: ValidCheckout,
}

pub enum Buyer {
    Customer(Customer),
    Guest(Box<Guest>),
}

impl Buyer {
    /// The customer who will own the order.
    pub fn customer(&self) -> &Customer {
        match self {
            Self::Customer(customer) => customer,
            Self::Guest(guest) => &guest.customer,
        }
    }
}

pub enum CheckedOut {
    Placed(Placed),
    /// No order was placed. The caller must remove the earlier order's units from the cart, and
    /// retry.
    GuestCartHoldsEarlierOrder,
}

/// The order that this checkout placed, or that an earlier attempt with the same key placed.
pub struct Placed {
    pub order_id: OrderId,
    /// The order, if it was placed just now and so need not be read back.
    pub order: Option<Box<Order>>,
    /// What is left in the cart, if the buyer is a customer.
    pub customer_cart: Option<Arc<Contents>>,
}

impl Placed {
    /// Whether this checkout placed the order, and not an earlier attempt.
    pub fn is_new(&self) -> bool {
        self.order.is_some()
    }

    pub async fn into_order(self, service: &Orders) -> Result<Order> {
        if let Some(order) = self.order {
            return Ok(*order);
        }
        service.placed_earlier(self.order_id).await?.ok_or_else(key_without_order)
    }
}

pub fn key_without_order() -> Error {
    Error::internal("an idempotency key names no order")
}
