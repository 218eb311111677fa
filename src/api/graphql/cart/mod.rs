//! Reading, changing and watching the caller's cart.

pub mod ids;
mod input;
mod merge;
mod types;

use async_graphql::{Context, ID, Object, SimpleObject, Subscription};
use futures_util::{Stream, StreamExt};

use self::input::{CartLineInput, CartLineUpdateInput};
pub use self::{merge::CartMerge, types::Cart};
use super::{
    context::{caller, shop},
    following::follow,
    shared::{Attribute, PayloadParts, UserError, catch_user_errors},
};
use crate::{
    common::{error::Result, ids::CustomerId, money::Currency},
    domain::cart::{self, CartChange, ChangeRequest, Owner},
};

#[derive(SimpleObject)]
struct CartPayload {
    /// The cart as it now stands, also after a refusal.
    cart: Cart,
    user_errors: Vec<UserError>,
}

#[derive(Default)]
pub struct CartQuery;

#[Object]
impl CartQuery {
    /// The signed-in customer's cart, else the guest's. Reading never creates one.
    async fn cart(&self, ctx: &Context<'_>) -> Result<Cart> {
        Cart::of_caller(ctx).await
    }
}

#[derive(Default)]
pub struct CartMutation;

#[Object]
impl CartMutation {
    /// Issues a guest's token before their first change to the cart. Call it first if you add lines
    /// in parallel, retry requests or subscribe to `cartUpdated`.
    async fn cart_create(&self, ctx: &Context<'_>) -> Result<CartPayload> {
        let created = shop(ctx).carts.create(&caller(ctx).cart_owner(), caller(ctx).address).await;
        payload(ctx, created).await
    }

    /// Adds lines to the cart, all or none. A cart holds up to 250 lines, and 999 units of a SKU.
    async fn cart_lines_add(
        &self,
        ctx: &Context<'_>,
        lines: Vec<CartLineInput>,
        expected_version: Option<i32>,
        idempotency_key: Option<String>,
    ) -> Result<CartPayload> {
        let change = input::additions(lines);
        apply(ctx, ChangeRequest { change, expected_version, idempotency_key }).await
    }

    /// Changes all of the lines or none. Lowering a quantity is always allowed.
    async fn cart_lines_update(
        &self,
        ctx: &Context<'_>,
        lines: Vec<CartLineUpdateInput>,
        expected_version: Option<i32>,
    ) -> Result<CartPayload> {
        apply_if_valid(ctx, input::updates(&callers_cart_id(ctx), lines), expected_version).await
    }

    /// Removes the lines with these ids, and all lines of these SKUs. A line or a SKU that is no
    /// longer in the cart is ignored.
    async fn cart_lines_remove(
        &self,
        ctx: &Context<'_>,
        skus: Option<Vec<String>>,
        ids: Option<Vec<ID>>,
        expected_version: Option<i32>,
    ) -> Result<CartPayload> {
        apply_if_valid(ctx, input::removal(&callers_cart_id(ctx), skus, ids), expected_version)
            .await
    }

    /// Removes every line. The cart keeps its attributes, currency and discount code.
    async fn cart_clear(
        &self,
        ctx: &Context<'_>,
        expected_version: Option<i32>,
    ) -> Result<CartPayload> {
        apply_if_valid(ctx, Ok(CartChange::Clear), expected_version).await
    }

    /// Replaces the cart's own attributes, such as a gift note. Checkout moves them into the order.
    /// Up to 50, with keys of 255 and values of 2,000 characters.
    async fn cart_attributes_set(
        &self,
        ctx: &Context<'_>,
        attributes: Vec<Attribute>,
        expected_version: Option<i32>,
    ) -> Result<CartPayload> {
        let change = CartChange::SetAttributes(input::attributes(attributes));
        apply_if_valid(ctx, Ok(change), expected_version).await
    }

