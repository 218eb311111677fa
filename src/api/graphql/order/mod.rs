//! Checkout, and what can be done with an order until it is paid.

mod details;
mod list;
mod payment;
mod pricing;
mod refund;
mod types;

use async_graphql::{ComplexObject, Context, ID, InputObject, Object, SimpleObject, Subscription};
use futures_util::{Stream, StreamExt};

use self::{
    details::{Address, Attribute},
    types::OrderCountdown,
};
pub use self::{
    list::OrderListQuery,
    payment::{Payment, PaymentStatus},
    pricing::PricingMutation,
    types::Order,
};

use super::{
    cart::Cart,
    context::{admin, caller, order_access, shop},
    scalars::{Decimal, id_or_nil},
    shared::{UserError, split},
};
use crate::{
    common::error::Result,
    domain::order::{self, Checkout},
};

#[derive(InputObject)]
struct CheckoutInput {
    /// The same key returns the same order, for 24 hours.
    idempotency_key: String,
    /// What the shopper saw the selected lines add up to. It covers no shipping, tax or discount,
    /// which are set on the order afterwards. Another sum gives TOTAL_CHANGED and no order.
    expected_total: Option<Decimal>,
    shipping_address: Option<Address>,
    /// The shop's own data, such as a delivery method or a gift note.
    attributes: Option<Vec<Attribute>>,
    /// Required of a guest, and ignored for a customer. It never links the order to an account.
    email: Option<String>,
}

#[derive(SimpleObject)]
pub struct OrderPayload {
    order: Option<Order>,
    user_errors: Vec<UserError>,
}

impl From<(Option<order::Order>, Vec<UserError>)> for OrderPayload {
    fn from((order, user_errors): (Option<order::Order>, Vec<UserError>)) -> Self {
        Self { order: order.map(Order), user_errors }
    }
}

#[derive(SimpleObject)]
#[graphql(complex)]
struct CheckoutPayload {
    order: Option<Order>,
    /// For a guest's order, and for that alone. Send as `Authorization: Bearer` to read it, follow its
    /// countdown, set its address, cancel it or pay it in the sandbox. A retry gets it too.
    order_token: Option<String>,
    user_errors: Vec<UserError>,
}

#[ComplexObject]
impl CheckoutPayload {
    /// The cart as it now stands, also after a refusal.
    async fn cart(&self, ctx: &Context<'_>) -> Result<Cart> {
        Cart::of_caller(ctx).await
    }
}

#[derive(Default)]
pub struct OrderQuery;

#[Object]
impl OrderQuery {
    /// Null for somebody else's order too. An admin may read any.
    async fn order(&self, ctx: &Context<'_>, id: ID) -> Option<Result<Order>> {
        let order = async { shop(ctx).orders.get(&order_access(ctx)?, id_or_nil(&id)).await };
        Some(order.await.transpose()?.map(Order))
    }
}

#[derive(Default)]
pub struct OrderMutation;

#[Object]
impl OrderMutation {
    /// Turns the cart's selected lines into an order and holds their stock until expiresAt.
    /// A guest may, if the shop offers guest checkout.
    async fn checkout(&self, ctx: &Context<'_>, input: CheckoutInput) -> Result<CheckoutPayload> {
        let checkout = Checkout {
            idempotency_key: input.idempotency_key,
            expected_total: input.expected_total.map(|total| total.0),
            shipping_address: input.shipping_address.map(Into::into),
            attributes: input.attributes.into_iter().flatten().map(Into::into).collect(),
        };
        let shop = shop(ctx);
        let caller = caller(ctx);
        let is_guest = caller.is_guest();
        let order = if is_guest {
            let token = caller.guest();
            let email = input.email.as_deref();
            shop.guest_checkout.checkout(token.as_ref(), caller.address, email, checkout).await
        } else {
            shop.orders.checkout(&*caller.customer()?, checkout).await
        };
        let (order, user_errors) = split(order.map_err(|error| error.fields_under("input")))?;
        let order_token = order
            .as_ref()
            .filter(|_| is_guest)
            .map(|order| shop.accounts.order_token(order.customer_id));
        Ok(CheckoutPayload { order: order.map(Order), order_token, user_errors })
    }

    /// Until a payment begins; a seckill order starts without an address. An admin can also
    /// correct the address of a paid order.
    async fn order_shipping_address_set(
        &self,
        ctx: &Context<'_>,
        id: ID,
        address: Address,
        expected_version: Option<i32>,
    ) -> Result<OrderPayload> {
        let access = order_access(ctx)?;
        let order = shop(ctx)
            .orders
            .set_address(&access, id_or_nil(&id), address.into(), expected_version)
            .await;
        Ok(split(order)?.into())
    }

    /// Gives an unpaid order's stock back. For its customer or an admin.
    async fn order_cancel(&self, ctx: &Context<'_>, id: ID) -> Result<OrderPayload> {
        let order = shop(ctx).orders.cancel(&order_access(ctx)?, id_or_nil(&id)).await;
        Ok(split(order)?.into())
    }

    /// Admin only. Moves an unpaid order's deadline later, by up to 30 days.
    async fn order_extend(
        &self,
        ctx: &Context<'_>,
        id: ID,
        seconds: i32,
        expected_version: Option<i32>,
    ) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let order =
            shop(ctx).orders.extend(&admin, id_or_nil(&id), seconds, expected_version).await;
        Ok(split(order)?.into())
    }
}

#[derive(Default)]
pub struct OrderSubscription;

#[Subscription]
impl OrderSubscription {
    /// The caller's own orders, as they are placed, won or changed on any device: up to 100 unpaid
    /// ones, the nearest deadline first, and then the ten others that changed last.
    #[graphql(complexity = "20 * child_complexity")]
    async fn orders_updated(
        &self,
        ctx: &Context<'_>,
    ) -> Result<impl Stream<Item = Vec<Order>> + use<>> {
        let followers = &shop(ctx).orders.followers;
        let current = followers.current_orders(caller(ctx).order_owner()?).await?;
        Ok(current.map(|orders| orders.into_iter().map(Order).collect::<Vec<_>>()))
    }

    /// Once a second and on every change; completes after the order leaves PENDING_PAYMENT.
    async fn order_countdown(
        &self,
        ctx: &Context<'_>,
        id: ID,
    ) -> Result<impl Stream<Item = OrderCountdown> + use<>> {
        let followers = &shop(ctx).orders.followers;
        let ticks = followers.countdown(order_access(ctx)?, id_or_nil(&id)).await?;
        Ok(ticks.map(Into::into))
    }
}
