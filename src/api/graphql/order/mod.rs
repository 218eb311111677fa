//! Checkout, and what can be done with an order until it is paid.

mod fulfillment;
mod line;
mod list;
mod payment;
mod pricing;
mod refund;
mod support;
mod types;

use async_graphql::{ComplexObject, Context, ID, InputObject, Object, SimpleObject, Subscription};
use futures_util::{Stream, StreamExt};

use self::types::OrderCountdown;
pub use self::{
    fulfillment::FulfillmentMutation,
    list::OrderListQuery,
    payment::{Payment, PaymentStatus},
    pricing::PricingMutation,
    support::SupportMutation,
    types::Order,
};

use super::{
    address::Address,
    cart::Cart,
    context::{admin, caller, order_access, shop},
    following::follow,
    scalars::{Decimal, id_or_nil},
    shared::{Attribute, PayloadParts, UserError, catch_user_errors},
};
use crate::{
    common::error::Result,
    domain::order::{self, Checkout},
};

#[derive(InputObject)]
struct CheckoutInput {
    /// For 24 hours, a retry with the same key returns the same order.
    idempotency_key: String,
    /// `Cart.total`, as the shopper saw it. It excludes shipping and tax, which are set on the order
    /// afterwards. If the actual total differs, `checkout` gives TOTAL_CHANGED and creates no order.
    expected_total: Option<Decimal>,
    /// The cart's currency, as the shopper saw it. Another one also gives TOTAL_CHANGED.
    expected_currency_code: Option<String>,
    /// `Cart.version`, as the shopper saw it. Another one gives VERSION_CONFLICT, so that a line
    /// which was swapped for one of the same price is not ordered unseen.
    expected_version: Option<i32>,
    shipping_address: Option<Address>,
    /// The shop's own data, such as a delivery method or a gift note.
    attributes: Option<Vec<Attribute>>,
    /// The guest's email. Required of a guest, and ignored for a customer. It never links the order
    /// to an account.
    email: Option<String>,
}

#[derive(SimpleObject)]
pub struct OrderPayload {
    order: Option<Order>,
    user_errors: Vec<UserError>,
}

impl From<PayloadParts<order::Order>> for OrderPayload {
    fn from(PayloadParts { value: order, user_errors }: PayloadParts<order::Order>) -> Self {
        Self { order: order.map(Order), user_errors }
    }
}

#[derive(SimpleObject)]
#[graphql(complex)]
struct CheckoutPayload {
    order: Option<Order>,
    /// A token that gives access to this one order. Set only for a guest, and also returned by a
    /// retry. Send it as `Authorization: Bearer` to read the order, follow its countdown, set its
    /// address, cancel it or pay it in the sandbox. `orderClaim` takes it too.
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
    /// One of the caller's orders. Null if `id` is unknown or belongs to somebody else. An admin
    /// may read any order.
    async fn order(&self, ctx: &Context<'_>, id: ID) -> Option<Result<Order>> {
        let order = async { shop(ctx).orders.get(&order_access(ctx)?, id_or_nil(&id)).await };
        Some(order.await.transpose()?.map(Order))
    }
}

#[derive(Default)]
pub struct OrderMutation;

#[Object]
impl OrderMutation {
    /// Turns the cart's selected lines into an order, and holds their stock until the order's
    /// `expiresAt`. A guest may call this if the shop offers guest checkout.
    async fn checkout(&self, ctx: &Context<'_>, input: CheckoutInput) -> Result<CheckoutPayload> {
        let checkout = Checkout {
            idempotency_key: input.idempotency_key,
            expected_total: input.expected_total.map(|total| total.0),
            expected_currency_code: input.expected_currency_code,
            expected_version: input.expected_version,
            shipping_address: input.shipping_address.map(Into::into),
            attributes: input.attributes.into_iter().flatten().map(Into::into).collect(),
        };
        let shop = shop(ctx);
        let caller = caller(ctx);
        let is_guest = caller.is_guest();
        let order = if is_guest {
            let token = caller.guest();
            let email = input.email.as_deref();
            Box::pin(shop.guest_checkout.checkout(token.as_ref(), caller.address, email, checkout))
                .await
        } else {
            shop.orders.checkout(&*caller.customer()?, caller.address, checkout).await
        };
        let PayloadParts { value: order, user_errors } =
            catch_user_errors(order.map_err(|error| error.fields_under("input")))?;
        let order_token = order
            .as_ref()
            .filter(|_| is_guest)
            .map(|order| shop.accounts.order_token(order.customer_id));
        Ok(CheckoutPayload { order: order.map(Order), order_token, user_errors })
    }

    /// Sets an order's shipping address, which is possible until a payment begins. A seckill order
    /// starts without an address. An admin can also correct the address of a paid order.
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
        Ok(catch_user_errors(order)?.into())
    }

    /// Moves a guest's order into the signed-in customer's account. The order keeps its email, and
    /// `orderToken` stops working, but this call can be repeated. An unpaid order must fit the
    /// account's caps on unpaid orders.
    async fn order_claim(&self, ctx: &Context<'_>, order_token: String) -> Result<OrderPayload> {
        let shop = shop(ctx);
        let customer = caller(ctx).customer()?;
        let order = shop.orders.claim(&shop.accounts, &customer, &order_token).await;
        Ok(catch_user_errors(order)?.into())
    }

    /// Cancels an unpaid order and releases its stock. For the order's customer or an admin.
    async fn order_cancel(&self, ctx: &Context<'_>, id: ID) -> Result<OrderPayload> {
        let order = shop(ctx).orders.cancel(&order_access(ctx)?, id_or_nil(&id)).await;
        Ok(catch_user_errors(order)?.into())
    }

    /// Admin only. Moves an unpaid order's deadline later, by up to 30 days. For 24 hours, a retry
    /// with the same `idempotencyKey` does not move it again.
    async fn order_extend(
        &self,
        ctx: &Context<'_>,
        id: ID,
        seconds: i32,
        expected_version: Option<i32>,
        idempotency_key: Option<String>,
    ) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let key = idempotency_key.as_deref();
        let order =
            shop(ctx).orders.extend(&admin, id_or_nil(&id), seconds, expected_version, key).await;
        Ok(catch_user_errors(order)?.into())
    }
}

#[derive(Default)]
pub struct OrderSubscription;

#[Subscription]
impl OrderSubscription {
    /// Sends the caller's orders whenever one is placed, won or changed on any device. The list has
    /// up to 100 unpaid orders, nearest deadline first, and then the ten other orders that changed
    /// most recently.
    #[graphql(complexity = "20 * child_complexity")]
    async fn orders_updated(
        &self,
        ctx: &Context<'_>,
    ) -> Result<impl Stream<Item = Vec<Order>> + use<>> {
        let followers = &shop(ctx).orders.followers;
        let current = follow(ctx, followers.current_orders(caller(ctx).order_owner()?)).await?;
        Ok(current.map(|orders| orders.into_iter().map(Order).collect::<Vec<_>>()))
    }

    /// Sends the time left to pay, once a second and whenever the order changes. Completes after
    /// the order leaves PENDING_PAYMENT.
    async fn order_countdown(
        &self,
        ctx: &Context<'_>,
        id: ID,
    ) -> Result<impl Stream<Item = OrderCountdown> + use<>> {
        let followers = &shop(ctx).orders.followers;
        let ticks = follow(ctx, followers.countdown(order_access(ctx)?, id_or_nil(&id))).await?;
        Ok(ticks.map(Into::into))
    }
}
