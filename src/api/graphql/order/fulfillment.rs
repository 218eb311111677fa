//! An order's parcels, and recording one.

use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};

use super::{OrderPayload, line::shown_id};
use crate::{
    api::graphql::{
        answer_size::count_list,
        context::{admin, caller, shop},
        scalars::{DateTime, id_or_nil},
        shared::catch_user_errors,
    },
    common::error::Result,
    domain::order::{self, NewParcel, NewParcelLine, PackedLine, Parcel, Tracking},
};

/// Whether the shop has anything to send for an order.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "order::FulfillmentStatus")]
pub enum FulfillmentStatus {
    /// Nothing is due, and nothing was sent.
    NotDue,
    /// Some line has a `quantityDue` above zero.
    Due,
    /// Nothing is due, and something was sent.
    Fulfilled,
}

pub struct Fulfillment<'a> {
    pub order: &'a order::Order,
    pub parcel: &'a Parcel,
}

impl Fulfillment<'_> {
    fn tracking(&self, ctx: &Context<'_>) -> Option<&Tracking> {
        caller(ctx).sees_personal_data().then_some(&self.parcel.tracking.0)
    }
}

/// A parcel that the shop has sent. Its `carrier`, `trackingNumber` and `trackingUrl` are null for
/// an API key with neither the `orders` nor the `customers` scope, and once the customer is erased.
#[Object]
impl Fulfillment<'_> {
    /// The shop's own id for the parcel.
    async fn reference(&self) -> &str {
        &self.parcel.reference
    }

    #[graphql(complexity = "5 * child_complexity")]
    async fn lines(&self, ctx: &Context<'_>) -> Result<Vec<FulfillmentLine>> {
        count_list(ctx, self.parcel.lines.len(), 0).await?;
        let shown = |PackedLine { line, quantity }| FulfillmentLine {
            line_id: shown_id(ctx, &line.sku, &line.id()),
            quantity,
        };
        Ok(self.order.contents_of(self.parcel).into_iter().map(shown).collect())
    }

    async fn carrier(&self, ctx: &Context<'_>) -> Option<&str> {
        self.tracking(ctx)?.carrier.as_deref()
    }

    async fn tracking_number(&self, ctx: &Context<'_>) -> Option<&str> {
        self.tracking(ctx)?.number.as_deref()
    }

    /// An `http` or `https` address.
    async fn tracking_url(&self, ctx: &Context<'_>) -> Option<&str> {
        self.tracking(ctx)?.url.as_deref()
    }

    /// When the parcel was recorded.
    async fn created_at(&self) -> DateTime {
        self.parcel.created_at.into()
    }
}

#[derive(SimpleObject)]
struct FulfillmentLine {
    /// The `OrderLine.id` of the line that these units are from.
    line_id: ID,
    quantity: i32,
}

#[derive(InputObject)]
struct FulfillmentInput {
    order_id: ID,
    /// The shop's own id for the parcel, which is unique in its order.
    reference: String,
    /// All that is due, if left out.
    lines: Option<Vec<FulfillmentLineInput>>,
    carrier: Option<String>,
    tracking_number: Option<String>,
    /// An `http` or `https` address.
    tracking_url: Option<String>,
}

#[derive(InputObject)]
struct FulfillmentLineInput {
    /// The line's `OrderLine.id`.
    line_id: ID,
    quantity: i32,
}

#[derive(Default)]
pub struct FulfillmentMutation;

#[Object]
impl FulfillmentMutation {
    /// Admin only. Records a parcel of a paid order, and sends `order.fulfilled`. It can hold no
    /// unit that was sent or refunded before. Repeating the call changes nothing.
    async fn fulfillment_record(
        &self,
        ctx: &Context<'_>,
        input: FulfillmentInput,
    ) -> Result<OrderPayload> {
        let admin = admin(ctx)?;
        let line = |FulfillmentLineInput { line_id, quantity }| NewParcelLine {
            line_id: line_id.0,
            quantity,
        };
        let parcel = NewParcel {
            reference: input.reference,
            lines: input.lines.map(|lines| lines.into_iter().map(line).collect()),
            tracking: Tracking {
                carrier: input.carrier,
                number: input.tracking_number,
                url: input.tracking_url,
            },
        };
        let order =
            shop(ctx).orders.record_parcel(&admin, id_or_nil(&input.order_id), parcel).await;
        Ok(catch_user_errors(order.map_err(|error| error.fields_under("input")))?.into())
    }
}
