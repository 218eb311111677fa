//! Reading, changing and watching carts.
//!
//! The rules for a change (`change`) are the same for everyone, but the storage differs. A guest's
//! cart lives in Redis alone (`guest`), within a budget (`guest_budget`). A customer's lives in
//! Postgres and is cached (`customer`), and changes to it share transactions (`writer`).
//!
//! A cart stores its lines (`line`) and the shopper's choices for the whole of it (`contents`).
//! Today's prices and stock are added when it is shown (`priced`).

mod change;
mod contents;
pub mod customer;
pub mod guest;
pub mod guest_budget;
mod guest_hash;
pub mod idle;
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
    change::{CartChange, LineAddition, LineName, LineUpdate},
    contents::{Choices, Contents, MAX_ATTRIBUTE_BYTES, attribute_bytes},
    line::{Line, MAX_LINES, MAX_QUANTITY, next_position, units_of},
    priced::{CodeOnCart, PricedCart, PricedLine, Problem},
};
use crate::{
    common::{
        clock,
        error::Result,
        ids::{CustomerId, MergeId},
        time,
        token::{Token, TokenKind},
    },
    domain::{
        account::Customer,
        catalog::{Catalog, Product},
        discount::Discounts,
    },
    infra::{
        Infra,
        cache::Found,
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
    /// The merges that have lately taken lines from this cart without asking.
    pub restorable: Vec<MergeId>,
}

impl Cart {
    pub fn of_guest(token: &Token, cart: GuestCart) -> Self {
        let guest = cart.expires_at.map(|expires_at| GuestAccess {
            token: token.clone(),
            expires_at,
            restorable: cart.open_restore_offers(),
        });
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
    discounts: Arc<Discounts>,
    pub guests: GuestCarts,
    pub customers: Arc<CustomerCarts>,
    writer: CartWriter,
    feeds: Feeds<Cart>,
}

impl Carts {
    pub fn new(
        infra: &Arc<Infra>,
        catalog: &Arc<Catalog>,
        discounts: &Arc<Discounts>,
        guest_ttl: Duration,
        guest_budget_bytes: Option<u64>,
    ) -> Arc<Self> {
        let customers = CustomerCarts::new(infra);
        Arc::new(Self {
            infra: infra.clone(),
            catalog: catalog.clone(),
            discounts: discounts.clone(),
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
        self.guests.budget.check_room(source, &cart.contents)?;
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
        change.check()?;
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
        let products = self.products_for(owner, &change).await?;
        let shop_currency = self.catalog.currency;
        let change = PreparedChange { change, products, shop_currency, expected_version, key };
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

    /// Loads the products that the change needs. Those of the cart's other lines cost two more
    /// reads, and matter only to a new currency and to a limit on a group.
    async fn products_for(&self, owner: &Owner, change: &CartChange) -> Result<Found<Product>> {
        let mut products = self.catalog.products(change.named_skus()).await?;
        let may_share_a_limit = products.values().any(|product| product.group.is_some());
        if matches!(change, CartChange::SetCurrency(_)) || may_share_a_limit {
            let cart = self.get(owner).await?;
            let skus = cart.contents.lines.iter().map(|line| &*line.sku);
            let others = Vec::from_iter(skus.filter(|sku| !products.contains_key(*sku)));
            products.extend(self.catalog.products(others).await?);
        }
        Ok(products)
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
                let grows = !cart.exists()
                    || changed.lines.len() > cart.contents.lines.len()
                    || changed.attribute_bytes() > cart.contents.attribute_bytes();
                // The receipt of an idempotency key needs room too, as it stays in Redis for a day.
                if grows || change.key.is_some() {
                    let source = Source::of(from);
                    self.guests.budget.check_room(source, &changed)?;
                    cart.source = Some(source);
                }
                cart.used_at = changed.changed_at;
                cart.contents = changed;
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
