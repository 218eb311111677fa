//! A seckill, its items and its stock.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, Object, SimpleObject};

use super::{draw::SeckillDraw, ticket::SeckillTicket};
use crate::{
    api::graphql::{
        catalog::{Product, product},
        context::{caller, shop},
        scalars::DateTime,
        shared::{Money, connection, lookup_cost},
    },
    common::error::Result,
    domain::seckill::{self, Item, ItemStock, Sale, Stock, Units},
};

#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "seckill::SaleState")]
pub enum SeckillState {
    Scheduled,
    Live,
    Paused,
    /// No units are available now, but unpaid orders may still give some back.
    SoldOut,
    Ended,
}

pub struct Seckill(pub Arc<Sale>);

connection!(SeckillConnection, Seckill, Arc<Sale>);

/// A flash sale of one or more items, first come or by a draw. Each customer can win it once.
#[Object]
impl Seckill {
    async fn id(&self) -> ID {
        self.0.id.into()
    }

    async fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// The items on sale, such as the sizes of a shoe. There are one to fifty.
    #[graphql(complexity = "10 * child_complexity")]
    async fn items(&self) -> Vec<SeckillItem<'_>> {
        self.0.items.iter().map(SeckillItem).collect()
    }

    /// The first item's product. Null once it is deleted or inactive.
    async fn product(&self, ctx: &Context<'_>) -> Option<Result<Product>> {
        product(ctx, &self.0.first_item().sku).await
    }

    /// The first item's price in this sale, in the shop's default currency.
    async fn price(&self) -> Money {
        self.0.first_item().default_price().into()
    }

    /// When shoppers can first see the sale. Until then, only admins can.
    async fn visible_from(&self) -> Option<DateTime> {
        self.0.visible_from.map(Into::into)
    }

    /// Whether taking part needs a pass from the shop.
    async fn pass_required(&self) -> bool {
        self.0.pass_required
    }

    /// When shoppers with a pass may start to buy. `stock.state` stays SCHEDULED until `startsAt`.
    async fn early_access_at(&self) -> Option<DateTime> {
        self.0.early_access_at.map(Into::into)
    }

    /// The sale's draw. Null for a first-come sale.
    async fn draw(&self) -> Option<SeckillDraw> {
        Some(SeckillDraw { draw: self.0.draw()?, sale: self.0.clone() })
    }

    /// When the sale starts. For a draw, this is when entries close and the draw is made.
    async fn starts_at(&self) -> DateTime {
        self.0.starts_at.into()
    }

    async fn ends_at(&self) -> DateTime {
        self.0.ends_at.into()
    }

    async fn per_customer_limit(&self) -> i32 {
        self.0.per_customer_limit
    }

    /// How long a winner has to pay.
    async fn payment_window_seconds(&self) -> i32 {
        self.0.payment_window_seconds
    }

    #[graphql(complexity = "lookup_cost(child_complexity)")]
    async fn stock(&self, ctx: &Context<'_>) -> SeckillStock {
        (&shop(ctx).seckills.stock(&self.0).await).into()
    }

    /// The signed-in customer's ticket for this sale, or null. Use it to find the ticket again
    /// after a page reload.
    #[graphql(complexity = "lookup_cost(child_complexity)")]
    async fn my_ticket(&self, ctx: &Context<'_>) -> Option<Result<SeckillTicket>> {
        let customer = caller(ctx).signed_in()?.customer;
        let ticket = shop(ctx).seckills.ticket_of(&self.0, customer.id).await;
        Some(ticket.transpose()?.map(SeckillTicket::Own))
    }
}

struct SeckillItem<'a>(&'a Item);

/// One product of a seckill, with its own price, stock and waitlist.
#[Object]
impl SeckillItem<'_> {
    async fn sku(&self) -> &str {
        &self.0.sku
    }

    /// The item's product. Null once it is deleted or inactive.
    async fn product(&self, ctx: &Context<'_>) -> Option<Result<Product>> {
        product(ctx, &self.0.sku).await
    }

    /// The price in the shop's default currency.
    async fn price(&self) -> Money {
        self.0.default_price().into()
    }

    /// The price in each currency in which the item can be bought, the default currency's first.
    #[graphql(complexity = "5 * child_complexity")]
    async fn prices(&self) -> Vec<Money> {
        self.0.prices().map(Into::into).collect()
    }
}

/// A seckill's stock, summed over all its items. Until the sale ends, `total` = `available` +
/// `held` + `sold`.
#[derive(SimpleObject)]
pub struct SeckillStock {
    /// The seckill's id.
    id: ID,
    state: SeckillState,
    total: i32,
    available: i32,
    /// Units held by QUEUED tickets and unpaid orders.
    held: i32,
    sold: i32,
    waitlist_length: i32,
    /// The stock of each item, in the order of `Seckill.items`.
    #[graphql(complexity = "10 * child_complexity")]
    items: Vec<SeckillItemStock>,
}

/// The stock of one item of a seckill.
#[derive(SimpleObject)]
struct SeckillItemStock {
    sku: String,
    total: i32,
    available: i32,
    held: i32,
    sold: i32,
    waitlist_length: i32,
}

impl From<&Stock> for SeckillStock {
    fn from(stock: &Stock) -> Self {
        let item = |ItemStock { sku, units }: &ItemStock| {
            let Units { total, available, held, sold, waiters } = *units;
            SeckillItemStock {
                sku: sku.to_string(),
                total,
                available,
                held,
                sold,
                waitlist_length: waiters,
            }
        };
        let Units { total, available, held, sold, waiters } = stock.units;
        Self {
            id: stock.id.into(),
            state: stock.state.into(),
            total,
            available,
            held,
            sold,
            waitlist_length: waiters,
            items: stock.items.iter().map(item).collect(),
        }
    }
}
