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
    /// In the draw, which has not been made yet.
    Entered,
    Waitlisted,
    /// Admitted; the order is being written.
    Queued,
    /// The order exists. This is never taken back.
    Confirmed,
    Rejected,
}

/// Why a ticket was rejected. More may be added.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "seckill::RejectionCode")]
enum SeckillRejectionCode {
    /// The sale ended without a unit for it.
    Ended,
    /// The customer withdrew their entry, or left the waitlist.
    Withdrawn,
    /// A fault lost the ticket. The buyer may try again.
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

    /// The item that it is for.
    async fn sku(&self, ctx: &Context<'_>) -> Result<String> {
        Ok(shop(ctx).seckills.sku_of(&self.0).await?.to_string())
    }

    /// Stands for this entry among a draw's published entries. Null unless the ticket has an entry.
    async fn entry_id(&self) -> Option<String> {
        self.0.entry_id.map(|id| id.to_string())
    }

    /// A draw can lower it: the last winner gets what is left, and the others wait for one unit.
    async fn quantity(&self) -> i32 {
        self.0.quantity
    }

    async fn status(&self) -> SeckillTicketStatus {
        self.0.status.into()
    }

    /// Set once the ticket is REJECTED.
    async fn rejection_code(&self) -> Option<SeckillRejectionCode> {
        self.0.rejection.map(Into::into)
    }

    /// For the shopper to read.
    async fn rejection_reason(&self) -> Option<&str> {
        self.0.rejection_reason()
    }

    /// Set once the ticket is CONFIRMED.
    #[graphql(complexity = "lookup_cost(child_complexity)")]
    async fn order(&self, ctx: &Context<'_>) -> Option<Result<Order>> {
        let access = Access::Customer(self.0.id.customer_id);
        let order = shop(ctx).orders.get(&access, self.0.order_id()?).await;
        Some(order.transpose()?.map(Order))
    }

    /// 1 for the next to be served, among those who wait for the same item.
    async fn waitlist_position(&self) -> Option<i32> {
        self.0.waitlist_position
    }
}
