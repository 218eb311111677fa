//! Reading, changing and watching the caller's cart.

mod merge;
mod types;

use async_graphql::{Context, InputObject, Object, SimpleObject, Subscription};
use futures_util::{Stream, StreamExt};

pub use self::{merge::CartMerge, types::Cart};
use super::{
    context::{caller, shop},
    following::follow,
    shared::{PayloadParts, UserError, catch_user_errors},
};
use crate::{
    common::error::Result,
    domain::cart::{self, CartChange, ChangeRequest, LineAddition, LineUpdate},
};

#[derive(InputObject)]
struct CartLineInput {
    sku: String,
    #[graphql(default = 1)]
    quantity: i32,
}

#[derive(InputObject)]
struct CartLineUpdateInput {
    sku: String,
    /// The new quantity. 0 removes the line.
    quantity: Option<i32>,
    selected: Option<bool>,
}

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

    /// Adds lines to the cart, all or none. A cart holds up to 250 lines, each of up to 999 units.
    async fn cart_lines_add(
        &self,
        ctx: &Context<'_>,
        lines: Vec<CartLineInput>,
        expected_version: Option<i32>,
        idempotency_key: Option<String>,
    ) -> Result<CartPayload> {
        let addition = |CartLineInput { sku, quantity }| LineAddition { sku, quantity };
        let change = CartChange::Add(lines.into_iter().map(addition).collect());
        apply(ctx, ChangeRequest { change, expected_version, idempotency_key }).await
    }

    /// Changes all of the lines or none. Lowering a quantity is always allowed.
    async fn cart_lines_update(
        &self,
        ctx: &Context<'_>,
        lines: Vec<CartLineUpdateInput>,
        expected_version: Option<i32>,
    ) -> Result<CartPayload> {
        let update = |CartLineUpdateInput { sku, quantity, selected }| LineUpdate {
            sku,
            quantity,
            selected,
        };
        let change = CartChange::Update(lines.into_iter().map(update).collect());
        apply(ctx, ChangeRequest { change, expected_version, idempotency_key: None }).await
    }

    /// Removes the lines with these SKUs. A SKU that is not in the cart is ignored.
    async fn cart_lines_remove(
        &self,
        ctx: &Context<'_>,
        skus: Vec<String>,
        expected_version: Option<i32>,
    ) -> Result<CartPayload> {
        let change = CartChange::Remove(skus);
        apply(ctx, ChangeRequest { change, expected_version, idempotency_key: None }).await
    }

    /// Removes every line.
    async fn cart_clear(
        &self,
        ctx: &Context<'_>,
        expected_version: Option<i32>,
    ) -> Result<CartPayload> {
        apply(
            ctx,
            ChangeRequest { change: CartChange::Clear, expected_version, idempotency_key: None },
        )
        .await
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
