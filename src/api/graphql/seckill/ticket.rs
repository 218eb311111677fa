//! A customer's ticket for a seckill.

use async_graphql::{Context, Enum, ID, Object};

use super::types::Seckill;
use crate::{
    api::graphql::{context::shop, order::Order, shared::lookup_cost},
    common::error::Result,
    domain::{
        order::Access,
        seckill::{self, Ticket},
    },
};

#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "seckill::TicketStatus")]
enum SeckillTicketStatus {
    /// Entered in a draw that has not been made yet.
    Entered,
    Waitlisted,
    /// The customer was admitted, and their order is being created.
    Queued,
    /// The order exists. This status is final.
    Confirmed,
    Rejected,
}

/// Why a ticket was rejected. More may be added.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "seckill::RejectionCode")]
enum SeckillRejectionCode {
    /// The sale ended before a unit was available for this ticket.
    Ended,
    /// The customer withdrew their entry, or left the waitlist.
    Withdrawn,
    /// The ticket was lost in a server failure. The buyer may try again.
    Interrupted,
}

pub struct SeckillTicket(pub Ticket);

/// A customer's place in a seckill. It keeps its id from its first status to its last.
#[Object]
impl SeckillTicket {
    async fn id(&self) -> ID {
        self.0.id.encode().into()
    }

    async fn seckill(&self, ctx: &Context<'_>) -> Result<Seckill> {
        Ok(Seckill(shop(ctx).seckills.sale_of(&self.0).await?))
    }

    /// The SKU of the item that the ticket is for.
    async fn sku(&self, ctx: &Context<'_>) -> Result<String> {
        Ok(shop(ctx).seckills.sku_of(&self.0).await?.to_string())
    }

    /// Identifies the ticket's entry in `SeckillDraw.entries`. Null unless the ticket has an entry.
    async fn entry_id(&self) -> Option<String> {
        self.0.entry_id.map(|id| id.to_string())
    }

    /// The units that the ticket is for. A draw can lower this: the last winner gets what is left,
    /// and entrants who did not win wait for one unit.
    async fn quantity(&self) -> i32 {
        self.0.quantity
    }

    async fn status(&self) -> SeckillTicketStatus {
        self.0.status.into()
    }

    /// Why the ticket was rejected. Null unless it is REJECTED.
    async fn rejection_code(&self) -> Option<SeckillRejectionCode> {
        self.0.rejection.map(Into::into)
    }

    /// Why the ticket was rejected, in words to show to the shopper.
    async fn rejection_reason(&self) -> Option<&str> {
        self.0.rejection_reason()
    }

    /// The order that the ticket won. Null until the ticket is CONFIRMED.
    #[graphql(complexity = "lookup_cost(child_complexity)")]
    async fn order(&self, ctx: &Context<'_>) -> Option<Result<Order>> {
        let access = Access::Customer(self.0.id.customer_id);
        let order = shop(ctx).orders.followers.order(&access, self.0.order_id()?).await;
        Some(order.transpose()?.map(Order))
    }

    /// The ticket's place on its item's waitlist, where 1 is the next to be served.
    async fn waitlist_position(&self) -> Option<i32> {
        self.0.waitlist_position
    }
}