    /// Reprices the cart in this ISO 4217 currency. A line whose product has no price in it stays,
    /// with the problem PRODUCT_UNAVAILABLE.
    async fn cart_currency_set(
        &self,
        ctx: &Context<'_>,
        currency_code: String,
        expected_version: Option<i32>,
    ) -> Result<CartPayload> {
        let change = Currency::parse("currencyCode", &currency_code).map(CartChange::SetCurrency);
        apply_if_valid(ctx, change.map_err(Into::into), expected_version).await
    }

    /// Puts a discount code on the cart, in place of any other. Null takes the code off. Case and
    /// outer spaces do not matter. A code that is unknown, inactive or not started gives NOT_FOUND,
    /// and such guesses are rate limited. Any other is kept, with its `problem` if it has one.
    async fn cart_discount_code_set(
        &self,
        ctx: &Context<'_>,
        code: Option<String>,
        expected_version: Option<i32>,
    ) -> Result<CartPayload> {
        let customer_id = callers_customer_id(ctx);
        let code = match code {
            Some(text) => shop(ctx)
                .discounts
                .recognize(&text, caller(ctx).address, customer_id)
                .await
                .map(Some),
            None => Ok(None),
        };
        apply_if_valid(ctx, code.map(CartChange::SetDiscountCode), expected_version).await
    }

    /// Copies the lines of `Cart.restoreOffer` back into the guest's cart, once. The account that
    /// took them keeps them. Gives INVALID_STATE if there is no such offer.
    async fn cart_restore(&self, ctx: &Context<'_>) -> Result<CartPayload> {
        payload(ctx, shop(ctx).merges.restore(&caller(ctx).cart_owner()).await).await
    }
}

fn callers_cart_id(ctx: &Context<'_>) -> String {
    ids::of_cart(callers_customer_id(ctx))
}

fn callers_customer_id(ctx: &Context<'_>) -> Option<CustomerId> {
    match caller(ctx).cart_owner() {
        Owner::Guest(_) => None,
        Owner::Customer(customer) => Some(customer.id),
    }
}

/// Applies a change that has no idempotency key, or answers with the faults of its input.
async fn apply_if_valid(
    ctx: &Context<'_>,
    change: Result<CartChange>,
    expected_version: Option<i32>,
) -> Result<CartPayload> {
    match change {
        Ok(change) => {
            apply(ctx, ChangeRequest { change, expected_version, idempotency_key: None }).await
        }
        Err(error) => payload(ctx, Err(error)).await,
    }
}

async fn apply(ctx: &Context<'_>, request: ChangeRequest) -> Result<CartPayload> {
    let caller = caller(ctx);
    let changed = shop(ctx).carts.change(&caller.cart_owner(), request, caller.address).await;
    payload(ctx, changed).await
}

/// Answers a cart mutation. After a refusal it reads the cart as it stands. After a success it
/// hands a guest their token, which may be new.
async fn payload(ctx: &Context<'_>, outcome: Result<cart::Cart>) -> Result<CartPayload> {
    let PayloadParts { value: cart, user_errors } = catch_user_errors(outcome)?;
    let Some(cart) = cart else {
        return Ok(CartPayload { cart: Cart::of_caller(ctx).await?, user_errors });
    };
    if let Some(guest) = &cart.guest {
        caller(ctx).set_guest_token(&guest.token);
    }
    Ok(CartPayload { cart: Cart::new(cart), user_errors })
}

#[derive(Default)]
pub struct CartSubscription;

#[Subscription]
impl CartSubscription {
    /// Sends the caller's cart whenever it changes in any tab or on any device. A guest needs a
    /// token first, which `cartCreate` issues.
    async fn cart_updated(&self, ctx: &Context<'_>) -> Result<impl Stream<Item = Cart> + use<>> {
        let carts = follow(ctx, shop(ctx).carts.watch(caller(ctx).cart_owner())).await?;
        Ok(carts.map(|cart| Cart::new(cart::Cart::clone(&cart))))
    }
}
