//! The GraphQL types of a cart and its lines.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, Object, SimpleObject};
use tokio::sync::OnceCell;

use super::{ids, merge::CartMerge};
use crate::{
    api::graphql::{
        answer_size::count_list,
        catalog::Product,
        context::{caller, shop},
        discount::CartDiscountCode,
        scalars::DateTime,
        shared::{Attribute, Money},
    },
    common::error::Result,
    domain::{
        cart::{self, PricedCart, PricedLine},
        merge::RestoreOffer,
    },
};

pub struct Cart {
    cart: cart::Cart,
    /// The cart's products are loaded once, and only if a field needs them.
    priced: OnceCell<PricedCart>,
    /// The offer takes queries, so it is read once however many aliases ask for it.
    restore_offer: OnceCell<Option<RestoreOffer>>,
}

impl Cart {
    pub fn new(cart: cart::Cart) -> Self {
        Self { cart, priced: OnceCell::new(), restore_offer: OnceCell::new() }
    }

    pub async fn of_caller(ctx: &Context<'_>) -> Result<Self> {
        Ok(Self::new(shop(ctx).carts.get(&caller(ctx).cart_owner()).await?))
    }

    async fn priced(&self, ctx: &Context<'_>) -> Result<&PricedCart> {
        self.priced.get_or_try_init(|| shop(ctx).carts.priced(&self.cart)).await
    }
}

/// What a guest or a customer means to buy. It holds no stock.
#[Object]
impl Cart {
    /// An id for client-side caches. It is the same before and after the cart's first write, and
    /// grants no access.
    async fn id(&self) -> ID {
        ids::of_cart(self.cart.customer_id).into()
    }

    /// Grows with every change. 0 for a cart that was never written.
    async fn version(&self) -> i32 {
        self.cart.contents.version
    }

    /// The token that identifies a guest's cart. Send it as the `Rushcart-Guest` header if you do
    /// not use cookies. Null for a customer's cart.
    async fn guest_token(&self) -> Option<&str> {
        self.cart.guest.as_ref().map(|guest| guest.token.secret.as_str())
    }

    /// One line for each SKU and set of attributes, in the order they were first added.
    #[graphql(complexity = "25 * child_complexity")]
    async fn lines(&self, ctx: &Context<'_>) -> Result<Vec<CartLine<'_>>> {
        let lines = &self.priced(ctx).await?.lines;
        let name_bytes = lines.iter().map(|line| line.name().len()).sum();
        count_list(ctx, lines.len(), name_bytes).await?;
        Ok(lines.iter().map(|priced| CartLine { cart: self, priced }).collect())
    }

    /// The number of units in all lines, selected or not.
    async fn total_quantity(&self) -> i32 {
        self.cart.contents.lines.iter().map(|line| line.quantity).sum()
    }

    /// The ISO 4217 code of the currency that the cart is priced in, and that its order will have.
    async fn currency_code(&self, ctx: &Context<'_>) -> &str {
        self.cart.contents.currency(shop(ctx).currency).code
    }

    /// The sum of the selected lines whose product is still on sale, at current prices, before any
    /// discount.
    async fn subtotal(&self, ctx: &Context<'_>) -> Result<Money> {
        Ok(self.priced(ctx).await?.subtotal.into())
    }

    /// The code that `cartDiscountCodeSet` has put on the cart.
    async fn discount_code(&self, ctx: &Context<'_>) -> Option<Result<CartDiscountCode>> {
        self.cart.contents.choices.discount_code.as_ref()?;
        let on_cart = self.priced(ctx).await.map(|priced| priced.discount_code.as_ref());
        Some(on_cart.transpose()?.map(CartDiscountCode::from))
    }

    /// What the code takes off the subtotal. Zero while the code has a problem.
    async fn discount(&self, ctx: &Context<'_>) -> Result<Money> {
        Ok(self.priced(ctx).await?.discount.into())
    }

    /// The subtotal less the discount.
    async fn total(&self, ctx: &Context<'_>) -> Result<Money> {
        Ok(self.priced(ctx).await?.total.into())
    }

    /// The shop's own data on the cart as a whole. Checkout moves it into the order.
    async fn attributes(&self, ctx: &Context<'_>) -> Result<Vec<Attribute>> {
        Attribute::counted_list(ctx, &self.cart.contents.choices.attributes).await
    }

    /// When the cart last changed. Null if it never has.
    async fn updated_at(&self) -> Option<DateTime> {
        self.cart.contents.changed_at.map(DateTime)
    }

    /// Set on a guest's cart for an hour after a sign-in has merged its lines without asking, unless
    /// they have been ordered or are back already. `cartRestore` takes the offer.
    async fn restore_offer(&self, ctx: &Context<'_>) -> Option<Result<CartRestoreOffer>> {
        let read = || shop(ctx).merges.restore_offer(&self.cart);
        match self.restore_offer.get_or_try_init(read).await.copied() {
            // A guest's cart must stay readable while Postgres is down, and nothing could be
            // restored then anyway.
            Err(error) if error.is_unavailable() => None,
            offer => Some(offer.transpose()?.map(CartRestoreOffer::from)),
        }
    }

    /// When a guest cart will be deleted if it is left untouched. Null for a customer's cart.
    async fn expires_at(&self) -> Option<DateTime> {
        self.cart.guest.as_ref().map(|guest| DateTime(guest.expires_at))
    }

    /// A merge that is waiting for the customer's answer. Null unless the request also carries the
    /// guest cart's token.
    async fn merge_offer(&self, ctx: &Context<'_>) -> Option<Result<CartMerge>> {
        let customer_id = self.cart.customer_id?;
        let guest = caller(ctx).guest()?;
        match shop(ctx).merges.offer(customer_id, &guest.hash).await {
            // A customer's cart must stay readable while Redis is down, and no offer could be
            // accepted then anyway.
            Err(error) if error.is_unavailable() => None,
            offer => Some(offer.transpose()?.map(CartMerge::from)),
        }
    }
}

/// What a guest can get back of a cart that was merged into an account without asking.
#[derive(SimpleObject)]
struct CartRestoreOffer {
    /// The number of units that `cartRestore` would bring back.
    total_quantity: i32,
    expires_at: DateTime,
}

impl From<RestoreOffer> for CartRestoreOffer {
    fn from(offer: RestoreOffer) -> Self {
        Self { total_quantity: offer.units, expires_at: DateTime(offer.expires_at) }
    }
}

struct CartLine<'a> {
    cart: &'a Cart,
    priced: &'a PricedLine,
}

