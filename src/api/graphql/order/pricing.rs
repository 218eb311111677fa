//! The payment step: the shop's server prices an order, and then begins its payment.

use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};

use super::OrderPayload;
use crate::{
    api::graphql::{
        context::{admin, shop},
        scalars::{DateTime, Decimal, id_or_nil},
        shared::{Money, split},
    },
    common::error::Result,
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
    /// Already in the prices, and so not added to the total.
    included: bool,
}

impl Adjustment {
    pub fn new(ctx: &Context<'_>, stored: &order::Adjustment) -> Self {
        let order::Adjustment { label, amount, kind, included } = stored.clone();
        Self { label, amount: Money::new(ctx, amount), kind: kind.into(), included }
    }
}

#[derive(InputObject)]
struct AdjustmentInput {
    label: String,
    /// Negative for a discount.
    amount: Decimal,
    #[graphql(default_with = "AdjustmentKind::Other")]
    kind: AdjustmentKind,
    /// Already in the prices, as VAT is in Europe. It is shown, and not added to the total.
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
    /// The version whose total the page charges.
    expected_version: Option<i32>,
    /// Moves the deadline so that this much time remains: 900 at most, and once an order.
    #[graphql(default)]
    grace_seconds: i32,
    /// False for goods that are not shipped.
    #[graphql(default = true)]
    require_address: bool,
}

#[derive(Default)]
pub struct PricingMutation;

#[Object]
impl PricingMutation {
    /// Admin only. Replaces an unpaid order's shipping, tax and discounts. The total may not fall below zero.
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
        Ok(split(order)?.into())
    }

    /// Admin only. Freezes the address and the adjustments; show the payment page only if this
    /// succeeds. An order whose total is zero is paid at once. The same call again changes nothing.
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
        Ok(split(order.map_err(|error| error.fields_under_except_id("input")))?.into())
    }

    /// Admin only. Lets an unpaid order change again. Close the payment page first.
    async fn order_payment_abort(
        &self,
        ctx: &Context<'_>,
        id: ID,
        reference: String,
    ) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let order = shop(ctx).orders.abort_payment(&admin, id_or_nil(&id), reference).await;
        Ok(split(order)?.into())
    }
}
