//! What an admin does with the tickets of a seckill: lists them, and disqualifies entries.

use async_graphql::{Context, ID, Object, SimpleObject};

use super::{
    manage::{SeckillPayload, sale_payload},
    ticket::{SeckillTicket, SeckillTicketStatus},
};
use crate::{
    api::graphql::{
        context::{admin, shop},
        scalars::id_or_nil,
        shared::{PageInfo, page_cost},
    },
    common::error::Result,
    domain::seckill::TicketFilter,
    infra::db::page::PageRequest,
};

/// One page of a list.
#[derive(SimpleObject)]
struct SeckillTicketConnection {
    nodes: Vec<SeckillTicket>,
    page_info: PageInfo,
}

#[derive(Default)]
pub struct EntrantsQuery;

#[Object]
impl EntrantsQuery {
    /// Admin only. Lists a sale's entrants, waiters and winners, in the order in which they took
    /// part. An entry that was withdrawn before the draw is gone, and a first-come buyer is listed
    /// once they have their order.
    #[graphql(complexity = "page_cost(first, child_complexity)")]
    async fn seckill_tickets(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The seckill's id.")] id: ID,
        status: Option<SeckillTicketStatus>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<SeckillTicketConnection> {
        admin(ctx)?;
        let filter =
            TicketFilter { sale_id: id_or_nil(&id), status: status.map(Into::into), search: None };
        let request = PageRequest::new(first, after.as_deref())?;
        let page = shop(ctx).seckills.tickets(&filter, request).await?;
        Ok(SeckillTicketConnection {
            page_info: (&page).into(),
            nodes: page.items.into_iter().map(SeckillTicket::Listed).collect(),
        })
    }
}

#[derive(Default)]
pub struct EntrantsMutation;

#[Object]
impl EntrantsMutation {
    /// Admin only. Takes up to 1,000 entries out of a draw, all or none. Neither their accounts nor
    /// their passes' `person` can take part in this sale again. Gives INVALID_STATE once the list is
    /// sealed.
    async fn seckill_disqualify(
        &self,
        ctx: &Context<'_>,
        id: ID,
        ticket_ids: Vec<ID>,
        #[graphql(desc = "For staff, in up to 255 characters. The entrants are not told.")]
        reason: String,
    ) -> Result<SeckillPayload> {
        let admin = admin(ctx)?;
        let tickets = Vec::from_iter(ticket_ids.iter().map(|ticket_id| ticket_id.as_str()));
        sale_payload(shop(ctx).seckills.disqualify(&admin, id_or_nil(&id), &tickets, &reason).await)
    }
}
