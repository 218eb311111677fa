//! Reading, changing and watching carts.
//!
//! The rules for a change (`change`) are the same for everyone, but the storage differs. A guest's
//! cart lives in Redis alone (`guest`), within a budget (`guest_budget`). A customer's lives in
//! Postgres and is cached (`customer`), and changes to it share transactions (`writer`).
//!
//! A cart stores only its lines (`line`). Today's prices and stock are added when it is shown
//! (`priced`).

mod change;
pub mod customer;
pub mod guest;
pub mod guest_budget;
mod guest_hash;
mod line;
mod priced;
mod released;
mod writer;

use std::{net::IpAddr, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};

use self::{
    change::PreparedChange,
    customer::CustomerCarts,
    guest::{GuestCart, GuestCarts, Receipt},
    guest_budget::{GuestBudget, Source},
    writer::CartWriter,
};
pub use self::{
    change::{CartChange, LineAddition, LineUpdate},
    line::{Choices, Contents, Line, MAX_LINES, MAX_QUANTITY, next_position},
    priced::{PricedCart, PricedLine, Problem},
};
use crate::{
    common::{
        clock,
        error::Result,
        ids::CustomerId,
        time,
        token::{Token, TokenKind},
    },
    domain::{account::Customer, catalog::Catalog},
    infra::{
        Infra,
        db::idempotency::IdempotencyKey,
        pubsub::{Feeds, Reading},
        rate_limit::Limit,
    },
};

/// The shortest time between two updates to those who watch a cart.
const UPDATE_PACE: Duration = Duration::from_millis(20);

/// Whose cart a request is about.
#[derive(Clone)]
pub enum Owner {
    /// A guest has no token until their first write.
    Guest(Option<Token>),
    Customer(Arc<Customer>),
}

/// A guest's or a customer's cart. The default is that of a guest who has not written one yet.
#[derive(Clone, Default, PartialEq)]
pub struct Cart {
    pub contents: Arc<Contents>,
    pub customer_id: Option<CustomerId>,
    pub guest: Option<GuestAccess>,
}

/// How a guest reaches their stored cart, and until when.
#[derive(Clone, PartialEq)]
pub struct GuestAccess {
    pub token: Token,
    pub expires_at: DateTime<Utc>,
}

impl Cart {
    fn of_guest(token: &Token, cart: GuestCart) -> Self {
        let guest =
            cart.expires_at.map(|expires_at| GuestAccess { token: token.clone(), expires_at });
        Self { contents: Arc::new(cart.contents), customer_id: None, guest }
    }

    fn of_customer(id: CustomerId, contents: Arc<Contents>) -> Self {
        Self { contents, customer_id: Some(id), guest: None }
    }
}

pub struct ChangeRequest {
    pub change: CartChange,
    /// If this is given, the change is refused unless the cart is at this version.
    pub expected_version: Option<i32>,
    pub idempotency_key: Option<String>,
}

pub struct Carts {
    infra: Arc<Infra>,
    catalog: Arc<Catalog>,
    pub guests: GuestCarts,
    pub customers: Arc<CustomerCarts>,
    writer: CartWriter,
    feeds: Feeds<Cart>,
}

impl Carts {
    pub fn new(
        infra: &Arc<Infra>,
        catalog: &Arc<Catalog>,
        guest_ttl: Duration,
        guest_budget_bytes: Option<u64>,
    ) -> Arc<Self> {
        let customers = CustomerCarts::new(infra);
        Arc::new(Self {
            infra: infra.clone(),
            catalog: catalog.clone(),
            guests: GuestCarts::new(infra, guest_ttl, guest_budget_bytes),
            writer: CartWriter::new(infra, &customers),
            customers,
            feeds: Feeds::new(infra.hub.clone(), UPDATE_PACE),
        })
    }

    /// Starts the worker that every instance needs in order to accept guests' changes.
    pub fn start_request_workers(&self) {
        self.infra.tasks.supervise("guest budget", &self.guests.budget, GuestBudget::report_loop);
    }

    pub fn start_workers(&self) {
        self.customers.start_workers();
    }

    pub async fn get(&self, owner: &Owner) -> Result<Cart> {
        Ok(match owner {
            Owner::Guest(None) => Cart::default(),
            Owner::Guest(Some(token)) => Cart::of_guest(token, self.guests.get(&token.hash).await?),
            Owner::Customer(customer) => {
                Cart::of_customer(customer.id, self.customers.get(customer.id).await?)
            }
        })
    }

