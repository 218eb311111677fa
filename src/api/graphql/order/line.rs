//! A line of an order.

use async_graphql::{Context, ID, Object};

use crate::{
    api::graphql::{
        context::{caller, shop},
        shared::{Attribute, Money},
    },
    common::{attribute, error::Result, ids::LineId},
    domain::order,
};

pub struct OrderLine<'a> {
    pub order: &'a order::Order,
    pub line: &'a order::OrderLine,
    pub quantity_due: i32,
}

/// Units of one product with the same attributes. It shows the product as it was when it was
/// ordered.
#[Object]
impl OrderLine<'_> {
    /// Unique in its order, and the id that the line had in the cart. It is the SKU for a line
    /// without attributes. Any other line gets a new id if its customer is erased, and shows a
    /// stand-in to an API key with neither the `orders` nor the `customers` scope.
    async fn id(&self, ctx: &Context<'_>) -> ID {
        shown_id(ctx, &self.line.sku, &self.line.id())
    }

    /// An order can have several lines with the same SKU.
    async fn sku(&self) -> &str {
        &self.line.sku
    }

    async fn name(&self) -> &str {
        &self.line.name
    }

    /// The product's options, such as its size.
    async fn options(&self, ctx: &Context<'_>) -> Result<Vec<Attribute>> {
        Attribute::counted_list(ctx, &self.line.options).await
    }

    /// What the shopper chose for this line, such as a print. Empty for an API key with neither the
    /// `orders` nor the `customers` scope.
    async fn attributes(&self, ctx: &Context<'_>) -> Result<Vec<Attribute>> {
        personal_attributes(ctx, &self.line.attributes).await
    }

    async fn image_url(&self) -> Option<&str> {
        self.line.image_url.as_deref()
    }

    async fn quantity(&self) -> i32 {
        self.line.quantity
    }

    /// The units that the shop must still send, which are those that are neither sent nor refunded.
    /// It is 0 unless the order is paid, once all its money is back or a dispute of it is lost, once
    /// its customer is erased, and if it was paid before Rushcart 0.3.
    async fn quantity_due(&self) -> i32 {
        self.quantity_due
    }

    async fn unit_price(&self) -> Money {
        self.order.money(self.line.unit_price).into()
    }

    /// The unit price times the quantity, before any discount.
    async fn total(&self) -> Result<Money> {
        Ok(self.order.subtotal_of(self.line)?.into())
    }

    /// The line's share of `Order.discount`.
    async fn discount(&self) -> Money {
        self.order.money(self.line.discount).into()
    }
}

/// A line's id, or its stand-in for a caller who may not see personal data.
pub fn shown_id(ctx: &Context<'_>, sku: &str, id: &LineId) -> ID {
    if caller(ctx).sees_personal_data() {
        return ID(id.to_string());
    }
    ID(shop(ctx).accounts.stand_ins.of_line(sku, id))
}

/// The attributes, or none for a caller who may not see personal data.
pub async fn personal_attributes(
    ctx: &Context<'_>,
    attributes: &[attribute::Attribute],
) -> Result<Vec<Attribute>> {
    if !caller(ctx).sees_personal_data() {
        return Ok(Vec::new());
    }
    Attribute::counted_list(ctx, attributes).await
}
