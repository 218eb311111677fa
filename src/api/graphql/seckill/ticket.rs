//! A customer's ticket for a seckill.

use async_graphql::{Context, Enum, ID, Object};

use super::types::Seckill;
use crate::{
    api::graphql::{
        account::Customer,
        address::Address,
        answer_size::count_list,
        context::{caller, shop},
        order::Order,
        shared::{Attribute, lookup_cost},
    },
    common::error::Result,
    domain::{
        order::Access,
        seckill::{self, ListedTicket, Ticket},
    },
};

#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "seckill::TicketStatus")]
pub enum SeckillTicketStatus {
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
    /// Staff took the entry out of the draw. The customer cannot take part in this sale again.
    Disqualified,
}

pub enum SeckillTicket {
    /// The caller's own ticket.
    Own(Ticket),
    /// Anybody's ticket, which an admin has listed.
    Listed(ListedTicket),
}

impl SeckillTicket {
    fn ticket(&self) -> &Ticket {
        match self {
            Self::Own(ticket) | Self::Listed(ListedTicket { ticket, .. }) => ticket,
        }
    }
}

/// A customer's place in a seckill. It keeps its id from its first status to its last.
#[Object]
impl SeckillTicket {
    /// An API key with neither the `orders` nor the `customers` scope gets a stand-in, which
    /// `seckillDisqualify` also takes.
    async fn id(&self, ctx: &Context<'_>) -> ID {
        let id = self.ticket().id;
        if caller(ctx).sees_personal_data() {
            id.encode().into()
        } else {
            id.encode_for(shop(ctx).accounts.stand_ins.of(id.customer_id)).into()
        }
    }

    async fn seckill(&self, ctx: &Context<'_>) -> Result<Seckill> {
        Ok(Seckill(match self {
            Self::Own(ticket) => shop(ctx).seckills.sale_of(ticket).await?,
            Self::Listed(listed) => listed.sale.clone(),
        }))
    }

    async fn customer(&self, ctx: &Context<'_>) -> Result<Customer> {
        Ok(match self {
            Self::Own(_) => caller(ctx).customer()?.as_ref().into(),
            Self::Listed(listed) if caller(ctx).sees_personal_data() => (&listed.customer).into(),
            Self::Listed(listed) => Customer::anonymous(ctx, &listed.customer),
        })
    }

    /// The address that was given with the entry. Null if there was none, from 30 days after the
    /// sale's end, and for an API key with neither the `orders` nor the `customers` scope.
    async fn shipping_address(&self, ctx: &Context<'_>) -> Option<Result<Address>> {
        let address =
            self.ticket().shipping_address().filter(|_| caller(ctx).sees_personal_data())?;
        let counted = count_list(ctx, 1, address.text_bytes()).await;
        Some(counted.map(|()| address.clone().into()))
    }

    /// The attributes that were given with the entry. They are kept and hidden like
    /// `shippingAddress`.
    async fn attributes(&self, ctx: &Context<'_>) -> Result<Vec<Attribute>> {
        if !caller(ctx).sees_personal_data() {
            return Ok(Vec::new());
        }
        Attribute::counted_list(ctx, self.ticket().attributes()).await
    }

    /// The SKU of the item that the ticket is for.
    async fn sku(&self, ctx: &Context<'_>) -> Result<String> {
        Ok(match self {
            Self::Own(ticket) => shop(ctx).seckills.sku_of(ticket).await?.to_string(),
            Self::Listed(listed) => listed.sku().into(),
        })
    }

    /// Identifies the ticket's entry in `SeckillDraw.entries`. Null unless the ticket has an entry.
    async fn entry_id(&self) -> Option<String> {
        self.ticket().entry_id.map(|id| id.to_string())
    }

    /// The units that the ticket is for. A draw can lower this: the last winner gets what is left,
    /// and entrants who did not win wait for one unit.
    async fn quantity(&self) -> i32 {
        self.ticket().quantity
    }

    async fn status(&self) -> SeckillTicketStatus {
        self.ticket().status.into()
    }

    /// Why the ticket was rejected. Null unless it is REJECTED.
    async fn rejection_code(&self) -> Option<SeckillRejectionCode> {
        self.ticket().rejection.map(Into::into)
    }

    /// Why the ticket was rejected, in words to show to the shopper.
    async fn rejection_reason(&self) -> Option<&str> {
        self.ticket().rejection_reason()
    }

    /// The reason that staff gave for disqualifying the entry. Null for the shopper, and for an API
    /// key with neither the `orders` nor the `customers` scope.
    async fn disqualification_reason(&self, ctx: &Context<'_>) -> Option<&str> {
        let Self::Listed(listed) = self else { return None };
        listed.disqualification_reason.as_deref().filter(|_| caller(ctx).sees_personal_data())
    }

    /// The order that the ticket won. Null until the ticket is CONFIRMED.
    #[graphql(complexity = "lookup_cost(child_complexity)")]
    async fn order(&self, ctx: &Context<'_>) -> Option<Result<Order>> {
        let access = Access::Customer(self.ticket().id.customer_id);
        let order = shop(ctx).orders.followers.order(&access, self.ticket().order_id()?).await;
        Some(order.transpose()?.map(Order))
    }

    /// The ticket's place on its item's waitlist, where 1 is the next to be served.
    async fn waitlist_position(&self) -> Option<i32> {
        self.ticket().waitlist_position
    }
}
