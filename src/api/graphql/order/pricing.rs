//! The payment step: the shop's server prices an order, and then begins its payment.

use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};

use super::OrderPayload;
use crate::{
    api::graphql::{
        context::{admin, shop},
        scalars::{DateTime, Decimal, id_or_nil},
        shared::{Money, catch_user_errors},
    },
    common::{error::Result, money::Currency},
    domain::order::{self, BeginPayment},
};

/// What an adjustment is for. The exports have a column for each.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "order::AdjustmentKind")]
enum AdjustmentKind {
    Shipping,
    Tax,
    Discount,
    Other,
}

/// Shipping, tax or a discount.
#[derive(SimpleObject)]
pub struct Adjustment {
    label: String,
    amount: Money,
    kind: AdjustmentKind,
    /// Whether the amount is already part of the prices, and so is not added to the order's
    /// `total`.
    included: bool,
}

impl Adjustment {
    pub fn new(stored: &order::Adjustment, currency: Currency) -> Self {
        let order::Adjustment { label, amount, kind, included } = stored.clone();
        Self { label, amount: amount.of(currency).into(), kind: kind.into(), included }
    }
}

#[derive(InputObject)]
struct AdjustmentInput {
    label: String,
    /// In the order's currency. Negative for a discount.
    amount: Decimal,
    #[graphql(default_with = "AdjustmentKind::Other")]
    kind: AdjustmentKind,
    /// Whether the amount is already part of the prices, as VAT is in Europe. If so, it is shown
    /// but not added to the order's `total`.
    #[graphql(default)]
    included: bool,
}

/// A provider's payment page that was opened for an order.
#[derive(SimpleObject)]
pub struct PaymentAttempt {
    reference: String,
    began_at: DateTime,
}

impl From<order::PaymentAttempt> for PaymentAttempt {
    fn from(order::PaymentAttempt { reference, began_at }: order::PaymentAttempt) -> Self {
        Self { reference, began_at: began_at.into() }
    }
}

#[derive(InputObject)]
struct PaymentBeginInput {
    /// The provider's id for the payment page, such as a Checkout Session's.
    reference: String,
    /// The order's `version` when you read the `total` that the payment page charges.
    expected_version: Option<i32>,
    /// If fewer seconds than this are left to pay, moves `expiresAt` so that this many remain. At
    /// most 900. The deadline moves in this way only once for each order.
    #[graphql(default)]
    grace_seconds: i32,
    /// Whether the order must have a shipping address. Pass false for goods that are not shipped.
    #[graphql(default = true)]
    require_address: bool,
}

#[derive(Default)]
pub struct PricingMutation;

#[Object]
impl PricingMutation {
    /// Admin only. Replaces an unpaid order's shipping, tax and discounts. The total may not fall
    /// below zero.
    async fn order_adjustments_set(
        &self,
        ctx: &Context<'_>,
        id: ID,
        adjustments: Vec<AdjustmentInput>,
        expected_version: Option<i32>,
    ) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let adjustment = |AdjustmentInput { label, amount, kind, included }| order::Adjustment {
            label,
            amount: amount.0,
            kind: kind.into(),
            included,
        };
        let wanted = adjustments.into_iter().map(adjustment).collect();
        let order = shop(ctx)
            .orders
            .set_adjustments(&admin, id_or_nil(&id), wanted, expected_version)
            .await;
        Ok(catch_user_errors(order)?.into())
    }

    /// Admin only. Begins a payment, which freezes the order's address and adjustments. Show the
    /// payment page only if this succeeds. An order is paid at once if its total is zero, or if
    /// `reference` is a PaymentIntent that Stripe has reported already. Repeating the call changes
    /// nothing.
    async fn order_payment_begin(
        &self,
        ctx: &Context<'_>,
        id: ID,
        input: PaymentBeginInput,
    ) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let PaymentBeginInput { reference, expected_version, grace_seconds, require_address } =
            input;
        let begin = BeginPayment { reference, expected_version, grace_seconds, require_address };
        let order = shop(ctx).orders.begin_payment(&admin, id_or_nil(&id), begin).await;
        Ok(catch_user_errors(order.map_err(|error| error.fields_under_except_id("input")))?.into())
    }

    /// Admin only. Undoes `orderPaymentBegin`, so that an unpaid order's address and adjustments
    /// can change again. Close the provider's payment page first.
    async fn order_payment_abort(
        &self,
        ctx: &Context<'_>,
        id: ID,
        reference: String,
    ) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let order = shop(ctx).orders.abort_payment(&admin, id_or_nil(&id), reference).await;
        Ok(catch_user_errors(order)?.into())
    }
}
