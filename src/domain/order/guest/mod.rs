//! Checkout without an account.
//!
//! The cart is in Redis and the order in Postgres, so no transaction covers both. Postgres records
//! which version of the cart was ordered, and `cart` then takes the order out of it. Until it has,
//! that cart cannot be ordered again.

mod caps;
mod cart;
mod place;

use std::{net::IpAddr, sync::Arc};

pub use self::caps::Caps;
use self::place::GuestOrder;
use super::{Checkout, Order, Orders, checkout::cart_empty};
use crate::{
    common::{
        error::{Error, Result, Server, UserErrors},
        token::Token,
    },
    domain::{
        account::{Customer, normal_email},
        cart::Carts,
    },
    infra::{
        Infra, db::idempotency::IdempotencyKey, group_commit::GroupCommit, rate_limit::network_of,
    },
};

/// A further try is needed only if the same guest has placed another order meanwhile.
const TRIES: usize = 3;

pub struct GuestCheckout {
    infra: Arc<Infra>,
    carts: Arc<Carts>,
    orders: Arc<Orders>,
    /// `None` if the shop does not offer guest checkout.
    caps: Option<Caps>,
    commits: GroupCommit<GuestOrder>,
}

impl GuestCheckout {
    pub fn new(orders: &Arc<Orders>, carts: &Arc<Carts>, caps: Option<Caps>) -> Arc<Self> {
        let infra = &orders.infra;
        Arc::new_cyclic(|this| Self {
            infra: infra.clone(),
            carts: carts.clone(),
            orders: orders.clone(),
            caps,
            commits: GroupCommit::new(&infra.db, &infra.tasks, this),
        })
    }

    pub fn start_workers(self: &Arc<Self>) {
        self.infra.consumers.start(self, Self::repair);
    }

    pub async fn checkout(
        &self,
        token: Option<&Token>,
        from: IpAddr,
        email: Option<&str>,
        input: Checkout,
    ) -> Result<Order> {
        let caps = self.caps.ok_or(Error::Unauthenticated("Sign in first."))?;
        let mut user_errors = UserErrors::default();
        let email = user_errors.check(normal_email(email.unwrap_or_default())).unwrap_or_default();
        let (key, terms) = self.orders.check_input(input, user_errors)?;
        let id = &token.ok_or_else(cart_empty)?.hash;
        let key = IdempotencyKey::new("idempotencyKey", &key, [id, "checkout"], &(&terms, &email))?;

        for _ in 0..TRIES {
            let job = GuestOrder {
                guest_id: id.clone(),
                network: network_of(from).to_string(),
                customer: Customer::new_guest(email.clone()),
                cart: self.carts.guests.get(id).await?,
                key: key.clone(),
                terms: terms.clone(),
                caps,
            };
            if let Some(placed) = self.commits.run(job).await? {
                return Ok(self.with_cart_updated(id, placed.order(&self.orders).await?).await);
            }
            self.take_out_orders(id).await?;
        }
        Err(Server::Rushcart.unavailable("a guest is checking out too fast"))
    }

    /// The order stands whatever Redis says, and its message will update the cart if this cannot.
    async fn with_cart_updated(&self, guest_id: &str, order: Order) -> Order {
        if let Err(error) = self.take_out_orders(guest_id).await {
            tracing::warn!(order = %order.id, %error, "a guest's cart still has what was ordered");
        }
        order
    }
}
