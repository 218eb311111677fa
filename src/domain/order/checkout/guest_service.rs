//! Checkout without an account.
//!
//! The cart is in Redis and the order in Postgres, so no transaction covers both. This service
//! reads the cart, places the order through a `CheckoutJob`, and then removes the ordered units
//! from the cart.

use std::{net::IpAddr, sync::Arc};

use super::{
    caps::UnpaidCaps,
    guest_cart::{self, CartsOrdered},
    guests::Guest,
    input::{Checkout, cart_empty},
    request::{Buyer, CheckedOut, CheckoutJob},
};
use crate::{
    common::{
        error::{Error, Result, Server, UserErrorCode, UserErrors},
        ids::OrderId,
        token::Token,
    },
    domain::{
        account::{Customer, normal_email},
        cart::Carts,
        order::{Order, Orders},
    },
    infra::{
        db::idempotency::IdempotencyKey,
        rate_limit::{Limit, network_of},
    },
};

/// How often to try a checkout that finds an earlier order's units still in the cart. After they
/// have been removed, that happens again only if the same guest has placed another order meanwhile.
const MAX_TRIES: usize = 3;

pub struct GuestCheckout {
    orders: Arc<Orders>,
    carts: Arc<Carts>,
    /// This is `None` if the shop does not offer guest checkout.
    caps: Option<UnpaidCaps>,
}

impl GuestCheckout {
    pub fn new(orders: &Arc<Orders>, carts: &Arc<Carts>, caps: Option<UnpaidCaps>) -> Arc<Self> {
        Arc::new(Self { orders: orders.clone(), carts: carts.clone(), caps })
    }

    pub fn start_workers(self: &Arc<Self>) {
        self.orders.infra.consumers.start(self, Self::repair_carts);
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
        let mut currency = self.orders.currency;
        if let Some(token) = token.filter(|_| input.needs_carts_currency(currency)) {
            let cart = self.carts.guests.get(&token.hash).await?;
            currency = cart.contents.currency(currency);
        }
        let input = input.check(currency, user_errors)?;
        let guest_id = &token.ok_or_else(cart_empty)?.hash;
        let key = IdempotencyKey::new(
            "idempotencyKey",
            &input.idempotency_key,
            [guest_id, "checkout"],
            &(input.fields_to_fingerprint(self.orders.currency), &email),
        )?;
        let limits = &self.orders.infra.limits;
        limits.check_room(Limit::NEW_ORDER, from, Some(guest_id)).await?;

        for _ in 0..MAX_TRIES {
            let cart = self.carts.guests.get(guest_id).await?;
            let guest = Guest {
                id: guest_id.clone(),
                network: network_of(from).to_string(),
                customer: Customer::new_guest(email.clone()),
                cart: cart.clone(),
                caps,
            };
            let job = CheckoutJob {
                buyer: Buyer::Guest(Box::new(guest)),
                key: key.clone(),
                input: input.clone(),
            };
            match self.orders.checkouts.run(job).await? {
                CheckedOut::GuestCartHoldsEarlierOrder => {
                    self.remove_ordered_units(guest_id).await?
                }
                CheckedOut::Placed(placed) => {
                    let is_new = placed.is_new();
                    if is_new {
                        limits.record(Limit::NEW_ORDER, from, Some(guest_id)).await;
                    }
                    let order = placed.into_order(&self.orders).await?;
                    let removal = if is_new {
                        guest_cart::remove_new_order(&self.carts, guest_id, &cart, &order).await
                    } else {
                        self.remove_ordered_units(guest_id).await
                    };
                    // The order is committed, so a failure here must not fail the checkout. The
                    // `CartsOrdered` message repairs the cart later.
                    if let Err(error) = removal {
                        tracing::warn!(order = %order.id, %error, "a guest's cart still has what was ordered");
                    }
                    // A retry must not be shown the account's order, or be given a token for it.
                    if order.claimed_from.is_some() {
                        let message = "This order has been moved to an account. Sign in to see it.";
                        return Err(UserErrorCode::InvalidState.because(message).into());
                    }
                    return Ok(order);
                }
            }
        }
        Err(Server::Rushcart.unavailable("a guest is checking out too fast"))
    }

    /// The guest orders of the last day whose units are still in their carts, for `rushcart audit`.
    pub async fn orders_still_in_carts(&self) -> Result<Vec<OrderId>> {
        guest_cart::orders_still_in_carts(&self.orders.infra.db, &self.carts).await
    }

    async fn repair_carts(self: Arc<Self>, messages: Vec<CartsOrdered>) -> Result<()> {
        for message in &messages {
            guest_cart::repair(&self.orders.infra.db, &self.carts, message).await?;
        }
        Ok(())
    }

    async fn remove_ordered_units(&self, guest_id: &str) -> Result<()> {
        guest_cart::remove_ordered_units(&self.orders.infra.db, &self.carts, guest_id).await
    }
}
