//! What anybody may see of a draw.

use std::sync::Arc;

use async_graphql::{Context, Object, SimpleObject};

use crate::{
    api::graphql::{
        context::shop,
        scalars::DateTime,
        shared::{PageInfo, lookup_cost, page_cost},
    },
    common::error::Result,
    domain::seckill::{
        Item, Sale,
        draw::{Draw, PublishedEntry},
    },
    infra::db::page::PageRequest,
};

pub struct SeckillDraw {
    pub draw: Draw,
    pub sale: Arc<Sale>,
}

/// A draw that anybody can check. Entries are ranked by the ascending hex SHA-256 of
/// `<seed>:<randomness>:<entryId>`, or of `<seed>:<entryId>` if there is no `beacon`. In rank order,
/// each entry wins its `quantity`, or what is left of its item if that is less.
#[Object]
impl SeckillDraw {
    async fn entries_open_at(&self) -> DateTime {
        self.draw.entries_open_at.into()
    }

    /// When entries and withdrawals close.
    async fn entries_close_at(&self) -> DateTime {
        self.sale.entries_close_at().into()
    }

    async fn entry_count(&self) -> i64 {
        self.draw.entry_count
    }

    /// How many entries staff have disqualified. They are not in `entryCount`, or in the list.
    async fn disqualified_count(&self) -> i64 {
        self.sale.disqualified_count
    }

    /// The hex SHA-256 of the text of `seed`. The seed is fixed before anybody enters.
    async fn commitment(&self) -> &str {
        &self.draw.commitment
    }

    /// The shop's share of the randomness. Null until the list is sealed, for admins too.
    async fn seed(&self) -> Option<&str> {
        self.draw.seed.as_deref()
    }

    /// The least time from `startsAt` to the beacon's round. Null if there is no `beacon`.
    async fn seal_seconds(&self) -> Option<i32> {
        self.sale.seal_seconds
    }

    /// Null for a draw that was created before there were beacons.
    async fn beacon(&self) -> Option<SeckillBeacon> {
        self.sale.beacon().map(|beacon| SeckillBeacon {
            chain_hash: beacon.chain_hash.to_owned(),
            round: beacon.round,
            due_at: beacon.due_at.into(),
            signature: beacon.signature.map(String::from),
            randomness: beacon.randomness(),
        })
    }

    /// When the list of entries was sealed. From then on, `/draws/{id}.txt` serves it.
    async fn sealed_at(&self) -> Option<DateTime> {
        self.sale.sealed_at.map(Into::into)
    }

    /// The hex SHA-256 of the sealed list.
    async fn list_hash(&self) -> Option<&str> {
        self.sale.list_hash.as_deref()
    }

    /// Whether the list was sealed after the round was due, or while a relay already served it.
    /// Nobody could then note `listHash` before the result was known.
    async fn sealed_late(&self) -> bool {
        self.sale.sealed_late
    }

    /// Whether the winners get no orders, because the sale was paused or had ended when the draw
    /// was made. Resuming the sale makes this false.
    async fn orders_stopped(&self) -> bool {
        self.sale.are_orders_stopped()
    }

    /// When the winners began to get their orders: `drawnAt`, or the time at which a paused sale was
    /// resumed. If this is well after the round, the shop may have chosen a time that suited it. Null
    /// until then.
    async fn orders_released_at(&self) -> Option<DateTime> {
        self.sale.orders_released_at.map(Into::into)
    }

    /// When the draw was made. Null until then.
    async fn drawn_at(&self) -> Option<DateTime> {
        self.sale.drawn_at.map(Into::into)
    }

    /// How many units of each item the draw has to give out. Empty until the list is sealed.
    #[graphql(complexity = "10 * child_complexity")]
    async fn items(&self) -> Vec<SeckillDrawItem> {
        if !self.sale.is_seed_public() {
            return Vec::new();
        }
        let item = |item: &Item| SeckillDrawItem {
            sku: item.sku.to_string(),
            quantity: item.draw.units_drawn_for,
        };
        self.sale.items.iter().map(item).collect()
    }

    /// The entries, in rank order. Empty until the draw is made. `/draws/{id}/winners.txt` has all
    /// the winners of a draw with a `beacon` in one answer.
    #[graphql(complexity = "lookup_cost(page_cost(first, child_complexity))")]
    async fn entries(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<SeckillDrawEntryConnection> {
        let request = PageRequest::new(first, after.as_deref())?;
        let page = shop(ctx).seckills.entries(&self.sale, request).await?;
        let entry = |entry: &PublishedEntry| {
            let PublishedEntry { entry_id, item, quantity, won, .. } = *entry;
            let sku = self.sale.item(item)?.sku.to_string();
            Some(SeckillDrawEntry { entry_id: entry_id.to_string(), sku, quantity, won })
        };
        Ok(SeckillDrawEntryConnection {
            nodes: page.items.iter().filter_map(entry).collect(),
            page_info: (&page).into(),
        })
    }
}

/// The round of drand, a public beacon, that gives a draw its randomness. It is chosen before
/// anybody enters, and nobody can know its signature before `dueAt`.
#[derive(SimpleObject)]
struct SeckillBeacon {
    chain_hash: String,
    round: i64,
    due_at: DateTime,
    /// The round's BLS signature, as hex. Null until the draw.
    signature: Option<String>,
    /// The hex SHA-256 of the signature's bytes. Null until the draw.
    randomness: Option<String>,
}

/// The units of one item that a draw is for.
#[derive(SimpleObject)]
struct SeckillDrawItem {
    sku: String,
    quantity: i32,
}

/// One entry of a draw. It says nothing of who made it.
#[derive(SimpleObject)]
struct SeckillDrawEntry {
    entry_id: String,
    sku: String,
    /// The units that were asked for.
    quantity: i32,
    /// Whether the entry won in the draw itself. Later events, such as an expired order, do not
    /// change this.
    won: bool,
}

/// One page of a list.
#[derive(SimpleObject)]
struct SeckillDrawEntryConnection {
    nodes: Vec<SeckillDrawEntry>,
    page_info: PageInfo,
}