/// Some units of one product, with one set of attributes.
#[Object]
impl CartLine<'_> {
    /// Stays the same for as long as the line's SKU and attributes do.
    async fn id(&self) -> ID {
        ids::of_line(ids::of_cart(self.cart.cart.customer_id), &self.priced.line.id())
    }

    async fn attributes(&self, ctx: &Context<'_>) -> Result<Vec<Attribute>> {
        Attribute::counted_list(ctx, &self.priced.line.attributes).await
    }

    async fn sku(&self) -> &str {
        &self.priced.line.sku
    }

    async fn name(&self) -> &str {
        self.priced.name()
    }

    /// The line's product. Null once it is deleted or inactive; the line then stays, with the
    /// problem PRODUCT_UNAVAILABLE.
    async fn product(&self) -> Option<Product> {
        self.priced.product.as_ref().map(Arc::clone).map(Product)
    }

    async fn quantity(&self) -> i32 {
        self.priced.line.quantity
    }

    /// Whether `checkout` orders this line. Lines that are not selected stay in the cart.
    async fn selected(&self) -> bool {
        self.priced.line.selected
    }

    /// The current price of one unit.
    async fn unit_price(&self) -> Money {
        self.priced.unit_price().into()
    }

    /// The unit price when the shopper added or last changed the line. Changing the line therefore
    /// clears PRICE_CHANGED.
    async fn price_when_added(&self) -> Money {
        self.priced.price_when_added().into()
    }

    /// The price of all the line's units, before its discount.
    async fn total(&self) -> Result<Money> {
        Ok(self.priced.total()?.into())
    }

    /// The line's share of the cart's discount.
    async fn discount(&self) -> Money {
        self.priced.discount.into()
    }

    async fn problems(&self) -> Vec<CartLineProblem> {
        self.priced.problems().into_iter().map(Into::into).collect()
    }
}

/// What has happened to a line's product since it was added. PRODUCT_UNAVAILABLE and
/// INSUFFICIENT_STOCK stop a checkout.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "cart::Problem")]
enum CartLineProblem {
    ProductUnavailable,
    InsufficientStock,
    PriceChanged,
}
