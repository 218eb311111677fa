//! Seckills in the schema. This file has the root fields with which shoppers find a sale, take part
//! and watch it, and `manage` and `entrants` have those for admins.

mod draw;
mod entrants;
mod input;
mod manage;
mod ticket;
mod types;

use async_graphql::{Context, ID, Object, SimpleObject, Subscription};
use futures_util::{Stream, StreamExt};

pub use self::{
    entrants::{EntrantsMutation, EntrantsQuery},
    manage::SeckillAdminMutation,
};
use self::{
    ticket::SeckillTicket,
    types::{Seckill, SeckillConnection, SeckillState, SeckillStock},
};
use super::{
    address::Address,
    cache_reads::{CacheRead, CacheReads},
    context::{caller, shop},
    following::{follow, follow_in_public},
    scalars::id_or_nil,
    shared::{Attribute, PayloadParts, UserError, catch_user_errors, page_cost},
};
use crate::{
    common::error::Result,
    domain::seckill::{EntryDetails, Participant, TicketOutcome},
    infra::{cache::CacheName, db::page::PageRequest},
};

#[derive(SimpleObject)]
struct SeckillTicketPayload {
    /// The caller's ticket. Also set with the error ALREADY_PARTICIPATED, if the existing ticket is
    /// the caller's own.
    ticket: Option<SeckillTicket>,
    user_errors: Vec<UserError>,
}

fn ticket_payload(outcome: Result<TicketOutcome>) -> Result<SeckillTicketPayload> {
    let PayloadParts { value: outcome, mut user_errors } = catch_user_errors(outcome)?;
    let TicketOutcome { ticket, error } = outcome.unwrap_or_default();
    user_errors.extend(error.map(UserError::from));
    Ok(SeckillTicketPayload { ticket: ticket.map(SeckillTicket::Own), user_errors })
}

#[derive(Default)]
pub struct SeckillQuery;

#[Object]
impl SeckillQuery {
    /// The sale with this `id`. Null if there is none, or it is not visible yet.
    async fn seckill(&self, ctx: &Context<'_>, id: ID) -> Option<Result<Seckill>> {
        CacheReads::note(ctx, || CacheRead::Of(CacheName::Seckill));
        let sale = shop(ctx).seckills.get(caller(ctx).audience(), id_or_nil(&id)).await;
        Some(sale.transpose()?.map(Seckill))
    }

    /// Lists sales, latest `startsAt` first. `states` keeps only the sales in one of those states.
    #[graphql(complexity = "page_cost(first, child_complexity)")]
    async fn seckills(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        states: Option<Vec<SeckillState>>,
    ) -> Result<SeckillConnection> {
        let states = states.map(|states| states.into_iter().map(Into::into).collect());
        let request = PageRequest::new(first, after.as_deref())?;
        CacheReads::note(ctx, || CacheRead::Of(CacheName::SeckillList));
        Ok(shop(ctx).seckills.page(caller(ctx).audience(), states, request).await?.into())
    }

    /// Lists the sales in which the customer has won, waited or entered, latest `startsAt` first.
    /// A win or a place on a waitlist is listed a moment after its ticket was given.
    #[graphql(complexity = "page_cost(first, child_complexity)")]
    async fn my_seckills(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        states: Option<Vec<SeckillState>>,
    ) -> Result<SeckillConnection> {
        let customer = caller(ctx).customer()?;
        let states = states.map(|states| states.into_iter().map(Into::into).collect());
        let request = PageRequest::new(first, after.as_deref())?;
        Ok(shop(ctx).seckills.page_of_customer(customer.id, states, request).await?.into())
    }

    /// One of the customer's tickets. Null if `id` is unknown or belongs to somebody else.
    async fn seckill_ticket(&self, ctx: &Context<'_>, id: ID) -> Option<Result<SeckillTicket>> {
        let ticket = async { shop(ctx).seckills.ticket(caller(ctx).customer()?.id, &id).await };
        Some(ticket.await.transpose()?.map(SeckillTicket::Own))
    }
}

#[derive(Default)]
pub struct SeckillMutation;