    /// Gives a guest an empty cart and its token, unless they have one.
    pub async fn create(&self, owner: &Owner, from: IpAddr) -> Result<Cart> {
        let cart = self.get(owner).await?;
        if cart.guest.is_some() || cart.customer_id.is_some() {
            return Ok(cart);
        }
        let source = Source::of(from);
        self.guests.budget.check_room(source, 0)?;
        let token = self.new_guest_token(from).await?;
        let created = self.guests.update(&token.hash, None, |cart| {
            cart.source = Some(source);
            self.guests.renew(cart);
            Ok(())
        });
        Ok(Cart::of_guest(&token, created.await?))
    }

    /// Applies all of the change or none of it. A guest's first write gets a new token.
    pub async fn change(
        &self,
        owner: &Owner,
        request: ChangeRequest,
        from: IpAddr,
    ) -> Result<Cart> {
        let ChangeRequest { change, expected_version, idempotency_key } = request;
        change.check_size()?;
        let caller = match owner {
            // A guest's idempotency keys are stored with their cart, so the scope need not name the
            // guest.
            Owner::Guest(_) => "guest".to_owned(),
            Owner::Customer(customer) => customer.id.to_string(),
        };
        let scope = [caller.as_str(), "cartLinesAdd"];
        let key = idempotency_key
            .map(|key| IdempotencyKey::new("idempotencyKey", &key, scope, &change))
            .transpose()?;
        let products = self.catalog.products(change.skus_to_price()).await?;
        let change = PreparedChange { change, products, expected_version, key };
        match owner {
            Owner::Guest(token) => self.change_guest(token.as_ref(), &change, from).await,
            Owner::Customer(customer) => {
                let contents = self.writer.write(customer.clone(), change).await?;
                Ok(Cart::of_customer(customer.id, contents))
            }
        }
    }

    /// Yields the cart as it stands, and again after each change.
    pub async fn watch(self: &Arc<Self>, owner: Owner) -> Result<BoxStream<'static, Arc<Cart>>> {
        let topic = match &owner {
            Owner::Guest(None) => {
                return Ok(stream::iter([Arc::default()]).chain(stream::pending()).boxed());
            }
            Owner::Guest(Some(token)) => guest::topic(&token.hash),
            Owner::Customer(customer) => customer::topic(customer.id),
        };
        let carts = self.clone();
        let read = move || {
            let carts = carts.clone();
            let owner = owner.clone();
            async move {
                let cart = carts.get(&owner).await?;
                // No notification is sent when a guest's cart expires, so read it again at that
                // time.
                let refresh_in =
                    cart.guest.as_ref().map(|guest| time::until(guest.expires_at, clock::now()));
                Ok(Reading { value: cart, refresh_in })
            }
        };
        Ok(self.feeds.watch(topic, None, read).await?.until(|_| false).boxed())
    }

    /// Changes a guest's cart. If they have none, or it has expired, they get a new cart and token.
    async fn change_guest(
        &self,
        token: Option<&Token>,
        change: &PreparedChange,
        from: IpAddr,
    ) -> Result<Cart> {
        let receipt = Receipt::new(change.key.as_ref());
        let apply = |cart: &mut GuestCart| {
            if let Some(changed) = change.apply(&cart.contents)? {
                // Check the budget if the cart gains a line, or if the change has an idempotency
                // key, whose receipt stays in Redis for a day.
                if changed.lines.len() > cart.contents.lines.len() || change.key.is_some() {
                    let source = Source::of(from);
                    self.guests.budget.check_room(source, changed.lines.len())?;
                    cart.source = Some(source);
                }
                cart.contents = changed;
                cart.changed_at = Some(clock::now());
                self.guests.renew(cart);
            }
            Ok(())
        };
        if let Some(token) = token {
            let apply_if_it_exists =
                |cart: &mut GuestCart| if cart.exists() { apply(cart) } else { Ok(()) };
            let cart = self.guests.update(&token.hash, Some(&receipt), apply_if_it_exists).await?;
            if cart.exists() {
                return Ok(Cart::of_guest(token, cart));
            }
        }
        // A change that is refused, or that changes nothing, creates no cart.
        if change.apply(&Contents::default())?.is_none() {
            return Ok(Cart::default());
        }
        let token = self.new_guest_token(from).await?;
        let cart = self.guests.update(&token.hash, Some(&receipt), apply).await?;
        Ok(Cart::of_guest(&token, cart))
    }

    async fn new_guest_token(&self, from: IpAddr) -> Result<Token> {
        self.infra.limits.count(Limit::NEW_GUEST_CART, from, None).await?;
        Ok(self.infra.signer.issue(TokenKind::Guest))
    }
}