#[Object]
impl SeckillMutation {
    /// Tries to buy units in a first-come sale. On success, the ticket is QUEUED until its order is
    /// created.
    #[expect(clippy::too_many_arguments, reason = "they are the field's arguments")]
    async fn seckill_buy(
        &self,
        ctx: &Context<'_>,
        id: ID,
        #[graphql(default = 1)] quantity: i32,
        idempotency_key: Option<String>,
        #[graphql(desc = "May be left out where the sale has one item.")] sku: Option<String>,
        #[graphql(desc = "The shop's pass, for a sale that needs one or has early access.")]
        pass: Option<String>,
        #[graphql(
            desc = "The currency to pay in, among the item's `prices`. Defaults to the first."
        )]
        currency_code: Option<String>,
    ) -> Result<SeckillTicketPayload> {
        let customer = caller(ctx).customer()?;
        let buyer = Participant {
            customer: &customer,
            address: caller(ctx).address,
            sku,
            pass,
            currency_code,
        };
        ticket_payload(
            shop(ctx).seckills.buy(id_or_nil(&id), buyer, quantity, idempotency_key).await,
        )
    }

    /// Joins the waitlist for one unit, which may come back from an order that is not paid. If the
    /// item is still in stock, this buys the unit at once.
    async fn seckill_waitlist_join(
        &self,
        ctx: &Context<'_>,
        id: ID,
        #[graphql(desc = "May be left out where the sale has one item.")] sku: Option<String>,
        #[graphql(desc = "The shop's pass, for a sale that needs one or has early access.")]
        pass: Option<String>,
        #[graphql(
            desc = "The currency to pay in, among the item's `prices`. Defaults to the first."
        )]
        currency_code: Option<String>,
    ) -> Result<SeckillTicketPayload> {
        let customer = caller(ctx).customer()?;
        let buyer = Participant {
            customer: &customer,
            address: caller(ctx).address,
            sku,
            pass,
            currency_code,
        };
        ticket_payload(shop(ctx).seckills.join_waitlist(id_or_nil(&id), buyer).await)
    }

    /// Leaves the waitlist. The ticket becomes REJECTED.
    async fn seckill_waitlist_leave(
        &self,
        ctx: &Context<'_>,
        id: ID,
    ) -> Result<SeckillTicketPayload> {
        let customer = caller(ctx).customer()?.id;
        ticket_payload(shop(ctx).seckills.leave_waitlist(id_or_nil(&id), customer).await)
    }

    /// Enters a draw. Gives NOT_STARTED before entries open, and ENDED once they have closed.
    /// Entering again for the same item and quantity returns the same ticket, and replaces its
    /// currency, address and attributes.
    #[expect(clippy::too_many_arguments, reason = "they are the field's arguments")]
    async fn seckill_enter(
        &self,
        ctx: &Context<'_>,
        id: ID,
        #[graphql(default = 1)] quantity: i32,
        #[graphql(desc = "May be left out where the sale has one item.")] sku: Option<String>,
        #[graphql(desc = "The shop's pass, for a sale that needs one or has early access.")]
        pass: Option<String>,
        #[graphql(
            desc = "The currency to pay in, among the item's `prices`. Defaults to the first."
        )]
        currency_code: Option<String>,
        #[graphql(desc = "The order gets this address, if the entry wins one.")]
        shipping_address: Option<Address>,
        #[graphql(desc = "The order gets these too. Up to 10, such as a saved card's id.")]
        attributes: Option<Vec<Attribute>>,
    ) -> Result<SeckillTicketPayload> {
        let details = EntryDetails {
            shipping_address: shipping_address.map(Into::into),
            attributes: attributes.into_iter().flatten().map(Into::into).collect(),
        };
        let customer = caller(ctx).customer()?;
        let entrant = Participant {
            customer: &customer,
            address: caller(ctx).address,
            sku,
            pass,
            currency_code,
        };
        ticket_payload(shop(ctx).seckills.enter(id_or_nil(&id), entrant, quantity, details).await)
    }

    /// Withdraws an entry before the draw is made. The ticket becomes REJECTED.
    async fn seckill_withdraw(&self, ctx: &Context<'_>, id: ID) -> Result<SeckillTicketPayload> {
        let customer = caller(ctx).customer()?.id;
        ticket_payload(shop(ctx).seckills.withdraw(id_or_nil(&id), customer).await)
    }
}

#[derive(Default)]
pub struct SeckillSubscription;

#[Subscription]
impl SeckillSubscription {
    /// Sends a sale's stock as it changes, at most ten times a second, and less often to a large
    /// audience. The latest state always arrives.
    async fn seckill_stock(
        &self,
        ctx: &Context<'_>,
        id: ID,
    ) -> Result<impl Stream<Item = SeckillStock> + use<>> {
        let stocks = shop(ctx).seckills.watch_stock(caller(ctx).audience(), id_or_nil(&id));
        Ok(follow_in_public(ctx, stocks).await?.map(|stock| stock.as_ref().into()))
    }

    /// Sends the sale's `myTicket` whenever it is created, changed or given up on any device. Null
    /// while the customer has no ticket.
    async fn seckill_my_ticket(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The seckill's id.")] id: ID,
    ) -> Result<impl Stream<Item = Option<SeckillTicket>> + use<>> {
        let customer = caller(ctx).customer()?.id;
        let tickets = shop(ctx).seckills.watch_ticket_of(id_or_nil(&id), customer);
        Ok(follow(ctx, tickets).await?.map(|ticket| ticket.map(SeckillTicket::Own)))
    }

    /// Sends a ticket whenever it changes. Completes once the ticket is CONFIRMED or REJECTED.
    async fn seckill_ticket(
        &self,
        ctx: &Context<'_>,
        id: ID,
    ) -> Result<impl Stream<Item = SeckillTicket> + use<>> {
        let customer = caller(ctx).customer()?.id;
        let tickets = shop(ctx).seckills.watch_ticket(customer, &id);
        Ok(follow(ctx, tickets).await?.map(SeckillTicket::Own))
    }
}
